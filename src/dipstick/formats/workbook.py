"""The cells of a spreadsheet's sheet."""

import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from dipstick.formats import MAX_SHEET_BYTES, MAX_WORKBOOK_BYTES, check_shape, layout
from dipstick.formats.cells import as_text


def read_workbook(
    path: Path, wanted: Collection[str] | None, sheet: str | None
) -> tuple[pa.Table, list[str], list[str]]:
    """The wanted columns as text, the names of all columns, and the notes left out."""
    rows = _texts(_open(path, wanted or (), sheet))
    _, header = layout.likeliest_header({"": rows}, wanted or ())
    keep = layout.positions(header.names, wanted)
    body = _summarised(rows[header.row + 1 :], header.names, keep.values())
    body, notes = layout.without_footnotes(body, sum(map(bool, header.names)))
    return pa.table({name: body[str(j)] for name, j in keep.items()}), header.names, notes


def read_cells(
    path: Path, wanted: Sequence[str], levels: Collection[str], sheet: str | None
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """For a release: the wanted cells with their own types, all names, and the notes left out."""
    cells = _open(path, wanted, sheet)
    rows = _texts(cells)
    _, header = layout.sole_header({"": rows[: 2 * layout.SEARCHED_ROWS + 1]}, wanted)
    names = rows[header]
    keep = layout.positions(names, wanted)
    body = _summarised(rows[header + 1 :], names, ())
    body = body.append_column("row", pa.array(np.arange(header + 1, len(rows))))
    body, notes = layout.without_notes(body, sum(map(bool, names)), levels)
    chosen = [cells[i] for i in body["row"].to_pylist()]
    columns = {name: [row[j] for row in chosen] for name, j in keep.items()}
    return pd.DataFrame(columns, dtype=object), names, notes


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [[as_text(cell).strip() for cell in row] for row in rows]


def _summarised(rows: list[list[str]], names: list[str], kept: Collection[int]) -> pa.Table:
    if not rows:
        raise ValueError(layout.NO_ROWS)
    columns = {str(j): pa.array(c, pa.string()) for j, c in enumerate(zip(*rows, strict=True))}
    first = next(j for j, name in enumerate(names) if name or rows[0][j])
    return layout.summarised(pa.table(columns), sorted({first, *kept}))


def _open(path: Path, wanted: Collection[str], sheet: str | None) -> list[list[Any]]:
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise ValueError(f"a workbook's limit is {MAX_WORKBOOK_BYTES // 10**6} MB. Save it as CSV.")
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as parts:
                if sum(part.file_size for part in parts.infolist()) > MAX_SHEET_BYTES:
                    limit = MAX_SHEET_BYTES // 10**9
                    raise ValueError(f"it unpacks to more than {limit} GB. Save it as CSV.")
        with CalamineWorkbook.from_path(path) as book:
            return _choose_sheet(book, sheet, wanted)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"it does not open as a workbook ({error}).") from error


def _choose_sheet(
    book: CalamineWorkbook, sheet: str | None, wanted: Collection[str]
) -> list[list[Any]]:
    """The rows of the named sheet, or else of the only one that could be meant."""
    filled = []
    for name in book.sheet_names:
        if sheet in (None, name) and (found := book.get_sheet_by_name(name)).height:
            check_shape(found.height, found.width)
            filled.append(found)
    if len(filled) > 1:
        tops = [found.to_python(nrows=layout.SEARCHED_ROWS) for found in filled]
        texts = [{as_text(cell).strip() for row in top for cell in row} for top in tops]
        filled = [found for found, text in zip(filled, texts, strict=True) if text >= set(wanted)]
    elif not filled and (sheet is None or sheet in book.sheet_names):
        raise ValueError("it is empty.")
    if len(filled) != 1:
        listed = ", ".join(map(repr, book.sheet_names))
        raise ValueError(f"it has the sheets {listed}. Choose one with --sheet.")
    return filled[0].to_python()
