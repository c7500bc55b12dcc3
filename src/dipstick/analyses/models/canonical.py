"""What logistic and Poisson regression share: a likelihood y·η − b(η) in the linear predictor η."""

from collections.abc import Callable

import numpy as np

from dipstick.analyses.arrays import Arrays, Floats, gram
from dipstick.analyses.models.base import Likelihood

Cumulant = Callable[[Floats], tuple[Floats, Floats, Floats]]
"""b(η) and its first two derivatives, which are the outcome's mean and variance."""


class Canonical(Likelihood):
    def __init__(self, cumulant: Cumulant, rows: Arrays, parameters: Floats) -> None:
        self._cumulant, self._rows, self.parameters = cumulant, rows, parameters
        linear = rows.linear(parameters)
        normaliser, self._mean, variance = cumulant(linear)
        self._variance = np.maximum(variance, 1e-300)
        self.value = float(np.sum(rows.prior * (rows.y * linear - normaliser)))

    def derivatives(self) -> tuple[Floats, Floats]:
        rows = self._rows
        gradient = rows.x.T @ (rows.prior * (rows.y - self._mean))
        return gradient, gram(rows.x, rows.prior * self._variance)

    def scores(self, rows: Arrays) -> Floats:
        _, mean, _ = self._cumulant(rows.linear(self.parameters))
        return rows.x * (rows.y - mean)[:, None]

    def information_rows(self, rows: Arrays) -> Floats:
        _, _, variance = self._cumulant(rows.linear(self.parameters))
        return rows.x * np.sqrt(variance)[:, None]

    def dispersion(self) -> float:
        rows = self._rows
        pearson = np.sum(rows.prior * (rows.y - self._mean) ** 2 / self._variance)
        return float(pearson) / (len(rows.y) - len(self.parameters))


def first_guess(rows: Arrays, link: Callable[[Floats], Floats], typical: float) -> Floats:
    """Least squares on the link's scale, with each outcome moved halfway to the mean."""
    target = link((rows.y + typical) / 2) - (0 if rows.offset is None else rows.offset)
    return rows.x.T @ (rows.prior * target) / len(target)
