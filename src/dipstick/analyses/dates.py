"""Dates as numbers: days since the start of 1970, in UTC where a time zone is given."""

import datetime
import re
from typing import Any, Literal

import numpy as np
import pandas as pd

from dipstick.analyses.arrays import Floats
from dipstick.analyses.columns import by_cell

ORIGIN = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
ORIGIN_NOTE = "days since 1970-01-01"
ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?")
LATEST_DAY = 10**8  # far past the year 9999, and well within what a timestamp holds
DAY = datetime.timedelta(days=1)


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
