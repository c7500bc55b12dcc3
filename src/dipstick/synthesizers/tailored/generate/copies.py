"""From the weighted table to copies, whose spread tells T_p the errors of the main estimates."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dipstick.formats import MAX_ROWS
from dipstick.models.arrays import Floats
from dipstick.synthesizers.protocol import Weighted
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.general import Shapes, products
from dipstick.synthesizers.tailored.features.scores import (
    Linearised,
    Rows,
    SyntheticRows,
    all_scores,
)
from dipstick.synthesizers.tailored.generate.blocks import core
from dipstick.synthesizers.tailored.generate.findings import Findings
from dipstick.synthesizers.tailored.generate.weights import Tilt, select
from dipstick.synthesizers.tailored.numerics import (
    beside,
    covariance,
    lengths,
    quantile,
    single,
    whitener_in_order,
)


def deviations(copies: int, errors: Floats, rng: np.random.Generator) -> Floats:
    """How each copy's target departs from the table's, given draws × features of its errors.

    They sum to zero, so the copies' mean has the table's own error, and their variance is m times
    that error's, so b/m is right, as it would be for m separate measurements. Each entry's sample
    variance is exactly that: a b that is small by chance is what makes T_p's intervals miss.
    """
    if copies == 1:
        return np.zeros((1, errors.shape[1]))
    draws = rng.standard_normal((copies, len(errors))) @ errors
    spread = np.sqrt(copies * np.mean(errors**2, axis=0))
    return spread * (draws - draws.mean(axis=0)) / (draws.std(axis=0, ddof=1) + 1e-30)


class Matched:
    """What the copies match: the declared scores, and the core of as many columns as a copy can
    bear at this `precision`: the rows, over the copies and the doubt. Declared columns lead."""

    def __init__(
        self, analyses: Sequence[Linearised], shapes: Shapes, pool: Rows, precision: float
    ) -> None:
        self._analyses, self._shapes = analyses, shapes
        blocks = core(shapes, shapes(pool.values[: c.POOL_ROWS[0]]))
        # A heap is matched too, or a copy would move rows off it to shift the column's mean.
        margins = {j: shapes.margins[j] for j in shapes.numbers}
        heaped = [
            j for j, m in margins.items() if (m.shares[:-1][m.bins.heaps] > c.LEAST_HEAP).any()
        ]
        heaps = np.isin(shapes.owners, heaped) & np.isin(shapes.degrees, (1, 2))
        blocks[0] = np.vstack([blocks[0], np.argwhere(heaps)])
        owners = [shapes.owners[block] for block in blocks]
        widths = np.bincount(owners[0].ravel(), minlength=len(shapes.margins))
        first = [pool.schema.names.index(name) for one in analyses for name in one.design.columns]
        most = np.clip(
            c.COPY_FEATURES * precision - sum(map(len, analyses)), 10, c.MOST_COPY_FEATURES
        )
        self.columns: list[int] = []
        for j in dict.fromkeys([*first, *map(int, np.argsort(widths, kind="stable"))]):
            size = sum(np.isin(of, [*self.columns, j]).all(axis=1).sum() for of in owners)
            if size <= most:
                self.columns.append(j)
        pairs = zip(blocks, owners, strict=True)
        self._blocks = [block[np.isin(of, self.columns).all(axis=1)] for block, of in pairs]

    def scores(self, rows: Rows) -> np.ndarray:
        return all_scores(rows, self._analyses)

    def __call__(self, rows: Rows) -> np.ndarray:
        general = products(self._shapes(rows.values), self._blocks, c.COPY_KNEE)
        return beside([self.scores(rows), rows.people.total(general)])


class Copies:
    """The model of a fit. Its copies are made together, and `sample` hands them out in turn.

    `errors` are the relative errors of the table's weights, and `draw` gives rows like its own.
    If the rows belong to people, it is people that are weighed, counted and chosen.
    """

    def __init__(
        self,
        weighted: Weighted,
        pool: SyntheticRows,
        errors: np.ndarray,
        matched: Matched,
        draw: Callable[[int, np.random.Generator], tuple[Floats, np.ndarray]],
        findings: Findings,
        copies: int,
    ) -> None:
        self.weighted, self.findings = weighted, findings
        self.rows = min(round(weighted.weights.sum()), MAX_ROWS)
        self.pool, self._errors, self._matched, self._draw = pool, errors, matched, draw
        self._weights, self._copies = weighted.weights / weighted.weights.sum(), copies
        self._waiting: list[list[tuple[Floats, np.ndarray]]] = []
        self._size = 0
        self._batch = min(c.BATCH_ROWS, len(pool) // 2) if pool.schema.person else c.BATCH_ROWS

    def sample(self, rows: int, rng: np.random.Generator) -> Floats:
        if not self._waiting or self._size != rows:
            self._waiting, self._size = self._make(rows, rng), rows
        return np.vstack([candidates[chosen] for candidates, chosen in self._waiting.pop()])

    def _make(self, rows: int, rng: np.random.Generator) -> list[list[tuple[Floats, np.ndarray]]]:
        """For each copy and batch, the candidates and which of them are taken."""
        raw, even = self._matched(self.pool), single(self._weights)
        centre, spread = even @ raw, covariance(raw, self._weights)
        matrix = single(whitener_in_order(spread, 0.02 * np.diag(spread) + 1e-4))
        errors = (self._errors * even[:, None]).T @ raw @ matrix
        errors[:, self._matched.scores(self.pool).shape[1] :] *= c.COPY_SPREAD
        shifts = deviations(self._copies, errors.astype(float), rng)
        ridge = c.COPY_RIDGE + 2 * np.mean(errors**2, axis=0)
        own = Tilt(ridge, min(rows, self._batch), c.LEAST_COPY_WEIGHT)
        starts: list[Floats | None] = [None] * self._copies
        made: list[list[tuple[Floats, np.ndarray]]] = [[] for _ in shifts]
        for size, batch, features, weights in self._batches(rows, centre, matrix, rng):
            reached = single(weights) @ features
            balance = np.column_stack([np.ones(len(batch)), self._matched.scores(batch)])
            order = _longest_first(lengths(balance), weights)
            balance, values = balance[order], np.ascontiguousarray(batch.values)
            for copy, shift in enumerate(shifts):
                tilted, starts[copy] = own.weights(features, weights, reached + shift, starts[copy])
                chosen = order[select(tilted[order], balance, size, rng)]
                made[copy].append((values, batch.people.rows_of(chosen)))
        return made

    def _batches(
        self, rows: int, centre: np.ndarray, matrix: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[int, Rows, np.ndarray, Floats]]:
        """How many rows to take from which candidates, with their features and their weights."""

        def features(batch: Rows) -> np.ndarray:
            return (matrix.T @ (self._matched(batch) - centre).T).T

        def squares(batch: Rows) -> np.ndarray:  # on which standard errors rest
            return self._matched.scores(batch).clip(-c.PRODUCT_KNEE, c.PRODUCT_KNEE) ** 2

        if c.CANDIDATES_A_ROW * rows <= 1.1 * len(self.pool):
            yield rows, self.pool, features(self.pool), self._weights
            return
        wanted = squares(self.pool)
        target = np.append(np.zeros(len(centre)), self._weights @ wanted)
        ridge = np.append(
            np.full(len(centre), c.COPY_RIDGE / 10), c.SQUARES_RIDGE * wanted.var(axis=0)
        )
        tilt, start, count = Tilt(ridge, self._batch), None, c.CANDIDATES_A_ROW * self._batch
        for size in np.diff(np.linspace(0, rows, math.ceil(rows / self._batch) + 1).astype(int)):
            batch = SyntheticRows(self._draw(count, rng)[0], self.pool.schema)
            both = beside([features(batch), squares(batch)])
            weights, start = tilt.weights(both, np.full(len(batch), 1 / len(batch)), target, start)
            yield size, batch, both[:, : len(centre)], weights


def _longest_first(sizes: Floats, weights: Floats) -> np.ndarray:
    """The most influential candidates in order, so that each copy gets its share of them."""
    long = sizes > quantile(sizes, weights, 0.97)
    first = np.flatnonzero(long)
    return np.concatenate([first[np.argsort(-sizes[first])], np.flatnonzero(~long)])
