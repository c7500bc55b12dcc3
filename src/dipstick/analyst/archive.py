"""A release in a zip file, as a repository or a file manager packs it."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from dipstick.formats.compression import capped
from dipstick.releases.manifest import FILE_NAME

MAX_MEMBERS = 10_000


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
            with self._opened() as archive, path.open("wb") as file:
                try:
                    with capped(archive.open(member), member.compress_size, most_bytes) as stream:
                        shutil.copyfileobj(stream, file)
                except ValueError as error:
                    raise ValueError(f"Cannot read {shown}: {error}") from error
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
