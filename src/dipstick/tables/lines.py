"""The cells of a confidential CSV or TSV file.

The header alone gives the separator and the columns' places, and nothing in one row can reach
into the next. Where the lines do not agree on their layout, the file is refused.
"""

import codecs
import csv
from collections.abc import Collection, Sequence
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dipstick.tables import layout, records
from dipstick.tables.delimited import SEPARATORS, open_text, read_rows, split_line
from dipstick.tables.limits import check_shape
from dipstick.tables.quotations import check_lines

BLOCK_CHARACTERS = 2**22
# In these, a sequence in one line changes the meaning of the bytes in the lines after it.
SHIFTING_ENCODINGS = ("iso2022", "utf-7", "hz")


def read_lines(
    path: Path,
    wanted: Sequence[str],
    levels: Collection[str],
    encoding: str | None,
    separators: str | None,
) -> tuple[pa.Table, list[str], str, list[str]]:
    """The wanted columns, the names of all columns, the separator, and the notes left out."""
    if encoding and codecs.lookup(encoding).name.startswith(SHIFTING_ENCODINGS):
        raise ValueError(f"in {encoding}, one line can change the next. Save it as CSV UTF-8.")
    with open_text(path, encoding) as file:
        top = list(islice(file, 2 * layout.SEARCHED_ROWS + 1))
        readings = {s: [split_line(line, s) for line in top] for s in separators or SEPARATORS}
        separator, row = layout.sole_header(readings, wanted)
        blocks = chain([top[row:]], iter(lambda: file.readlines(BLOCK_CHARACTERS), []))
        lines, encoding = pa.chunked_array(blocks, pa.string()), file.encoding
    names = readings[separator][row]
    check_shape(0, len(names))
    where = layout.positions(names, wanted)
    # Rows may lack the header's last empty cells, or have one cell more. The first record sets the
    # width, and the file is refused if a line has any other of these widths.
    widths = range(max(j for j, name in enumerate(names) if name) + 1, len(names) + 2)
    check_lines(lines, row + 1, separator, widths)
    body = csv.reader(top[row + 1 :], delimiter=separator)
    width = next((len(cells) for cells in body if any(cells) and len(cells) in widths), len(names))
    extra = width > len(names)
    kept = {0, width - 1, *where.values(), *(j + extra for j in where.values())}
    rows, notes = read_rows(path, encoding, separator, row + 1, width, sorted(kept), widths)
    rows, lone = records.without_notes(rows, width, levels)
    shift = extra and _has_row_names(rows["0"], rows[str(width - 1)])
    cells = pa.table({name: rows[str(j + shift)] for name, j in where.items()})
    return cells, names, separator, notes + lone


def _has_row_names(first: pa.ChunkedArray, last: pa.ChunkedArray) -> bool:
    """Which cell has no heading: R's row name in front, or the empty one after a last separator.

    The cases lie at least two rows apart, with refusals between them, so no one row decides.
    """
    filled = pc.sum(pc.not_equal(last, "")).as_py()
    if not filled:
        return False
    if filled < min(max(2, len(last) / 2), len(last)) or len(first.unique()) < len(first):
        raise ValueError("its rows have one more cell than its header. Give every column a name.")
    return True
