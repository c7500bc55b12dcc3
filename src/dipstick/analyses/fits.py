"""Fitting any family to arrays, with its variance under the model, a sandwich or a survey."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dipstick.analyses.arrays import Arrays, Floats
from dipstick.analyses.errors import FitError as FitError
from dipstick.analyses.models import model_for
from dipstick.analyses.models.base import Model, Solution
from dipstick.analyses.whitening import Whitening


@dataclass(frozen=True)
class Fit:
    terms: list[str]
    estimates: Floats
    covariance: Floats
    dispersion: float = np.nan
    """Pearson's statistic over its degrees of freedom, for the three GLMs."""
    df: float = np.inf
    """A survey design's degrees of freedom."""
    blocks: dict[str, list[int]] = field(default_factory=dict)
    """The estimates that belong to each term of the formula."""
    nuisance: dict[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()
    """What the analyst should be warned of."""

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.covariance)


def fit(
    x: Floats,
    y: Floats,
    family: str = "gaussian",
    *,
    offset: Floats | None = None,
    weights: Floats | None = None,
    robust: bool = False,
    terms: Sequence[str] | None = None,
    allow_aliased: bool = False,
) -> Fit:
    """`fit_model` for a family whose outcome is a number, on finite `x` (rows × terms) and `y`."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    names = list(terms) if terms is not None else [f"column {j}" for j in range(x.shape[1])]
    return fit_model(model_for(family), Arrays(x, y, offset, weights, names), robust, allow_aliased)


def fit_model(model: Model, rows: Arrays, robust: bool, allow_aliased: bool) -> Fit:
    """Estimates and their covariance.

    `robust` gives the sandwich covariance. Weights are sampling weights: their scale does not
    matter, and they imply `robust`. With strata or clusters the sandwich is the design's. A
    coefficient that the rows do not determine is a FitError, or NaN if `allow_aliased`.
    """
    if rows.weights is not None and len(rows.y):
        rows = replace(rows, weights=rows.weights / rows.weights.mean())
    whitening = Whitening(model, rows)
    lost = whitening.aliased
    if lost.all() or (lost.any() and not allow_aliased):
        raise whitening.refusal()
    solution, white = whitening.solve()
    if robust or rows.weights is not None or rows.sampling is not None:
        inner = _sandwich(solution, white, whitening.rank if model.hc1 else 1)
    else:
        inner = solution.covariance()
    back = whitening.back(len(solution.parameters))[: len(lost)]
    back = np.where(lost[:, None], np.nan, back)
    estimates = back @ solution.parameters
    starts = [j * len(rows.terms) for j in range(len(model.equations(rows)))]
    return Fit(
        whitening.terms,
        estimates if lost.any() else model.choose(estimates, rows),
        back @ inner @ back.T,
        solution.dispersion(),
        np.inf if rows.sampling is None else rows.sampling.df(rows.positions),
        {term: [s + j for s in starts for j in at] for term, at in rows.blocks.items()},
        solution.nuisance(),
        solution.notes,
    )


def _sandwich(solution: Solution, rows: Arrays, spent: int) -> Floats:
    scores = solution.scores(rows)
    if rows.weights is not None:
        scores *= rows.weights[:, None]
    if rows.sampling is None:
        meat = scores.T @ scores * len(scores) / (len(scores) - spent)
    else:
        meat = rows.sampling.covariance(scores, rows.positions)
    bread = solution.bread()
    return bread @ meat @ bread
