"""Telling a table's records from the empty rows, notes and totals among and under them."""

import re
from collections.abc import Collection, Iterable
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TOTALS = ("total", "totals", "grand total", "sum")
_HEADING = r"(?i)(data )?(sources?|notes?|footnotes?|base|key)\s*:"
_MARKED = re.compile(_HEADING + r"|[*†‡©#]+\s*[^\W\d]+\s")
_QUALTRICS = re.compile(r"\{.ImportId.:|Start Date$")
_WORD = re.compile(r"[^\W\d_]{2,}")


def looks_like_note(text: str, width: int) -> bool:
    """Whether a cell that is alone in its row is prose: it starts as notes do, or is a phrase."""
    phrase = width > 1 and text.count(" ") >= 2 and len(_WORD.findall(text)) >= 2
    return phrase or bool(_MARKED.match(text))


def is_note_line(text: str, cells: int, width: int) -> bool:
    """The same for a line that has too few cells or too many, whose commas may be prose's."""
    return looks_like_note(text.strip().strip('"'), width if cells == 1 else 1)


def summarised(cells: pa.Table, kept: Iterable[int]) -> pa.Table:
    """The `kept` columns trimmed, under their positions, and what is needed of the whole row.

    "filled" counts its cells that are not empty, and "lone" is that cell if there is just one.
    """
    columns = [pc.utf8_trim_whitespace(column) for column in cells.columns]
    filled = reduce(pc.add, (pc.not_equal(column, "").cast(pa.int16()) for column in columns))
    alone = pc.equal(filled, 1)
    lone = pa.nulls(len(cells), pa.string())
    if pc.any(alone).as_py():
        lone = pc.if_else(alone, pc.binary_join_element_wise(*columns, ""), None)
    return pa.table({**{str(j): columns[j] for j in kept}, "filled": filled, "lone": lone})


def without_footnotes(rows: pa.Table, width: int) -> tuple[pa.Table, list[str]]:
    """For an analyst: the records, and the notes under the last of them.

    A lone cell down there is a note if it looks like one or follows an empty row, unless it is a
    number or a value that the records have too.
    """
    rows = _with_split_notes_joined(_without_questions(rows))
    filled = rows["filled"].to_numpy()
    fuller = np.flatnonzero(filled > (width > 1))
    start = fuller[-1] + 1 if len(fuller) and width > 1 else max(len(rows) - 20, 0)
    keep, apart, notes = filled > 0, False, []
    values = rows.slice(0, start).drop_columns(["filled", "lone"]).columns
    for index, text in enumerate(rows["lone"][start : start + 100].to_pylist(), start):
        apart |= text is None and width > 1
        doubtful = text and (looks_like_note(text, width) or (apart and _WORD.search(text)))
        if doubtful and not any(pc.any(pc.equal(column, text)).as_py() for column in values):
            keep[index] = False
            notes.append(text)
    return _refusing_totals(rows if keep.all() else rows.filter(keep)), notes


def _without_questions(rows: pa.Table) -> pa.Table:
    """Qualtrics puts each question's wording under the header, and then usually its ImportId."""
    top = rows.column(0)[:2].to_pylist()
    return rows.slice(
        max((i + 1 for i, cell in enumerate(top) if _QUALTRICS.match(cell)), default=0)
    )


def _with_split_notes_joined(rows: pa.Table) -> pa.Table:
    """A note such as "Source: ONS, 2020" can fill several cells. Under the records, it is one."""
    first, several = rows.column(0), pc.greater(rows["filled"], 1)
    headed = pc.and_(several, pc.match_substring_regex(first, f"^{_HEADING}"))
    if not pc.any(headed).as_py():
        return rows
    later = pc.and_not(several, headed).slice(pc.index(headed, True).as_py())
    if pc.any(later).as_py():  # records follow, so this column holds free text
        return rows
    return (
        rows.drop_columns(["filled", "lone"])
        .append_column("filled", pc.if_else(headed, 1, rows["filled"]))
        .append_column("lone", pc.if_else(headed, first, rows["lone"]))
    )


def without_notes(
    rows: pa.Table, width: int, levels: Collection[str]
) -> tuple[pa.Table, list[str]]:
    """For a release: the records and the notes, each row judged by itself and the schema."""
    lone = rows["lone"].drop_null().unique().to_pylist()
    notes = [text for text in lone if text not in levels and looks_like_note(text, width)]
    is_note = pc.is_in(rows["lone"], pa.array(notes, pa.string()))
    keep = pc.and_not(pc.greater(rows["filled"], 0), is_note)
    return _refusing_totals(rows if pc.all(keep).as_py() else rows.filter(keep)), notes


def describe_notes(notes: list[str]) -> str:
    more = f" and {len(notes) - 1:,} more" if notes[1:] else ""
    return f"Rows that are notes and not records are left out: {notes[0][:60]!r}{more}."


def _refusing_totals(rows: pa.Table) -> pa.Table:
    if not len(rows):
        raise ValueError("it has a header but no rows.")
    first = rows.column(0)
    label = first[-1].as_py()
    if label.lower().rstrip(":") in TOTALS and pc.sum(pc.equal(first, label)).as_py() == 1:
        raise ValueError(f"its last row starts with {label!r}, so it is not a record. Delete it.")
    return rows
