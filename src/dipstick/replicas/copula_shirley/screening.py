"""The choice of the parametric pair copula with the lowest AIC.

Nearly all the library's time goes on maximising likelihoods that then lose. Here every family is
fitted to about a hundred weighted points that summarise the rows. The leaders go on to a finer
summary, and its leaders to their maximum on all rows.
"""

from collections.abc import Iterator
from operator import attrgetter

import numpy as np
from scipy.special import ndtr, ndtri

from dipstick.replicas.copula_shirley.algorithm import EDGE
from dipstick.replicas.copula_shirley.compiled import likelihood
from dipstick.replicas.copula_shirley.parametric import FAMILIES, ParametricPair

ROUNDS = (0.7, 20.0), (0.2, 1.0)
"""For each summary: the width of its cells in standard deviations, and how far a copula's merit may
trail the leader's there and still go on."""
FEW_POINTS = 150  # need no summary


class Points:
    """Weighted pairs, with the logs and normal scores that every likelihood needs."""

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
        points = self._u[flips[0]], self._v[flips[1]], self.weights
        parameters, value = likelihood.climb(family.form, start, bounds, *points, bar + len(start))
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
    u: np.ndarray, v: np.ndarray, tau: float, tawn: bool, rival: float
) -> ParametricPair | None:
    """The copula of most merit, unless the `rival` merit is higher."""
    distinct, counts = np.unique(u + 1j * v, return_counts=True)
    points, copulas = Points(distinct.real, distinct.imag, counts), list(_candidates(tau, tawn))
    for width, reach in ROUNDS if len(counts) > FEW_POINTS else ():
        copulas = copulas and points.summary(width).leaders(copulas, rival, reach)
    return next(iter(points.leaders(copulas, rival, 0.0)), None)
