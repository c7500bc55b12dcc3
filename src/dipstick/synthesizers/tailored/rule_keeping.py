"""Keeping the schema's rules while rows are drawn. A rule is settled by the last of its columns."""

from collections.abc import Callable, Iterator

import numpy as np

from dipstick.analyses.arrays import Floats
from dipstick.synthesizers.tailored.classes import Classes
from dipstick.tables.contradictions import may_be_missing
from dipstick.tables.rules import check_satisfiable, compile_rules
from dipstick.tables.schema import Schema

MOST_REDRAWS = 10


class Keeper:
    def __init__(self, schema: Schema) -> None:
        self._schema, self.rules = schema, compile_rules(schema)
        self._may_lack = may_be_missing([rule.tree for rule in self.rules], schema.fields)
        self.ruled = {j for rule in self.rules for j in rule.columns}

    def ends_at(self, column: int) -> bool:
        return any(rule.columns[-1] == column for rule in self.rules)

    def _hold(self, values: Floats, column: int | None = None) -> np.ndarray:
        due = (rule for rule in self.rules if column in (None, rule.columns[-1]))
        return np.logical_and.reduce([rule.holds(values) for rule in due])

    def allowed(self, values: Floats, j: int, column: Classes, quantiles: Floats) -> np.ndarray:
        """Classes × rows: whether the class's value at the row's quantile would do. A row that no
        class suits is left to `rescue`. Overwrites column j."""
        allowed = np.empty((len(column), len(values)), bool)
        for k, row in enumerate(allowed):
            values[:, j] = column.values(np.full(len(values), k), quantiles)
            row[:] = self._hold(values, j)
        return allowed | ~allowed.any(axis=0)

    def rescue(self, values: Floats, j: int, column: Classes, rng: np.random.Generator) -> None:
        """Try other values of column j in the rows that break a rule, as an equality needs."""
        broken = np.flatnonzero(~self._hold(values, j))
        field, rows = self._schema.fields[j], values[broken]
        low, high = field.bounds
        lacking = np.ones(len(broken), bool)
        for trial in self._trials(rows, j, column, rng):
            if not lacking.any():
                break
            rows[:, j] = (trial.round() if field.whole else trial).clip(low, high)
            fits = lacking & ~np.isnan(trial) & self._hold(rows, j)
            values[broken[fits], j] = rows[fits, j]
            lacking &= ~fits
        if j in self._may_lack:
            values[broken[lacking], j] = np.nan

    def _trials(
        self, rows: Floats, j: int, column: Classes, rng: np.random.Generator
    ) -> Iterator[Floats]:
        field = self._schema.fields[j]
        if field.levels:
            return
        due = (rule for rule in self.rules if rule.columns[-1] == j)
        marks = [mark for rule in due for mark in rule.boundaries(rows, j)]
        ends = [np.full(len(rows), end) for end in field.bounds]
        ordered = np.sort(np.clip(marks + ends, *field.bounds), axis=0)
        between = ordered[:-1] + rng.random((len(ordered) - 1, len(rows))) * np.diff(
            ordered, axis=0
        )
        lattice = column.margin.bins.lattice
        for trial in (*between, *marks):
            # The nearest value in the column's own unit, if that will do, reads better.
            yield lattice.values(lattice.points(np.nan_to_num(trial))) + 0 * trial
            yield trial

    def survivors(
        self, values: Floats, redraw: Callable[[], Floats], rng: np.random.Generator
    ) -> Floats:
        """As many rows, all of which meet the rules."""
        kept = values[self._hold(values)]
        for _ in range(MOST_REDRAWS):
            if len(kept) >= len(values):
                break
            more = redraw()
            kept = np.vstack([kept, more[self._hold(more)]])
        if not len(kept):
            if (witness := check_satisfiable(self._schema)) is None:
                raise ValueError("No row was found that meets the schema's rules. Simplify them.")
            kept = values
            kept[:, sorted(self.ruled)] = witness[sorted(self.ruled)]
        return np.resize(rng.permutation(kept[: len(values)]), values.shape)
