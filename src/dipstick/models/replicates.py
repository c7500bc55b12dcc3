"""Variances from replicate weights: an estimate θ has the variance scale·Σ(θᵣ − θ)².

θᵣ − θ is taken to first order, as Σ (wᵢᵣ − wᵢ)·influenceᵢ. A release's replicates lie so close to
its weights that this agrees with refitting, and it takes one product of matrices.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse, special

from dipstick.models.arrays import Floats, Integers


@dataclass(frozen=True)
class Spread:
    """How some estimates vary over the replicates."""

    deviations: Floats
    """Replicates × estimates: √scale·(θᵣ − θ)."""
    jumps: Floats | None = None
    """For estimates that move only in steps: how far each replicate, at full size, moves them."""

    @property
    def df(self) -> int:
        return len(self.deviations) - 1

    def covariance(self, level: float = 0.95) -> Floats:
        """With jumps, a variance is raised until its t interval holds their middle `level`."""
        covariance = self.deviations.T @ self.deviations
        if self.jumps is not None:
            # Each side by itself, since beside a heap an estimate can move only one way.
            sides = [self.jumps, -self.jumps]
            reach = np.quantile(sides, (1 + level) / 2, axis=1, method="higher").max(axis=0)
            # A little more, so that rounding cannot leave the next whole number outside.
            needed = (1.0001 * reach / special.stdtrit(self.df, (1 + level) / 2)) ** 2
            np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), needed))
        return covariance

    def split(self, sampling: Floats, level: float = 0.95) -> tuple[Floats, Floats]:
        """The whole variance, as the part from sampling and the rest."""
        whole = self.covariance(level).diagonal()
        return np.minimum(sampling, whole), np.maximum(whole - sampling, 0)

    def through(self, gradient: Floats) -> Self:
        """Of functions with this gradient (functions × estimates), which ignore any NaN."""
        jumps = None if self.jumps is None else np.nan_to_num(self.jumps) @ gradient.T
        return type(self)(np.nan_to_num(self.deviations) @ gradient.T, jumps)

    def plus(self, deviations: Floats) -> Self:
        full = deviations * np.sqrt(len(deviations))
        jumps = None if self.jumps is None else self.jumps + full
        return type(self)(self.deviations + deviations, jumps)


@dataclass(frozen=True)
class Replicates:
    weights: Floats
    """How many of the original's rows each row stands for."""
    columns: Floats
    """Rows × replicates: the weights of each."""
    scale: float
    people: Integers | None = None
    """Each row's person, if people were sampled whole. Their rows have the same weights."""

    def take(self, rows: Any) -> Self:
        people = None if self.people is None else self.people[rows]
        return replace(self, weights=self.weights[rows], columns=self.columns[rows], people=people)

    def by_person(self, values: Any, positions: Integers) -> Any:
        """Each person's total of dense or sparse `values`, times the root of their weight."""
        assert self.people is not None
        places = self.people[positions], np.arange(len(positions))
        return sparse.csr_array((np.sqrt(self.weights[positions]), places)) @ values

    def squares(self, influences: Any) -> Any:
        """The covariance from sampling alone, given sparse `influences` for every row."""
        if self.people is None:
            return influences.T @ (influences * self.weights[:, None])
        totals = self.by_person(influences, np.arange(len(self.weights)))
        return totals.T @ totals

    def totals(self, values: Any, positions: Integers) -> tuple[Floats, Floats]:
        """The totals of dense or sparse `values`, at rising `positions`; and each replicate's."""
        rows = self if len(positions) == len(self.weights) else self.take(positions)
        return values.T @ rows.weights, (values.T @ rows.columns).T

    def spread(self, influences: Floats, positions: Integers) -> Spread:
        """Of estimates that each unit of a row's weight moves by its `influences`."""
        total, replicated = self.totals(influences, positions)
        return Spread(np.sqrt(self.scale) * (replicated - total))
