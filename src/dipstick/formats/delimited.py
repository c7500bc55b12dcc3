"""The cells of a CSV or TSV file, as text.

In a confidential file, the header alone gives the separator and the columns' places, and nothing
in one row can reach into the next. Where the rows do not agree on their layout, it is refused.
"""

import codecs
import csv
import io
import json
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dipstick.formats import check_shape, layout, unpacked
from dipstick.formats.cells import Dialect, RawTable

_QUOTED = '"([^"]|"")*"'
_REMEDY = "Remove the mark or the line break, or save the table without its columns of free text."
SEPARATORS = "\t;,|"
BLOCK_BYTES = 2**21
# In these, a sequence in one line changes the meaning of the bytes in the lines after it.
SHIFTING_ENCODINGS = ("iso2022", "utf-7", "hz")


def read_delimited(path: Path, wanted: Collection[str] | None, dialect: Dialect) -> RawTable:
    encoding, confidential = dialect.encoding, dialect.confidential
    if confidential and codecs.lookup(encoding or "utf-8").name.startswith(SHIFTING_ENCODINGS):
        raise ValueError(f"in {encoding}, one line can change the next. Save it as CSV UTF-8.")
    source = path if (content := unpacked(path)) is None else content
    with _open_text(source, encoding) as file:
        top = list(islice(file, layout.TOP_ROWS))
        (separator, start, names), end = _header(top, wanted or (), dialect)
        check_shape(0, len(names))
        where = layout.positions(names, wanted)
        # Rows may lack the header's last empty cells, or have one cell more, if all of them do.
        widths = range(max(j for j, name in enumerate(names) if name) + 1, len(names) + 2)
        counts = Counter(len(cells) for cells, _ in _split(top[end:], separator) if any(cells))
        width = next((count for count, _ in counts.most_common() if count in widths), len(names))
        if confidential:
            blocks = chain([top[start:]], iter(lambda: file.readlines(BLOCK_BYTES), []))
            # One record may have enclosed all the rows, so it takes two to show their width.
            possible = range(widths[0], width + 1) if counts[width] > 1 else widths
            header = range(start + 1, end + 1)
            _check_quotations(pa.chunked_array(blocks, pa.string()), header, separator, possible)
    if end == len(top):
        raise ValueError(layout.NO_ROWS)
    extra = width > len(names)
    kept = {0, *where.values(), *([width - 1, *(j + 1 for j in where.values())] if extra else ())}
    rows, notes = _read_rows(
        source, file.encoding, separator, end, width, sorted(kept), widths if confidential else ()
    )
    rows, lone = layout.records(rows, width, dialect)
    shift = extra and _has_row_names(rows["0"], rows[str(width - 1)])
    cells = pa.table({name: rows[str(j + shift)] for name, j in where.items()})
    return RawTable(cells, names, notes + lone, separator)


def _open_text(source: Path | bytes, encoding: str | None) -> io.TextIOWrapper:
    raw = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    if not encoding or codecs.lookup(encoding).name == "utf-8":
        encoding = json.detect_encoding(raw.read(4))  # by the byte-order mark
        raw.seek(0)
    return io.TextIOWrapper(raw, encoding, newline="")


def _split(lines: Sequence[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a cell of enormous length, as under the wrong separator
        for cells in reader:
            yield [cell.strip() for cell in cells], reader.line_num


def _header(top: list[str], wanted: Collection[str], dialect: Dialect) -> tuple[layout.Header, int]:
    """The header, and the number of its last line."""
    separators = dialect.separators or SEPARATORS
    if dialect.confidential:
        split = {s: list(_from_each_line(top, s, set(wanted))) for s in separators}
    else:
        split = {s: list(islice(_split(top, s), layout.SEARCHED_ROWS)) for s in separators}
    readings = {s: [cells for cells, _ in rows] for s, rows in split.items()}
    header = layout.find_header(readings, wanted, dialect)
    return header, split[header.separator][header.row][1]


def _from_each_line(
    top: list[str], separator: str, wanted: set[str]
) -> Iterator[tuple[list[str], int]]:
    """The row that starts on each line, and the number of its last line. None may hide a header."""
    alone = [next(_split([line], separator), ([], 1)) for line in top]
    headers = [i for i, (cells, _) in enumerate(alone) if wanted <= set(cells)]
    for i, line in enumerate(top):
        row = next(_split(top[i:], separator), alone[i]) if '"' in line else alone[i]
        cells, lines = alone[i] if any(i < j < i + row[1] for j in headers) else row
        yield cells, i + lines


def _read_rows(
    source: Path | bytes,
    encoding: str,
    separator: str,
    skipped: int,
    width: int,
    kept: Sequence[int],
    record_widths: Collection[int],
) -> tuple[pa.Table, list[str]]:
    """The rows under the header, `layout.summarised`, and the lines that are notes.

    A line with one of `record_widths` cells is never taken for a note.
    """
    ragged: list[pyarrow.csv.InvalidRow] = []
    notes = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        one_odd_line = "\n" not in row.text and row.actual_columns not in record_widths
        if one_odd_line and layout.is_note_line(row.text, row.actual_columns, width):
            notes.append(row.text.strip().strip('"'))
            return "skip"
        ragged.append(row)
        return "error"

    keys = [str(j) for j in range(width)]
    blocks, rows, last_cell = [], 0, ""
    reading = pyarrow.csv.ReadOptions(
        skip_rows=skipped,
        column_names=keys,
        encoding=encoding.removesuffix("-sig"),  # Arrow skips UTF-8's mark itself
        use_threads=False,  # or it cannot tell a ragged row's number
        block_size=BLOCK_BYTES,
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,  # so that rows are numbered as lines are
        invalid_row_handler=on_ragged,
    )
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()))
    # Not a Python file, which Arrow's own thread could still be reading when Python exits.
    file = pa.OSFile(str(source)) if isinstance(source, Path) else pa.BufferReader(source)
    try:
        with file, pyarrow.csv.open_csv(file, reading, parsing, as_text) as batches:
            for batch in filter(len, batches):
                last_cell = batch.columns[-1][-1].as_py()
                blocks.append(layout.summarised(pa.table(batch), kept))
                rows += len(batch)
                check_shape(rows, width)
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        row = ragged[0]
        raise ValueError(
            f"row {row.number} has {row.actual_columns} cells, but the header has "
            f"{row.expected_columns}: {row.text[:80]!r}. Mend or delete that row."
        ) from error
    if not rows:
        raise ValueError(layout.NO_ROWS)
    if last_cell.endswith("\n") and last_cell.count(separator) >= width - 1:
        with _open_text(source, encoding) as text:
            if deque(text, maxlen=1)[0].strip() != '"':
                raise ValueError(f"a quotation mark in data row {rows} is never closed. Remove it.")
    return pa.concat_tables(blocks), notes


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


