"""What a formula's factors are in each table: numbers, levels or days, and the same in all."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formulas import columns
from dipstick.formulas.columns import Categorical
from dipstick.formulas.formula import Expression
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
        columns.check_kind(self._is_factor, part.text, isinstance(value, Categorical))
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
            levels = columns.in_order([*self.known.get(name, []), *seen], orders)
            declared = any(set(levels) <= set(order) for order in orders)
            (self.sorted.discard if declared else self.sorted.add)(name)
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
