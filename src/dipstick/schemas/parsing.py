"""From a column's cells to numbers, with levels as codes and NaN for missing.

The guarantee needs each row's numbers to depend on that row and the schema alone. So nothing is
inferred from a column as a whole, and a cell reads the same whatever its column's dtype: one empty
cell is enough to turn a column of integers into floats, or one of booleans into objects.
"""

import datetime
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from dipstick.formats.cells import MISSING_NUMBERS, PLAIN_NUMBER, as_text
from dipstick.formats.columns import read_numbers
from dipstick.schemas.field import Field

_GROUPED = r"[-+−]?[1-9]\d{{0,2}}({0}\d{{3}})+"
_NUMBERS = (Real, Decimal, np.bool_)


def _text(column: pd.Series) -> pd.Series:
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(
            lambda cell: as_text(float(cell) if type(cell) is int else cell), na_action="ignore"
        )
    return column.astype("string[pyarrow]").str.strip()


def _stored_as(column: pd.Series, kinds: tuple[type, ...]) -> np.ndarray:
    """Which cells are not text. The schema's marks and formats do not apply to those."""
    if isinstance(column.dtype, pd.StringDtype):
        return np.zeros(len(column), bool)
    return np.array([isinstance(cell, kinds) for cell in column], bool)


def written(column: pd.Series, missing: Collection[str]) -> pd.Series:
    """The cells that a column of numbers has as text."""
    text = _text(column[~_stored_as(column, _NUMBERS)])
    return text[~text.isin(missing)]


def _bare(text: pd.Series, field: Field) -> pd.Series:
    """Without the € or % that `"bareNumber": false` allows. (5) and 5- may be negative, so stay."""
    if field.bare_number:
        return text
    text = text.str.replace(r"^(\D*[A-Za-z])\.", r"\1", regex=True)  # the point of "Rs.95"
    text = text.str.replace(r"^[^-−\d(.,]*([-−]?)[^-−\d(.,]*", r"\1", regex=True)
    return text.str.replace(r"(\d)([.,]-)?[^-−\d)]*$", r"\1", regex=True)


def _numbers_with(mark: str, text: pd.Series) -> pd.Series:
    marked = text[text.str.contains(mark, regex=False, na=False)]
    return marked[marked.str.fullmatch(r"[-+−]?[.,]?\d[\d.,]*")]


def refuse_doubtful_marks(columns: Mapping[str, tuple[Field, pd.Series]], separator: str) -> None:
    """Refuse a column in which a point or comma may group thousands, unless the schema says.

    Other cells are evidence only for refusing. A file that is accepted is read cell by cell.
    """
    points, commas = {}, {}
    for name, (field, text) in columns.items():
        text = _bare(text, field)
        points[name], commas[name] = _numbers_with(".", text), _numbers_with(",", text)
    grouped = {name: points[name].str.fullmatch(_GROUPED.format(r"\.")) for name in columns}
    commas_used = any(
        field.decimal_char == "," or not commas[name].str.fullmatch(_GROUPED.format(",")).all()
        for name, (field, _) in columns.items()
        if field.decimal_char != "." and field.group_char != ","
    ) or (separator == ";" and all(cells.all() for cells in grouped.values()))
    for name, (field, _) in columns.items():
        if field.group_char in (".", ",") or field.decimal_char == ".":
            continue
        dotted, with_comma = points[name], commas[name]
        fractions = field.whole and not dotted.str.endswith(".000").all()
        thousands = with_comma.str.fullmatch(_GROUPED.format(","))
        doubts = [with_comma[with_comma.str.contains(r"\.|,.*,")]]
        if (
            field.decimal_char
            or len(with_comma)
            or (grouped[name].all() and (commas_used or fractions))
        ):
            doubts.append(dotted[grouped[name]])
        if not (field.decimal_char or field.group_char) and (thousands.all() or len(dotted)):
            doubts.append(with_comma[thousands])
        if examples := [cells.iloc[0] for cells in doubts if len(cells)]:
            raise ValueError(
                f"The marks in column {name!r}, as in {examples[0][:30]!r}, could be decimal or "
                'thousands. Give that field its "decimalChar" in the schema, and its "groupChar" '
                "if it has one."
            )


def _numbers(column: pd.Series, text: pd.Series, field: Field) -> np.ndarray:
    group = field.group_char or ("," if field.decimal_char == "." else " ")
    decimals = "." if group == "," or field.decimal_char == "." else ".,"
    values = read_numbers(pa.array(_bare(text, field)), decimals, group).to_numpy(False).copy()
    stored = _stored_as(column, _NUMBERS)
    values[stored] = column[stored].to_numpy(float, na_value=np.nan)
    return values


