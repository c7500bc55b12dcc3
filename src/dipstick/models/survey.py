"""The variance of a total under a survey's design, which every linearised variance is made of.

Clusters are taken as drawn with replacement within strata: Σₕ nₕ/(nₕ − 1) Σ꜀ (tₕ꜀ − t̄ₕ)², over the
totals t of the nₕ clusters in stratum h. Rows outside a subgroup, or dropped for missing values,
count as zeros, so their clusters stay in the design. A stratum's only cluster is refused, or else
adds (t − t̄)², with t̄ the mean of all clusters, as under R's survey.lonely.psu = "adjust".
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from dipstick.models.arrays import Floats, Integers
from dipstick.models.base import FitError
from dipstick.render.text import some


@dataclass(frozen=True)
class Sampling:
    """The strata and clusters of a whole table."""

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
