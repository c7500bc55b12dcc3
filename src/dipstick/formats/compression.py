"""Reading a file that may be compressed, without letting a small one unpack to any size."""

import bz2
import gzip
import io
import lzma
import re
from pathlib import Path
from typing import IO, Any

from dipstick.formats import MAX_BYTES

SUFFIXES = (".gz", ".bz2", ".xz")
MOST_GROWTH = 200
ALWAYS_UNPACKED = 200 * 10**6
"""Bytes that are unpacked however small the file is."""

_OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1A": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def suffix(path: Path) -> str:
    """The ending that tells the format: ".csv" for table.CSV and for table.csv.gz."""
    ending = path.suffix.lower()
    return Path(path.stem).suffix.lower() if ending in SUFFIXES else ending


def is_compressed(path: Path) -> bool:
    return _opener(path) is not None


def _opener(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(6)
    return next((opener for magic, opener in _OPENERS.items() if re.match(magic, start)), None)


def open_bytes(path: Path, limit: int = MAX_BYTES) -> IO[bytes]:
    opener = _opener(path)
    return capped(opener(path), path.stat().st_size, limit) if opener else path.open("rb")


def capped(unpacked: IO[bytes], packed_size: int, limit: int = MAX_BYTES) -> IO[bytes]:
    """The same stream, which raises a ValueError once it has given more than is credible."""
    limit = min(limit, max(ALWAYS_UNPACKED, MOST_GROWTH * packed_size))
    return io.BufferedReader(_Capped(unpacked, limit))


class _Capped(io.RawIOBase):
    def __init__(self, stream: IO[bytes], limit: int) -> None:
        self._stream, self._limit, self._given = stream, limit, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read(len(buffer))
        self._given += len(chunk)
        if self._given > self._limit:
            raise ValueError(
                f"it unpacks to more than {self._limit // 10**6:,} MB, which is the limit for a "
                "compressed file of its size. Unpack it first, or save it as Parquet."
            )
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def close(self) -> None:
        self._stream.close()
        super().close()
