"""The distribution behind each simulation, with the exact value of every estimand."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np
from scipy.special import log_ndtr

from dipstick.experiment.scenario import Population, Table


@dataclass(frozen=True)
class Normal:
    """Three standard normal columns with these correlations."""

    r12: float
    r13: float
    r23: float

    @property
    def truth(self) -> Mapping[str, float]:
        return {
            **dict.fromkeys(["mean_y1", "mean_y2", "mean_y3", "intercept"], 0.0),
            "slope_y2": (self.r12 - self.r13 * self.r23) / (1 - self.r23**2),
            "slope_y3": (self.r13 - self.r12 * self.r23) / (1 - self.r23**2),
        }

    def draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        correlation = [[1, self.r12, self.r13], [self.r12, 1, self.r23], [self.r13, self.r23, 1]]
        return rng.multivariate_normal(np.zeros(3), correlation, rows, method="cholesky")


class Skewed:
    """y1 = 1 + y2 + 3·y3 + N(0, 1); y2 is N(0, 1) and y3 Exp(1), with latent correlation 0.25."""

    MEANS: ClassVar = {"mean_y1": 4.0, "mean_y2": 0.0, "mean_y3": 1.0}
    truth = MEANS | {"intercept": 1.0, "slope_y2": 1.0, "slope_y3": 3.0}

    def draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        y2, latent, error = Normal(0.25, 0, 0).draw(rows, rng).T
        y3 = -log_ndtr(-latent)
        return np.column_stack([1 + y2 + 3 * y3 + error, y2, y3])


class Binary:
    """Three columns with mean 0.6 and correlations 0.6, 0.6 and 0.2, which force this one law."""

    CELLS = np.array(list(product([0.0, 1.0], repeat=3)))
    PROBABILITIES = np.array([0.208, 0.096, 0.096, 0, 0, 0.096, 0.096, 0.408])
    truth: Mapping[str, float] = dict.fromkeys(["mean_y1", "mean_y2", "mean_y3"], 0.6)

    def draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(self.CELLS, rows, p=self.PROBABILITIES)


@dataclass(frozen=True)
class Subgroup:
    """y is N(1, 1) in a subgroup with this share, and N(0, 1) outside it."""

    share: float

    @property
    def truth(self) -> Mapping[str, float]:
        return {"subgroup_mean": 1.0}

    def draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        member = rng.random(rows) < self.share
        return np.column_stack([member, rng.normal(member)])


POPULATIONS: dict[str, Population] = {
    "normal": Normal(0.8, 0.6, 0.25),
    "skewed": Skewed(),
    "binary": Binary(),
    # y3 is correlated with y1 only through y2, so its slope is zero.
    "null_slope": Normal(0.8, 0.4, 0.5),
}


def _rand() -> Table:
    """The 20,190 rows of the RAND Health Insurance Experiment in statsmodels."""
    from statsmodels.datasets import randhie  # slow to import, and needed only here

    data = randhie.load_pandas().data
    numeric = [np.log1p(data.mdvis), data.lncoins, data.disea]
    # Poor health alone is 1.5% of rows, and can vanish from a copy.
    health = data.hlthg + 2 * (data.hlthf + data.hlthp)
    return Table(np.column_stack([*numeric, data.mdvis > 0, data.idp, data.physlm >= 0.5, health]))


def population(name: str) -> Population | Table:
    if name.startswith("subgroup_"):
        return Subgroup(int(name.removeprefix("subgroup_")) / 100)
    return _rand() if name == "rand" else POPULATIONS[name]
