"""Two methods without privacy whose intervals must cover, or else the harness is wrong."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Engine, Made, Plan, Synthesizer, each_table

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Original(Synthesizer):
    name = "original"
    label = "Original data"
    guarantee = "None: this control is the original sample itself."
    takes_missing = True
    composition = "none"
    engines: ClassVar = {"fast": Engine(__name__, "core")}

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan:
        return Plan(total, copies, seconds=0)


@dataclass(frozen=True)
class Parametric(Synthesizer):
    name = "parametric"
    label = "Parametric, no privacy"
    guarantee = "None: this control draws from a model fitted to the original without noise."
    composition = "none"
    engines: ClassVar = {"fast": Engine(__name__, "core")}

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan:
        return Plan(total, copies, seconds=2e-7 * rows)


@dataclass(frozen=True)
class GeneralLocation:
    """A multinomial over categories, and a normal within each cell.

    Means and least-squares coefficients depend on the first two moments alone, which this keeps
    whether or not the data are normal.
    """

    shares: np.ndarray
    centres: np.ndarray
    """Each cell's mean row, which holds its category codes too."""
    numeric: np.ndarray
    covariance: np.ndarray

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        table = self.centres[rng.choice(len(self.shares), rows, p=self.shares)]
        if self.numeric.size:
            origin = [0] * self.numeric.size
            table[:, self.numeric] += rng.multivariate_normal(origin, self.covariance, rows)
        return table


def _estimate(table: np.ndarray, domain: Domain) -> GeneralLocation:
    import numpy as np  # which planning a study must do without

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


@each_table
def fit(method: object, table: np.ndarray, domain: Domain, *_: object) -> Made | GeneralLocation:
    return Made([table]) if isinstance(method, Original) else _estimate(table, domain)
