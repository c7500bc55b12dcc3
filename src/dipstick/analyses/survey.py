"""The variance of a total under a survey's design, which every linearised variance is made of.

Clusters are taken as drawn with replacement within strata: Σₕ nₕ/(nₕ − 1) Σ꜀ (tₕ꜀ − t̄ₕ)², over the
totals t of the nₕ clusters in stratum h. Rows outside a subgroup, or dropped for missing values,
count as zeros, so their clusters stay in the design. A stratum's only cluster is refused, or else
adds (t − t̄)², with t̄ the mean of all clusters, as under R's survey.lonely.psu = "adjust".
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dipstick.analyses import subgroups
from dipstick.analyses.analysis import Analysis, describe_subgroup
from dipstick.analyses.arrays import Flags, Floats, Integers
from dipstick.analyses.columns import as_level, column_of, numbers_of
from dipstick.analyses.errors import FitError, listed


def domain(frame: pd.DataFrame, analysis: Analysis) -> Flags | None:
    """The rows that count: those in the subgroup, whose weight is not zero. None for all."""
    subgroup, weights = analysis.subgroup, analysis.weights
    among = subgroups.members(frame, subgroup)
    if subgroup and not among.any():
        hint = subgroups.why_empty(frame, subgroup)
        raise ValueError(f"no row is in the subgroup {describe_subgroup(subgroup)}.{hint}")
    if weights is not None:
        among &= numbers_of(column_of(frame, weights)) != 0
        if len(frame) and not among.any():
            raise ValueError(f"every row to analyse has the weight zero in {weights!r}.")
    return None if among.all() else among


def describe_design(analysis: Analysis) -> str:
    """Empty without strata or clusters."""
    roles = [f"{r} {name}" for r in ("strata", "cluster") if (name := getattr(analysis, r))]
    lonely = "; a lonely cluster is centred on the mean of all" if analysis.lonely_cluster else ""
    return f", with {' and '.join(roles)}{lonely}" if roles else ""


@dataclass(frozen=True)
class Sampling:
    clusters: Integers
    """Each row's cluster, or −1 if it lacks a stratum or a cluster."""
    strata: Integers
    """Each cluster's stratum."""
    labels: Sequence[Hashable]
    """The strata's names. Empty without strata."""
    adjusts_lonely: bool = False

    @classmethod
    def of(cls, frame: pd.DataFrame, analysis: Analysis) -> Self:
        """Without `cluster`, each row is one. A cluster's id may be used again in other strata."""
        strata, cluster = analysis.strata, analysis.cluster
        stratum, labels = np.zeros(len(frame), np.intp), pd.Index([])
        if strata is not None:
            stratum, labels = pd.factorize(column_of(frame, strata))
        ids = np.arange(len(frame))
        if cluster is not None:
            ids, _ = pd.factorize(column_of(frame, cluster))
        placed = (stratum >= 0) & (ids >= 0)
        clusters = np.full(len(frame), -1)
        clusters[placed], keys = pd.factorize((stratum * len(frame) + ids)[placed])
        names = [as_level(label) for label in labels]
        return cls(clusters, keys // max(len(frame), 1), names, bool(analysis.lonely_cluster))

    def covariance(self, influences: Floats, positions: Integers) -> Floats:
        """Of the column totals of `influences`, which belong to the rows at `positions`."""
        deviations = self._deviations(influences, positions)
        return deviations @ deviations.T

    def variances(self, influences: Floats, positions: Integers) -> Floats:
        return np.sum(self._deviations(influences, positions) ** 2, axis=1)

    def df(self, positions: Integers) -> float:
        """The clusters less the strata, of those that hold any of these rows, and at least 1."""
        held = np.bincount(self.clusters[positions], minlength=len(self.strata)) > 0
        return float(max(held.sum() - len(np.unique(self.strata[held])), 1))

    def _deviations(self, influences: Floats, positions: Integers) -> Floats:
        clusters, sizes = self.clusters[positions], np.bincount(self.strata)
        if len(clusters) and clusters.min() == clusters.max():
            raise FitError("the rows are all in one cluster, so they give no variance.")
        used = np.unique(self.strata[clusters])
        if len(lonely := used[sizes[used] < 2]) and not self.adjusts_lonely:
            names = listed(repr(self.labels[stratum]) for stratum in lonely)
            raise FitError(
                f"a stratum has only one cluster, so it gives no variance: {names}. Merge it with "
                "a similar stratum, or give --lonely-cluster adjust (lonely_cluster= in Python)."
            )
        size = sizes[self.strata]
        totals = np.array([np.bincount(clusters, column, len(size)) for column in influences.T])
        sums = np.array([np.bincount(self.strata, total) for total in totals])
        centres = np.where(size > 1, sums[:, self.strata] / size, totals.mean(axis=1)[:, None])
        return (totals - centres) * np.sqrt(size / np.maximum(size - 1, 1))