def _check_quotations(lines: pa.ChunkedArray, header: range, separator: str, widths: range) -> None:
    """Refuse a file in which one row's quotation marks could reach into another.

    `lines` start with the header, whose lines have these numbers. A row has one of `widths` cells.
    docs/privacy.md says why one more row cannot change how the others are read if this passes.
    """
    s, number = re.escape(separator), header[0]
    cell = rf'({_QUOTED})?([^"{s}][^{s}]*)?'  # as Arrow reads it: only a first quote opens
    opened = ~_matches(lines, f"^{cell}({s}{cell})*$")
    opened[0] |= len(header) > 1
    goes_on = np.zeros(len(lines), bool)
    if opened.any():
        goes_on = pc.count_substring(lines, '"').to_numpy().cumsum() % 2 == 1
        if (fault := _malformed(lines, s, goes_on)) is not None:
            raise ValueError(
                f"a quotation that starts on line {number + opened.argmax():,} does not end on "
                f"that line, and line {number + fault:,} has a stray quotation mark. {_REMEDY}"
            )
        if enclosed := _enclosed_row(lines, separator, goes_on, widths):
            start, line = (number + index for index in enclosed)
            raise ValueError(
                f"a quotation that starts on line {start:,} runs on to line {line:,}, which has "
                f"as many cells as a row, so its quotation mark may be a stray one. {_REMEDY}"
            )
    other_end = r"[^\r\n]\r?\n$" if lines[len(header) - 1].as_py().endswith("\r") else r"[^\r\n]\r$"
    if (odd := _matches(lines, other_end) & ~goes_on).any():
        raise ValueError(
            f"line {number + odd.argmax():,} ends with another line break than the header's, so "
            "it may be part of a row. Remove the break, or save the file again."
        )


def _matches(lines: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(lines, pattern).to_numpy()


def _malformed(lines: pa.ChunkedArray, s: str, goes_on: np.ndarray) -> int | None:
    """The first line against RFC 4180, under which a cell is wholly quoted or has no quote."""
    continued = np.append(False, goes_on[:-1])
    before, after = (pc.if_else(inside, '"', "") for inside in (continued, goes_on))
    closed, cell = pc.binary_join_element_wise(before, lines, after, ""), f'({_QUOTED}|[^"{s}]*)'
    if not (strict := _matches(closed, rf"^{cell}({s}{cell})*\r?\n?$")).all():
        return int(strict.argmin())
    return int(np.flatnonzero(~continued)[-1]) if goes_on[-1] else None


def _enclosed_row(
    lines: pa.ChunkedArray, separator: str, goes_on: np.ndarray, widths: range
) -> tuple[int, int] | None:
    """The start of a record, and a later line of it that could be a row by itself.

    Its last line may be, if the lines before it have too few separators to be another row.
    """
    later = np.flatnonzero(goes_on) + 1
    firsts = np.flatnonzero(np.append(True, ~goes_on[:-1]))
    starts = firsts[np.searchsorted(firsts, later) - 1]
    alone = pc.replace_substring_regex(
        lines.take(later), f"(^|{re.escape(separator)}){_QUOTED}", r"\1"
    )
    full = np.isin(pc.count_substring(alone, separator).to_numpy() + 1, widths)
    above = np.append(0, pc.count_substring(lines, separator).to_numpy().cumsum())
    earlier_cells = above[later] - above[starts] + 1
    found = np.flatnonzero(full & (goes_on[later] | (earlier_cells >= widths[0])))
    return (int(starts[found[0]]), int(later[found[0]])) if len(found) else None
