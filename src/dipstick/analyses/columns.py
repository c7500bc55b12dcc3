"""What an analysis takes from a table: its complete rows, as floats or as levels."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MAX_LEVELS = 500
LARGEST = 1e70  # whose fourth power, as in a sandwich variance, is still finite
NUMBER = re.compile(r"[-+−(]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?[-)]?")


def complete_rows(frame: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """The rows that have all of these columns, indexed by position, with numbers as floats.

    Floats, because the square of a one-byte integer from a Stata file would overflow unseen.
    """
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"there is a {type(frame).__name__} where a DataFrame should be.")
    chosen = {}
    for name in columns:
        count = list(frame.columns).count(name)
        if count != 1:
            listed = ", ".join(map(repr, frame.columns[:20]))
            raise ValueError(f"it has {count or 'no'} columns named {name!r}, among {listed}.")
        column = frame[name].reset_index(drop=True)
        if column.dtype == object:
            column = column.infer_objects()
        if column.dtype == object and not column.map(pd.api.types.is_hashable).all():
            raise ValueError(f"column {name!r} holds lists or records. Give each cell one value.")
        if column.dtype.kind in "mM":
            raise ValueError(f"column {name!r} holds dates or times. Convert them to numbers.")
        if column.isna().all():
            raise ValueError(f"column {name!r} has no values.")
        chosen[name] = column.astype(float) if pd.api.types.is_numeric_dtype(column) else column
    table = pd.DataFrame(chosen, copy=False)
    complete = table.notna().all(axis=1)
    if not complete.any():
        raise ValueError(f"no row has all of {', '.join(columns)}.")
    return table if complete.all() else table[complete]


def is_text(values: Any) -> bool:
    return getattr(getattr(values, "dtype", None), "kind", "f") in "OUT"


def as_level(value: Any) -> Hashable:
    """3.0 and 3 are one level, whichever way a copy stores it."""
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def factorise(name: str, values: Any) -> tuple[NDArray[np.intp], list[Hashable]]:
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


def check_kind(kinds: dict[str, bool], name: str, is_factor: bool) -> None:
    """Record whether `name` holds text, and refuse if an earlier copy says otherwise."""
    if kinds.setdefault(name, is_factor) != is_factor:
        here, earlier = ("text", "numbers") if is_factor else ("numbers", "text")
        raise ValueError(f"{name} holds {here}, but in an earlier copy it holds {earlier}.")


def finite(name: str, values: Any, rows: pd.Index) -> NDArray[np.float64]:
    floats = np.asarray(values, dtype=float)
    if floats.shape[:1] != rows.shape:
        raise ValueError(f"{name} does not give one value for each row.")
    bad = ~(np.abs(floats) < LARGEST).reshape(len(rows), -1).all(axis=1)
    if bad.any():
        raise ValueError(
            f"{name} is infinite, enormous or undefined in {bad.sum():,} of its rows, first in "
            f"data row {rows[bad.argmax()] + 1}. Correct the values, or the transformation."
        )
    return floats


def in_order(levels: Iterable[Hashable], declared: Iterable[Sequence[Hashable]]) -> list[Hashable]:
    """The levels in the first declared order that has them all, or else sorted."""
    levels = set(levels)
    for order in declared:
        if levels <= set(order):
            return [level for level in order if level in levels]
    return sorted(levels, key=lambda level: (isinstance(level, str), level))


def declared_order(values: Any) -> tuple[Hashable, ...]:
    is_declared = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    return tuple(map(as_level, values.dtype.categories)) if is_declared else ()
