"""What an analysis takes from a table: its complete rows, as floats, levels or days.

Days count from the start of 1970, in UTC where a time zone is given.
"""

import datetime
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from dipstick.models.arrays import Flags, Floats, Integers
from dipstick.render.text import some

MAX_LEVELS = 500
LARGEST = 1e70  # whose fourth power, as in a sandwich variance, is still finite
NUMBER = re.compile(r"[-+−(]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?[-)]?")
TRUTHS = {True: ("yes", "true", "on"), False: ("no", "false", "off")}
ORIGIN = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
ORIGIN_NOTE = "days since 1970-01-01"
ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?")
LATEST_DAY = 10**8  # far past the year 9999, and well within what a timestamp holds
DAY = datetime.timedelta(days=1)


@dataclass(frozen=True)
class Labels:
    """Text, as each row's place among some levels. A row without a level has −1."""

    codes: Integers
    levels: Sequence[Hashable]
    dtype = np.dtype(object)


@dataclass(frozen=True)
class Categorical:
    """What `C(...)` returns. Coding waits until the levels of every copy are known."""

    data: Any
    contrasts: Any = None
    levels: Any = None

    def __post_init__(self) -> None:
        if isinstance(self.levels, str) or not isinstance(self.levels, Iterable | None):
            raise ValueError("levels must be a list")


def column_of(frame: pd.DataFrame, name: str) -> pd.Series:
    """The one column of this name, indexed by position."""
    count = list(frame.columns).count(name)
    if count != 1:
        listed = some(map(repr, frame.columns), 20)
        raise ValueError(f"it has {count or 'no'} columns named {name!r}, among {listed}.")
    return frame[name].reset_index(drop=True)


def complete_rows(frame: pd.DataFrame, columns: Sequence[str], among: Flags) -> pd.DataFrame:
    """Those `among` the rows that have all these columns, by position, with numbers as floats.

    Floats, because the square of a one-byte integer from a Stata file would overflow unseen.
    """
    chosen, complete = {}, among
    for name in columns:
        column = column_of(frame, name)
        if column.dtype == object:
            column = column.infer_objects()
        if column.dtype == object and not column.map(pd.api.types.is_hashable).all():
            raise ValueError(f"column {name!r} holds lists or records. Give each cell one value.")
        if not (present := column.notna().to_numpy()).any():
            raise ValueError(f"column {name!r} has no values.")
        complete = complete & present
        chosen[name] = column.astype(float) if pd.api.types.is_numeric_dtype(column) else column
    if not np.any(complete):
        where = "" if among.all() else " to analyse"
        raise ValueError(f"no row{where} has all of {', '.join(columns)}.")
    table = pd.DataFrame(chosen, pd.RangeIndex(len(frame)), copy=False)
    return table if np.all(complete) else table[complete]


def by_cell(column: pd.Series, function: Callable[[Any], Any]) -> np.ndarray:
    """`function` of each cell, called once for each distinct value where the type allows."""
    if column.dtype == object:  # whose cells may not hash, and where True would merge with 1
        return np.array([function(cell) for cell in column.tolist()])
    codes, distinct = pd.factorize(column)
    return np.array([*map(function, distinct), function(None)])[codes]


def number_of(cell: Any) -> float:
    """NaN for anything but a number, or text that spells one."""
    try:
        return float(cell) if isinstance(cell, Real | Decimal | np.bool_ | str) else np.nan
    except (ValueError, TypeError, OverflowError):
        return np.nan


def numbers_of(column: pd.Series) -> Floats:
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    return by_cell(column, number_of).astype(float)


def kind_of(values: Any) -> str:
    """NumPy's letter for their type, or a dash for what has none."""
    return getattr(getattr(values, "dtype", None), "kind", "-")


def is_text(values: Any) -> bool:
    return kind_of(values) in "OUT"


def as_level(value: Any) -> Hashable:
    """3.0 and 3 are one level, whichever way a copy stores it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def match_level(wish: Hashable, levels: Sequence[Hashable]) -> Hashable | None:
    """The level that a user means, who can only type text on a command line."""
    texts = {str(wish), {"true": "1", "false": "0"}.get(str(wish).lower())}
    number = float(str(wish)) if re.fullmatch(r"-?\d+(\.\d*)?", str(wish)) else None
    words = TRUTHS[wish] if isinstance(wish, bool) else ()
    exact = (level for level in levels if level == wish or str(level) in texts)
    # A file's code 02 is read as 2, and YAML reads an unquoted yes as true.
    alike = (level for level in levels if level == number or str(level).lower() in words)
    return next(exact, next(alike, None))


def labels_of(values: Any) -> Labels:
    """The interpreter's values, which may be confidential, do not pass through pandas."""
    if isinstance(values, Labels):
        return values
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "bfM":
        distinct, codes = np.unique(values, return_inverse=True)
        codes[values != values] = -1
    else:
        codes, distinct = pd.factorize(pd.Series(values))
    return Labels(codes, [as_level(value) for value in distinct])


