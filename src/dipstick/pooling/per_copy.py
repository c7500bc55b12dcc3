"""What an analysis gave on each copy, before any rule is applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, Self

import numpy as np

from dipstick.analyses.arrays import Floats


@dataclass
class PerCopy:
    """Each copy's estimates and variances. NaN marks a term that a copy cannot estimate."""

    names: list[str]
    terms: list[str]
    estimates: Floats  # copies × terms
    variances: Floats
    covariance: Floats | None = None  # the mean over copies
    rows: float | None = None  # k
    design_df: Floats | float = inf  # of a survey's design: one number, or one for each term
    blocks: Mapping[str, list[int]] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    ratio_name: str = "exp(estimate)"
    effects: bool = True  # whether zero means "no effect", as it does not for a group's mean
    thresholds: Sequence[str] = ()
    support: str | None = None  # how a release supports the analysis

    def df_of(self, chosen: Any) -> float:
        """The design's degrees of freedom for these terms together."""
        return float(np.broadcast_to(self.design_df, len(self.terms))[chosen].min(initial=inf))

    def derive(
        self,
        what: str,
        terms: Sequence[str],
        values: Floats,
        gradients: Floats,
        covariances: Floats | None = None,
    ) -> Self:
        """Functions of each copy's estimates, with their variances by the delta method.

        `values` are copies × functions, computed with zero for an estimate that is NaN; whatever
        depends on such an estimate becomes NaN. `gradients` are copies × functions × terms. Where
        all copies have one gradient, their mean covariance gives the same ū as their own would.
        """
        depends = gradients != 0
        lost = (depends & np.isnan(self.estimates)[:, None]).any(axis=2)
        within = self.covariance if covariances is None else covariances
        if within is None:
            if (depends.sum(axis=2) > 1).any():
                raise ValueError(
                    "Adding terms up needs their covariances, which these estimates lack. Compute "
                    "the contrast in each copy, or give `pool` the data."
                )
            within = np.diag(self.variances.mean(axis=0))
        derived = gradients @ np.nan_to_num(within) @ gradients.transpose(0, 2, 1)
        model = {key: text for key, text in self.facts.items() if key in ("Name", "Model")}
        return replace(
            self,
            terms=list(terms),
            estimates=np.where(lost, np.nan, values),
            variances=np.where(lost, np.nan, np.diagonal(derived, axis1=1, axis2=2).clip(0)),
            covariance=None if self.covariance is None else derived.mean(axis=0),
            design_df=np.array([self.df_of(used) for used in depends.any(axis=0)]),
            blocks={},
            facts={**model, "Estimates": what} | self.facts | {"Estimates": what},
            effects=True,
            thresholds=(),
        )
