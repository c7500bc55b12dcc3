"""The levels of a design's factors, as declared or as learned from the tables that it has seen."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from dipstick.analyses import columns
from dipstick.analyses.arrays import Integers
from dipstick.analyses.columns import Categorical
from dipstick.analyses.expression import Expression
from dipstick.analyses.reading import Reading

Declared = Mapping[str, Sequence[Hashable]]


class Levels:
    """The columns in `declared` are factors. Those in `allowed` are numbers, unless in C()."""

    def __init__(self, declared: Declared, allowed: Declared) -> None:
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

    def codes(self, part: Expression, value: Categorical, reading: Reading) -> Integers:
        """Each row's place among the known levels."""
        name = part.text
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
