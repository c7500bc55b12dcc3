"""Where a table lies in its sheet: its header among titles, and its records among notes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dipstick.formats.cells import Dialect

SEARCHED_ROWS = 200
TOP_ROWS = 2 * SEARCHED_ROWS + 1
NO_ROWS = "it has a header but no rows."
TOTALS = ("total", "totals", "grand total", "sum")
_HEADING = r"(?i)(data )?(sources?|notes?|footnotes?|base|key)\s*:"
_MARKED = re.compile(_HEADING + r"|[*†‡©#]+\s*[^\W\d]+\s")
_QUALTRICS = re.compile(r"\{.ImportId.:|Start Date$")
_WORD = re.compile(r"[^\W\d_]{2,}")


Readings = Mapping[str, Sequence[Sequence[str]]]
"""The first TOP_ROWS rows under each separator."""


class Header(NamedTuple):
    separator: str
    row: int
    names: list[str]  # one for each cell of a data row; "" where a column has no name


def find_header(readings: Readings, wanted: Collection[str], dialect: Dialect) -> Header:
    return (_sole_header if dialect.confidential else _likeliest_header)(readings, wanted)


def _likeliest_header(readings: Readings, wanted: Collection[str]) -> Header:
    """The row that has most wanted names, or else first names every column."""
    found = [
        (merit, Header(separator, index, names))
        for separator, rows in readings.items()
        for merit, index, names in _candidates(rows[:SEARCHED_ROWS], set(wanted))
    ]
    if not found:
        raise ValueError("it is empty, or starts with a quotation that is never closed.")
    return max(found, key=lambda candidate: candidate[0])[1]


def _candidates(
    rows: Sequence[Sequence[str]], wanted: set[str]
) -> Iterator[tuple[tuple[int, ...], int, list[str]]]:
    """Each row's merit as the header, its number and its names."""
    filled = {i: list(row) for i, row in enumerate(rows) if any(row)}
    if not filled:
        return
    # Counted from the bottom, so that data rows win a tie against titles.
    width = Counter(len(row) for row in reversed(filled.values())).most_common(1)[0][0]
    body = [row for row in filled.values() if len(row) == width]
    used = [j for j in range(width) if any(row[j] for row in body)]
    has_row_names = len({row[0] for row in body}) == len(body)
    last_ragged = max((i for i, row in filled.items() if len(row) != width), default=0)
    for index, names in filled.items():
        if len(names) == width - 1 and width - 1 not in used:
            names = [*names, ""]  # data rows end with a separator
        elif len(names) == width - 1 > 1 and has_row_names:
            names = ["", *names]  # R's write.table leaves the row names' heading out
        elif not any(names[width:]):
            names = names[:width]
        fits = len(names) == width
        complete = fits and all(names[j] for j in used[1:])
        merit = (len(wanted & set(names)), fits, complete, width > 1, index >= last_ragged, -index)
        yield merit, index, names


def _sole_header(readings: Readings, wanted: Collection[str]) -> Header:
    """The only row that has every wanted name.

    No other row has a say, and a row that is added above the header cannot pass for it, because
    both are seen.
    """
    names = set(wanted)
    found = [
        (index, -len(row), order, separator)
        for order, (separator, rows) in enumerate(readings.items())
        for index, row in enumerate(rows)
        if names <= set(row)
    ]
    if not found or min(found)[0] >= SEARCHED_ROWS:
        positions(_likeliest_header(readings, wanted).names, wanted)
        raise ValueError("its header is not a row of its own, near the top.")
    first, *_, separator = min(found)
    if others := [index for index, *_ in found if index != first]:
        raise ValueError(
            f"rows {first + 1} and {min(others) + 1} could both be its header. Delete one, or "
            "rename a column that is called as one of its values is."
        )
    return Header(separator, first, list(readings[separator][first]))


