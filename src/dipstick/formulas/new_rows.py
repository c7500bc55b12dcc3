"""Making any rows look like those of the first table, one cell at a time.

pandas picks a column's type from all its cells, so one row could change how another is read. Here
the first table, which is public, picks every type, and a cell that does not fit is missing.
"""

import datetime
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formulas import columns
from dipstick.formulas.columns import Labels, days_of, timestamps
from dipstick.formulas.factors import Declared
from dipstick.models.arrays import Flags, Floats, Integers


class Template:
    def __init__(
        self, table: pd.DataFrame, names: Sequence[str], dates: Collection[str], declared: Declared
    ) -> None:
        self._names, self._dates = list(names), set(dates)
        self._example = table[self._names].iloc[:1].copy()
        self.texts = {
            name: _levels(table[name], declared.get(name, ()))
            for name in names
            if name not in dates and table[name].dtype != float
        }
        """The values that each column of text may have."""

    def conform(
        self, frame: pd.DataFrame, among: Flags
    ) -> tuple[dict[str, Floats | Labels], Integers]:
        """The cells of the complete rows among these, with dates as days, and their positions.

        A row of the first table follows them, at position −1, so that no function meets an empty
        table.
        """
        numbers = {}
        for name in self._names:
            parts = columns.column_of(frame, name), self._example[name]
            numbers[name] = np.concatenate([self._numbers(name, part) for part in parts])
        complete = np.append(among, True) & np.all(np.isfinite(list(numbers.values())), axis=0)
        cells: dict[str, Floats | Labels] = {n: values[complete] for n, values in numbers.items()}
        for name, known in self.texts.items():
            levels = [columns.as_level(level) for level in known]
            cells[name] = Labels(numbers[name][complete].astype(np.intp), levels)
        return cells, np.append(np.arange(len(frame)), -1)[complete]

    def interpret(
        self, frame: pd.DataFrame, names: Sequence[str]
    ) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
        """Rows that an analyst has typed: all of them, or an error. A date may be given in days."""
        table, days = {}, {}
        for name in names:
            column = columns.column_of(frame, name)
            if name in self.texts:
                unread = column.isna().to_numpy()
                table[name] = column if unread.any() else self._typed_levels(name, column)
            else:
                values = columns.numbers_of(column)
                if np.isnan(values).any():
                    other = (
                        days_of(column) if name in self._dates else columns.by_cell(column, _truth)
                    )
                    values = np.where(np.isnan(values), other, values)
                table[name], unread = pd.Series(values), ~np.isfinite(values)
            if unread.any():
                kind = (
                    "level" if name in self.texts else "date" if name in self._dates else "number"
                )
                raise ValueError(
                    f"column {name!r} needs a {kind} in data row {unread.argmax() + 1}, but has "
                    f"{columns.as_level(column.iloc[unread.argmax()])!r}."
                )
            if name in self._dates:
                table[name], days[name] = pd.Series(timestamps(values)), table[name]
        return pd.DataFrame(table, pd.RangeIndex(len(frame))), days

    def _typed_levels(self, name: str, column: pd.Series) -> pd.Series:
        """A level that the first table lacks stays as it is, since a later one may have had it."""
        known = self.texts[name].tolist()
        codes, typed = pd.factorize(column)
        found = [columns.match_level(columns.as_level(cell), known) for cell in typed]
        levels = [
            cell if level is None else level for cell, level in zip(typed, found, strict=True)
        ]
        dtype = object if None in found else self.texts[name].dtype
        return pd.Series(levels, dtype=dtype).take(codes).reset_index(drop=True)

    def _numbers(self, name: str, column: pd.Series) -> np.ndarray:
        if name in self._dates:
            return days_of(column)
        if name not in self.texts:
            return columns.numbers_of(column)
        codes = {_spelling(level): j for j, level in enumerate(self.texts[name])}
        codes.pop(None, None)
        return columns.by_cell(column, lambda cell: codes.get(_spelling(cell), np.nan))


def _levels(column: pd.Series, declared: Collection[Any]) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Series(column.dtype.categories, dtype=column.dtype)
    return pd.Series(list(dict.fromkeys([*column.unique(), *declared])), dtype=object)


def _truth(cell: Any) -> float:
    return {"true": 1.0, "false": 0.0}.get(str(cell).lower(), np.nan)


def _spelling(cell: Any) -> str | None:
    if isinstance(cell, str | datetime.date):
        return str(columns.as_level(cell))
    number = columns.number_of(cell)
    return None if np.isnan(number) else str(columns.as_level(number))
