"""The choice of the parametric pair copula with the lowest AIC.

Nearly all the library's time goes on maximising likelihoods that then lose. Here every family is
fitted to about a hundred weighted points that summarise the rows. The leaders go on to a finer
summary, and its leaders to their maximum on all rows. Each climbs by Newton's method in a trust
region.
"""

from collections.abc import Iterator
from math import isfinite, log
from operator import attrgetter

import numpy as np
from scipy.special import ndtr, ndtri

from dipstick.replicas.compiled import kernel
from dipstick.replicas.copula_shirley import parametric
from dipstick.replicas.copula_shirley.algorithm import EDGE
from dipstick.replicas.copula_shirley.pairs import Ranked
from dipstick.replicas.copula_shirley.parametric import FAMILIES, ParametricPair

ROUNDS = (0.7, 20.0), (0.2, 1.0)
"""For each summary: the width of its cells in standard deviations, and how far a copula's merit may
trail the leader's there and still go on."""
FEW_POINTS = 150  # need no summary
NUDGE = 1e-4  # of the finite differences
MOST_STEPS = 40

Problem = tuple[int, np.ndarray, np.ndarray, np.ndarray]
"""A copula's form, u, v and weights. Each of u and v has the rows of `Points`."""


class Points:
    """Weighted pairs, with what every likelihood needs: log u, log(1 − u) and the normal score."""

    def __init__(self, u: np.ndarray, v: np.ndarray, weights: np.ndarray) -> None:
        self.weights = weights.astype(float)
        self._u, self._v = self._plain_and_flipped(u), self._plain_and_flipped(v)

    @staticmethod
    def _plain_and_flipped(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below, above, score = np.log(u), np.log(1 - u), ndtri(u)
        return np.array([below, above, score]), np.array([above, below, -score])

    def summary(self, width: float) -> "Points":
        """The centres of mass of a grid's cells, moved outwards to restore the variance.

        The grid follows the two diagonals of the normal scores, so that it sees strong dependence.
        """
        x, y, shares = self._u[0][2], self._v[0][2], self.weights / self.weights.sum()
        axes = np.array([x + y, x - y])
        middle = axes @ shares[:, None]
        axes -= middle
        variances = axes**2 @ shares[:, None] + 1e-12
        steps = np.floor(axes / (width * np.sqrt(variances))).astype(int)
        steps -= steps.min(axis=1, keepdims=True)
        cells = steps[0] * (steps[1].max() + 1) + steps[1]
        counts = np.bincount(cells, self.weights)
        sums = np.array([np.bincount(cells, self.weights * axis)[counts > 0] for axis in axes])
        counts = counts[counts > 0]
        centres, merged = sums / counts, counts > 1
        lost = np.maximum(variances * counts.sum() - centres**2 @ counts[:, None], 0)
        kept = centres**2 @ (counts * merged)[:, None] + 1e-12
        along, across = middle + centres * np.sqrt(1 + merged * lost / kept)
        u, v = ndtr([(along + across) / 2, (along - across) / 2]).clip(EDGE, 1 - EDGE)
        return Points(u, v, counts)

    def climb(self, copula: ParametricPair, bar: float) -> ParametricPair:
        """The copula at its maximum, or short of that if its merit will stay below `bar`."""
        family, flips = FAMILIES[copula.family], copula.flips
        bounds = np.array([family.lower, family.upper], float)
        start = np.minimum(np.maximum(copula.parameters, bounds[0]), bounds[1])
        problem = family.form, self._u[flips[0]], self._v[flips[1]], self.weights
        parameters, value = _climb(problem, start, bounds, bar + len(start))
        return ParametricPair(copula.family, parameters, flips, value)

    def leaders(
        self, copulas: list[ParametricPair], rival: float, reach: float
    ) -> list[ParametricPair]:
        """Those that come within `reach` of the best and of the rival's merit, best first."""
        fitted, lead = [], rival
        for copula in copulas:
            fitted.append(self.climb(copula, lead - reach))
            lead = max(lead, fitted[-1].merit)
        close = [copula for copula in fitted if copula.merit >= lead - reach]
        return sorted(close, key=attrgetter("merit"), reverse=True)


def _candidates(tau: float, tawn: bool) -> Iterator[ParametricPair]:
    """Each family, in the rotations whose dependence has the sign of τ."""
    gumbel = 1 / (1 - min(abs(tau), 0.95))
    for name, family in FAMILIES.items():
        if tawn or name != "tawn":
            for turned in (False,) if family.symmetric else (False, True):
                yield ParametricPair(
                    name, np.array(family.start(gumbel)), ((tau < 0) != turned, turned)
                )


def fit_parametric(
    u: Ranked, v: Ranked, tau: float, tawn: bool, rival: float
) -> ParametricPair | None:
    """The copula of most merit, unless the `rival` merit is higher."""
    cells = u.levels * len(u.levels) + v.levels
    _, distinct, counts = np.unique(cells, return_index=True, return_counts=True)
    points = Points(u.values[distinct], v.values[distinct], counts)
    copulas = list(_candidates(tau, tawn))
    for width, reach in ROUNDS if len(counts) > FEW_POINTS else ():
        copulas = copulas and points.summary(width).leaders(copulas, rival, reach)
    return next(iter(points.leaders(copulas, rival, 0.0)), None)


@kernel
def log_likelihood(problem: Problem, parameters: np.ndarray) -> float:
    form, u, v, weights = problem
    p, total = parametric.padded(parameters), 0.0
    if form == parametric.STUDENT:
        return parametric.student_likelihood(p[0], 1 / p[1], u[2], v[2], weights)
    if form == parametric.GAUSSIAN:
        rho, rest = p[0], 1 - p[0] ** 2
        for i in range(len(weights)):
            total += weights[i] * (v[2, i] ** 2 - (v[2, i] - rho * u[2, i]) ** 2 / rest - log(rest))
        return total / 2
    for i in range(len(weights)):
        log_density, _ = parametric.evaluate(form, p, (u[0, i], u[1, i]), (v[0, i], v[1, i]))
        total += weights[i] * log_density
    return total


@kernel
def _derivatives(
    problem: Problem, at: np.ndarray, value: float, upper: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian, by differences that stay within the bounds."""
    size = len(at)
    nudges, gains, slope = np.empty(size), np.empty(size), np.empty(size)
    bend = np.empty((size, size))
    for i in range(size):
        nudges[i] = NUDGE if at[i] + 2 * NUDGE < upper[i] else -NUDGE
        moved = at.copy()
        moved[i] += nudges[i]
        gains[i] = log_likelihood(problem, moved) - value
        for j in range(i + 1):
            twice = moved.copy()
            twice[j] += nudges[j]
            excess = log_likelihood(problem, twice) - value - gains[i] - gains[j]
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
def _climb(
    problem: Problem, at: np.ndarray, bounds: np.ndarray, rival: float
) -> tuple[np.ndarray, float]:
    """The best parameters and their log likelihood, unless that cannot come near `rival`."""
    value, radius = log_likelihood(problem, at), 0.5
    if not isfinite(value):
        return at, -np.inf
    slope, bend = _derivatives(problem, at, value, bounds[1])
    for _ in range(MOST_STEPS):
        moved, promised, held = _best_step(at, slope, bend, bounds, radius)
        if not promised > 1e-3:
            break
        gain = log_likelihood(problem, moved) - value
        if not gain > promised / 4:
            radius /= 3
        elif held:
            radius *= 2
        if gain > 0:
            at, value = moved, value + gain
            # Where the quadratic foretold the gain, little more is to be had.
            if not held and abs(gain - promised) < 0.02 + max(rival - value, 0.0) / 50:
                break
            slope, bend = _derivatives(problem, at, value, bounds[1])
    return at, value
