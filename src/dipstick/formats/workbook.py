"""The cells of a spreadsheet's sheet."""

import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from dipstick.formats import MAX_SHEET_BYTES, MAX_WORKBOOK_BYTES, check_shape, layout
from dipstick.formats.cells import Dialect, RawTable, as_text


def read_workbook(path: Path, wanted: Collection[str] | None, dialect: Dialect) -> RawTable:
    """Text, except that a confidential file's cells keep their own types."""
    cells = _open(path, wanted or (), dialect.sheet)
    rows = [[as_text(cell).strip() for cell in row] for row in cells]
    _, top, names = layout.find_header({"": rows[: layout.TOP_ROWS]}, wanted or (), dialect)
    where = layout.positions(names, wanted)
    if not (body := rows[top + 1 :]):
        raise ValueError(layout.NO_ROWS)
    columns = {str(j): pa.array(c, pa.string()) for j, c in enumerate(zip(*body, strict=True))}
    first = next(j for j, name in enumerate(names) if name or body[0][j])
    table = layout.summarised(pa.table(columns), sorted({first, *where.values()}))
    if dialect.confidential:
        table = table.append_column("row", pa.array(np.arange(top + 1, len(rows))))
    table, notes = layout.records(table, sum(map(bool, names)), dialect)
    if not dialect.confidential:
        return RawTable(pa.table({name: table[str(j)] for name, j in where.items()}), names, notes)
    chosen = [cells[i] for i in table["row"].to_pylist()]
    typed = {name: [row[j] for row in chosen] for name, j in where.items()}
    return RawTable(pd.DataFrame(typed, dtype=object), names, notes)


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
