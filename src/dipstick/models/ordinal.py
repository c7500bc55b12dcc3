"""Proportional odds: P(y ≤ j) = F(ζⱼ − xβ), for the logistic F (McCullagh, 1980).

With u and l for ζ − xβ at the thresholds above and below a row's level, its probability is
F(u) − F(l) = F(u) F(−l) (1 − exp(l − u)). The product loses no digits in the tails, and its last
factor depends on the level alone.
"""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy import special

from dipstick.models.arrays import Arrays, Floats, gram
from dipstick.models.base import Likelihood, Model, Prediction, Solution, level_shares, newton


def _split(parameters: Floats, rows: Arrays) -> tuple[Floats, Floats]:
    """The linear predictor, and the thresholds with infinite ones at the ends."""
    width = rows.x.shape[1]
    return rows.linear(parameters[:width]), np.r_[-np.inf, parameters[width:], np.inf]


class Cumulative(Likelihood):
    def __init__(self, rows: Arrays, parameters: Floats) -> None:
        self._rows, self.parameters = rows, parameters
        self._level = rows.y.astype(np.intp)
        linear, cuts = _split(parameters, rows)
        self._odds_above = np.exp(linear - cuts[self._level + 1])
        self._odds_below = np.exp(cuts[self._level] - linear)
        self._gaps, self._totals = np.diff(cuts), self._by_level(np.ones(len(linear)))
        tails = np.log((1 + self._odds_above) * (1 + self._odds_below))
        widths = np.log(-np.expm1(-self._gaps))
        self.value = float(self._totals @ widths - np.sum(rows.prior * tails))

    def _by_level(self, values: Floats) -> Floats:
        rows = self._rows
        return np.bincount(self._level, rows.prior * values, len(rows.levels)).astype(float)

    def derivatives(self) -> tuple[Floats, Floats]:
        rows = self._rows
        above, below = (odds / (1 + odds) for odds in (self._odds_above, self._odds_below))
        upper, lower = above / (1 + self._odds_above), below / (1 + self._odds_below)
        pull = 1 / np.expm1(self._gaps)
        stiffness = self._totals * pull * (1 + pull)
        of_cuts = (self._by_level(above) + self._totals * pull)[:-1]
        of_cuts -= (self._by_level(below) + self._totals * pull)[1:]
        gradient = np.r_[rows.x.T @ (rows.prior * (below - above)), of_cuts]

        def at_cuts(values: Floats | float) -> Floats:
            return self._by_level(upper * values)[:-1] + self._by_level(lower * values)[1:]

        cross = -np.reshape([at_cuts(column) for column in rows.x.T], (-1, len(of_cuts)))
        cuts = np.diag(at_cuts(1.0) + stiffness[:-1] + stiffness[1:])
        cuts -= np.diag(stiffness[1:-1], 1) + np.diag(stiffness[1:-1], -1)
        slopes = gram(rows.x, rows.prior * (upper + lower))
        return gradient, np.block([[slopes, cross], [cross.T, cuts]])

    def scores(self, rows: Arrays) -> Floats:
        level, index = rows.y.astype(np.intp), np.arange(len(rows.y))
        linear, cuts = _split(self.parameters, rows)
        above, below = special.expit(linear - cuts[level + 1]), special.expit(cuts[level] - linear)
        pull = (1 / np.expm1(np.diff(cuts)))[level]
        of_cuts = np.zeros((len(level), len(cuts)))
        of_cuts[index, level + 1], of_cuts[index, level] = above + pull, -below - pull
        return np.column_stack([rows.x * (below - above)[:, None], of_cuts[:, 1:-1]])


class Ordinal(Model):
    title = "proportional odds"
    ratio = "odds ratio"
    outcome = "levels"
    has_intercept = False
    unbounded = (
        "the fit separates: the outcome's order is predicted perfectly in some rows by {terms}"
    )

    def thresholds(self, rows: Arrays) -> list[str]:
        return [f"{low}|{high}" for low, high in pairwise(rows.levels)]

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        shares = level_shares(rows)
        if start is None:
            shift = 0 if rows.offset is None else np.mean(rows.prior * rows.offset)
            odds = shares.cumsum()[:-1] / shares[::-1].cumsum()[-2::-1]
            start = np.r_[np.zeros(rows.x.shape[1]), np.log(odds) + shift]
        return newton(partial(Cumulative, rows), start, len(rows.y) * (1 - shares.max()))

    def predict(self, estimates: Floats, rows: Arrays) -> Prediction:
        linear, cuts = _split(estimates, rows)
        cumulative = special.expit(cuts - linear[:, None])
        density = cumulative * (1 - cumulative)
        of_slopes = -np.diff(density)[:, :, None] * rows.x[:, None]
        of_cuts = (density[:, None] * np.diff(np.eye(len(cuts)), axis=0))[:, :, 1:-1]
        gradient = np.concatenate([of_slopes, of_cuts], axis=2)
        return Prediction(list(map(str, rows.levels)), np.diff(cumulative), gradient)
