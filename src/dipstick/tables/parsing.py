"""From a column's cells to numbers, with levels as codes and NaN for missing.

The guarantee needs each row's numbers to depend on that row and the schema alone. So nothing is
inferred from a column as a whole, and a cell reads the same whatever its column's dtype: one empty
cell is enough to turn a column of integers into floats, or one of booleans into objects.
"""

import re
from collections.abc import Collection, Mapping
from numbers import Real
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dipstick.tables.cells import MISSING_NUMBERS, as_text
from dipstick.tables.field import EPOCH, Field

PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def _text(column: pd.Series) -> pd.Series:
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(
            lambda cell: as_text(float(cell) if type(cell) is int else cell), na_action="ignore"
        )
    return column.astype("string[pyarrow]").str.strip()


def _refuse_doubtful_marks(text: pd.Series, field: Field) -> None:
    numeric = text[text.str.fullmatch(r"[-+]?[\d.]*,[\d.,]*")]
    grouped = numeric.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
    if len(numeric) and (grouped.all() or numeric.str.contains(r"\.|,.*,").any()):
        raise ValueError(
            f"The marks in column {field.name!r} could be decimal or thousands. Give that "
            'field a "decimalChar", and a "groupChar" if it has one, in the schema.'
        )


def _plainly(text: pd.Series, field: Field) -> pd.Series:
    """Numbers respelt as 1234.5. A mark groups digits only where they do fall into groups."""
    text = text.str.replace("−", "-")
    if not (field.decimal_char or field.group_char):
        _refuse_doubtful_marks(text, field)
    group = field.group_char or ("," if field.decimal_char == "." else " ")
    mark = f"(?:[ '\u00a0\u202f]|{re.escape(group)})"
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({mark}\d\d\d?)*{mark}\d{{3}}([.,]\d*)?")
    text = text.mask(grouped, text.str.replace(mark, "", regex=True))
    return text if group == "," or field.decimal_char == "." else text.str.replace(",", ".")


def _numbers(column: pd.Series, text: pd.Series, field: Field) -> np.ndarray:
    text = text.copy()
    marked = text.notna()
    if field.group_char != ".":
        marked &= ~text.str.fullmatch(PLAIN_NUMBER, na=False)
    text[marked] = _plainly(text[marked], field)
    cells = pa.array(text.where(text.str.fullmatch(PLAIN_NUMBER, na=False)))
    written = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    if isinstance(column.dtype, pd.StringDtype):
        return written
    stored = np.array([c if isinstance(c, Real | np.bool_) else np.nan for c in column], float)
    return np.where(np.isnan(stored), written, stored)


def _dates(text: pd.Series, field: Field) -> np.ndarray:
    def days(cells: pd.Series, form: str) -> pd.Series:
        dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.as_unit("s")
        return (dates - pd.Timestamp(EPOCH)).dt.days

    values = days(text.str[:10], "%Y-%m-%d")
    if "%" in field.format:
        try:
            values = days(text, field.format).fillna(values)
        except (ValueError, re.error) as error:
            raise ValueError(f"The format of column {field.name!r} is faulty: {error}.") from None
    if text.notna().any() and values.isna().all():
        raise ValueError(
            f"No date in column {field.name!r} can be read. Write them as YYYY-MM-DD, or give that "
            'field a "format" in the schema, such as "%d/%m/%Y".'
        )
    return values.to_numpy(float)


def _codes(keys: pd.Series | np.ndarray, lookup: Mapping) -> np.ndarray:
    return pd.Series(keys).map(lookup).to_numpy(float, na_value=np.nan)


def _spellings(field: Field) -> dict[str, int]:
    """The code of each way to write a label."""
    if field.type == "boolean":
        codes = {"False": 0, "True": 1}
        codes |= dict.fromkeys(field.false_values, 0) | dict.fromkeys(field.true_values, 1)
    else:
        levels = list(enumerate(field.levels))
        codes = {normalize(form, level): code for form in ("NFC", "NFD") for code, level in levels}
    # pandas writes the code 1 as 1.0 in a column that has missing values.
    return {f"{text}.0": code for text, code in codes.items() if text.isdigit()} | codes


def parse(
    column: pd.Series, field: Field, missing: Collection[str]
) -> tuple[np.ndarray, pd.Series]:
    """The column's numbers, and those of its cells that the field cannot hold."""
    column = column.reset_index(drop=True)
    if field.numeric and column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)
        present = ~np.isnan(values)
    else:
        spellings = {} if field.numeric or field.type == "date" else _spellings(field)
        blanks = ["", *missing, *(mark for mark in MISSING_NUMBERS if mark not in spellings)]
        text = _text(column)
        text = text.mask(text.isin(blanks))
        present = text.notna().to_numpy()
        if field.numeric:
            values = _numbers(column, text, field)
        else:
            values = _codes(text, spellings) if spellings else _dates(text, field)
    if field.numeric:
        # -99 is missing also where it is written -99.0.
        sentinels = [float(mark) for mark in missing if re.fullmatch(PLAIN_NUMBER, mark)]
        present = present & ~np.isin(values, sentinels)
    if field.levels and field.type not in ("string", "boolean"):
        values = _codes(values, {level: code for code, level in enumerate(field.levels)})
    values = np.where(present & np.isfinite(values), values, np.nan)
    return values, column[present & np.isnan(values)]
