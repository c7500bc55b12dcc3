"""The cells of a CSV or TSV file, as text."""

import codecs
import csv
import io
import json
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from dipstick.tables import layout, records
from dipstick.tables.compression import is_compressed, open_bytes
from dipstick.tables.limits import check_shape

SEPARATORS = "\t;,|"
SAMPLE_CHARACTERS = 2**21


def open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    if not encoding or codecs.lookup(encoding).name == "utf-8":
        with open_bytes(path) as raw:
            encoding = json.detect_encoding(raw.read(4))  # by the byte-order mark
    return io.TextIOWrapper(open_bytes(path), encoding, newline="")


def split_line(line: str, separator: str) -> list[str]:
    try:
        (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
    except csv.Error:  # a cell of enormous length
        return []
    return [cell.strip() for cell in cells]


def read_delimited(
    path: Path, wanted: Collection[str] | None, encoding: str | None
) -> tuple[pa.Table, list[str], str]:
    """The wanted columns, the names of all columns, and the separator."""
    with open_text(path, encoding) as file:
        sample = file.read(SAMPLE_CHARACTERS)
    separator, header, lines_above_data = _find_layout(sample, wanted or ())
    width = len(header.names)
    check_shape(0, width)
    keep = layout.positions(header.names, wanted)
    kept = sorted({0, *keep.values()})
    rows, notes = read_rows(path, file.encoding, separator, lines_above_data, width, kept)
    rows = records.without_footnotes(rows, width, notes)
    return pa.table({name: rows[str(j)] for name, j in keep.items()}), header.names, separator


def read_rows(
    path: Path,
    encoding: str,
    separator: str,
    skipped: int,
    width: int,
    kept: Sequence[int],
    record_widths: Collection[int] = (),
) -> tuple[pa.Table, list[str]]:
    """The rows under the header, `records.summarised`, and the lines that are notes.

    A line with one of `record_widths` cells is never taken for a note.
    """
    ragged: list[pyarrow.csv.InvalidRow] = []
    notes = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        one_odd_line = "\n" not in row.text and row.actual_columns not in record_widths
        if one_odd_line and records.is_note_line(row.text, row.actual_columns, width):
            notes.append(row.text.strip().strip('"'))
            return "skip"
        ragged.append(row)
        return "error"

    keys = [str(j) for j in range(width)]
    blocks, rows, last_cell = [], 0, ""
    try:
        with (
            _source(path) as file,
            pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(
                    skip_rows=skipped,
                    column_names=keys,
                    encoding=encoding.removesuffix("-sig"),  # Arrow skips UTF-8's mark itself
                    use_threads=False,  # or it cannot tell a ragged row's number
                    block_size=SAMPLE_CHARACTERS,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,  # so that rows are numbered as lines are
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            ) as batches,
        ):
            for batch in filter(len, batches):
                last_cell = batch.columns[-1][-1].as_py()
                blocks.append(records.summarised(pa.table(batch), kept))
                rows += len(batch)
                check_shape(rows, width)
    except pa.ArrowInvalid as error:
        if "Empty CSV" in str(error):
            raise ValueError("it has a header but no rows.") from error
        if not ragged:
            raise
        row = ragged[0]
        raise ValueError(
            f"row {row.number} has {row.actual_columns} cells, but the header has "
            f"{row.expected_columns}: {row.text[:80]!r}. Mend or delete that row."
        ) from error
    if not rows:
        raise ValueError("it has a header but no rows.")
    if last_cell.endswith("\n") and last_cell.count(separator) >= width - 1:
        raise ValueError(f"a quotation mark in data row {rows} is never closed. Remove it.")
    return pa.concat_tables(blocks), notes


def _source(path: Path) -> pa.NativeFile:
    """Not a Python file, which Arrow's own thread could still be reading when Python exits."""
    if not is_compressed(path):
        return pa.OSFile(str(path))
    with open_bytes(path) as file:
        return pa.BufferReader(file.read())


def _find_layout(sample: str, wanted: Collection[str]) -> tuple[str, layout.Header, int]:
    """The separator under which the header is most convincing, the header, and its last line."""
    lines = sample.encode().splitlines(keepends=True)  # bytes split on line ends alone
    if len(sample) == SAMPLE_CHARACTERS:
        lines = lines[:-1] or lines
    readings = []
    for separator in SEPARATORS:
        reader = csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(row, reader.line_num) for row in islice(reader, layout.SEARCHED_ROWS)]
        except csv.Error:  # a cell of enormous length: this is not the separator
            continue
        header = layout.find_header([row for row, _ in rows], wanted)
        readings.append((separator, header, rows[header.row][1]))
    if not readings:
        raise ValueError("it has a cell of enormous length. Look for an unclosed quotation mark.")
    separator, header, end = max(readings, key=lambda reading: reading[1].merit)
    if end == len(lines):
        layout.positions(header.names, wanted)
        raise ValueError("it has a header but no rows.")
    return separator, header, end
