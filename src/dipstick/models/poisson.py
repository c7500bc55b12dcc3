"""Poisson regression."""

from functools import partial

import numpy as np

from dipstick.models.arrays import Arrays, Flags, Floats
from dipstick.models.base import FitError, Glm, Model, Solution, first_guess, newton


def _kernel(y: Floats, linear: Floats) -> tuple[Floats, Floats, Floats]:
    mean = np.exp(linear)
    return y * linear - mean, y - mean, mean


class Poisson(Model):
    title = "Poisson"
    ratio = "rate ratio"
    hc1 = True
    unbounded = "the fit separates: the outcome is predicted to be zero in some rows by {terms}"

    def allows(self, y: Floats) -> Flags:
        return y >= 0

    def check(self, rows: Arrays) -> None:
        if (least := rows.y.min()) < 0:
            raise FitError(f"a {self.title} outcome cannot be negative, but one is {least:g}.")
        if not rows.y.any():
            raise FitError("the fit separates: the outcome is the same in every row.")

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        mean = float(np.mean(rows.prior * rows.y))
        start = first_guess(rows, np.log, mean) if start is None else start
        return newton(partial(Glm, _kernel, rows), start, len(rows.y) * mean)

    def inverse_link(self, linear: Floats) -> tuple[Floats, Floats]:
        return np.exp(linear), np.exp(linear)
