"""Which rows are in a subgroup. Each row's own cells decide."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dipstick.analyses import columns
from dipstick.analyses.arrays import Flags
from dipstick.analyses.dates import day_of, days_of


def members(frame: pd.DataFrame, subgroup: Mapping[str, Any] | None) -> Flags:
    """The rows that meet every condition. A missing value meets none."""
    inside = np.ones(len(frame), dtype=bool)
    for name, wish in (subgroup or {}).items():
        column = columns.column_of(frame, name)
        if isinstance(wish, Mapping):
            for end, limit in wish.items():
                values, bound = _on_one_scale(column, limit)
                inside &= values >= bound if end == "minimum" else values <= bound
        else:
            wishes = wish if isinstance(wish, list | tuple) else [wish]
            inside &= np.any([_equal(column, level) for level in wishes], axis=0)
    return inside


def _equal(column: pd.Series, wish: Any) -> Flags:
    if not np.isnan(day_of(wish)):
        return np.equal(*_on_one_scale(column, wish))
    return columns.by_cell(column, partial(_is_meant, wish)).astype(bool)


def _is_meant(wish: Any, cell: Any) -> bool:
    level = cell if isinstance(cell, str) else columns.as_level(columns.number_of(cell))
    return level == level and columns.match_level(wish, [level]) is not None


def _on_one_scale(column: pd.Series, limit: Any) -> tuple[np.ndarray, float]:
    if not np.isnan(day := day_of(limit)):
        days = days_of(column)
        return (np.floor(days) if day % 1 == 0 else days), day  # a date takes in its whole day
    if np.isnan(number := columns.number_of(limit)):
        raise ValueError(f"a subgroup's range needs numbers or dates, not {limit!r}.")
    return columns.numbers_of(column), number


def why_empty(frame: pd.DataFrame, subgroup: Mapping[str, Any]) -> str:
    """What a column holds, if its condition alone leaves no rows."""
    for name, wish in subgroup.items():
        if not members(frame, {name: wish}).any():
            held = [repr(columns.as_level(cell)) for cell in frame[name].dropna().unique()[:10]]
            return f" Column {name!r} has values such as {', '.join(held)}." if held else ""
    return ""
