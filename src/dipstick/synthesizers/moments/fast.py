"""Fit `moments`: measure, add noise, mend, and draw normal rows within each cell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dipstick.privacy.composition import noise_scale
from dipstick.privacy.noise import Noise
from dipstick.synthesizers.counts import cell_index, repair, round_at_random, tabulate
from dipstick.synthesizers.moments import Moments, sums
from dipstick.synthesizers.moments.normals import cell_normals
from dipstick.synthesizers.protocol import Domain, Fits, Plan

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

    def measure(self, table: np.ndarray) -> list[np.ndarray]:
        """The sums by cell, then the counts of each column that stands alone."""
        scaled = (table[:, self.numeric] - self.centre) / self.radius
        cell = cell_index(table[:, self.crossed], self.shape)
        alone = [tabulate(table[:, [i]], [levels]) for i, levels in self.apart.items()]
        return [sums.measure(scaled, cell, math.prod(self.shape)), *alone]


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
        values[:, layout.whole] = round_at_random(values[:, layout.whole], rng)

        table = np.empty((rows, layout.width))
        table[:, layout.numeric] = values
        for position, counts in zip(layout.apart, self.alone, strict=True):
            table[:, position] = rng.choice(len(counts), rows, p=counts / counts.sum())
        if not layout.crossed:
            return table
        cells = np.argwhere(np.ones(layout.shape))
        table[:, layout.crossed] = np.repeat(cells, sizes, axis=0)
        return table[rng.permutation(rows)]


def _model(layout: Layout, noisy: list[np.ndarray], scale: float) -> NormalCells:
    moments = sums.unpack(noisy[0], len(layout.numeric))
    counts = repair(moments[0].reshape(layout.shape))
    rounding = layout.whole * ROUNDING_VARIANCE / layout.radius**2
    means, roots = cell_normals(counts, moments, scale, rounding)
    return NormalCells(layout, counts, means, roots, [repair(part) for part in noisy[1:]])


def fit(
    method: Moments,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    layout = Layout(method, domain)
    for position, table in enumerate(tables):
        # Copies of one table share its sums and differ in their noise.
        if position == 0 or table is not tables[position - 1]:
            exact = layout.measure(table)
        for plan in plans:
            scale = noise_scale(plan.total, plan.copies, method.sensitivity(domain))
            noisy = [noise[position].gaussian(part, scale) for part in exact]
            yield position, plan, _model(layout, noisy, scale)
