"""One regression, fitted to every copy under one coding."""

import gc
from collections.abc import Mapping

import numpy as np
import pandas as pd

from dipstick.analyses.design import Design
from dipstick.analyses.fits import FitError, fit
from dipstick.pooling.copies import blaming, some, with_progress
from dipstick.pooling.inspection import Inspection, doubtful_levels, overdispersed, rows_used
from dipstick.pooling.result import Analysis

MODELS = {"gaussian": "linear", "binomial": "logistic", "poisson": "Poisson"}
RATIOS = {"gaussian": "exp(estimate)", "binomial": "odds ratio", "poisson": "rate ratio"}
LARGE_CELLS = 10**6


def fit_copies(copies: Mapping[str, pd.DataFrame], design: Design, robust: bool) -> Analysis:
    """Hold one copy at a time. If a later copy brings a new level, go through them again."""
    analysis = _one_pass(copies, design, robust) or _one_pass(copies, design, robust)
    if analysis is None:
        raise ValueError("The levels of a factor changed between two readings of the same copies.")
    return analysis


def _one_pass(copies: Mapping[str, pd.DataFrame], design: Design, robust: bool) -> Analysis | None:
    inspection, revision = Inspection(design.columns), design.revision
    estimates, variances, dispersions, used, failures = [], [], [], [], []
    absent: dict[str, list[str]] = {}
    constant, fractional = [], []
    covariance = np.zeros(())
    for name in with_progress(copies, len(copies)):
        frame = copies[name]
        with blaming(name):
            arrays = design.encode(frame)
        inspection.add(name, frame, len(arrays.y))
        del frame
        terms, blocks, absent[name] = arrays.terms, arrays.blocks, arrays.absent
        used.append(len(arrays.y))
        if not np.ptp(arrays.y):
            constant.append(name)
        if design.family == "poisson" and (arrays.y % 1).any():
            fractional.append(name)
        try:
            if design.revision == revision:
                one = fit(
                    arrays.x,
                    arrays.y,
                    design.family,
                    offset=arrays.offset,
                    weights=arrays.weights,
                    robust=robust,
                    terms=terms,
                    allow_aliased=True,
                )
                estimates.append(one.estimates)
                variances.append(one.variances.copy())
                dispersions.append(one.dispersion)
                covariance = covariance + one.covariance / len(copies)
        except FitError as error:
            failures.append((name, error))
        del arrays
        if used[-1] * len(terms) > LARGE_CELLS:
            gc.collect()  # formulaic leaves the columns in a reference cycle
    if design.revision != revision:
        return None
    design.check_choices()
    if failures:
        (name, cause), *others = failures
        more = f" The fit also fails in {some(other for other, _ in others)}." if others else ""
        gap = f" It has no row with {some(absent[name])}." if absent[name] else ""
        raise ValueError(f"In {name}, {cause}{gap}{more}") from cause
    robust = robust or design.weights is not None
    analysis = Analysis(
        list(copies),
        terms,
        np.array(estimates),
        np.array(variances),
        covariance,
        float(np.mean(list(inspection.rows.values()))),
        blocks,
        _facts(design, terms, robust) | {"Rows used": rows_used(used, inspection.rows.values())},
        inspection.warnings() + doubtful_levels(design.levels),
        RATIOS[design.family],
    )
    analysis.warnings += _inestimable(analysis, absent) + [
        f"{name} has the single level {levels[0]!r} in every copy, so it has no contrast."
        for name, levels in design.levels.items()
        if len(levels) == 1
    ]
    if constant:
        analysis.warnings.append(f"The outcome is the same in every row of {some(constant)}.")
    if design.family == "poisson" and not robust:
        analysis.warnings += overdispersed(dispersions)
        if fractional:
            analysis.warnings.append(
                f"The outcome is not a count in {some(fractional)}, so Poisson standard errors do "
                "not apply. Use robust ones, or model counts with an offset."
            )
    return analysis


def _inestimable(analysis: Analysis, absent: Mapping[str, list[str]]) -> list[str]:
    """A term is pooled over all the copies or not at all: the rest would be a selected few."""
    lost = np.isnan(analysis.estimates)
    if not lost.any():
        return []
    failing = [name for name, row in zip(analysis.names, lost, strict=True) if row.any()]
    causes = [f"{name} has no row with {some(absent[name])}" for name in failing if absent[name]]
    if others := [name for name in failing if not absent[name]]:
        causes.insert(
            0, f"a cell is empty, or predictors are constant or collinear, in {some(others)}"
        )
    message = (
        f"{some(np.array(analysis.terms)[lost.any(axis=0)])} cannot be estimated, because "
        f"{some(causes)}. Merge rare levels, choose a common reference level, or drop the term."
    )
    if lost.any(axis=0).all():
        raise ValueError(message)
    return [message]


def _facts(design: Design, terms: list[str], robust: bool) -> dict[str, str]:
    references = [
        f"{name} = {level}"
        for name, level in design.references.items()
        if any(f"{name}[T." in term for term in terms)
    ]
    facts = {
        "Model": f"{design.formula} ({MODELS[design.family]})",
        "Event": design.event is not None and f"{design.outcome.text} = {design.event}",
        "Reference": ", ".join(references),
        "Offset": design.offset and design.offset.text,
        "Weights": design.weights and f"{design.weights.text}, as sampling weights",
        "Errors": robust and "robust (HC1) within each copy",
    }
    return {key: value for key, value in facts.items() if isinstance(value, str) and value}
