"""Minimising Σ w·ρ_τ(y − xβ), the loss of quantile regression, after Portnoy and Koenker (1997).

The linear programme is solved by an interior point method. On a large table, the rows that lie far
above or below a first guess are summed into two, and the answer is checked against their signs.
"""

import numpy as np

from dipstick.analyses.arrays import Floats, gram
from dipstick.analyses.errors import FitError

MAX_ITERATIONS = 200
GAP = 1e-10  # of a typical residual


def minimise(x: Floats, y: Floats, weights: Floats, tau: float, start: Floats | None) -> Floats:
    """The coefficients, for whitened x. Where many are equally good, one near their middle."""
    rows, width = x.shape
    size = int(np.sqrt(width) * rows ** (2 / 3))
    if 3 * size < rows:
        if start is None:
            marks = (np.arange(size) + 0.5) / size * weights.sum()
            chosen = weights.cumsum().searchsorted(marks)
            start = _interior_point(x[chosen], y[chosen], tau, 1e-2)
        residuals = y - x @ start
        residuals -= weighted_quantile(residuals, weights, tau)
        distance = np.abs(residuals) / np.sqrt(np.einsum("ij,ij->i", x, x) + 1e-300)
        near = np.zeros(rows, dtype=bool)
        while 2 * size < rows:
            near[np.argpartition(distance, size)[:size]] = True
            sides = np.where(near, 0, np.where(residuals > 0, 1, -1))
            sums = np.array([weights * (sides > 0), weights * (sides < 0)])
            coefficients = _interior_point(
                np.vstack([x[near] * weights[near, None], sums @ x]),
                np.r_[y[near] * weights[near], sums @ y],
                tau,
                GAP,
            )
            left = y - x @ coefficients
            crossed = sides * left < -GAP * np.mean(weights * np.abs(left))
            if not crossed.any():
                return coefficients
            if crossed.sum() < size / 10:
                near |= crossed
                size += size // 10
            else:
                size *= 2
    return _interior_point(x * weights[:, None], y * weights, tau, GAP)


def weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    equal = weights.min() == weights.max()
    return float(
        np.quantile(values, share, method="inverted_cdf", weights=None if equal else weights)
    )


def _interior_point(x: Floats, y: Floats, tau: float, tolerance: float) -> Floats:
    """Mehrotra's predictor and corrector, on the dual: maximise y′a, with x′a = (1 − τ) x′1.

    a and its complement s lie in (0, 1), and the residual is up − down, with both parts positive.
    At the solution a·down and s·up vanish.
    """
    x = np.asfortranarray(x)
    coefficients = np.linalg.lstsq(x.T @ x, x.T @ y)[0].astype(float)
    residuals = y - x @ coefficients
    scale = np.abs(residuals).mean()
    if scale <= 1e-14 * np.abs(y).mean():
        return coefficients
    a, s = np.full(len(y), 1 - tau), np.full(len(y), tau)
    up, down = np.maximum(residuals, 0) + scale / 10, np.maximum(-residuals, 0) + scale / 10
    target = x.T @ a
    for _ in range(MAX_ITERATIONS):
        gap = a @ down + s @ up
        if gap < tolerance * scale:
            return coefficients
        down_by_a, up_by_s = down / a, up / s
        q = 1 / (down_by_a + up_by_s)
        normal = gram(x, q)
        # Where the minimum is flat in some direction, the matrix tends to a singular one.
        normal.flat[:: len(normal) + 1] += 1e-14 * normal.trace()
        drift = x.T @ a - target
        aim_down, aim_up = -down, -up
        for predicting in (True, False):
            pull = aim_down - aim_up
            step = np.linalg.solve(normal, x.T @ (q * pull) + drift)
            d_a = q * (pull - x @ step)
            d_down, d_up = aim_down - down_by_a * d_a, aim_up + up_by_s * d_a
            primal, dual = _reach(-d_a / a, d_a / s), _reach(-d_down / down, -d_up / up)
            next_a, next_s = a + primal * d_a, s - primal * d_a
            next_down, next_up = down + dual * d_down, up + dual * d_up
            if predicting:
                centre = ((next_a @ next_down + next_s @ next_up) / gap) ** 3 * gap / (2 * len(y))
                aim_down = (centre - d_a * d_down) / a - down
                aim_up = (centre + d_a * d_up) / s - up
        a, s, down, up = next_a, next_s, next_down, next_up
        coefficients = coefficients + dual * step
    raise FitError("the fit does not converge. Look for extreme values, or use fewer terms.")


def _reach(*falls: Floats) -> float:
    """The longest step, up to 1, that keeps positive what falls by these shares of itself."""
    return 0.9995 / max(0.9995, *(fall.max() for fall in falls))
