"""What a formula's factors are in each table: numbers, levels or days, and the same in all."""

import datetime
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from dipstick.formulas import columns
from dipstick.formulas.columns import Categorical, Labels, days_of, timestamps
from dipstick.formulas.formula import Expression
from dipstick.formulas.python_code import Statistics
from dipstick.models.arrays import Flags, Floats, Integers

MOST_WAVES = 60  # five years of monthly ones

DeclaredLevels = Mapping[str, Sequence[Hashable]]


class Reading:
    """One pass over the rows at some positions, in which `evaluate` gives a factor's values.

    If `learn`, they add to the known levels and set the constants of transforms. If `strict`, a
    row that cannot be coded is an error; otherwise it is marked as `dropped`.
    """

    def __init__(
        self, evaluate: Callable[[Expression], Any], positions: Integers, learn: bool, strict: bool
    ) -> None:
        self.evaluate, self.positions, self.learn, self.strict = evaluate, positions, learn, strict
        self.dropped = np.zeros(len(positions), dtype=bool)

    @classmethod
    def public(
        cls,
        table: pd.DataFrame,
        days: Mapping[str, pd.Series],
        statistics: dict[str, Statistics],
        learn: bool = True,
        strict: bool = True,
    ) -> Self:
        """Of a table that is not confidential, on which a factor may run as Python."""
        positions = table.index.to_numpy()
        return cls(lambda e: e.evaluate(table, days, learn, statistics), positions, learn, strict)

    def refuse(self, rows: Flags, message: str) -> None:
        if self.strict and rows.any():
            raise ValueError(message)
        self.dropped |= rows

    def finite(self, name: str, values: Any) -> Floats:
        if self.strict or np.shape(values)[:1] != self.dropped.shape:
            return columns.finite(name, values, self.positions)
        floats = np.asarray(values, dtype=float)
        self.dropped |= columns.unusable(floats)
        return floats

    def numbers(self, part: Expression) -> Floats:
        value = self.evaluate(part)
        if isinstance(value, Categorical) or columns.is_text(value) or np.ndim(value) != 1:
            raise ValueError(f"{part.text} must be one column of numbers.")
        return self.finite(part.text, value)

    def weights(self, part: Expression) -> Floats:
        weights = self.numbers(part)
        self.refuse(weights < 0, "a weight is negative. Correct it, or drop those rows.")
        self.dropped |= weights == 0
        return weights


