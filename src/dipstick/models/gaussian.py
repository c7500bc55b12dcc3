"""Linear regression, by least squares."""

import numpy as np

from dipstick.models.arrays import Arrays, Floats, gram
from dipstick.models.base import Model, Solution


class LeastSquares(Solution):
    def __init__(self, rows: Arrays) -> None:
        z, y = rows.x, rows.net
        self.information = z.T @ z if rows.weights is None else gram(z, rows.weights)
        self.parameters = np.linalg.solve(self.information, z.T @ (rows.prior * y)).astype(float)
        squares = rows.prior * (y - z @ self.parameters) ** 2
        self._dispersion = float(squares.sum()) / (len(y) - z.shape[1])

    def scores(self, rows: Arrays) -> Floats:
        return rows.x * (rows.y - rows.linear(self.parameters))[:, None]

    def covariance(self) -> Floats:
        return self.bread() * self._dispersion


class Gaussian(Model):
    title = "linear"
    hc1 = True

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        return LeastSquares(rows)
