"""From noisy sums to one normal distribution a cell, and rows from them.

A small cell's noisy moments are often impossible, and mending each alone inflates variances and
flattens slopes. So cells are mended, then adjusted together until the sums by level and the total
cross-products are the noisy, unbiased ones again: all that an additive linear model reads.
"""

from dataclasses import dataclass

import numpy as np

from dipstick.synthesizers.counts import repair, round_at_random
from dipstick.synthesizers.moments import Moments, count_weight
from dipstick.synthesizers.protocol import Domain

LEAST_VARIANCE = 1e-12
ROUNDING_VARIANCE = 1 / 6
"""What rounding at random adds to a smooth variable."""


class Layout:
    """Which positions in a row are numeric, define the cells, or stand alone."""

    def __init__(self, method: Moments, domain: Domain) -> None:
        joint = method.groups(domain)[0]
        self.width = len(domain)
        self.numeric = [i for i, c in enumerate(domain) if not c.levels]
        self.crossed = [i for i, c in enumerate(domain) if c.levels and c.name in joint]
        self.apart = {i: c.levels for i, c in enumerate(domain) if c.name not in joint}
        self.shape = tuple(domain[i].levels for i in self.crossed)
        numeric = [domain[i] for i in self.numeric]
        self.centre = np.array([(c.upper + c.lower) / 2 for c in numeric])
        self.radius = np.array([(c.upper - c.lower) / 2 or 1 for c in numeric])
        self.whole = np.array([c.name in method.integers for c in numeric], dtype=bool)


@dataclass(frozen=True)
class NormalCells:
    layout: Layout
    counts: np.ndarray
    means: np.ndarray
    roots: np.ndarray
    alone: list[np.ndarray]

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        layout = self.layout
        sizes = rng.multinomial(rows, self.counts.ravel() / self.counts.sum())
        values = np.vstack(
            [
                mean + rng.standard_normal((size, len(mean))) @ root.T
                for size, mean, root in zip(sizes, self.means, self.roots, strict=True)
            ]
        )
        values = layout.centre + layout.radius * values
        values[:, layout.whole] = round_at_random(values[:, layout.whole], rng.random)

        table = np.empty((rows, layout.width))
        table[:, layout.numeric] = values
        for position, counts in zip(layout.apart, self.alone, strict=True):
            table[:, position] = rng.choice(len(counts), rows, p=counts / counts.sum())
        if not layout.crossed:
            return table
        cells = np.argwhere(np.ones(layout.shape))
        table[:, layout.crossed] = np.repeat(cells, sizes, axis=0)
        return table[rng.permutation(rows)]


def model(layout: Layout, noisy: list[np.ndarray], scale: float) -> NormalCells:
    moments = _unpack(noisy[0], len(layout.numeric))
    counts = repair(moments[0].reshape(layout.shape))
    rounding = layout.whole * ROUNDING_VARIANCE / layout.radius**2
    means, roots = _cell_normals(counts, moments, scale, rounding)
    return NormalCells(layout, counts, means, roots, [repair(part) for part in noisy[1:]])


def _unpack(sums: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per cell, the count, Σ z and Σ zzᵀ. The map is linear, so noisy sums give unbiased ones."""
    counts = sums[:, 0] / count_weight(columns)
    products = np.empty((len(sums), columns, columns))
    j, k = np.triu_indices(columns)
    products[:, j, k] = products[:, k, j] = sums[:, 1 + columns :]
    diagonal = np.arange(columns)
    products[:, diagonal, diagonal] = (products[:, diagonal, diagonal] + counts[:, None]) / 2
    return counts, sums[:, 1 : 1 + columns], products


def _power(matrices: np.ndarray, exponent: float) -> np.ndarray:
    """A power of the nearest positive definite matrix."""
    values, vectors = np.linalg.eigh(matrices)
    scaled = vectors * np.maximum(values, LEAST_VARIANCE)[..., None, :] ** exponent
    return scaled @ np.swapaxes(vectors, -1, -2)


def _level_indicators(shape: tuple[int, ...]) -> np.ndarray:
    codes = np.indices(shape).reshape(len(shape), int(np.prod(shape)))
    levels = [np.eye(size)[code] for size, code in zip(shape, codes, strict=True)]
    return np.hstack([np.ones((codes.shape[1], 1)), *levels])


def _cell_normals(
    counts: np.ndarray,
    noisy: tuple[np.ndarray, np.ndarray, np.ndarray],
    scale: float,
    added_later: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's mean, and a square root of its covariance.

    `counts` is the repaired table, `noisy` the raw counts, sums and cross-products, `scale` their
    noise, and `added_later` the variance that rounding will add to each column.
    """
    design = _level_indicators(counts.shape)
    counts = counts.ravel()
    noisy_counts, sums, products = noisy
    # A cell no larger than its noise borrows from the rest; this is 1 / count for a large one.
    own = counts / (counts**2 + (2 * scale) ** 2)

    # The ridge of one row keeps a level that is empty but for noise from getting a wild mean.
    gram = design.T @ (counts[:, None] * design) + np.diag(np.arange(design.shape[1]) > 0)
    by_level = design @ np.linalg.solve(gram, design.T)
    means = by_level @ sums
    means += own[:, None] * (sums - noisy_counts[:, None] * means)
    means += by_level @ (sums - counts[:, None] * means)

    squares = means[:, :, None] * means[:, None, :]
    shares = (counts / counts.sum())[:, None, None]
    pooled = products.sum(0) / counts.sum() - (shares * squares).sum(0)
    cross = sums[:, :, None] * means[:, None, :]
    scatter = products - cross - cross.transpose(0, 2, 1) + noisy_counts[:, None, None] * squares
    covariances = pooled + own[:, None, None] * (scatter - counts[:, None, None] * pooled)
    roots = _power(covariances - np.diag(added_later), 0.5)

    # Of the maps that take the mended average to the pooled covariance, this one moves rows least.
    target = _power(pooled - np.diag(added_later), 0.5)
    mended = (shares * (roots @ roots)).sum(0)
    left, _, right = np.linalg.svd(target @ _power(mended, 0.5))
    return means, target @ left @ right @ _power(mended, -0.5) @ roots
