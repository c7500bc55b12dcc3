"""Refusing a confidential text file in which one row's quotation marks could reach into another.

docs/privacy.md says why one more row cannot change how the others are read in a file that passes.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_QUOTED = '"([^"]|"")*"'
_REMEDY = "Remove the mark or the line break, or save the table without its columns of free text."


def check_lines(lines: pa.ChunkedArray, number: int, separator: str, widths: range) -> None:
    """`lines` start with the header, which is line `number`. A row has one of `widths` cells."""
    s = re.escape(separator)
    cell = rf'({_QUOTED})?([^"{s}][^{s}]*)?'  # as Arrow reads it: only a first quote opens
    opened = ~_matches(lines, f"^{cell}({s}{cell})*$")
    if opened[0]:
        raise ValueError(f"its header leaves a quotation open. {_REMEDY}")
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
    other_end = r"[^\r\n]\r?\n$" if lines[0].as_py().endswith("\r") else r"[^\r\n]\r$"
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
    firsts = np.flatnonzero(~goes_on[:-1]) + 1
    starts = firsts[np.searchsorted(firsts, later) - 1]
    alone = pc.replace_substring_regex(
        lines.take(later), f"(^|{re.escape(separator)}){_QUOTED}", r"\1"
    )
    full = np.isin(pc.count_substring(alone, separator).to_numpy() + 1, widths)
    separators = pc.count_substring(lines, separator).to_numpy().cumsum()
    earlier_cells = separators[later - 1] - separators[starts - 1] + 1
    found = np.flatnonzero(full & (goes_on[later] | (earlier_cells >= widths[0])))
    return (int(starts[found[0]]), int(later[found[0]])) if len(found) else None
