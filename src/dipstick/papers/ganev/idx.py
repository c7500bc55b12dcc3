"""The IDX format: 0, 0, a type code, the number of axes, each axis's length, then the values."""

import gzip
import hashlib
import math
import zlib
from pathlib import Path

import numpy as np

UNSIGNED_BYTE = 8
MOST_BYTES = 2**30
GZIP_MAGIC = b"\x1f\x8b"
KINDS = {1: "labels", 3: "images"}


def _header(shape: tuple[int, ...]) -> bytes:
    return bytes([0, 0, UNSIGNED_BYTE, len(shape)]) + np.array(shape, ">u4").tobytes()


def digest(values: np.ndarray) -> str:
    """The SHA-256 of the uncompressed file that holds these values."""
    return hashlib.sha256(_header(values.shape) + values.tobytes()).hexdigest()


def _shape(path: Path, header: bytes, axes: int) -> list[int]:
    kinds = {_header((0,) * n)[:4]: kind for n, kind in KINDS.items()}
    wanted, found = KINDS[axes], kinds.get(header[:4])
    if found not in (wanted, None):
        raise ValueError(f"{path} holds {found}, not {wanted}. Check for swapped file names.")
    if found is None and len(header) >= 4:
        raise ValueError(
            f"{path} is not an IDX file of {wanted} in unsigned bytes: it starts with "
            f"{header[:4]!r}. Check that it is the right file, or fetch it again."
        )
    if len(header) < 4 + 4 * axes:
        raise ValueError(f"{path} is empty or truncated within its header. Fetch it again.")
    return np.frombuffer(header[4:], ">u4").tolist()


def read_idx(path: Path, axes: int) -> np.ndarray:
    """Labels (one axis) or images (three) from a file, gzipped or not."""
    try:
        with path.open("rb") as file:
            # Browsers unpack a download and keep its .gz, so the name does not tell.
            stream = gzip.open(file) if file.peek().startswith(GZIP_MAGIC) else file  # noqa: SIM115
            shape = _shape(path, stream.read(4 + 4 * axes), axes)
            size = math.prod(shape)
            if not 0 < size <= MOST_BYTES:
                raise ValueError(
                    f"{path} declares {size:,} values, but 1 to {MOST_BYTES:,} can be read. "
                    "Check that its header is big-endian, or use a smaller data set."
                )
            values = stream.read(size + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is truncated or damaged: {error}. Fetch it again.") from error
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}.") from error
    if len(values) != size:
        fault = "is truncated: it holds fewer" if len(values) < size else "holds more"
        raise ValueError(f"{path} {fault} than the {size:,} values it declares. Fetch it again.")
    return np.frombuffer(values, np.uint8).reshape(shape)
