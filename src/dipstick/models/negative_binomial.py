"""Negative binomial regression: a log link, and the variance μ + μ²/θ.

The coefficients and θ are nearly orthogonal, so they are fitted in turn. The nuisance parameter is
log θ. Counts that vary no more than Poisson counts have an infinite θ, and get the Poisson fit.
"""

from functools import partial

import numpy as np
from scipy import optimize, special

from dipstick.models.arrays import Arrays, Floats, gram
from dipstick.models.base import (
    MAX_ITERATIONS,
    TOLERANCE,
    FitError,
    Likelihood,
    Solution,
    first_guess,
    newton,
)
from dipstick.models.poisson import Poisson

LEAST_EXCESS = 1e-4  # of the variance over Poisson's at the mean; rounding hides a smaller one
LEAST_THETA = 1e-8


class _AtTheta(Likelihood):
    """The likelihood of the coefficients, with θ held fixed."""

    def __init__(self, rows: Arrays, theta: float, parameters: Floats) -> None:
        self._rows, self._theta, self.parameters = rows, theta, parameters
        linear = rows.linear(parameters)
        self._mean = np.exp(linear)
        kernel = rows.y * linear - (rows.y + theta) * np.log1p(self._mean / theta)
        self.value = float(np.sum(rows.prior * kernel))

    def derivatives(self) -> tuple[Floats, Floats]:
        rows = self._rows
        residual, weight = _slope_and_weight(rows.y, self._mean, self._theta)
        return rows.x.T @ (rows.prior * residual), gram(rows.x, rows.prior * weight)

    def scores(self, rows: Arrays) -> Floats:
        residual, _ = _slope_and_weight(rows.y, np.exp(rows.linear(self.parameters)), self._theta)
        return rows.x * residual[:, None]


def _slope_and_weight(y: Floats, mean: Floats, theta: float) -> tuple[Floats, Floats]:
    """The first derivative in the linear predictor, and minus the second."""
    shrink = theta / (theta + mean)
    return (y - mean) * shrink, mean * (1 + y / theta) * shrink**2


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
        return float(np.exp(optimize.brentq(slope, here, there, xtol=TOLERANCE / 100)))


class Joint(Solution):
    def __init__(self, rows: Arrays, counts: _Counts, coefficients: Floats, theta: float) -> None:
        self._rows, self._theta = rows, theta
        self.parameters = np.append(coefficients, np.log(theta))
        self._mean = mean = np.exp(rows.linear(coefficients))
        residual, weight = _slope_and_weight(rows.y, mean, theta)
        cross = -rows.x.T @ (rows.prior * residual * mean / (theta + mean))
        trigamma = special.polygamma(1, theta) - special.polygamma(1, counts.values + theta)
        rest = (mean**2 / theta + rows.y) / (theta + mean) ** 2
        own = theta**2 * (counts.totals @ trigamma - np.sum(rows.prior * rest))
        self.information = np.block(
            [[gram(rows.x, rows.prior * weight), cross[:, None]], [cross, own]]
        )

    def _parts(self, rows: Arrays) -> tuple[Floats, Floats, Floats]:
        mean, theta = np.exp(rows.linear(self.parameters[:-1])), self._theta
        of_theta = theta * (_gamma_part(rows.y, theta) + _mean_part(rows.y, mean, theta))
        return *_slope_and_weight(rows.y, mean, theta), of_theta

    def scores(self, rows: Arrays) -> Floats:
        residual, _, of_theta = self._parts(rows)
        return np.column_stack([rows.x * residual[:, None], of_theta])

    def information_rows(self, rows: Arrays) -> Floats:
        _, weight, of_theta = self._parts(rows)
        return np.column_stack([rows.x * np.sqrt(weight)[:, None], of_theta])

    def bread(self) -> Floats:
        """From the expected information, which has no cross terms, as in R's glm.nb."""
        rows, bread = self._rows, np.zeros_like(self.information)
        expected = self._mean * self._theta / (self._theta + self._mean)
        bread[:-1, :-1] = np.linalg.inv(gram(rows.x, rows.prior * expected))
        return bread

    def nuisance(self) -> dict[str, float]:
        return {"theta": self._theta}


class NegativeBinomial(Poisson):
    title = "negative binomial"
    nuisances = 1

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        counts, size = _Counts(rows), rows.x.shape[1]
        typical = float(np.mean(rows.prior * rows.y))
        coefficients = first_guess(rows, np.log, typical) if start is None else start[:size]
        theta = float(np.exp(start[size])) if start is not None and start[size:].size else typical
        for _ in range(MAX_ITERATIONS):
            information = len(rows.y) * typical * theta / (theta + typical)
            point = newton(partial(_AtTheta, rows, theta), coefficients, information)
            coefficients, earlier = point.parameters, theta
            mean = np.exp(rows.linear(coefficients))
            theta = counts.best_theta(mean, earlier, typical / LEAST_EXCESS)
            if np.isinf(theta):
                return self._poisson(rows, coefficients)
            if abs(np.log((1 + typical / theta) / (1 + typical / earlier))) < TOLERANCE:
                return Joint(rows, counts, coefficients, theta)
        raise FitError("the dispersion does not converge. Look for extreme counts.")

    def _poisson(self, rows: Arrays, start: Floats) -> Solution:
        solution = super().solve(rows, start)
        solution.notes = ["The counts vary no more than Poisson counts, so the fit is Poisson's."]
        return solution
