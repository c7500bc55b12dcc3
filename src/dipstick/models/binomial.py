"""Logistic regression."""

from functools import partial

import numpy as np
from scipy import special

from dipstick.models.arrays import Arrays, Flags, Floats
from dipstick.models.base import FitError, Glm, Model, Solution, first_guess, newton


def _kernel(y: Floats, linear: Floats) -> tuple[Floats, Floats, Floats]:
    odds = np.exp(-np.abs(linear))
    mean = np.where(linear > 0, 1, odds) / (1 + odds)
    return y * linear - (np.maximum(linear, 0) + np.log1p(odds)), y - mean, odds / (1 + odds) ** 2


class Binomial(Model):
    title = "logistic"
    ratio = "odds ratio"
    outcome = "binary"
    hc1 = True
    unbounded = "the fit separates: the outcome is predicted perfectly in some rows by {terms}"

    def allows(self, y: Floats) -> Flags:
        return (y == 0) | (y == 1)

    def check(self, rows: Arrays) -> None:
        if not self.allows(rows.y).all():
            raise FitError("a binomial outcome must be 0 or 1. Name the event, with --event.")
        if rows.y.min() == rows.y.max():
            raise FitError("the fit separates: the outcome is the same in every row.")

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        share = float(np.mean(rows.prior * rows.y))
        start = first_guess(rows, special.logit, share) if start is None else start
        return newton(partial(Glm, _kernel, rows), start, len(rows.y) * share * (1 - share))

    def inverse_link(self, linear: Floats) -> tuple[Floats, Floats]:
        mean = special.expit(linear)
        return mean, mean * special.expit(-linear)
