"""A design's analyses, applied to one table with the fits that `dipstick pool` uses."""

from typing import NamedTuple

import numpy as np

from dipstick.analyses.fits import FitError, fit
from dipstick.papers.nombo_charest.designs import Analysis, Design


class Estimate(NamedTuple):
    q: float
    u: float
    problem: str = ""


def _analyse(analysis: Analysis, design: Design, columns: np.ndarray) -> list[Estimate]:
    place = {column.name: index for index, column in enumerate(design.domain)}
    if analysis.subgroup:
        columns = columns[:, columns[place[analysis.subgroup]] == 1]
    outcome = columns[place[analysis.outcome]]
    if not all(np.isfinite(columns[place[name]]).all() for name in analysis.columns):
        raise FitError("the copy holds a value that is not finite.")
    if len(outcome) < 2:
        raise FitError("the copy has fewer than two rows to analyse.")
    if not analysis.predictors:
        return [Estimate(outcome.mean(), outcome.var(ddof=1) / len(outcome))]
    terms = [np.ones(len(outcome))]
    for name in analysis.predictors:
        values, levels = columns[place[name]], design.domain[place[name]].levels
        terms += [values == level for level in range(1, levels)] if levels else [values]
    fitted = fit(np.array(terms).T, outcome, analysis.family, terms=analysis.estimands)
    return list(map(Estimate, fitted.estimates, fitted.variances))


def estimate(design: Design, table: np.ndarray) -> dict[str, Estimate]:
    """Each estimand's estimate q and its variance u, or why this table gives none."""
    columns = np.array(table.T, dtype=float, order="C")
    estimates = []
    for analysis in design.analyses:
        try:
            estimates += _analyse(analysis, design, columns)
        except FitError as error:
            estimates += [Estimate(np.nan, np.nan, str(error))] * len(analysis.estimands)
    return dict(zip(design.estimands, estimates, strict=True))
