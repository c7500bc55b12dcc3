"""The general features, which support analyses that nobody declared.

A linear regression on untransformed columns depends on the rows only through the columns' means
and pairwise products, and a logistic one nearly so.
"""

from collections.abc import Sequence

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.synthesizers.tailored.features.bins import Margin
from dipstick.synthesizers.tailored.numerics import covariance, inverse_root, single

MOST_FEATURES = 700
FEATURES_PER_ROW = 0.35
"""Times rows/noise. With more features, a copy's noise would leave few candidates any weight."""
COMMON_GAP = 0.08
"""Where this share of a column is missing, being missing enters the products too."""
MEANS_WEIGHT = 2
RIDGE = 0.2
"""Keeps whitening from magnifying directions in which the rows hardly vary."""
VALUE_KNEE, PRODUCT_KNEE = 7.0, 6.0
"""A standardised value, or a product of two, grows only as a logarithm beyond its knee. One wild
value would otherwise get its whole row cut short, to the harm of the other columns."""
TAIL = (3.0, 9.0)
"""In standard deviations: where a value begins to count as far out, and where it counts in full."""


def _directions(margin: Margin) -> list[int | None]:
    """What a column adds: None for its value, or the position of a level or of its missing bin."""
    *present, absent = margin.shares
    gap = [len(present)] if COMMON_GAP < absent < 1 - COMMON_GAP / 4 else []
    used = [int(level) for level in np.flatnonzero(present)]
    if len(used) < 2:
        return [*gap]
    return [None, *gap] if margin.ordered else [*used[len(used) == 2 :], *gap]


def supported(margins: Sequence[Margin], first: Sequence[int], precision: float) -> list[int]:
    """As many columns as can be crossed at this `precision`, which is rows over noise: those in
    `first`, and then the others from the narrowest."""
    most = min(max(FEATURES_PER_ROW * precision, 10), MOST_FEATURES)
    widths = [len(_directions(margin)) for margin in margins]
    chosen, directions, features = [], 0, 0
    for j in dict.fromkeys([*first, *map(int, np.argsort(widths, kind="stable"))]):
        added = widths[j] * (1 + directions) + margins[j].ordered
        if features + added <= most:
            chosen.append(j)
            directions, features = directions + widths[j], features + added
    return sorted(chosen)


def _tame(values: np.ndarray, knee: float) -> None:
    wild = np.flatnonzero(np.abs(values) > knee)
    values[wild] = np.copysign(knee * (1 + np.log(np.abs(values[wild]) / knee)), values[wild])


class General:
    """A function of one row at a time, whitened on weighted synthetic rows.

    A missing value counts as the column's mean.
    """

    def __init__(
        self, margins: Sequence[Margin], columns: Sequence[int], values: Floats, weights: Floats
    ) -> None:
        self._margins = margins
        self._directions = [(j, level) for j in columns for level in _directions(margins[j])]
        raw = self._raw(values)
        seen = ~np.isnan(raw) * weights
        totals = np.maximum(seen.sum(axis=1), 1e-300)
        self._centre = np.nansum(raw * seen, axis=1) / totals
        spread = np.sqrt(np.nansum((raw - self._centre[:, None]) ** 2 * seen, axis=1) / totals)
        numbers = np.array([level is None for _, level in self._directions], dtype=bool)
        self._numbers = numbers
        # A rare level would otherwise stretch its rows' lengths, and with them everyone's noise.
        self._scale = np.where(numbers, np.where(spread > 0, spread, 1), np.maximum(spread, 0.35))
        owners = np.array([j for j, _ in self._directions])
        self._pairs = np.nonzero((owners[:, None] < owners) | np.diag(numbers))
        crossed = self._crossed(values)
        self._mean = single(weights) @ crossed
        self._matrix = single(self._whitening(covariance(crossed, weights)))

    def __len__(self) -> int:
        return self._matrix.shape[1]

    def __call__(self, values: Floats) -> tuple[np.ndarray, np.ndarray]:
        """The whitened means and products; and for each number how far out it is, from 0 to 1."""
        crossed = self._crossed(values)
        tails = (np.abs(crossed[:, np.flatnonzero(self._numbers)]) - TAIL[0]) / (TAIL[1] - TAIL[0])
        crossed -= self._mean
        return (self._matrix.T @ crossed.T).T, tails.clip(0, 1)

    def _raw(self, values: Floats) -> Floats:
        raw = np.empty((len(self._directions), len(values)))
        for row, (j, level) in zip(raw, self._directions, strict=True):
            column = values[:, j]
            if level == len(self._margins[j].shares) - 1:
                row[:] = np.isnan(column)
            else:
                row[:] = (
                    column if level is None else np.where(np.isnan(column), column, column == level)
                )
        return raw

    def _crossed(self, values: Floats) -> np.ndarray:
        count = len(self._directions)
        crossed = np.empty((count + len(self._pairs[0]), len(values)), np.float32)
        standard = (self._raw(values) - self._centre[:, None]) / self._scale[:, None]
        crossed[:count] = np.where(np.isnan(standard), 0, standard.clip(-1e9, 1e9))
        for row in crossed[:count]:
            _tame(row, VALUE_KNEE)
        for row, a, b in zip(crossed[count:], *self._pairs, strict=True):
            np.multiply(crossed[a], crossed[b], out=row)
            if self._numbers[a] and self._numbers[b]:
                _tame(row, PRODUCT_KNEE)
        return crossed.T

    def _whitening(self, spread: Floats) -> Floats:
        """Whiten the means, and then what the products hold beyond them.

        The shares of missing values are left out: the copies keep those of the histograms.
        """
        count = len(self._directions)
        gaps = [level == len(self._margins[j].shares) - 1 for j, level in self._directions]
        kept = np.flatnonzero(np.logical_not(gaps))
        means = np.eye(len(spread))[:, kept] @ inverse_root(spread[np.ix_(kept, kept)], RIDGE / 4)
        root = inverse_root(spread[:count, :count], RIDGE / 4)
        beyond = np.vstack([-root @ root @ spread[:count, count:], np.eye(len(spread) - count)])
        products = beyond @ inverse_root(beyond.T @ spread @ beyond, RIDGE)
        return np.hstack([MEANS_WEIGHT * means, products])
