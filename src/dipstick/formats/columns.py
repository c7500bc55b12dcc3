"""From a column of cells to numbers, labels or dates.

These serve the analyst, and look at the column as a whole. Only `read_numbers`, which reads each
cell by itself, also reads the rows of a release.
"""

import re
import warnings
from collections.abc import Collection, Mapping
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dipstick.formats import MAX_CODES
from dipstick.formats.cells import (
    MISSING_NUMBERS,
    NUMBER,
    PLAIN_NUMBER,
    as_code,
    as_text,
    in_groups,
)

_DATE_NAME = r"(?i)(date|dob)(_.*)?|(.*_)?(?<!_to_)(date|dob)\d*|day"
_SERIALS = (10_000, 60_000)
"""Excel's numbers for the years 1927 to 2064."""
_DATE = (
    r"^(?P<day>\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ]?[A-Za-z]{3,9}[-, ]*\d{2,4}"
    r"|[A-Za-z]{3,9} \d\d?,? \d{4})(?:[ ,T]+(?P<clock>\d\d?:\d\d[\d:.]*(?: ?[AaPp][Mm])?))?$"
)
_ISO = r"\d{4}-\d\d-\d\d"
_ORDERS = ("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_SHORT_YEARS = ("%d %m %y", "%m %d %y", "%d %b %y")
_IN_ISO = "Write the dates as YYYY-MM-DD"


def masked(cells: pa.ChunkedArray, missing: Collection[str]) -> pa.ChunkedArray:
    blank = pc.is_in(cells, pa.array(["", *missing]))
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


def composed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """ö is one level, whether it was saved as one character or as a letter and an accent."""
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    distinct = cells.drop_null().unique()
    texts = pa.array([normalize("NFC", text) for text in distinct.to_pylist()], pa.string())
    return pc.take(texts, pc.index_in(cells, distinct))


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
    valid = _matches(cells, NUMBER.format(decimals))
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
    cells = masked(cells, MISSING_NUMBERS)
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


def merges_codes(written: pa.ChunkedArray, values: pa.ChunkedArray) -> bool:
    """Whether two spellings became one number. TRUE and true are not two."""
    spellings = pc.utf8_lower(written.filter(values.is_valid()))
    return len(spellings.unique()) > len(values.drop_null().unique())


def as_factor(column: pd.Series) -> pd.Series:
    """Numbers first, then labels, each in order. A declared order stands."""
    if not (pd.api.types.is_numeric_dtype(column) or isinstance(column.dtype, pd.StringDtype)):
        return column
    at, distinct = pd.factorize(column)
    if len(distinct) > MAX_CODES:
        return column
    levels = [as_code(v) if isinstance(v, str) else v for v in distinct.tolist()]
    ordered = sorted(levels, key=lambda level: (isinstance(level, str), level))
    factor = pd.Categorical.from_codes(at, pd.Index(levels, dtype=object))
    return pd.Series(factor.reorder_categories(pd.Index(ordered, dtype=object)), column.index)


def widened(column: pd.Series) -> pd.Series:
    """Single precision as its program shows it: 0.1, and not 0.10000000149."""
    if column.dtype != "float32":
        return column
    shown = pa.array(column).cast(pa.string()).cast(pa.float64())
    return pd.Series(shown.to_numpy(zero_copy_only=False), column.index, name=column.name)


def without_missing(column: pd.Series, missing: Collection[str]) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        codes = pd.to_numeric(pd.Series(list(missing), dtype=object), errors="coerce").dropna()
        return column.mask(column.isin(codes)) if len(codes) else column
    if isinstance(column.dtype, pd.CategoricalDtype):
        absent = [level for level in column.cat.categories if as_text(level) in ("", *missing)]
        return column.cat.remove_categories(absent) if absent else column
    return column.mask(column.isin(["", *missing]))


def labelled_or_coded(
    column: pd.Series,
    labels: Mapping[Any, str],
    missing: Collection[str],
    factor: bool,
    scale: bool,
) -> pd.Series:
    """A factor in the order of the codes if all have labels or it must be one; else the codes.

    A `scale` is wanted as numbers. Two codes are no scale, unless they are 0 and 1.
    """
    column = column.mask(column.isin([code for code in labels if labels[code].strip() in missing]))
    codes = np.sort(column.dropna().unique()).tolist()
    labelled = [code for code in codes if labels.get(code, "").strip()]
    scale &= len(labels) > 2 or set(labels) <= {0, 1}
    if scale and labelled == codes and not factor:
        stated = pd.to_numeric(pd.Series({code: labels[code] for code in codes}), errors="coerce")
        if stated.notna().all():  # Stata's `encode` labels the code 1 with the 2005 that it was
            return column.map(stated)
    factor |= labelled == codes and not scale
    if labelled and (factor or not pd.api.types.is_numeric_dtype(column)):
        texts = {code: labels.get(code, "").strip() or as_text(code) for code in codes}
        return column.map(texts).astype(
            pd.CategoricalDtype(list(dict.fromkeys(texts.values())), True)
        )
    if worded := [code for code in labelled if labels[code].strip() != as_text(code)]:
        listed = ", ".join(f"{as_text(code)} is {labels[code]!r}" for code in worded[:6])
        warnings.warn(
            f"Column {column.name!r} is read as numbers, though some have labels: {listed}. "
            "If a code means missing, give it to --missing.",
            stacklevel=2,
        )
    return column


def in_iso(name: str, column: pd.Series) -> pd.Series:
    """Dates such as 28/10/2021 respelt as 2021-10-28, if the column can be read in only one way."""
    sample = column.dropna()[:100]
    if not (sample.str.match(_DATE) & ~sample.str.match(_ISO)).any():
        return column
    distinct = pd.Series(column.dropna().unique())
    parts = distinct.str.extract(_DATE).set_axis(distinct).dropna(subset="day")
    if 2 * len(parts) <= len(distinct):  # labels, of which a few look like dates
        return column
    words = parts["day"].str.findall(r"\d+|[A-Za-z]+").str.join(" ")
    orders = _ORDERS[: 1 if parts["day"].str.match(r"\d\d?\.").all() else None]  # 1.2.2021
    readings = [pd.to_datetime(words, format=order, errors="coerce") for order in orders]
    short = (pd.to_datetime(words, format=order, errors="coerce") for order in _SHORT_YEARS)
    fitting = [days for days in readings if days.notna().all()]
    if not fitting and not any(2 * days.count() > len(days) for days in (*readings, *short)):
        return column  # codes, such as 1.20.300
    if not fitting or not all(days.equals(fitting[0]) for days in fitting):
        doubt = "do not show if the day comes first" if fitting else "lack a century or one style"
        raise ValueError(
            f"the dates in column {name!r}, such as {parts.index[0]!r}, {doubt}. {_IN_ISO}, or "
            f"take them as levels with C({name})."
        )
    spelt = fitting[0].dt.strftime("%Y-%m-%d")
    if parts["clock"].notna().any():
        moments = pd.to_datetime(spelt + " " + parts["clock"].fillna("00:00"), format="mixed")
        spelt = moments.astype(str)
    return column.map(spelt).fillna(column)


def refuse_serials(name: str, column: pd.Series) -> None:
    """Only its name tells a date that has lost its format from a number."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name)
    if re.fullmatch(_DATE_NAME, words) and _SERIALS[0] < column.min() <= column.max() < _SERIALS[1]:
        raise ValueError(
            f"column {name!r} has numbers such as {column.max():.0f}, as a spreadsheet shows dates "
            f"that have lost their format. {_IN_ISO}, or rename the column if these are numbers."
        )
