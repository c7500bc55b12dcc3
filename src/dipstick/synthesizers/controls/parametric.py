"""The general location model: a multinomial over categories, and a normal within each cell.

Means and least-squares coefficients depend on the first two moments alone, which this keeps
whether or not the data are normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dipstick.privacy.noise import Noise
from dipstick.synthesizers.controls import Parametric
from dipstick.synthesizers.protocol import Domain, Fits, Plan


@dataclass(frozen=True)
class GeneralLocation:
    shares: np.ndarray
    centres: np.ndarray
    """Each cell's mean row, which holds its category codes too."""
    numeric: np.ndarray
    covariance: np.ndarray

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        table = self.centres[rng.choice(len(self.shares), rows, p=self.shares)]
        if self.numeric.size:
            origin = np.zeros(self.numeric.size)
            table[:, self.numeric] += rng.multivariate_normal(origin, self.covariance, rows)
        return table


def _estimate(table: np.ndarray, domain: Domain) -> GeneralLocation:
    cells = np.zeros(len(table), dtype=int)
    for values, column in zip(table.T, domain, strict=True):
        if column.levels:
            # Numbered anew each time, as a wide table has far more possible cells than rows.
            _, cells = np.unique(cells * column.levels + values.astype(int), return_inverse=True)
    counts = np.bincount(cells)
    sums = np.column_stack([np.bincount(cells, values) for values in table.T])
    centres = sums / counts[:, None]
    numeric = np.flatnonzero([not column.levels for column in domain])
    residuals = (table - centres[cells])[:, numeric]
    covariance = residuals.T @ residuals / max(len(table) - len(counts), 1)
    return GeneralLocation(counts / len(table), centres, numeric, covariance)


def fit(
    method: Parametric,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    (plan,) = plans
    for position, table in enumerate(tables):
        yield position, plan, _estimate(table, domain)
