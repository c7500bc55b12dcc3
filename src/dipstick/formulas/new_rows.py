"""Reading confidential rows, or ones that an analyst has typed, as the first table was read.

pandas picks a column's type from all its cells, so one row could change how another is read. Here
the first table, which is public, picks every type, and each cell is read by itself.
"""

import datetime
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formulas import columns
from dipstick.formulas.columns import Labels, days_of, timestamps
from dipstick.formulas.factors import DeclaredLevels
from dipstick.models.arrays import Flags, Floats, Integers


class FirstTable:
    def __init__(
        self,
        table: pd.DataFrame,
        names: Sequence[str],
        dates: Collection[str],
        declared: DeclaredLevels,
    ) -> None:
        self._names, self._dates = list(names), set(dates)
        self._example = table[self._names].iloc[:1].copy()
        self.texts = {
            name: _levels(table[name], declared.get(name, ()))
            for name in names
            if name not in dates and table[name].dtype != float
        }
        """The values that each column of text may have."""

    def confidential(
        self, frame: pd.DataFrame, among: Flags
    ) -> tuple[dict[str, Floats | Labels], Integers]:
        """The cells of the complete rows among these, with dates as days, and their positions.

        A cell that does not fit its type is missing. A row of the first table follows the others,
        at position −1, so that no function meets an empty table.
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

    def typed(
        self, frame: pd.DataFrame, names: Sequence[str]
    ) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
        """The cells, and the days, of all the rows that an analyst has typed, or else an error."""
        table = {name: self._typed(name, columns.column_of(frame, name)) for name in names}
        days = {name: table[name] for name in names if name in self._dates}
        table |= {name: pd.Series(timestamps(days[name].to_numpy())) for name in days}
        return pd.DataFrame(table, pd.RangeIndex(len(frame))), days

    def _typed(self, name: str, column: pd.Series) -> pd.Series:
        """A date may be given in days, and a number as true or false."""
        if name in self.texts:
            kind, unread = "level", column.isna().to_numpy()
        else:
            kind, values = "date" if name in self._dates else "number", columns.numbers_of(column)
            if np.isnan(values).any():
                other = days_of(column) if kind == "date" else columns.by_cell(column, _truth)
                values = np.where(np.isnan(values), other, values)
            unread = ~np.isfinite(values)
        if unread.any():
            raise ValueError(
                f"column {name!r} needs a {kind} in data row {unread.argmax() + 1}, but has "
                f"{columns.as_level(column.iloc[unread.argmax()])!r}."
            )
        return self._typed_levels(name, column) if kind == "level" else pd.Series(values)

    def _typed_levels(self, name: str, column: pd.Series) -> pd.Series:
        """A level that the first table lacks stays as it is, since a later one may have had it."""
        known = self.texts[name].tolist()
        codes, typed = pd.factorize(column)
        found = [columns.match_level(columns.as_level(cell), known) for cell in typed]
        levels = [cell if it is None else it for cell, it in zip(typed, found, strict=True)]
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
