"""How a total varies between samples: by a survey's design, or over replicate weights."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse, special

from dipstick.models.arrays import Floats, Integers
from dipstick.models.base import FitError
from dipstick.render.text import some


@dataclass(frozen=True)
class Sampling:
    """The strata and clusters of a whole table.

    Clusters are taken as drawn with replacement within strata: Σₕ nₕ/(nₕ − 1) Σ꜀ (tₕ꜀ − t̄ₕ)², over
    the totals t of the nₕ clusters in stratum h. Rows outside a subgroup, or dropped for missing
    values, count as zeros, so their clusters stay in the design. A stratum's only cluster is
    refused, or else adds (t − t̄)², with t̄ the mean of all clusters, as under R's
    survey.lonely.psu = "adjust".
    """

    clusters: Integers
    """Each row's cluster, or −1 if it lacks a stratum or a cluster."""
    strata: Integers
    """Each cluster's stratum."""
    labels: Sequence[Hashable]
    """The strata's names. Empty without strata."""
    adjusts_lonely: bool = False

    def covariance(self, influences: Floats, positions: Integers) -> Floats:
        """Of the column totals of `influences`, which belong to the rows at `positions`."""
        clusters, sizes = self.clusters[positions], np.bincount(self.strata)
        if len(clusters) and clusters.min() == clusters.max():
            raise FitError("the rows are all in one cluster, so they give no variance.")
        used = np.unique(self.strata[clusters])
        if len(lonely := used[sizes[used] < 2]) and not self.adjusts_lonely:
            names = some(repr(self.labels[stratum]) for stratum in lonely)
            raise FitError(
                f"a stratum has only one cluster, so it gives no variance: {names}. Merge it with "
                "a similar stratum, or give --lonely-cluster adjust (lonely_cluster= in Python)."
            )
        size = sizes[self.strata]
        totals = np.array([np.bincount(clusters, column, len(size)) for column in influences.T])
        sums = np.array([np.bincount(self.strata, total) for total in totals])
        centres = np.where(size > 1, sums[:, self.strata] / size, totals.mean(axis=1)[:, None])
        deviations = (totals - centres) * np.sqrt(size / np.maximum(size - 1, 1))
        return deviations @ deviations.T

    def df(self, positions: Integers) -> float:
        """The clusters less the strata, of those that hold any of these rows, and at least 1."""
        held = np.bincount(self.clusters[positions], minlength=len(self.strata)) > 0
        return float(max(held.sum() - len(np.unique(self.strata[held])), 1))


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
    """Weights under which an estimate θ has the variance scale·Σ(θᵣ − θ)².

    θᵣ − θ is taken to first order, as Σ (wᵢᵣ − wᵢ)·influenceᵢ. A release's replicates lie so close
    to its weights that this agrees with refitting, and it takes one product of matrices.
    """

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

    def spread(self, influences: Any, positions: Integers) -> Spread:
        """Of estimates that each unit of weight, at rising `positions`, moves by `influences`."""
        rows = self if len(positions) == len(self.weights) else self.take(positions)
        moves = (influences.T @ rows.columns).T - influences.T @ rows.weights
        return Spread(np.sqrt(self.scale) * moves)
