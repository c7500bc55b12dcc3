"""Keeping the schema's rules while rows are drawn. A rule is settled by the last of its columns."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.schemas.contradictions import check_satisfiable
from dipstick.schemas.rules import Rule, compile_rules, may_be_missing
from dipstick.schemas.schema import Schema
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.generate.drawing.dependence import Classes


def _hold(values: Floats, rules: Sequence[Rule]) -> np.ndarray:
    return np.logical_and.reduce([rule.holds(values) for rule in rules])


class Keeper:
    def __init__(self, schema: Schema) -> None:
        self._schema, self.rules = schema, compile_rules(schema)
        self._may_lack = may_be_missing([rule.tree for rule in self.rules], schema.fields)
        self.ruled = {j for rule in self.rules for j in rule.columns}
        self.starved = False
        """Whether some draw found too few rows that meet the rules."""

    def ending_at(self, column: int) -> list[Rule]:
        return [rule for rule in self.rules if rule.columns[-1] == column]

    def holds(self, values: Floats) -> np.ndarray:
        return _hold(values, self.rules)

    def binds(
        self, columns: Sequence[Classes], classes: np.ndarray, rng: np.random.Generator
    ) -> bool:
        """Whether most rows would break a rule with other values of the same classes, as they do
        an equality. Such rows cannot be redrawn a column at a time."""
        pairs = zip(columns, classes.T, strict=True)
        values = np.array([one.values(own, rng.random(len(own))) for one, own in pairs]).T
        return bool(self.holds(values).mean() < 0.5)

    def allowed(self, values: Floats, j: int, column: Classes, quantiles: Floats) -> np.ndarray:
        """Classes × rows: whether the class's value at the row's quantile would do. A row that no
        class suits is left to `rescue`. Overwrites column j."""
        allowed = np.empty((len(column), len(values)), bool)
        for k, row in enumerate(allowed):
            values[:, j] = column.values(np.full(len(values), k), quantiles)
            row[:] = _hold(values, self.ending_at(j))
        return allowed | ~allowed.any(axis=0)

    def rescue(self, values: Floats, j: int, column: Classes, rng: np.random.Generator) -> None:
        """Settle the rules that end at column j, by a missing value if nothing else will do."""
        broken = self._retry(values, j, column, self.ending_at(j), rng)
        if j in self._may_lack:
            values[broken, j] = np.nan

    def _retry(
        self, values: Floats, j: int, column: Classes, rules: list[Rule], rng: np.random.Generator
    ) -> np.ndarray:
        """Try other values of column j in the rows that break a rule, as an equality needs.

        Returns the rows that still break one.
        """
        broken = np.flatnonzero(~_hold(values, rules))
        field, rows = self._schema.fields[j], values[broken]
        low, high = field.bounds
        lacking = np.ones(len(broken), bool)
        for trial in self._trials(rows, j, column, rules, rng):
            if not lacking.any():
                break
            rows[:, j] = (trial.round() if field.whole else trial).clip(low, high)
            fits = lacking & ~np.isnan(trial) & _hold(rows, rules)
            values[broken[fits], j] = rows[fits, j]
            lacking &= ~fits
        return broken[lacking]

    def _trials(
        self, rows: Floats, j: int, column: Classes, rules: list[Rule], rng: np.random.Generator
    ) -> Iterator[Floats]:
        field = self._schema.fields[j]
        if field.levels:
            return
        marks = [mark for rule in rules for mark in rule.boundaries(rows, j)]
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
        self,
        values: Floats,
        columns: Sequence[Classes],
        redraw: Callable[[], Floats],
        rng: np.random.Generator,
    ) -> Floats:
        """As many rows, all of which meet the rules."""
        kept = values[self.holds(values)]
        for _ in range(c.MOST_REDRAWS):
            if len(kept) >= len(values):
                break
            more = redraw()
            kept = np.vstack([kept, more[self.holds(more)]])
        if len(kept) < len(values):
            # A rule such as `area == side * side` can be solved for an earlier column only.
            mended = values.copy()
            for j in sorted(self.ruled):
                rules = [rule for rule in self.rules if j in rule.columns]
                self._retry(mended, j, columns[j], rules, rng)
            kept = max(kept, mended[self.holds(mended)], key=len)
        self.starved |= len(kept) < c.LEAST_SURVIVORS * len(values)
        if not len(kept):
            if (witness := check_satisfiable(self._schema)) is None:
                raise ValueError("No row was found that meets the schema's rules. Simplify them.")
            kept = values
            kept[:, sorted(self.ruled)] = witness[sorted(self.ruled)]
        return np.resize(rng.permutation(kept[: len(values)]), values.shape)
