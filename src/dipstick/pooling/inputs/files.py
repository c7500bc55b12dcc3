"""From the paths that an analyst gives to the copies' files, and the release that they are of."""

import glob
import re
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from dipstick.formats import MAX_BYTES, check_unpacked
from dipstick.pooling.copies import check_count, some
from dipstick.releases.manifest import (
    FILE_NAME,
    REPLICATE,
    WEIGHT,
    Manifest,
    parse_manifest,
    read_manifest,
)
from dipstick.schemas.schema import MOST_JSON_BYTES, read_json

MAX_MEMBERS = 10_000
NO_MANIFEST = f"a weighted table, which needs its release's {FILE_NAME} to scale the replicates."

Lender = Callable[[], AbstractContextManager[Path]]


@dataclass(frozen=True)
class Located:
    files: dict[str, Lender]
    """Under each copy's name, what lends its file."""
    in_use: list[Path]
    """What is read from the disk, and so must not be overwritten."""
    manifest: Manifest | None = None
    whole: bool = False
    """Whether a release was named as a whole, so that its files are as it wrote them."""
    warnings: list[str] = field(default_factory=list)
    weighted: Lender | None = None


def locate(given: Sequence[Path]) -> Located:
    paths = [match for path in given for match in _expand(path)]
    check_count(len(paths))
    if len(paths) == 1:
        [path] = paths
        if path.is_dir() or path.name == FILE_NAME:
            return _folder(path if path.is_dir() else path.parent)
        if path.suffix.lower() == ".zip":
            return _zipped(path)
    seen: set[Path] = set()
    for path in paths:
        if path.resolve() in seen:
            raise ValueError(f"{path} is given twice, so two copies would be identical.")
        seen.add(path.resolve())
    located = _beside(paths)
    if not located.manifest and (table := next(filter(_is_weighted, paths), None)):
        raise ValueError(
            f"{table} is {NO_MANIFEST} Give the release's folder or zip, or else the copies alone."
        )
    return located


def _is_weighted(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(rf"\b{WEIGHT}\W+{REPLICATE}1\b".encode(), file.readline(10**6)))


def _expand(path: Path) -> list[Path]:
    """Windows' shells leave copy_*.csv for the program to expand."""
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
    if not matches:
        raise ValueError(f"There is no file {path}.")
    return matches


def _lent(paths: Sequence[Path]) -> dict[str, Lender]:
    return {str(path): _as_it_is(path) for path in paths}


def _as_it_is(path: Path) -> Lender:
    return lambda: nullcontext(path)


def _folder(folder: Path) -> Located:
    if not (folder / FILE_NAME).exists():
        raise ValueError(f"{folder} has no {FILE_NAME}. Name its copies: {folder / '*.csv'}")
    manifest = read_manifest(folder)
    in_use = [*manifest.paths, folder / FILE_NAME, *filter(None, [manifest.weighted])]
    weighted = _as_it_is(manifest.weighted) if manifest.weighted else None
    return Located(_lent(manifest.paths), in_use, manifest, whole=True, weighted=weighted)


def _zipped(path: Path) -> Located:
    archive = Archive(path)
    with archive.unpacked(FILE_NAME, MOST_JSON_BYTES) as described:
        manifest = parse_manifest(read_json(described), f"{path}/{FILE_NAME}")

    def member(name: Path) -> Lender:
        return partial(archive.unpacked, name.as_posix(), MAX_BYTES)

    files = {f"{path}/{name.as_posix()}": member(name) for name in manifest.paths}
    weighted = member(manifest.weighted) if manifest.weighted else None
    return Located(files, [path], manifest, whole=True, weighted=weighted)


def _beside(paths: Sequence[Path]) -> Located:
    """Files named one by one are still a release's copies, if its description lies beside them."""
    plain = partial(Located, _lent(paths), list(paths))
    described = paths[0].with_name(FILE_NAME)
    if not described.exists():
        return plain()
    try:
        content = read_json(described)
        if not (isinstance(content, dict) and "dipstick" in content):
            return plain()  # another program's package
        manifest = parse_manifest(content, str(described))
    except ValueError as error:
        return plain(warnings=[f"{error} The files are read as plain tables."])
    listed = {(described.parent.resolve() / name): name for name in manifest.paths}
    given = {path.parent.resolve() / path.name: path for path in paths}
    if manifest.weighted and (table := described.parent.resolve() / manifest.weighted).exists():
        copies = given.keys() - {table}
        if copies in (set(), listed.keys()):  # the table, all the copies, or both
            return _folder(described.parent)
    strangers = [path for place, path in given.items() if place not in listed]
    if len(strangers) == len(paths):
        return plain()
    if strangers:
        warning = (
            f"The release in {described} does not list {some(strangers)}, so all the files are "
            "read as plain tables. Give the release's folder, to pool its copies alone."
        )
        return plain(warnings=[warning])
    found = []
    if absent := [name for place, name in listed.items() if place not in given]:
        found.append(
            f"Only {len(given)} of the release's {len(listed)} copies are given, without "
            f"{some(absent)}. Give them all: fewer copies make wider intervals, and a choice "
            "among them can bias the result."
        )
    return Located(_lent(paths), [*paths, described], manifest, warnings=found)


class Archive:
    """Members are unpacked one at a time, and never under a name that the zip chooses."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as archive:
            members = archive.infolist()
        if len(members) > MAX_MEMBERS:
            raise ValueError(f"{path} holds more than {MAX_MEMBERS:,} files, which is the limit.")
        named = {PurePosixPath(m.filename.replace("\\", "/")): m for m in members if not m.is_dir()}
        # macOS adds a folder of its own, and hidden files.
        self._members = {
            name: member
            for name, member in named.items()
            if "__MACOSX" not in name.parts and not name.name.startswith(".")
        }
        self._folders = [name.parent for name in self._members if name.name == FILE_NAME]

    @contextmanager
    def unpacked(self, name: str, most_bytes: int) -> Iterator[Path]:
        """One of the release's files, for as long as the block runs."""
        member = self._members.get(self._folder() / name)
        if member is None:
            raise ValueError(f"{self._path} lacks {name!r}, so it is not a whole release.")
        with TemporaryDirectory() as folder:
            path, shown = (
                Path(folder, "member" + PurePosixPath(name).suffix),
                f"{self._path}/{name}",
            )
            try:
                check_unpacked(member.file_size, member.compress_size, most_bytes)
            except ValueError as error:
                raise ValueError(f"Cannot read {shown}: {error}") from error
            with self._opened() as archive, archive.open(member) as stream, path.open("wb") as file:
                shutil.copyfileobj(stream, file)  # which gives no more than its `file_size`
            try:
                yield path
            except ValueError as error:
                raise ValueError(str(error).replace(str(path), shown)) from error

    def _folder(self) -> PurePosixPath:
        if not self._folders:
            raise ValueError(f"{self._path} has no {FILE_NAME}. Unpack it, and name its copies.")
        if self._folders[1:]:
            raise ValueError(f"{self._path} holds several releases. Unpack it, and name one.")
        return self._folders[0]

    @contextmanager
    def _opened(self) -> Iterator[ZipFile]:
        try:
            with ZipFile(self._path) as archive:
                yield archive
        # A password, and a method of packing that Python lacks, are both RuntimeErrors.
        except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
            raise ValueError(
                f"Cannot unpack {self._path} ({error}). Fetch it again, or unpack it yourself."
            ) from error
