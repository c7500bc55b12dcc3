"""Cox's proportional hazards, with Efron's (1977) handling of ties, in n log n time.

The rows are sorted by stratum, then from the latest time to the earliest, with events after the
censored rows that they tie with. A sum over a risk set is then a running sum. For the j-th of d
tied events, Efron's sum mixes the running sums before and after them, j/d of it from before.
"""

from functools import cached_property, partial

import numpy as np
import pandas as pd

from dipstick.models.arrays import Arrays, Flags, Floats, Integers, gram
from dipstick.models.base import FitError, Likelihood, Model, Solution, newton


class RiskSets:
    """The reference rows in order. Arrays here have the rows along their last axis."""

    def __init__(self, rows: Arrays) -> None:
        self._times, ranks = np.unique(rows.y, return_inverse=True)
        keys = self._keys(rows, 2 * ranks + 1)
        order = np.argsort(keys)
        self.keys, self.strata = keys[order], _strata(rows)[order]
        self.x = rows.x.T.take(order, axis=1)
        self.offset = 0.0 if rows.offset is None else rows.offset[order]
        self.weights = np.ones(len(order)) if rows.weights is None else rows.weights[order]
        self.events = np.flatnonzero(self.keys % 2)
        self.tie = np.cumsum(np.diff(self.keys[self.events], prepend=-1) > 0) - 1
        self.sizes = np.bincount(self.tie)
        size, first = self.sizes[self.tie], self.events[self.sizes.cumsum() - self.sizes][self.tie]
        self.last, self.before = first + size - 1, np.maximum(first - 1, 0)
        fraction = (self.events - first) / size
        opens_stratum = (first == 0) | (self.strata[self.before] != self.strata[first])
        self.of_last, self.of_before = 1 - fraction, np.where(opens_stratum, 0, fraction)
        self.event_weights = np.bincount(self.tie, self.weights[self.events])[self.tie] / size

    def _keys(self, rows: Arrays, ranks: Integers) -> Integers:
        assert rows.events is not None
        span = 2 * len(self._times) + 1
        return 2 * (_strata(rows) * span + span - 1 - ranks) + rows.events.astype(np.intp)

    def keys_of(self, rows: Arrays) -> Integers:
        """Where any rows would sort. A time between two of the reference's gets an even rank."""
        left, right = self._times.searchsorted(rows.y), self._times.searchsorted(rows.y, "right")
        return self._keys(rows, left + right)

    def running(self, values: Floats, backward: bool = False) -> Floats:
        """Sums that start afresh in each stratum: a difference of two would lose small weights."""
        way = slice(None, None, -1 if backward else 1)
        if self.strata[0] == self.strata[-1]:
            return values[..., way].cumsum(axis=-1)[..., way]
        sums = pd.DataFrame(values[..., way].T).groupby(self.strata[way], sort=False).cumsum()
        return sums.to_numpy().T.reshape(values.shape)[..., way]

    def at_events(self, values: Floats) -> Floats:
        """Efron's sum over the risk set, for each event."""
        sums = self.running(values)
        if len(self.sizes) == len(self.events):
            return sums.take(self.last, axis=-1)
        after, before = sums.take(self.last, axis=-1), sums.take(self.before, axis=-1)
        return self.of_last * after + self.of_before * before

    def while_at_risk(self, values: Floats) -> Floats:
        """For each row, the sum over the events that it was at risk of: `at_events` transposed."""
        after = np.bincount(self.last, self.of_last * values, len(self.keys))
        before = np.bincount(self.before, self.of_before * values, len(self.keys))
        return self.running(np.asarray(after + before, dtype=float), backward=True)


def _strata(rows: Arrays) -> Integers:
    return np.zeros(len(rows.y), np.intp) if rows.risk_sets is None else rows.risk_sets


class Partial(Likelihood):
    def __init__(self, sets: RiskSets, parameters: Floats) -> None:
        self._sets, self.parameters = sets, parameters
        linear = parameters @ sets.x + sets.offset
        self._shift = linear.max()
        linear -= self._shift
        self._risks = sets.weights * np.exp(linear)
        self._totals = sets.at_events(self._risks)
        own = sets.weights[sets.events] @ linear[sets.events]
        self.value = float(own - sets.event_weights @ np.log(self._totals))

    @cached_property
    def _means(self) -> Floats:
        """Of the predictors, in each event's risk set."""
        return self._sets.at_events(self._sets.x * self._risks) / self._totals

    def derivatives(self) -> tuple[Floats, Floats]:
        sets = self._sets
        expected = self._risks * sets.while_at_risk(sets.event_weights / self._totals)
        gradient = sets.x @ (sets.weights * (sets.keys % 2) - expected)
        return gradient, gram(sets.x.T, expected) - gram(self._means.T, sets.event_weights)

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats, Floats]:
        """At each reference row: the cumulative hazard, its integral of the risk sets' means,
        the mean of the rows so far, and that mean as an event in that place is given it."""
        sets, hazards = self._sets, self._sets.event_weights / self._totals
        integral = np.array([sets.while_at_risk(hazards * mean) for mean in self._means])
        so_far = sets.running(sets.x * self._risks) / np.maximum(sets.running(self._risks), 1e-300)
        tied = np.zeros_like(so_far)
        by_tie = np.array([np.bincount(sets.tie, mean) for mean in self._means]) / sets.sizes
        tied[:, sets.events] = by_tie[:, sets.tie]
        return sets.while_at_risk(hazards), integral, so_far, tied

    def scores(self, rows: Arrays) -> Floats:
        """Lin and Wei's (1989) score residuals: Schoenfeld's, less their expectation."""
        sets, (hazard, integral, so_far, tied) = self._sets, self._tables
        keys, strata = sets.keys_of(rows), _strata(rows)
        place = sets.keys.searchsorted(keys)
        after, before = np.minimum(place, len(sets.keys) - 1), np.maximum(place - 1, 0)
        has_after = (sets.strata[after] == strata) & (place == after)
        has_before = (sets.strata[before] == strata) & (place > 0)
        # A row that outlasts the whole reference is compared with its last row.
        mean = so_far[:, np.where(has_before, before, after)]
        mean = np.where(sets.keys[after] == keys, tied[:, after], mean)
        residuals = (rows.x - mean.T) * (keys % 2 * (has_before | has_after))[:, None]
        risk = np.where(has_after, np.exp(rows.linear(self.parameters) - self._shift), 0)
        return residuals - risk[:, None] * (rows.x * hazard[after, None] - integral[:, after].T)


class Cox(Model):
    title = "Cox"
    ratio = "hazard ratio"
    outcome = "survival"
    has_intercept = False
    unbounded = (
        "the likelihood is monotone in {terms}: a group has no events, or the order of the events "
        "is predicted perfectly"
    )

    def allows(self, y: Floats) -> Flags:
        return y >= 0

    def check(self, rows: Arrays) -> None:
        if (least := rows.y.min()) < 0:
            raise FitError(f"a survival time is below zero: {least:g}. Correct or drop such rows.")
        if rows.events is None or not rows.events.any():
            raise FitError("there are no events: every time is censored.")

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        sets = RiskSets(rows)
        start = np.zeros(rows.x.shape[1]) if start is None else start
        return newton(partial(Partial, sets), start, sets.event_weights.sum())
