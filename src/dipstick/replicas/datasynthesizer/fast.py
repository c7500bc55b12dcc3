"""DataSynthesizer as one noisy histogram.

With two parents allowed and at most three columns, every network that the library can choose
factorises the same noisy joint table, so the choice does not matter. Half of ε still goes on it,
which leaves Laplace noise of scale 2/ε on each count.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dipstick.privacy.noise import Noise
from dipstick.replicas.datasynthesizer import BINS, DataSynthesizer
from dipstick.synthesizers.protocol import Domain, Fits, Plan


@dataclass(frozen=True)
class JointHistogram:
    counts: np.ndarray
    corners: np.ndarray
    """Each cell's lower corner, as a (cells, columns) array."""
    widths: np.ndarray
    """Each column's bin width; zero for a category."""

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        occupied = np.flatnonzero(self.counts)
        weights = self.counts[occupied]
        cells = np.repeat(occupied, rng.multinomial(rows, weights / weights.sum()))
        rng.shuffle(cells)
        return self.corners.take(cells, axis=0) + rng.random((rows, len(self.widths))) * self.widths


def _tabulate(table: np.ndarray, domain: Domain, public: bool) -> JointHistogram:
    cells, edges, widths = np.zeros(len(table), dtype=int), [], []
    for values, column in zip(np.array(table.T, dtype=float, order="C"), domain, strict=True):
        lower, upper = (column.lower, column.upper) if public else (values.min(), values.max())
        bins = int(upper - lower) + 1 if column.levels else BINS
        step = 1 if column.levels else (upper - lower) / bins
        cells = cells * bins + ((values - lower) / step).astype(int).clip(0, bins - 1)
        edges.append(lower + step * np.arange(bins))
        widths.append(0 if column.levels else step)
    corners = np.stack(np.meshgrid(*edges, indexing="ij", copy=False), axis=-1)
    corners = corners.reshape(-1, len(domain))
    return JointHistogram(np.bincount(cells, minlength=len(corners)), corners, np.array(widths))


def fit(
    method: DataSynthesizer,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    (plan,) = plans
    scale = method.noise_factor * 2 / plan.share.epsilon
    for position, table in enumerate(tables):
        # The copies of one original come one after another.
        if position == 0 or table is not tables[position - 1]:
            exact = _tabulate(table, domain, method.bounds == "public")
        # A difference of exponentials is Laplace, and NumPy draws it several times faster.
        up, down = noise[position].rng.exponential(scale, (2, len(exact.counts)))
        counts = np.maximum(exact.counts + up - down, 0)
        yield position, plan, replace(exact, counts=counts if counts.any() else counts + 1)
