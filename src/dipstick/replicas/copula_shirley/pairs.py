"""Pairs of columns: their ranks, Kendall's τ, and what any copula that is fitted to them offers."""

from abc import ABC, abstractmethod
from math import sqrt
from typing import NamedTuple

import numpy as np

from dipstick.replicas.compiled import kernel


class Pair(ABC):
    """A fitted pair copula of u and v, with `degrees` parameters."""

    log_likelihood: float
    degrees: float

    @property
    def merit(self) -> float:
        """Minus half the AIC."""
        return self.log_likelihood - self.degrees

    @abstractmethod
    def transposed(self) -> "Pair":
        """The copula of v and u."""

    @abstractmethod
    def conditional(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The h-function, P(V ≤ v | U = u)."""

    @abstractmethod
    def quantile(self, u: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Its inverse in v."""


class Ranked(NamedTuple):
    values: np.ndarray
    levels: np.ndarray
    """For each value, the number of distinct values below it."""
    untied: int
    """The number of pairs of rows whose values differ."""

    @classmethod
    def of(cls, values: np.ndarray) -> "Ranked":
        _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
        return cls(
            np.ascontiguousarray(values), levels, int(len(values) ** 2 - counts @ counts) // 2
        )

    def order(self, tie_breaks: np.ndarray) -> np.ndarray:
        """The rows by value, and then by a whole number below the count of rows."""
        return np.argsort(self.levels * len(self.levels) + tie_breaks)


@kernel
def _inversions(levels: np.ndarray) -> int:
    """The pairs in which the earlier level is higher, counted in a Fenwick tree."""
    seen, total = np.zeros(len(levels) + 1, np.int64), 0
    for earlier in range(len(levels)):
        total += earlier
        node = levels[earlier] + 1
        while node > 0:
            total -= seen[node]
            node &= node - 1
        node = levels[earlier] + 1
        while node < len(seen):
            seen[node] += 1
            node += node & -node
    return total


def kendall_tau(u: Ranked, v: Ranked) -> float:
    """Corrected for ties (τ-b), and zero if either variable is constant.

    SciPy's takes six times as long, which would slow a whole copy by a sixth.
    """
    rows = len(u.levels)
    cells = np.sort(u.levels * rows + v.levels)
    counts = np.diff(np.flatnonzero(np.diff(cells, prepend=-1, append=-1)))
    untied_in_both = u.untied + v.untied - int(rows**2 - counts @ counts) // 2
    return (untied_in_both - 2 * _inversions(cells % rows)) / (sqrt(u.untied * v.untied) or 1)
