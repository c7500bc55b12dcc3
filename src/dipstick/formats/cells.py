"""From cells of text to a column of numbers or of labels.

`NA`, `null` and their like mean "missing" only among numbers. Among labels they are labels:
Namibia's code is NA, and "None" is an answer to many questions.
"""

import re
from collections.abc import Collection
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

MISSING_NUMBERS = ("NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", ".", "#N/A", "<NA>")
_NUMBER = r"^[-+]?(\d+[{0}]?\d*|[{0}]\d+)([eE][-+]?\d+)?$"
PLAIN_NUMBER = _NUMBER.format(".")


def as_text(value: object) -> str:
    """A cell as a spreadsheet shows it: 3.0 is "3"."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)


def as_code(text: str) -> int | float | str:
    """A number where that loses nothing of how the cell is written: 3 and 1.1, but not 1.10."""
    if not re.fullmatch(r"-?\d{1,15}(\.\d+)?", text):
        return text
    number = float(text) if "." in text else int(text)
    return number if as_text(number) == text else text


def labels(cells: pa.ChunkedArray, missing: Collection[str]) -> pa.ChunkedArray:
    blank = pc.is_in(cells, pa.array(["", *missing]))
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


def composed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """ö is one level, whether it was saved as one character or as a letter and an accent."""
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    distinct = cells.drop_null().unique()
    texts = pa.array([normalize("NFC", text) for text in distinct.to_pylist()], pa.string())
    return pc.take(texts, pc.index_in(cells, distinct))


def in_groups(mark: str, decimals: str, indian: bool = True) -> str:
    """The pattern of a number whose digits `mark` groups, as in 1,234.5 or India's 12,34,567."""
    return rf"[-+]?[1-9]\d{{0,2}}({mark}\d\d\d{'?' * indian})*{mark}\d{{3}}([{decimals}]\d*)?"


def read_numbers(cells: pa.ChunkedArray, decimals: str, group: str) -> pa.ChunkedArray:
    """Each cell by itself as a float, or null. Any of `decimals` may be its decimal mark.

    `group`, spaces and apostrophes group digits only where the digits do fall into groups.
    """
    if "." in decimals and group in (",", " ") and _all_match(cells, PLAIN_NUMBER):
        return cells.cast(pa.float64())
    mark = f"(?:[ '\u00a0\u202f]|{re.escape(group)})"
    cells = pc.replace_substring(cells, "−", "-")
    grouped = _matches(cells, in_groups(mark, decimals.replace(group, ""), indian=group != "."))
    if pc.any(grouped).as_py():
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, mark, ""), cells)
    valid = _matches(cells, _NUMBER.format(decimals))
    return pc.if_else(valid, pc.replace_substring(cells, ",", "."), None).cast(pa.float64())


def usual_mark(table: pa.Table, separator: str) -> str:
    """The decimal mark that the first rows prove, or else the one that goes with the separator."""
    proofs = {mark: rf"^-?(0[{mark}]\d+|\d+[{mark}](\d\d?|\d{{4,}}))$" for mark in ".,"}
    proved = {
        mark
        for column in table.slice(0, 1000).columns
        for mark, proof in proofs.items()
        if pc.any(pc.match_substring_regex(column, proof)).as_py()
    }
    return proved.pop() if len(proved) == 1 else "," if separator == ";" else "."


def numbers(
    name: str, cells: pa.ChunkedArray, decimal: str | None, usual: str
) -> pa.ChunkedArray | None:
    """The column as floats, or None if it is not one of numbers. TRUE and FALSE are 1 and 0.

    Without a stated `decimal` mark the cells decide. If all of them could also be grouped
    thousands, as 1,234 can, only the file's `usual` mark is believed.
    """
    cells = labels(cells, MISSING_NUMBERS)
    if (decimal or usual) == "." and (values := _floats(cells)) is not None:
        return values
    other = "." if usual == "," else ","
    if not decimal and _all_look_grouped(cells, other):
        example = cells.filter(pc.match_substring(cells, other))[0].as_py()
        if _cast(cells, other) is not None:
            raise ValueError(
                f"{example!r} in column {name!r} could be a decimal or thousands. "
                "Give the decimal mark: --decimal . or --decimal ,"
            )
    for mark in [decimal] if decimal else [usual, other]:
        if (values := _cast(cells, mark)) is not None:
            return values
    if _all_match(cells.slice(0, 100), "(?i)true|false") and _all_match(cells, "(?i)true|false"):
        return pc.equal(pc.utf8_lower(cells), "true").cast(pa.float64())
    return None


def _cast(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    """None unless every cell is a number with this decimal mark."""
    for part in (cells.slice(0, 100), cells):
        values = read_numbers(part, mark, "," if mark == "." else ".")
        if values.null_count > part.null_count:
            return None
    return values


def _floats(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    try:
        cells.slice(0, 100).cast(pa.float64())  # a cast that fails is slow, so fail early
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    return pc.all(_matches(cells, pattern), min_count=0).as_py()


def _all_look_grouped(cells: pa.ChunkedArray, mark: str) -> bool:
    marked = cells.filter(pc.match_substring(cells, mark))
    return len(marked) > 0 and _all_match(marked, rf"[-+−]?[1-9]\d{{0,2}}{re.escape(mark)}\d{{3}}")
