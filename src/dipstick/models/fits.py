"""Fitting any family to arrays: with its variance, or as a sum of scores over rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from dipstick.models.arrays import Arrays, Floats, gram
from dipstick.models.base import FitError, Model, Solution
from dipstick.models.sampling import Replicates, Sampling, Spread
from dipstick.models.whitening import Whitening

NEGLIGIBLE = 1e-16  # of the mean weight; such a row adds nothing, but could overflow


@dataclass(frozen=True)
class Fit:
    terms: list[str]
    estimates: Floats
    covariance: Floats
    dispersion: float
    """Pearson's statistic over its degrees of freedom, for logistic and Poisson models."""
    df: float
    """A survey design's degrees of freedom."""
    blocks: dict[str, list[int]]
    """The estimates that belong to each term of the formula."""
    nuisance: Mapping[str, float]
    notes: Sequence[str]
    """What the analyst should be warned of."""
    spread: Spread | None

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.covariance)


def fit_model(
    model: Model,
    rows: Arrays,
    sampling: Sampling | Replicates | None,
    robust: bool,
    allow_aliased: bool,
) -> Fit:
    """Estimates and their covariance.

    `robust` gives the sandwich covariance. Weights are sampling weights: their scale does not
    matter, and they imply `robust`. With `sampling` the sandwich is the survey's. A
    coefficient that the rows do not determine is a FitError, or NaN if `allow_aliased`.

    Under replicates, whose weights multiply the rows' own, the covariance is the sandwich of the
    table that those weights stand for, and the fit has a `spread`.
    """
    if isinstance(sampling, Replicates):
        rows = replace(rows, weights=rows.prior * sampling.weights[rows.positions])
    if rows.weights is not None and len(rows.y):
        rows = replace(rows, weights=rows.weights / rows.weights.mean())
    whitening = Whitening(model, rows)
    lost = whitening.aliased
    if lost.all() or (lost.any() and not allow_aliased):
        raise whitening.refusal()
    solution, white = whitening.solve()
    spread = None
    if isinstance(sampling, Replicates):
        inner, spread = _replicated(solution, white, sampling)
    elif robust or rows.weights is not None or sampling is not None:
        inner = _sandwich(solution, white, sampling, whitening.rank if model.hc1 else 1)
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
        sampling.df(rows.positions) if isinstance(sampling, Sampling) else np.inf,
        {term: [s + j for s in starts for j in at] for term, at in rows.blocks.items()},
        solution.nuisance,
        solution.notes,
        spread and spread.through(back),
    )


def _replicated(solution: Solution, rows: Arrays, replicates: Replicates) -> tuple[Floats, Spread]:
    counts = replicates.weights[rows.positions]
    scores = solution.scores(rows) * (rows.prior / counts)[:, None]
    # Refitting moves the estimates by the observed information, which a `bread` need not invert.
    inverse = np.linalg.inv(solution.information)
    shifts = replicates.spread(scores, rows.positions).deviations
    spread = Spread(shifts @ inverse, solution.jumps(shifts * np.sqrt(len(shifts))))
    if replicates.people is not None:
        scores = replicates.by_person(scores, rows.positions)
        counts = np.ones(len(scores))
    return inverse @ gram(scores, counts) @ inverse, spread


def _sandwich(solution: Solution, rows: Arrays, sampling: Sampling | None, spent: int) -> Floats:
    scores = solution.scores(rows)
    if rows.weights is not None:
        scores *= rows.weights[:, None]
    if sampling is None:
        meat = scores.T @ scores * len(scores) / (len(scores) - spent)
    else:
        meat = sampling.covariance(scores, rows.positions)
    bread = solution.bread()
    return bread @ meat @ bread


class Linearisation:
    """An estimator as a sum over rows, to first order: what a private synthesizer measures.

    Near a fit on reference rows, whose `weights` multiply their own survey weights, the estimate on
    any other table is about parameters + curvature⁻¹ · (the mean of that table's scores).

    Columns that earlier ones explain in the reference, such as an absent level, are left out.
    Survey weights enter divided by their mean in the reference, so their scale does not matter.
    """

    def __init__(
        self, model: Model, rows: Arrays, weights: Floats, start: Floats | None = None
    ) -> None:
        weights = np.asarray(weights, dtype=float)
        if weights.shape != rows.y.shape or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("Give each row of the arrays one finite weight that is not negative.")
        if not weights.any():
            raise FitError("there are no rows to fit.")
        weights = weights / weights.max()
        self._unit = float(np.sum(weights * rows.prior) / weights.sum())
        weights = weights * rows.prior
        if not (matter := weights > NEGLIGIBLE * weights.mean()).all():
            rows, weights = rows.take(matter), weights[matter]
        rows = replace(rows, weights=weights / weights.mean())
        whitening = Whitening(model, rows)
        self._columns = whitening.independent_columns() if whitening.aliased.any() else []
        self._whitening = Whitening(model, self._narrowed(rows)) if self._columns else whitening
        if self._whitening.aliased.any():
            raise self._whitening.refusal()
        self.terms = self._whitening.terms
        """The names of the first parameters. Any others are nuisance parameters."""
        fits = start is not None and 0 <= len(start) - len(self.terms) <= model.nuisances
        self._solution = self._solve(start if fits else None)
        back = self._whitening.back(len(self._solution.parameters))
        self._forward = np.linalg.inv(back)
        self.parameters = back @ self._solution.parameters
        self.curvature = self._forward.T @ self._solution.information @ self._forward / len(weights)
        """Minus the derivative of the reference's weighted mean score."""

    def _solve(self, start: Floats | None) -> Solution:
        if start is not None and np.isfinite(start).all():
            with suppress(FitError):  # a poor start can look like separation
                return self._whitening.solve(np.asarray(start, dtype=float))[0]
        return self._whitening.solve()[0]

    def _narrowed(self, rows: Arrays) -> Arrays:
        if not self._columns:
            return rows
        terms = [rows.terms[j] for j in self._columns]
        return replace(rows, x=rows.x[:, self._columns], terms=list(terms))

    def scores(self, rows: Arrays) -> Floats:
        """Rows × parameters, each from its own row and the reference. Extreme rows may overflow."""
        with np.errstate(all="ignore"):
            scores = self._solution.scores(self._whitening.apply(self._narrowed(rows)))
            return scores @ self._forward * np.reshape(rows.prior / self._unit, (-1, 1))
