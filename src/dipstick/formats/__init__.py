"""From the bytes of a file, as people save it, to its cells.

The limits here lie above real use, and stop a mistake early.
"""

import bz2
import gzip
import io
import lzma
import re
from pathlib import Path
from typing import Any

MAX_BYTES = 8 * 10**9
MAX_WORKBOOK_BYTES = 200 * 10**6
MAX_SHEET_BYTES = 2 * 10**9  # of a workbook's contents, unpacked
MAX_R_BYTES = 2 * 10**9  # unpacked
MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
MAX_CODES = 10_000  # a column with more is an identifier, and is not made a factor
MOST_GROWTH = 200
ALWAYS_UNPACKED = 200 * 10**6  # however small the file is

_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh[1-9]1A": bz2, b"\xfd7zXZ": lzma}


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise ValueError(f"it has more than {MAX_ROWS:,} rows, which is the limit.")
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save only the columns that you need."
        )


def check_unpacked(size: int, packed_size: int, limit: int) -> None:
    if size > (limit := min(limit, max(ALWAYS_UNPACKED, MOST_GROWTH * packed_size))):
        raise ValueError(
            f"it unpacks to more than {limit // 10**6:,} MB, which is the limit for a "
            "compressed file of its size. Unpack it first, or save it as Parquet."
        )


def unpacked(path: Path, limit: int = MAX_BYTES) -> bytes | None:
    """None unless its first bytes say that it is compressed. The names of R's files do not."""
    with path.open("rb") as file:
        start = file.read(6)
    packer = next((_PACKERS[magic] for magic in _PACKERS if re.match(magic, start)), None)
    if not packer:
        return None
    with packer.open(path) as stream, io.BytesIO() as content:
        while content.write(stream.read(2**22)):
            check_unpacked(content.tell(), path.stat().st_size, limit)
        return content.getvalue()
