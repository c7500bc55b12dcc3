"""Negative binomial regression: a log link, and the variance μ + μ²/θ.

The coefficients and θ are nearly orthogonal, so they are fitted in turn. The nuisance parameter is
log θ. Counts that vary no more than Poisson counts have an infinite θ, and get the Poisson fit.
"""

from functools import partial

import numpy as np
from scipy import optimize, special

from dipstick.models import base
from dipstick.models.arrays import Arrays, Floats, gram
from dipstick.models.base import FitError, Glm, Solution, first_guess, newton
from dipstick.models.poisson import Poisson

LEAST_EXCESS = 1e-4  # of the variance over Poisson's at the mean; rounding hides a smaller one
LEAST_THETA = 1e-8
AS_POISSON = "The counts vary no more than Poisson counts, so the fit is Poisson's."


def _kernel(theta: float, y: Floats, linear: Floats) -> tuple[Floats, Floats, Floats]:
    """The likelihood of the coefficients, with θ held fixed."""
    mean = np.exp(linear)
    shrink = theta / (theta + mean)
    values = y * linear - (y + theta) * np.log1p(mean / theta)
    return values, (y - mean) * shrink, mean * (1 + y / theta) * shrink**2


def _gamma_part(y: Floats, theta: float) -> Floats:
    return special.digamma(y + theta) - special.digamma(theta)


def _mean_part(y: Floats, mean: Floats, theta: float) -> Floats:
    """With `_gamma_part`, the derivative in θ."""
    return (mean - y) / (theta + mean) - np.log1p(mean / theta)


class _Counts:
    """The distinct counts and their total weights, since the gamma functions are slow."""

    def __init__(self, rows: Arrays) -> None:
        self._rows = rows
        self.values, index = np.unique(rows.y, return_inverse=True)
        self.totals = np.bincount(index, rows.weights)

    def slope(self, mean: Floats, log_theta: float) -> float:
        rows, theta = self._rows, np.exp(log_theta)
        rest = np.sum(rows.prior * _mean_part(rows.y, mean, theta))
        return float(theta * (self.totals @ _gamma_part(self.values, theta) + rest))

    def best_theta(self, mean: Floats, near: float, largest: float) -> float:
        """Widen a bracket about `near` until the slope changes its sign."""
        slope, least, most = partial(self.slope, mean), np.log(LEAST_THETA), np.log(largest)
        here = min(np.log(near), most)
        step = 0.25 if slope(here) > 0 else -0.25
        while slope(there := float(np.clip(here + step, least, most))) * step > 0:
            if there == most:
                return np.inf
            if there == least:
                raise FitError("the counts vary too much for a negative binomial model.")
            here, step = there, 2 * step
        return float(np.exp(optimize.brentq(slope, here, there, xtol=base.TOLERANCE / 100)))


class Joint(Solution):
    def __init__(self, rows: Arrays, counts: _Counts, coefficients: Floats, theta: float) -> None:
        self._rows, self._theta, self.nuisance = rows, theta, {"theta": theta}
        self._at_theta = Glm(partial(_kernel, theta), rows, coefficients)
        self.parameters = np.append(coefficients, np.log(theta))
        self._mean = mean = np.exp(rows.linear(coefficients))
        cross = rows.x.T @ (rows.prior * (mean - rows.y) * mean * theta / (theta + mean) ** 2)
        trigamma = special.polygamma(1, theta) - special.polygamma(1, counts.values + theta)
        rest = (mean**2 / theta + rows.y) / (theta + mean) ** 2
        own = theta**2 * (counts.totals @ trigamma - np.sum(rows.prior * rest))
        _, of_coefficients = self._at_theta.derivatives()
        self.information = np.block([[of_coefficients, cross[:, None]], [cross, own]])

    def scores(self, rows: Arrays) -> Floats:
        mean, theta = np.exp(rows.linear(self.parameters[:-1])), self._theta
        of_theta = theta * (_gamma_part(rows.y, theta) + _mean_part(rows.y, mean, theta))
        return np.column_stack([self._at_theta.scores(rows), of_theta])

    def bread(self) -> Floats:
        """From the expected information, which has no cross terms, as in R's glm.nb."""
        rows, bread = self._rows, np.zeros_like(self.information)
        expected = self._mean * self._theta / (self._theta + self._mean)
        bread[:-1, :-1] = np.linalg.inv(gram(rows.x, rows.prior * expected))
        return bread


class NegativeBinomial(Poisson):
    title = "negative binomial"
    nuisances = 1

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        counts, size = _Counts(rows), rows.x.shape[1]
        typical = float(np.mean(rows.prior * rows.y))
        coefficients = first_guess(rows, np.log, typical) if start is None else start[:size]
        theta = float(np.exp(start[size])) if start is not None and start[size:].size else typical
        for _ in range(base.MAX_ITERATIONS):
            information = len(rows.y) * typical * theta / (theta + typical)
            point = newton(partial(Glm, partial(_kernel, theta), rows), coefficients, information)
            coefficients, earlier = point.parameters, theta
            mean = np.exp(rows.linear(coefficients))
            theta = counts.best_theta(mean, earlier, typical / LEAST_EXCESS)
            if np.isinf(theta):
                solution = super().solve(rows, coefficients)
                solution.notes = [AS_POISSON]
                return solution
            if abs(np.log((1 + typical / theta) / (1 + typical / earlier))) < base.TOLERANCE:
                return Joint(rows, counts, coefficients, theta)
        raise FitError("the dispersion does not converge. Look for extreme counts.")