class Levels:
    """The columns in `declared` are factors. Those in `allowed` are numbers, unless in C()."""

    def __init__(self, declared: DeclaredLevels, allowed: DeclaredLevels) -> None:
        self.declared, self._fixed = dict(declared), {**allowed, **declared}
        self.known: dict[str, list[Hashable]] = {}
        self.absent: dict[str, list[Hashable]] = {}
        """The known levels that the last table lacked."""
        self.sorted: set[str] = set()
        """The factors for which nothing declared an order."""
        self.revision = 0
        self._orders: dict[str, dict[tuple[Hashable, ...], None]] = {}
        self._is_factor: dict[str, bool] = {}
        self._strata: dict[tuple[Hashable, ...], int] = {}

    def evaluate(self, part: Expression, reading: Reading) -> Any:
        """Numbers, or a Categorical; and the same kind in every table."""
        value = reading.evaluate(part)
        # A column that still holds dates here is one that the design does not count in days.
        declared = part.code is None and (part.text in self.declared or value.dtype.kind == "M")
        if not isinstance(value, Categorical) and (declared or columns.is_text(value)):
            value = Categorical(value)
        is_factor = isinstance(value, Categorical)
        if self._is_factor.setdefault(part.text, is_factor) != is_factor:
            here, earlier = ("text", "numbers") if is_factor else ("numbers", "text")
            raise ValueError(
                f"{part.text} holds {here}, but in an earlier copy it holds {earlier}."
            )
        return value

    def codes(self, part: Expression, value: Any, reading: Reading) -> Integers:
        """Each row's place among the known levels."""
        name, value = part.text, value if isinstance(value, Categorical) else Categorical(value)
        if reading.learn:
            codes, seen = columns.factorise(name, value.data)
            self._learn(part, value, seen)
        else:
            labels = columns.labels_of(value.data)
            codes, seen = labels.codes, list(labels.levels)
        if len(codes) != len(reading.positions):
            raise ValueError(f"{name} does not give one value for each row.")
        position = {level: j for j, level in enumerate(self.known[name])}
        codes = np.array([*(position.get(level, -1) for level in seen), -1])[codes]
        stray = next((level for level in seen if level not in position), None)
        cause = "is not declared" if reading.learn else "the fitted rows do not have"
        reading.refuse(codes < 0, f"{name} has the level {stray!r}, which {cause}.")
        return np.maximum(codes, 0)

    def _learn(self, part: Expression, value: Categorical, seen: list[Hashable]) -> None:
        name, fixed = part.text, value.levels
        if fixed is None and (part.code is None or part.is_code):
            fixed = self._fixed.get(part.columns[0])
        if fixed is not None:
            levels = [columns.as_level(level) for level in fixed]
        else:
            orders = self._orders.setdefault(name, {})
            orders[columns.declared_order(value.data)] = None
            met = {*self.known.get(name, []), *seen}
            order = next((order for order in orders if met <= set(order)), None)
            (self.sorted.discard if order else self.sorted.add)(name)
            ranked = order or sorted(met, key=lambda level: (isinstance(level, str), level))
            levels = [level for level in ranked if level in met]
        if len(levels) > columns.MAX_LEVELS:
            raise ValueError(f"{name} has over {columns.MAX_LEVELS} levels among the copies.")
        self.revision += self.known.get(name, levels) != levels
        self.known[name] = levels
        self.absent[name] = [level for level in levels if level not in seen]

    def strata(self, parts: Sequence[Expression], reading: Reading) -> Integers:
        """A Cox model's. They are no terms, so they may be many, and new ones revise nothing."""
        codes = np.zeros(len(reading.positions), np.intp)
        strata: list[tuple[Hashable, ...]] = [()]
        for value in map(reading.evaluate, parts):
            labels = columns.labels_of(value.data if isinstance(value, Categorical) else value)
            if labels.codes.shape != codes.shape:
                raise ValueError("strata(...) does not give one value for each row.")
            reading.refuse(labels.codes < 0, "a row's stratum is undefined.")
            width = len(levels := [None, *labels.levels])
            pairs, codes = np.unique(codes * width + labels.codes + 1, return_inverse=True)
            strata = [(*strata[pair // width], levels[pair % width]) for pair in pairs.tolist()]
        for stratum in strata if reading.learn else ():
            self._strata.setdefault(stratum, len(self._strata))
        codes = np.array([self._strata.get(stratum, -1) for stratum in strata])[codes]
        reading.dropped |= codes < 0
        return codes


class DateColumns:
    """Which columns are read as days. The first table decides for all.

    A column of a date type is days. Text that spells dates may instead name a survey's waves, so it
    stays text wherever the formula makes sense of it as text.

    The `numeric` parts must give numbers, the columns in `factors` have levels whatever they hold,
    and those in `declared` are known to be dates.
    """

    def __init__(
        self,
        parts: Sequence[Expression],
        numeric: Sequence[Expression],
        factors: Collection[str],
        declared: Collection[str],
    ) -> None:
        self._parts, self._numeric, self._declared = parts, numeric, declared
        self._names = list(dict.fromkeys(n for p in parts for n in p.columns if n not in factors))
        self._decided = False
        self.dates = [name for name in self._names if name in declared]
        self.waves: list[str] = []
        """The columns that spell dates, and yet are factors as they stand."""

    def days(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        kinds = {name: columns.kind_of_dates(table[name]) for name in self._names}
        if not self._decided:
            self._decide(table, kinds)
        for name, kind in kinds.items():
            if kind == (None if name in self.dates else "dates"):
                here, earlier = ("dates", "no dates") if kind else ("no dates", "dates")
                raise ValueError(f"{name} holds {here}, but an earlier table held {earlier}.")
        return {
            name: days for name in self.dates if (days := columns.as_days(table[name])) is not None
        }

    def _decide(self, table: pd.DataFrame, kinds: Mapping[str, str | None]) -> None:
        labels = [name for name, kind in kinds.items() if kind == "labels"]
        typed = {
            n: pd.Series(columns.days_of(table[n]), table.index)
            for n in kinds
            if kinds[n] == "dates"
        }
        counted = set(typed)
        for part in self._parts:
            if (own := set(labels) & set(part.columns)) and self._needs_days(part, table, typed):
                counted |= own
        bare = {part.text for part in self._parts if part.code is None}
        self.dates = [name for name in self._names if name in counted]
        self.waves = [name for name in labels if name in bare - counted]
        self._decided = True

    def _needs_days(
        self, part: Expression, table: pd.DataFrame, days: Mapping[str, pd.Series]
    ) -> bool:
        try:
            value = part.evaluate(table, days, learn=False, statistics={})
        except ValueError:
            return True
        if not columns.is_text(value):
            return False
        if part in self._numeric or part.text in self._declared:
            return True
        return pd.Series(value).nunique() > min(MOST_WAVES, len(table) / 2)


class FirstTable:
    """Reads confidential rows, or ones that an analyst has typed, as the first table was read.

    pandas picks a column's type from all its cells, so one row could change how another is read.
    Here the first table, which is public, picks every type, and each cell is read by itself.
    """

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
