"""Where a table's header lies among the titles above it, and where its columns are."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

SEARCHED_ROWS = 200


@dataclass(frozen=True)
class Header:
    row: int
    names: list[str]  # one for each cell of a data row; "" where a column has no name
    merit: tuple[int, ...]  # compares readings of one file under different separators


def likeliest_header(
    readings: Mapping[str, Sequence[Sequence[str]]], wanted: Collection[str]
) -> tuple[str, Header]:
    """The separator and the row that has most wanted names, or else first names every column."""
    found = [
        (separator, header)
        for separator, rows in readings.items()
        for header in _candidates(rows[:SEARCHED_ROWS], wanted)
    ]
    if not found:
        raise ValueError("it is empty, or starts with a quotation that is never closed.")
    return max(found, key=lambda reading: reading[1].merit)


def _candidates(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> list[Header]:
    filled = {i: list(row) for i, row in enumerate(rows) if any(row)}
    if not filled:
        return []
    # Counted from the bottom, so that data rows win a tie against titles.
    width = Counter(len(row) for row in reversed(filled.values())).most_common(1)[0][0]
    body = [row for row in filled.values() if len(row) == width]
    used = [j for j in range(width) if any(row[j] for row in body)]
    has_row_names = len({row[0] for row in body}) == len(body)
    last_ragged = max((i for i, row in filled.items() if len(row) != width), default=0)
    wanted = set(wanted)

    def candidate(index: int, names: list[str]) -> Header:
        if len(names) == width - 1 and width - 1 not in used:
            names = [*names, ""]  # data rows end with a separator
        elif len(names) == width - 1 > 1 and has_row_names:
            names = ["", *names]  # R's write.table leaves the row names' heading out
        elif not any(names[width:]):
            names = names[:width]
        fits = len(names) == width
        complete = fits and all(names[j] for j in used[1:])
        merit = (len(wanted & set(names)), fits, complete, width > 1, index >= last_ragged, -index)
        return Header(index, names, merit)

    return [candidate(i, row) for i, row in filled.items()]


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


def sole_header(
    readings: Mapping[str, Sequence[Sequence[str]]], wanted: Collection[str]
) -> tuple[str, int]:
    """The separator and the row of the only header that has every wanted name.

    `readings` has the first 2 × SEARCHED_ROWS + 1 rows under each separator. No other row has a
    say, and a row that is added above the header cannot pass for it, because both are seen.
    """
    names = set(wanted)
    found = [
        (index, -len(row), order, separator)
        for order, (separator, rows) in enumerate(readings.items())
        for index, row in enumerate(rows)
        if names <= set(row)
    ]
    if not found or min(found)[0] >= SEARCHED_ROWS:
        positions(likeliest_header(readings, wanted)[1].names, wanted)
        raise ValueError("its header is not on one line of its own.")
    first, *_, separator = min(found)
    if others := [index for index, *_ in found if index != first]:
        raise ValueError(
            f"rows {first + 1} and {min(others) + 1} could both be its header. Delete one, or "
            "rename a column that is called as one of its values is."
        )
    return separator, first