def factorise(name: str, values: Any) -> tuple[Integers, list[Hashable]]:
    """Each row's code, and the levels that occur."""
    codes, uniques = pd.factorize(pd.Series(values))
    if len(uniques) > MAX_LEVELS:
        raise ValueError(
            f"{name} has {len(uniques):,} levels, such as {as_level(uniques[0])!r}, and the limit "
            f"is {MAX_LEVELS}. Leave out identifiers, and write numbers without units."
        )
    if (codes < 0).any():
        raise ValueError(f"{name} has no level in {np.sum(codes < 0):,} rows.")
    return codes, [as_level(value) for value in uniques]


def refuse_stray_text(name: str, column: pd.Series, as_factor: str) -> None:
    """One mistyped cell, or a note under the table, must not turn numbers into a factor."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return
    column = column.reset_index(drop=True).dropna()
    distinct = pd.Series(column.unique())
    is_number = distinct[: 2 * MAX_LEVELS].map(lambda v: bool(NUMBER.fullmatch(str(v))))
    if is_number.mean() <= 0.5:
        return
    stray = next((v for v in distinct if not NUMBER.fullmatch(str(v))), None)
    if stray is not None:
        raise ValueError(
            f"column {name!r} holds numbers, but data row {(column == stray).idxmax() + 1} has "
            f"{stray!r}. Correct it, declare it with --missing, or {as_factor}."
        )
    if marked := [v for v in distinct[: 2 * MAX_LEVELS] if not str(v).lstrip("-").isdigit()]:
        odd = next((v for v in marked if not re.fullmatch(r"-?\d*\.\d*", str(v))), marked[0])
        raise ValueError(
            f"column {name!r} holds numbers as text, or in mixed styles, such as {odd!r}. "
            f"Write them all in one plain style, or {as_factor}."
        )


def unusable(floats: Floats) -> Flags:
    """The rows that hold an infinite, enormous or undefined number."""
    bad = ~(np.abs(floats) < LARGEST)
    return np.asarray(bad.any(axis=1)) if bad.ndim > 1 else bad


def finite(name: str, values: Any, rows: Integers) -> Floats:
    if kind_of(values) in "mM":
        raise ValueError(f"{name} holds dates or times. Convert them to numbers.")
    floats = np.asarray(values, dtype=float)
    if floats.shape[:1] != rows.shape:
        raise ValueError(f"{name} does not give one value for each row.")
    if (bad := unusable(floats)).any():
        raise ValueError(
            f"{name} is infinite, enormous or undefined in {bad.sum():,} of its rows, first in "
            f"data row {rows[bad.argmax()] + 1}. Correct the values, or the transformation."
        )
    return floats


def declared_order(values: Any) -> tuple[Hashable, ...]:
    is_declared = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    return tuple(map(as_level, values.dtype.categories)) if is_declared else ()


def day_of(cell: Any) -> float:
    """NaN for anything but a date, a duration or ISO 8601 text."""
    try:
        if isinstance(cell, str) and ISO.fullmatch(cell):
            cell = datetime.datetime.fromisoformat(cell)
        elif isinstance(cell, np.datetime64):
            cell = pd.Timestamp(cell)
        elif isinstance(cell, pd.Period):
            cell = cell.start_time
        if cell is pd.NaT:
            return np.nan
        if isinstance(cell, datetime.datetime):
            return cell.replace(tzinfo=cell.tzinfo or datetime.UTC).timestamp() / 86_400
        if isinstance(cell, datetime.date):
            return (cell - ORIGIN.date()) / DAY
        return cell / DAY if isinstance(cell, datetime.timedelta) else np.nan
    except (ValueError, OverflowError):
        return np.nan


def days_of(column: pd.Series) -> Floats:
    """`day_of` each cell."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
        values = column.to_numpy()
        since = values - np.datetime64(0, "s") if column.dtype.kind == "M" else values
        return since / np.timedelta64(1, "s") / 86_400
    return by_cell(column, day_of).astype(float)


def timestamps(days: Floats) -> np.ndarray:
    seconds = (days.clip(-LATEST_DAY, LATEST_DAY) * 86_400).round()
    return seconds.astype(np.int64).astype("datetime64[s]")


def kind_of_dates(column: pd.Series) -> Literal["dates", "labels"] | None:
    """Text and periods are labels, which may be meant as levels. Categories are neither."""
    if pd.api.types.is_numeric_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    sample = column.iloc[np.flatnonzero(column.notna())[:100]].tolist()
    dates = [cell for cell in sample if not np.isnan(day_of(cell))]
    if 2 * len(dates) <= len(sample):
        return None
    return "labels" if isinstance(dates[0], str | pd.Period) else "dates"


def as_days(column: pd.Series) -> pd.Series | None:
    """None unless the column holds dates, of either kind."""
    if kind_of_dates(column) is None:
        return None
    days = days_of(column)
    if (stray := column.notna().to_numpy() & np.isnan(days)).any():
        raise ValueError(
            f"column {column.name!r} holds dates, but also {column.iloc[stray.argmax()]!r}. "
            "Write each as YYYY-MM-DD, or declare that value with --missing."
        )
    return pd.Series(days, column.index, name=column.name)
