"""From the measurements to the copies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dipstick.formats import MAX_ROWS
from dipstick.models.arrays import Floats
from dipstick.privacy.budget import Answer
from dipstick.schemas.schema import Schema
from dipstick.synthesizers.tailored.features.bins import Margin
from dipstick.synthesizers.tailored.features.questions import Last, Pilot
from dipstick.synthesizers.tailored.features.scores import Rows, SyntheticRows
from dipstick.synthesizers.tailored.generate.chain import Chain
from dipstick.synthesizers.tailored.generate.findings import Findings
from dipstick.synthesizers.tailored.generate.weights import Tilt, select
from dipstick.synthesizers.tailored.numerics import beside, lengths, quantile, single

BATCH_ROWS = 12_000
"""A copy's rows that come from one batch of candidates. A larger copy takes fresh batches."""
LEAST_CANDIDATES = 16_000
CANDIDATES_A_ROW, LARGE_ROWS, CANDIDATES_A_ROW_IF_LARGE = 3, 100_000, 2
SHAPE_RIDGE = 0.05
LEAST_WEIGHT = 0.15
"""Of a candidate's common weight, in any copy. A copy with an empty cell can fail to be fitted."""


@dataclass(frozen=True)
class Gaps:
    """Whether each value is missing, in the columns that have missing values."""

    columns: list[int]
    shares: Floats

    @classmethod
    def of(cls, margins: Sequence[Margin]) -> "Gaps":
        absent = np.array([margin.shares[-1] for margin in margins])
        columns = np.flatnonzero((absent > 0) & (absent < 1))
        return cls(columns.tolist(), absent[columns])

    def __call__(self, rows: Rows) -> np.ndarray:
        return single(np.isnan(rows.values[:, self.columns]) - self.shares)

    @property
    def ridge(self) -> Floats:
        return 0.02 * self.shares * (1 - self.shares)


@dataclass(frozen=True)
class Measured:
    """What the copies are made from. No real row is in it."""

    schema: Schema
    rows: float
    chain: Chain
    gaps: Gaps
    last: Last
    means: Answer
    """Of `last`, over the real rows."""
    pilot: Pilot | None
    shape: Floats
    """The means that the pilot's entries on standard errors have in the weighted pool."""
    findings: Findings


def deviations(copies: int, size: int, rng: np.random.Generator) -> Floats:
    """How each copy's target departs from the measurement, in units of its noise.

    They sum to zero, so the copies' mean has the measurement's own error, and their variance is m,
    so b/m is that error's variance, as it would be for m separate measurements. Each entry's sample
    variance is exactly m: a b that is small by chance is what makes T_p's intervals miss.
    """
    if copies == 1:
        return np.zeros((1, size))
    draws = rng.standard_normal((copies, size))
    return math.sqrt(copies) * (draws - draws.mean(axis=0)) / draws.std(axis=0, ddof=1)


class Copies:
    """The model of a fit. Its copies are made together, and `sample` hands them out in turn."""

    def __init__(self, measured: Measured, copies: int) -> None:
        self._measured, self._copies = measured, copies
        self.rows = min(round(measured.rows), MAX_ROWS)
        self.findings = measured.findings
        self._waiting: list[list[tuple[Floats, np.ndarray]]] = []

    def sample(self, rows: int, rng: np.random.Generator) -> Floats:
        if not self._waiting or sum(len(chosen) for _, chosen in self._waiting[-1]) != rows:
            self._waiting = self._make(rows, rng)
        return np.vstack([candidates[chosen] for candidates, chosen in self._waiting.pop()])

    def _make(self, rows: int, rng: np.random.Generator) -> list[list[tuple[Floats, np.ndarray]]]:
        """For each copy and batch, the candidates and which of them are taken."""
        measured, last, gaps = self._measured, self._measured.last, self._measured.gaps
        sizes = np.diff(np.linspace(0, rows, math.ceil(rows / BATCH_ROWS) + 1).round().astype(int))
        factor = CANDIDATES_A_ROW if rows < LARGE_ROWS else CANDIDATES_A_ROW_IF_LARGE
        candidates = max(factor * sizes.max(), LEAST_CANDIDATES)
        ridge = np.concatenate([last.ridge(measured.means.noise), gaps.ridge])
        shifts = np.zeros((self._copies, len(ridge)))
        spread = np.sqrt(measured.means.noise**2 + last.allowance)
        shifts[:, : len(last)] = spread * deviations(self._copies, len(last), rng)
        target = np.concatenate([measured.means.values, np.zeros(len(gaps.shares)), measured.shape])
        central, own = None, Tilt(ridge, sizes.max(), LEAST_WEIGHT)
        starts: list[Floats | None] = [None] * (self._copies + 1)
        made: list[list[tuple[Floats, np.ndarray]]] = [[] for _ in shifts]
        for size in sizes:
            batch = SyntheticRows(measured.chain.draw(candidates, rng)[0], measured.schema)
            pilot = measured.pilot
            shape = pilot(batch)[:, pilot.shape] if pilot else np.zeros((candidates, 0), np.float32)
            features = beside([last(batch), gaps(batch), shape])
            if central is None:
                central = Tilt(np.append(ridge, SHAPE_RIDGE * shape.var(axis=0) + 1e-9), size)
            even = np.full(candidates, 1 / candidates)
            weights, starts[-1] = central.weights(features, even, target, starts[-1])
            features = features[:, : len(ridge)]
            reached = single(weights) @ features
            balance = np.hstack([np.ones((candidates, 1)), *last.scores(batch)])
            order = _longest_first(lengths(balance), weights)
            balance, values = balance[order], np.ascontiguousarray(batch.values[order])
            for copy, shift in enumerate(shifts):
                tilted, starts[copy] = own.weights(features, weights, reached + shift, starts[copy])
                made[copy].append((values, select(tilted[order], balance, size, rng)))
        return made


def _longest_first(sizes: Floats, weights: Floats) -> np.ndarray:
    """The most influential candidates in order, so that each copy gets its share of them."""
    long = sizes > quantile(sizes, weights, 0.97)
    first = np.flatnonzero(long)
    return np.concatenate([first[np.argsort(-sizes[first])], np.flatnonzero(~long)])
