"""Writing files safely: never half of one, and never over an input or a file of any release."""

import errno
import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os.path import realpath
from pathlib import Path
from tempfile import NamedTemporaryFile
from zipfile import BadZipFile, ZipFile

MANIFEST = "datapackage.json"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file when the disk is full, since the system names none, or only a scratch file."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        cause = os.strerror(error.errno)
        raise OSError(
            f"Cannot write {path}: {cause}. Free some space, or write elsewhere."
        ) from error


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, and move it to `path` if the block succeeds.

    A file that is rewritten keeps its mode, and its new content is never open to more readers.
    """
    path = Path(path)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    mode = None
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(path.stat().st_mode)
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if mode is not None:
                scratch.touch(mode=0o600)
            yield scratch
            if mode is not None:
                scratch.chmod(mode)
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse before the work is done, so that neither it nor a file is lost."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a device, not a file. Choose another name.")
    if any(same_file(path, given) for given in inputs):
        raise ValueError(f"{path} is an input, which is never overwritten. Choose another name.")
    released = (file for _, files in releases_around(path) for file in files)
    if any(same_file(path, file) for file in released) or _is_zipped_release(path):
        raise ValueError(
            f"{path} belongs to a release, which is never overwritten. Choose another name."
        )
    nearest = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        NamedTemporaryFile(dir=nearest, prefix=".", suffix=path.name).close()
    except OSError as error:
        raise ValueError(
            f"Cannot write {path} in {nearest}: {error.strerror}. Choose another place."
        ) from error


def same_file(first: Path, second: Path) -> bool:
    """Also through links of either kind, and on a disk that ignores letter case."""
    if first.exists() and second.exists():
        return first.samefile(second)
    return realpath(first) == realpath(second)


def releases_around(path: Path) -> Iterator[tuple[Path, list[Path]]]:
    """The folder and the files of each release that holds this path, or what it links to."""
    places = Path(realpath(path.parent), path.name), Path(realpath(path))
    for folder in dict.fromkeys(parent for place in places for parent in place.parents):
        if (folder / MANIFEST).is_file() and (copies := _copies_in(folder)) is not None:
            yield folder, [folder / MANIFEST, folder / "README.md", *copies]


def _copies_in(folder: Path) -> list[Path] | None:
    """None if the package is another program's."""
    try:
        package = json.loads((folder / MANIFEST).read_bytes())
        if "dipstick" not in package:
            return None
        return [folder / resource["path"] for resource in package["resources"]]
    except (OSError, ValueError, LookupError, TypeError):  # a damaged release is still kept
        return list(folder.glob("copy_*.csv"))


def _is_zipped_release(path: Path) -> bool:
    with suppress(OSError, BadZipFile), ZipFile(path) as archive:
        return any(name.endswith(MANIFEST) for name in archive.namelist())
    return False
