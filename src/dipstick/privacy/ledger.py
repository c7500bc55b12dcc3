"""The one door between a table's rows and a synthesizer that asks many questions of them.

Each answer is a sum over rows plus Gaussian noise, and takes a share of μ², where μ is the
Gaussian-DP parameter of the whole budget. The ledger bounds what one row can add, whatever it is
handed, and refuses to overspend. Questions and shares may depend on earlier answers: the whole is
still μ-GDP (Smith and Thakurta, 2022).
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_mu


class Answer(NamedTuple):
    values: np.ndarray
    noise: float
    """The standard deviation of the noise on each value."""


def shortened(rows: np.ndarray) -> np.ndarray:
    """Each row cut to a length of at most 1. A row that is not finite becomes zero."""
    rows = np.array(rows, dtype=float)
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows[~np.isfinite(lengths)] = 0
    long = np.isfinite(lengths) & (lengths > 1)
    rows[long] /= lengths[long, None]
    return rows


def _vectors(chunk: np.ndarray, size: int) -> np.ndarray:
    # NumPy would spread a single column over the whole sum, and so lengthen each row.
    if np.shape(chunk)[1:] != (size,):
        raise RuntimeError(f"Each row must give a vector of {size} numbers.")
    return shortened(chunk)


class Ledger:
    """Neighbouring tables differ by one row, added or removed."""

    def __init__(self, total: Budget, gaussian: Callable[[np.ndarray, float], np.ndarray]) -> None:
        self._mu, self._gaussian = gaussian_mu(total), gaussian
        self.left = 1.0

    def noise(self, share: float) -> float:
        """The noise that `counts` and `sums` would add for this share. Asking costs nothing."""
        return 1 / (self._mu * math.sqrt(share))

    def counts(self, cells: np.ndarray, size: int, share: float) -> Answer:
        """A histogram, from each row's cell. A row whose cell is not among them adds nothing."""
        if cells.ndim != 1:
            raise RuntimeError("Each row must give one cell.")
        inside = cells[(cells >= 0) & (cells < size)]
        return self._answer(np.bincount(inside, minlength=size), 1, share)

    def sums(self, chunks: Iterable[np.ndarray], size: int, share: float) -> Answer:
        """The sum of one vector for each row, after `shortened`."""
        total = np.zeros(size)
        for chunk in chunks:
            total += _vectors(chunk, size).sum(axis=0)
        return self._answer(total, 1, share)

    def products(self, chunks: Iterable[np.ndarray], wanted: np.ndarray, share: float) -> Answer:
        """The sum of u·u′ over the rows' shortened vectors u, as a symmetric matrix.

        Only the `wanted` entries above the diagonal are measured, and the others are zero. A row
        moves them by at most |u|²/√2, since they hold at most half of the squares in u·u′.
        """
        total, wanted = np.zeros(wanted.shape), np.triu(wanted, 1)
        for chunk in chunks:
            rows = _vectors(chunk, len(total))
            total += rows.T @ rows
        values, noise = self._answer(total[wanted], math.sqrt(0.5), share)
        upper = np.zeros(wanted.shape)
        upper[wanted] = values
        return Answer(upper + upper.T, noise)

    def _answer(self, exact: np.ndarray, sensitivity: float, share: float) -> Answer:
        if not 0 < share <= self.left:
            raise RuntimeError(f"A share of {share} was asked for, and {self.left} is left.")
        self.left -= share
        scale = sensitivity * self.noise(share)
        return Answer(self._gaussian(exact.astype(float), scale), scale)
