"""Maximum likelihood for a parametric pair copula, by Newton's method in a trust region."""

from math import isfinite, log

import numpy as np

from dipstick.replicas.compiled.kernels import kernel
from dipstick.replicas.copula_shirley.compiled import forms, student

NUDGE = 1e-4  # of the finite differences
MOST_STEPS = 40


@kernel
def log_likelihood(
    form: int, parameters: np.ndarray, u: np.ndarray, v: np.ndarray, weights: np.ndarray
) -> float:
    """The rows of `u` and of `v` are log u, log(1 − u) and the normal score."""
    p, total = forms.padded(parameters), 0.0
    if form == forms.STUDENT:
        return student.log_likelihood(p[0], 1 / p[1], u[2], v[2], weights)
    if form == forms.GAUSSIAN:
        rho, rest = p[0], 1 - p[0] ** 2
        for i in range(len(weights)):
            total += weights[i] * (v[2, i] ** 2 - (v[2, i] - rho * u[2, i]) ** 2 / rest - log(rest))
        return total / 2
    for i in range(len(weights)):
        total += weights[i] * forms.evaluate(form, p, (u[0, i], u[1, i]), (v[0, i], v[1, i]))[0]
    return total


@kernel
def _derivatives(
    form: int,
    at: np.ndarray,
    value: float,
    upper: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian, by differences that stay within the bounds."""
    size = len(at)
    nudges, gains, slope = np.empty(size), np.empty(size), np.empty(size)
    bend = np.empty((size, size))
    for i in range(size):
        nudges[i] = NUDGE if at[i] + 2 * NUDGE < upper[i] else -NUDGE
        moved = at.copy()
        moved[i] += nudges[i]
        gains[i] = log_likelihood(form, moved, u, v, weights) - value
        for j in range(i + 1):
            twice = moved.copy()
            twice[j] += nudges[j]
            excess = log_likelihood(form, twice, u, v, weights) - value - gains[i] - gains[j]
            bend[i, j] = bend[j, i] = excess / (nudges[i] * nudges[j])
        slope[i] = gains[i] / nudges[i] - bend[i, i] * nudges[i] / 2
    return slope, bend


@kernel
def _best_step(
    at: np.ndarray, slope: np.ndarray, bend: np.ndarray, bounds: np.ndarray, radius: float
) -> tuple[np.ndarray, float, bool]:
    """Where the quadratic peaks in a box, what it gains there, and whether the radius held it."""
    moved, slope, gain, held = at.copy(), slope.copy(), 0.0, False
    for _ in range(500):
        before, held = gain, False
        for i in range(len(at)):
            reach = radius * (abs(at[i]) + 0.2)
            free = moved[i] + slope[i] / max(-bend[i, i], 1e-9)
            allowed = min(max(free, bounds[0, i]), bounds[1, i])
            held |= abs(allowed - at[i]) > reach
            step = min(max(allowed, at[i] - reach), at[i] + reach) - moved[i]
            gain += step * (slope[i] + bend[i, i] * step / 2)
            moved[i] += step
            for j in range(len(at)):
                slope[j] += bend[j, i] * step
        if not gain > before + 1e-6:
            break
    return moved, gain, held


@kernel
def climb(
    form: int,
    at: np.ndarray,
    bounds: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    weights: np.ndarray,
    rival: float,
) -> tuple[np.ndarray, float]:
    """The best parameters and their log likelihood, unless that cannot come near `rival`."""
    value, radius = log_likelihood(form, at, u, v, weights), 0.5
    if not isfinite(value):
        return at, -np.inf
    slope, bend = _derivatives(form, at, value, bounds[1], u, v, weights)
    for _ in range(MOST_STEPS):
        moved, promised, held = _best_step(at, slope, bend, bounds, radius)
        if not promised > 1e-3:
            break
        gain = log_likelihood(form, moved, u, v, weights) - value
        if not gain > promised / 4:
            radius /= 3
        elif held:
            radius *= 2
        if gain > 0:
            at, value = moved, value + gain
            # Where the quadratic foretold the gain, little more is to be had.
            if not held and abs(gain - promised) < 0.02 + max(rival - value, 0.0) / 50:
                break
            slope, bend = _derivatives(form, at, value, bounds[1], u, v, weights)
    return at, value