def positions(names: Sequence[str], wanted: Collection[str] | None) -> dict[str, int]:
    """Where each wanted column is, in the file's order. None wants every named column."""
    counts = Counter(name for name in names if name)
    for name in counts if wanted is None else wanted:
        if counts[name] > 1:
            raise ValueError(f"it has {counts[name]} columns named {name!r}. Rename all but one.")
        if not counts[name]:
            lowered = {known.lower(): known for known in counts}
            close = get_close_matches(name.lower(), lowered, n=1)
            listed = ", ".join(repr(known[:40]) for known in list(counts)[:20])
            hint = f"Did you mean {lowered[close[0]]!r}?" if close else f"It has {listed}."
            raise ValueError(f"it has no column {name!r}. {hint}")
    return {n: j for j, n in enumerate(names) if n and (wanted is None or n in wanted)}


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


def records(rows: pa.Table, width: int, dialect: Dialect) -> tuple[pa.Table, list[str]]:
    """The `summarised` rows that are records, and the notes among the others."""
    if dialect.confidential:
        rows, notes = _without_notes(rows, width, dialect.levels)
    else:
        rows, notes = _without_footnotes(rows, width)
    if not len(rows):
        raise ValueError(NO_ROWS)
    first = rows.column(0)
    label = first[-1].as_py()
    if label.lower().rstrip(":") in TOTALS and pc.sum(pc.equal(first, label)).as_py() == 1:
        raise ValueError(f"its last row starts with {label!r}, so it is not a record. Delete it.")
    return rows, notes


def _without_footnotes(rows: pa.Table, width: int) -> tuple[pa.Table, list[str]]:
    """For an analyst: the records, and the notes under the last of them.

    A lone cell down there is a note if it looks like one or follows an empty row, unless it is a
    number or a value that the records have too.
    """
    rows, notes = _without_questions(rows)
    rows = _with_split_notes_joined(rows)
    filled = rows["filled"].to_numpy()
    fuller = np.flatnonzero(filled > (width > 1))
    start = fuller[-1] + 1 if len(fuller) and width > 1 else max(len(rows) - 20, 0)
    keep, apart = filled > 0, False
    values = rows.slice(0, start).drop_columns(["filled", "lone"]).columns
    for index, text in enumerate(rows["lone"][start : start + 100].to_pylist(), start):
        apart |= text is None and width > 1
        doubtful = text and (looks_like_note(text, width) or (apart and _WORD.search(text)))
        if doubtful and not any(pc.any(pc.equal(column, text)).as_py() for column in values):
            keep[index] = False
            notes.append(text)
    return rows if keep.all() else rows.filter(keep), notes


def _without_questions(rows: pa.Table) -> tuple[pa.Table, list[str]]:
    """A survey's export puts each question's wording under the header, and maybe its ImportId.

    Without Qualtrics' own marks the row is a guess, so it becomes a note, of which the user hears.
    """
    top = rows.column(0)[:2].to_pylist()
    if marked := [i for i, cell in enumerate(top) if _QUALTRICS.match(cell)]:
        return rows.slice(marked[-1] + 1), []
    columns = rows.drop_columns(["filled", "lone"]).columns
    first = [column[0].as_py() for column in columns]
    asked = [text for text in first if text.endswith("?")]
    again = (pc.any(pc.equal(column[1:], column[0])).as_py() for column in columns)
    if asked and all(map(_WORD.search, first)) and not any(again):
        return rows.slice(1), asked[:1]
    return rows, []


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


def _without_notes(
    rows: pa.Table, width: int, levels: Collection[str]
) -> tuple[pa.Table, list[str]]:
    """For a release: the records and the notes, each row judged by itself and the schema."""
    lone = rows["lone"].drop_null().unique().to_pylist()
    notes = [text for text in lone if text not in levels and looks_like_note(text, width)]
    is_note = pc.is_in(rows["lone"], pa.array(notes, pa.string()))
    keep = pc.and_not(pc.greater(rows["filled"], 0), is_note)
    return rows if pc.all(keep).as_py() else rows.filter(keep), notes


def describe_notes(notes: list[str]) -> str:
    more = f" and {len(notes) - 1:,} more" if notes[1:] else ""
    return f"Rows that are notes and not records are left out: {notes[0][:60]!r}{more}."
