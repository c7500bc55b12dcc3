"""Multinomial logistic regression: the log odds of each level against the first."""

from functools import partial

import numpy as np

from dipstick.models.arrays import BLOCK_ROWS, Arrays, Floats
from dipstick.models.base import Likelihood, Model, Prediction, Solution, level_shares, newton


def _log_odds(parameters: Floats, rows: Arrays) -> Floats:
    """Levels × rows, with zeros for the first level."""
    coefficients = parameters.reshape(-1, rows.x.shape[1])
    return np.vstack([np.zeros(len(rows.x)), coefficients @ rows.x.T])


def _softmax(linear: Floats) -> tuple[Floats, Floats]:
    """The probabilities, and the log of their normaliser."""
    largest = linear.max(axis=0)
    odds = np.exp(linear - largest)
    total = odds.sum(axis=0)
    return odds / total, largest + np.log(total)


def _residuals(probabilities: Floats, rows: Arrays) -> Floats:
    return (rows.y == np.arange(1, len(probabilities))[:, None]) - probabilities[1:]


def _spread(factors: Floats, x: Floats) -> Floats:
    """Parameters × rows: each level's factor times each predictor."""
    return (factors[:, None] * x.T).reshape(len(factors) * x.shape[1], len(x))


class Softmax(Likelihood):
    def __init__(self, rows: Arrays, parameters: Floats) -> None:
        self._rows, self.parameters = rows, parameters
        linear = _log_odds(parameters, rows)
        self._probabilities, normaliser = _softmax(linear)
        own = linear[rows.y.astype(np.intp), np.arange(len(rows.y))]
        self.value = float(np.sum(rows.prior * (own - normaliser)))

    def derivatives(self) -> tuple[Floats, Floats]:
        """The information is Σ w (diag p − p p′) ⊗ x x′."""
        rows, width, size = self._rows, self._rows.x.shape[1], len(self.parameters)
        gradient = (rows.prior * _residuals(self._probabilities, rows)) @ rows.x
        x = rows.x if rows.weights is None else rows.x * np.sqrt(rows.weights)[:, None]
        information, diagonal = np.zeros((size, size)), np.zeros((size, width))
        for i in range(0, len(x), BLOCK_ROWS):
            block = x[i : i + BLOCK_ROWS]
            spread = _spread(self._probabilities[1:, i : i + BLOCK_ROWS], block)
            information -= spread @ spread.T
            diagonal += spread @ block
        for j in range(0, size, width):
            information[j : j + width, j : j + width] += diagonal[j : j + width]
        return gradient.ravel(), information

    def scores(self, rows: Arrays) -> Floats:
        probabilities, _ = _softmax(_log_odds(self.parameters, rows))
        return _spread(_residuals(probabilities, rows), rows.x).T


class Multinomial(Model):
    title = "multinomial logistic"
    ratio = "odds ratio"
    outcome = "levels"
    unbounded = (
        "the fit separates: a level of the outcome is empty or certain in some rows, as told by "
        "{terms}"
    )

    def equations(self, rows: Arrays) -> list[str]:
        return [f"{level}: " for level in rows.levels[1:]]

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        shares, size = level_shares(rows), len(rows.y)
        if start is None:
            constant = rows.x.T @ np.broadcast_to(rows.prior, size) / size
            start = np.outer(np.log(shares[1:] / shares[0]), constant).ravel()
        return newton(partial(Softmax, rows), start, size * (1 - shares.max()))

    def predict(self, estimates: Floats, rows: Arrays) -> Prediction:
        labels, values = list(map(str, rows.levels)), _softmax(_log_odds(estimates, rows))[0].T
        slopes = values[:, :, None] * (np.eye(len(labels))[:, 1:] - values[:, None, 1:])
        gradient = slopes[..., None] * rows.x[:, None, None]
        return Prediction(labels, values, gradient.reshape(*values.shape, len(estimates)))
