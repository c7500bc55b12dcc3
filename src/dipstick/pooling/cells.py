"""One copy's means or proportions in each group, with their covariance."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dipstick.formulas.matrices import MAX_CELLS
from dipstick.models.arrays import Floats
from dipstick.models.survey import Sampling

Group = tuple[Hashable, ...]
Outcome: TypeAlias = Floats | pd.Categorical


@dataclass(frozen=True)
class Cells:
    groups: list[Group]
    levels: list[Hashable]  # [None] for a mean
    counts: NDArray[np.intp]  # of each group's rows, or of its clusters if the design has them
    estimates: Floats  # groups × levels
    covariance: sparse.coo_array  # of the estimates, row after row
    df: Floats  # of the design, in each group

    def aligned(
        self, groups: Sequence[Group], levels: Sequence[Hashable]
    ) -> tuple[Floats, Floats, Floats]:
        """Estimates, covariance and df for the groups and levels of all the copies.

        A level that this copy lacks has the proportion zero. A group that counts one is NaN.
        """
        place = {group: j for j, group in enumerate(groups)}
        rows = np.array([place[group] for group in self.groups])
        at = np.add.outer(rows * len(levels), [levels.index(v) for v in self.levels]).ravel()
        size = len(groups) * len(levels)
        estimates, covariance = np.zeros(size), np.zeros((size, size))
        estimates[at], covariance[np.ix_(at, at)] = (
            self.estimates.ravel(),
            self.covariance.toarray(),
        )
        thin, df = np.ones(len(groups), dtype=bool), np.full(len(groups), np.inf)
        thin[rows], df[rows] = self.counts < 2, self.df
        lost = thin.repeat(len(levels))
        estimates[lost] = covariance[lost] = covariance[:, lost] = np.nan
        return estimates, covariance, df.repeat(len(levels))


def simple_cells(outcome: Outcome, keys: Sequence[pd.Categorical]) -> Cells:
    """A group's variance is its own s²/n, so groups need not be equally variable."""
    group, groups = _grouped(keys, len(outcome))
    counts, estimates = np.bincount(group), _means(outcome, group, np.ones(len(group)))
    spare = np.maximum(counts - 1, 1)
    if isinstance(outcome, pd.Categorical):
        blocks = [(np.diag(p) - np.outer(p, p)) / n for p, n in zip(estimates, spare, strict=True)]
        covariance = sparse.block_diag(blocks)
    else:
        squares = np.bincount(group, (outcome - estimates[group, 0]) ** 2)
        covariance = sparse.diags_array(squares / spare / counts)
    df = np.full(len(groups), np.inf)
    return Cells(groups, _levels(outcome), counts, estimates, sparse.coo_array(covariance), df)


def survey_cells(
    outcome: Outcome,
    keys: Sequence[pd.Categorical],
    weights: Floats,
    sampling: Sampling,
    positions: NDArray[np.intp],
) -> Cells:
    """Each group is a domain of the design, and a row's influence on its mean is w(y − ȳ)/Σw."""
    group, groups = _grouped(keys, len(outcome))
    estimates, rows = _means(outcome, group, weights), np.arange(len(group))
    if len(rows) * estimates.size > MAX_CELLS:
        raise ValueError(
            f"{estimates.size:,} cells on {len(rows):,} rows of a survey are too many: the limit "
            f"of their product is {MAX_CELLS:,}. Ask for fewer groups at a time."
        )
    deviations = -estimates[group]
    if isinstance(outcome, pd.Categorical):
        deviations[rows, outcome.codes] += 1
    else:
        deviations[:, 0] += outcome
    influences = np.zeros((len(rows), *estimates.shape))
    influences[rows, group] = deviations * (weights / np.bincount(group, weights)[group])[:, None]
    covariance = sampling.covariance(influences.reshape(len(rows), -1), positions)
    domains = [positions[group == j] for j in range(len(groups))]
    counts = np.array([len(np.unique(sampling.clusters[domain])) for domain in domains])
    df = np.array([sampling.df(domain) for domain in domains])
    return Cells(groups, _levels(outcome), counts, estimates, sparse.coo_array(covariance), df)


def _grouped(keys: Sequence[pd.Categorical], rows: int) -> tuple[NDArray[np.intp], list[Group]]:
    """Each row's group, and the groups that occur."""
    if not keys:
        return np.zeros(rows, dtype=np.intp), [()]
    shape = [len(key.categories) for key in keys]
    group, occupied = pd.factorize(np.ravel_multi_index([key.codes for key in keys], shape))
    codes = np.unravel_index(occupied, shape)
    levels = [key.categories[at] for key, at in zip(keys, codes, strict=True)]
    return group, list(zip(*levels, strict=True))


def _levels(outcome: Outcome) -> list[Hashable]:
    return list(outcome.categories) if isinstance(outcome, pd.Categorical) else [None]


def _means(outcome: Outcome, group: NDArray[np.intp], weights: Floats) -> Floats:
    totals = np.bincount(group, weights)[:, None]
    if isinstance(outcome, pd.Categorical):
        width = len(outcome.categories)
        sums = np.bincount(group * width + outcome.codes, weights, len(totals) * width)
        return sums.reshape(-1, width) / totals
    # Measured from a value in each group, so that a constant column has no variance at all.
    origin = np.empty(len(totals))
    origin[group] = outcome
    return (
        origin[:, None] + np.bincount(group, weights * (outcome - origin[group]))[:, None] / totals
    )
