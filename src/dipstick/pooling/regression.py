"""One regression, fitted to every copy under one coding."""

import gc
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dipstick.formulas.columns import declared_order
from dipstick.formulas.design import Design
from dipstick.formulas.python_code import Statistics
from dipstick.models.arrays import Floats
from dipstick.models.base import FitError
from dipstick.models.fits import Fit
from dipstick.models.replicates import Replicates
from dipstick.pooling.copies import (
    Inspection,
    blaming,
    doubtful_levels,
    overdispersed,
    some,
    with_progress,
)
from dipstick.pooling.per_copy import PerCopy

LARGE_CELLS = 10**6


@dataclass(frozen=True)
class Fits:
    """What predictions and marginal effects need, once the copies are fitted."""

    design: Design
    estimates: Floats  # copies × terms, with zero for what a copy cannot estimate
    covariances: Floats
    statistics: list[dict[str, Statistics]]  # what the formula took from each whole copy
    inspection: Inspection
    copies: Mapping[str, pd.DataFrame] | None
    replicates: Replicates | None

    @property
    def on_log_scale(self) -> bool:
        """Whether predictions stay logarithms. A hazard has no other scale without a baseline."""
        return self.design.family == "cox"

    def __getstate__(self) -> dict[str, object]:
        """A saved result does not take its copies along."""
        return vars(self) | {"copies": None, "replicates": None}


def fit_copies(
    copies: Mapping[str, pd.DataFrame], design: Design, replicates: Replicates | None
) -> tuple[PerCopy, Fits]:
    """Hold one copy at a time. If a later copy brings a new level, go through them again."""
    fitted = _one_pass(copies, design, replicates) or _one_pass(copies, design, replicates)
    if fitted is None:
        raise ValueError("The levels of a factor changed between two readings of the same copies.")
    return fitted


def _one_pass(
    copies: Mapping[str, pd.DataFrame], design: Design, replicates: Replicates | None
) -> tuple[PerCopy, Fits] | None:
    inspection, revision = Inspection(design.columns), design.revision
    fits, failures, constant, fractional, statistics = [], [], [], [], []
    absent: dict[str, list[str]] = {}
    declared: dict[Hashable, None] = {}  # the levels of an outcome that has them
    for name in with_progress(copies, len(copies)):
        frame = copies[name]
        with blaming(name):
            arrays = design.encode(frame, replicates.weights if replicates else None)
        statistics.append(design.statistics)
        inspection.add(name, frame, len(arrays.y), arrays.eligible)
        if replicates:
            inspection.stands_for = replicates.weights[arrays.positions].sum()
        elif arrays.levels and design.outcome.text in frame:
            declared.update(dict.fromkeys(declared_order(frame[design.outcome.text])))
        del frame
        absent[name], cells = arrays.absent, arrays.x.size
        if not np.ptp(arrays.y):
            constant.append(name)
        if design.family == "poisson" and (arrays.y % 1).any():
            fractional.append(name)
        try:
            if design.revision == revision:
                fits.append(design.fit(arrays, allow_aliased=True, replicates=replicates))
        except FitError as error:
            failures.append((name, error))
        del arrays
        if cells > LARGE_CELLS:
            gc.collect()  # formulaic leaves the columns in a reference cycle
    if design.revision != revision:
        return None
    design.check_choices()
    if failures:
        (name, cause), *others = failures
        more = f" The fit also fails in {some(other for other, _ in others)}." if others else ""
        gap = f" It has no row with {some(absent[name])}." if absent[name] else ""
        raise ValueError(f"In {name}, {cause}{gap}{more}") from cause
    per_copy = _gathered(dict(zip(copies, fits, strict=True)), design, inspection)
    per_copy.warnings += _inestimable(per_copy, absent)
    if empty := [repr(v) for v in declared if v not in design.levels[design.outcome.text]]:
        per_copy.warnings.append(
            f"No row has the outcome {some(empty)}, so the model leaves that out."
        )
    if constant:
        per_copy.warnings.append(f"The outcome is the same in every row of {some(constant)}.")
    if replicates:
        per_copy.facts.pop("Errors", None)
        per_copy.warnings += [
            f"{text} depends on the other rows of the table, and takes no account of their "
            "weights. Write its cut points or other constants as numbers."
            for text, taken in design.statistics.items()
            if not taken.suffice
        ]
    elif design.family == "poisson" and "Errors" not in design.facts:
        per_copy.warnings += overdispersed([fit.dispersion for fit in fits])
        if fractional:
            per_copy.warnings.append(
                f"The outcome is not a count in {some(fractional)}, so Poisson standard errors do "
                "not apply. Use robust ones, or model counts with an offset."
            )
    covariances = np.array([fit.covariance for fit in fits])
    estimates = np.nan_to_num(per_copy.estimates)
    kept = Fits(design, estimates, covariances, statistics, inspection, copies, replicates)
    return per_copy, kept


def _gathered(fits: Mapping[str, Fit], design: Design, inspection: Inspection) -> PerCopy:
    each, name = list(fits.values()), design.analysis.name
    first = each[0]
    placed = {j for positions in first.blocks.values() for j in positions}
    nuisance = pd.DataFrame([fit.nuisance for fit in each])
    spans = [f"{key} from {x.min():.4g} to {x.max():.4g}" for key, x in nuisance.items()]
    facts = {
        "Name": name,
        **design.facts,
        "Nuisance": ", ".join(spans),
        "Rows used": inspection.rows_used,
    }
    notes = {
        note: [name for name, fit in fits.items() if note in fit.notes]
        for one in each
        for note in one.notes
    }
    return PerCopy(
        list(fits),
        first.terms,
        np.array([fit.estimates for fit in each]),
        np.array([fit.variances for fit in each]),
        sum((fit.covariance / len(each) for fit in each), np.zeros(())),
        rows=inspection.mean_rows,
        design_df=min(fit.df for fit in each),
        blocks=first.blocks,
        facts={key: value for key, value in facts.items() if value},
        warnings=[
            *inspection.warnings(),
            *doubtful_levels(design.levels),
            *design.warnings,
            *(f"In {some(names)}, {note[0].lower()}{note[1:]}" for note, names in notes.items()),
            *(
                f"{factor} has the single level {levels[0]!r} throughout, so it has no contrast."
                for factor, levels in design.levels.items()
                if len(levels) == 1
            ),
        ],
        ratio_name=design.model.ratio,
        spread=first.spread,
        thresholds=[term for j, term in enumerate(first.terms) if j not in placed],
    )


def _inestimable(per_copy: PerCopy, absent: Mapping[str, list[str]]) -> list[str]:
    """A term is pooled over all the copies or not at all: the rest would be a selected few."""
    lost = np.isnan(per_copy.estimates)
    if not lost.any():
        return []
    failing = [name for name, row in zip(per_copy.names, lost, strict=True) if row.any()]
    causes = [f"{name} has no row with {some(absent[name])}" for name in failing if absent[name]]
    if others := [name for name in failing if not absent[name]]:
        causes.insert(
            0, f"a cell is empty, or predictors are constant or collinear, in {some(others)}"
        )
    message = (
        f"{some(np.array(per_copy.terms)[lost.any(axis=0)])} cannot be estimated, because "
        f"{some(causes)}. Merge rare levels, choose a common reference level, or drop the term."
    )
    if lost.any(axis=0).all():
        raise ValueError(message)
    return [message]