def _moments(column: pd.Series, text: pd.Series, field: Field) -> np.ndarray:
    """Cell by cell, because pandas' parser picks one resolution for all that it is given."""

    def number(cell: str, field: Field) -> float:
        for part in (cell, cell[:10]) if field.type == "date" else (cell,):
            with suppress(ValueError):
                return field.number(part)
        # Unlike strptime, pandas knows zones by name and reads nanoseconds. It also reads "now".
        if re.search("%[Zf]", field.format) and re.search(r"\d", cell):
            with suppress(ValueError, OverflowError):
                return field.number(pd.to_datetime(cell, format=field.time_format).isoformat())
        return np.nan

    values, stored = np.empty(len(text)), _stored_as(column, (datetime.date,))
    for rows, form in ((~stored, field), (stored, field.model_copy(update={"format": "default"}))):
        at, distinct = pd.factorize(text[rows])
        values[rows] = np.array([*(number(cell, form) for cell in distinct.tolist()), np.nan])[at]
    return values


def _codes(keys: pd.Series | np.ndarray, lookup: Mapping) -> np.ndarray:
    return pd.Series(keys).map(lookup).to_numpy(float, na_value=np.nan)


def _single(number: float) -> float:
    """The number in single precision, which is Stata's default: 0.10000000149 for 0.1."""
    with np.errstate(over="ignore"):
        return float(np.float32(number)) if number % 1 else number


def _spellings(field: Field) -> dict[str, int]:
    """The code of each way to write a label."""
    if field.type == "boolean":
        codes = {"False": 0, "True": 1}
        codes |= dict.fromkeys(field.false_values, 0) | dict.fromkeys(field.true_values, 1)
    else:
        levels = [(label, field.levels.index(level)) for label, level in field.labels.items()]
        if field.type == "string":
            levels += [(level, code) for code, level in enumerate(field.levels)]
        codes = {normalize(form, text): code for text, code in levels for form in ("NFC", "NFD")}
    return {_respelt(text): code for text, code in codes.items()} | codes


def _folded(text: str) -> str:
    return "".join(normalize("NFC", text.casefold()).split())


def _as_listed(
    text: pd.Series, spellings: Mapping[str, int], missing: Collection[str]
) -> pd.Series:
    """Respell each cell that differs only in case or spaces from one level or missing value."""
    if not spellings:
        return text
    listed = {**spellings, **dict.fromkeys(missing, -1)}
    alike: dict[str, dict[int, str]] = {}
    for spelling, code in listed.items():
        alike.setdefault(_folded(spelling), {})[code] = spelling
    respelt = {}
    for cell in text[~text.isin(list(listed))].dropna().unique().tolist():
        match list(alike.get(_folded(cell), {}).values()):
            # n/a is the level N/A, but R's NA is not the level Na.
            case [spelling] if cell not in MISSING_NUMBERS or spelling in MISSING_NUMBERS:
                respelt[cell] = spelling
    return text.map(respelt).astype(text.dtype).fillna(text) if respelt else text


def _respelt(text: str) -> str:
    """A code as a column of floats has it: pandas makes 1.0 of 1 where values are missing."""
    if not re.fullmatch(r"-?\d+(\.\d+)?", text):
        return text
    return str(_single(float(text))) if "." in text else f"{text}.0"


def parse(
    column: pd.Series, field: Field, missing: Collection[str]
) -> tuple[np.ndarray, pd.Series]:
    """The column's numbers, and those of its cells that the field cannot hold."""
    column = column.reset_index(drop=True)
    if field.numeric and column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)
        present = ~np.isnan(values)
    else:
        spellings = _spellings(field)
        usual = (*MISSING_NUMBERS, *map(_respelt, missing))
        blanks = ["", *missing, *(mark for mark in usual if mark not in spellings)]
        text = _as_listed(_text(column), spellings, missing)
        text = text.mask(text.isin(blanks))
        present = text.notna().to_numpy()
        if field.numeric:
            values = _numbers(column, text, field)
            if spellings:  # the categories' labels
                labelled = _codes(text, {k: field.levels[v] for k, v in spellings.items()})
                values = np.where(np.isnan(values), labelled, values)
        else:
            values = _moments(column, text, field) if field.temporal else _codes(text, spellings)
    if field.numeric:
        # -99 is missing also where it is written -99.0.
        marks = (mark.replace(field.decimal_char or ".", ".") for mark in missing)
        sentinels = [float(mark) for mark in marks if re.fullmatch(PLAIN_NUMBER, mark)]
        present = present & ~np.isin(values, [*sentinels, *map(_single, sentinels)])
    if field.levels and field.type not in ("string", "boolean"):
        codes = {level: code for code, level in enumerate(field.levels)}
        values = _codes(values, {_single(level): code for level, code in codes.items()} | codes)
    elif field.type == "number":
        for end in field.bounds:
            values = np.where(values == _single(end), end, values)
    values = np.where(present & np.isfinite(values), values, np.nan)
    return values, column[present & np.isnan(values)]
