"""From the paths that an analyst gives to the copies' files, and the release that they are of."""

import glob
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from dipstick.files import MANIFEST
from dipstick.formats import MAX_BYTES, check_unpacked
from dipstick.pooling.inputs.inspection import check_count
from dipstick.releases.manifest import REPLICATE, WEIGHT, Manifest, parse_manifest, read_manifest
from dipstick.render.text import some
from dipstick.schemas.schema import MOST_JSON_BYTES, read_json

MAX_MEMBERS = 10_000
NO_MANIFEST = f"a weighted table, which needs its release's {MANIFEST} to scale the replicates."


@dataclass(frozen=True)
class Located:
    copies: list[Path]
    in_use: list[Path]
    """What is read from the disk, and so must not be overwritten."""
    manifest: Manifest | None = None
    whole: bool = False
    """Whether a release was named as a whole, so that its files are as it wrote them."""
    warnings: list[str] = field(default_factory=list)
    archive: "Archive | None" = None

    def lent(self, path: Path) -> AbstractContextManager[Path]:
        """A file to read, for as long as the block runs."""
        return self.archive.unpacked(path, MAX_BYTES) if self.archive else nullcontext(path)


def locate(given: Sequence[Path]) -> Located:
    paths = [match for path in given for match in _expand(path)]
    check_count(len(paths))
    if len(paths) == 1:
        [path] = paths
        if path.is_dir() or path.name == MANIFEST:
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


def _folder(folder: Path) -> Located:
    if not (folder / MANIFEST).exists():
        raise ValueError(f"{folder} has no {MANIFEST}. Name its copies: {folder / '*.csv'}")
    manifest = read_manifest(folder)
    in_use = [*manifest.paths, folder / MANIFEST, *filter(None, [manifest.weighted])]
    return Located(manifest.paths, in_use, manifest, whole=True)


def _zipped(path: Path) -> Located:
    archive = Archive(path)
    with archive.unpacked(path / MANIFEST, MOST_JSON_BYTES) as described:
        manifest = parse_manifest(read_json(described), str(path / MANIFEST))
    manifest = replace(manifest, weighted=manifest.weighted and path / manifest.weighted)
    copies = [path / name for name in manifest.paths]
    return Located(copies, [path], manifest, whole=True, archive=archive)


def _beside(paths: list[Path]) -> Located:
    """Files named one by one are still a release's copies, if its description lies beside them."""
    plain = partial(Located, paths, paths)
    described = paths[0].with_name(MANIFEST)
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
    return Located(paths, [*paths, described], manifest, warnings=found)


class Archive:
    """Members are unpacked one at a time, and never under a name that the zip chooses."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as archive:
            members = archive.infolist()
        if len(members) > MAX_MEMBERS:
            raise ValueError(f"{path} holds more than {MAX_MEMBERS:,} files, which is the limit.")
        self._members = {PurePosixPath(m.filename.replace("\\", "/")): m for m in members}
        folders = [name.parent for name in self._members if name.name == MANIFEST]
        if not folders:
            raise ValueError(f"{path} has no {MANIFEST}. Unpack it, and name its copies.")
        if folders[1:]:
            raise ValueError(f"{path} holds several releases. Unpack it, and name one.")
        self._folder = folders[0]

    @contextmanager
    def unpacked(self, shown: Path, most_bytes: int) -> Iterator[Path]:
        """The release's file that messages call `shown`, as if the zip were its folder."""
        name = shown.relative_to(self._path).as_posix()
        if (member := self._members.get(self._folder / name)) is None:
            raise ValueError(f"{self._path} lacks {name!r}, so it is not a whole release.")
        try:
            check_unpacked(member.file_size, member.compress_size, most_bytes)
        except ValueError as error:
            raise ValueError(f"Cannot read {shown}: {error}") from error
        with TemporaryDirectory() as folder:
            path = Path(folder, "member" + shown.suffix)
            with self._opened() as archive, archive.open(member) as stream, path.open("wb") as file:
                shutil.copyfileobj(stream, file)  # which gives no more than its `file_size`
            try:
                yield path
            except ValueError as error:
                raise ValueError(str(error).replace(str(path), str(shown))) from error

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
