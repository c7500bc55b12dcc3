"""Quantile regression (Koenker and Bassett, 1978).

The curvature is Σ w f x x′, where f is the outcome's density at a row's fitted quantile. Standard
errors take f from fits at τ ± h (Hendricks and Koenker, 1992), as R's se="nid" does. Scores come
with a kernel estimate (Powell, 1991), which is a sum over rows and needs no further fits.

The first estimate supposes that the fit at τ + h lies above that at τ − h. Where they meet, it
gives a few rows a vast density, and the errors can be half what they should be. That draws a
warning. The kernel's estimate takes its place only if it does not exist, or if the fits are the
wrong way round in so many rows that the supposition is plainly false.
"""

from functools import cached_property

import numpy as np
from scipy import special

from dipstick.analyses.arrays import Arrays, Floats, gram
from dipstick.analyses.models.base import Model, Solution
from dipstick.analyses.models.pinball import minimise, weighted_quantile
from dipstick.analyses.models.simplex import vertex

ON_THE_LINE = 1e-7  # of a typical residual
MOST_SIMPLEX_CELLS, MOST_SIMPLEX_TERMS = 200_000, 50  # past which the simplex method is slow
CROSSED_ROWS, CROSSED_SHARE = 10, 0.01  # chance reverses the fits only at a few outlying rows
TIED = (
    "The outcome has ties at this quantile, or a group is very small, so the standard errors come "
    "from a kernel estimate and are rough."
)
CROSSED = (
    f"Fits at nearby quantiles cross in over {CROSSED_SHARE:.0%} of the rows, so the standard "
    'errors come from a kernel estimate. Those of R\'s se="nid" would be too small here.'
)
CLOSE = (
    "Fits at nearby quantiles meet at the edge of the data, so the standard errors, which are "
    'those of R\'s se="nid", may be too small. Taking logs of a skewed column often cures this.'
)


def _normal_density(z: Floats) -> Floats:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


def _bandwidth(tau: float, rows: float) -> float:
    """Hall and Sheather's (1988), for a 95% interval, halved until τ ± h lies within (0, 1)."""
    z = special.ndtri(tau)
    width = (special.ndtri(0.975) ** 2 * 1.5 * _normal_density(z) ** 2 / (2 * z**2 + 1)) ** (1 / 3)
    width /= rows ** (1 / 3)
    while width >= min(tau, 1 - tau):
        width /= 2
    return float(width)


class Pinball(Solution):
    def __init__(self, rows: Arrays, tau: float, start: Floats | None) -> None:
        self._rows, self._tau = rows, tau
        self._y = rows.y if rows.offset is None else rows.y - rows.offset
        self._weights = weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
        self.parameters = minimise(rows.x, self._y, weights, tau, start)
        self._residuals = residuals = self._y - rows.x @ self.parameters
        self._size = weights.sum() ** 2 / (weights @ weights)
        self._h = _bandwidth(tau, self._size)
        self._zero = ON_THE_LINE * np.mean(weights * np.abs(residuals))
        self._zero += 1e-12 * np.mean(weights * np.abs(self._y)) + 1e-300
        # Rows on the line, which a heap makes many, count as below it by the share that balances.
        below, on = weights @ (residuals < -self._zero), weights @ (abs(residuals) <= self._zero)
        self._share = float(np.clip((tau * weights.sum() - below) / on, 0, 1)) if on else tau

    def scores(self, rows: Arrays) -> Floats:
        residuals = rows.y - rows.linear(self.parameters)
        below = np.where(np.abs(residuals) <= self._zero, self._share, residuals < 0)
        return rows.x * (self._tau - below)[:, None]

    @cached_property
    def _kernel_width(self) -> float:
        """Half the span of the residuals within τ ± h, with h widened past any heap."""
        for h in self._h * 2.0 ** np.arange(30):
            shares = np.clip([self._tau - h, self._tau + h], 0, 1)
            low, high = (weighted_quantile(self._residuals, self._weights, s) for s in shares)
            if high - low > 2 * self._zero:
                return (high - low) / 2
        return max(self._zero, 1e-100)

    def information_rows(self, rows: Arrays) -> Floats:
        residuals = rows.y - rows.linear(self.parameters)
        density = _normal_density(residuals / self._kernel_width) / self._kernel_width
        return rows.x * np.sqrt(density)[:, None]

    @cached_property
    def information(self) -> Floats:  # type: ignore[override]
        return gram(self.information_rows(self._rows), self._weights)

    def bread(self) -> Floats:
        x, weights = self._rows.x, self._weights
        low, high = (
            minimise(x, self._y, weights, self._tau + h, self.parameters)
            for h in (-self._h, self._h)
        )
        rise = x @ (high - low)
        curvature = gram(x, weights * 2 * self._h / np.where(rise > self._zero, rise, np.inf))
        if np.linalg.matrix_rank(curvature, rtol=1e-10, hermitian=True) < len(curvature):
            self.notes, curvature = [TIED], self.information
        elif rise.min() < 0.1 * np.median(rise) and self._overstates(curvature):
            self.notes = [CLOSE]
            if np.sum(rise < -self._zero) > max(CROSSED_ROWS, CROSSED_SHARE * len(rise)):
                self.notes, curvature = [CROSSED], self.information
        return np.linalg.inv(curvature).astype(float)

    def _overstates(self, curvature: Floats) -> bool:
        """Whether this exceeds the kernel's curvature, in some direction, by more than chance."""
        ratios = np.linalg.eigvals(np.linalg.solve(self.information, curvature)).real
        return bool(ratios.max() > 1 + 6 / np.sqrt(2 * self._h * self._size))

    def covariance(self) -> Floats:
        bread = self.bread()
        return self._tau * (1 - self._tau) * len(self._y) * bread @ bread


class Quantile(Model):
    def __init__(self, quantile: float = 0.5) -> None:
        self.tau = quantile
        self.title = "median" if quantile == 0.5 else f"{quantile:g} quantile"

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        return Pinball(rows, self.tau, start)

    def choose(self, estimates: Floats, rows: Arrays) -> Floats:
        if rows.x.size > MOST_SIMPLEX_CELLS or len(estimates) > MOST_SIMPLEX_TERMS:
            return estimates
        x = rows.x * np.reshape(rows.prior, (-1, 1))
        y = rows.prior * (rows.y if rows.offset is None else rows.y - rows.offset)
        corner = vertex(x, y, self.tau)

        def loss(coefficients: Floats) -> float:
            residuals = y - x @ coefficients
            return float(residuals @ (self.tau - (residuals < 0)))

        if corner is None or loss(corner) > loss(estimates) * (1 + 1e-12):
            return estimates
        return corner
