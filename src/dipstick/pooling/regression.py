"""Regressions: fitted here to every copy under one coding, or else fitted elsewhere."""

import gc
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.columns import declared_order
from dipstick.formulas.design import Design, Encoded
from dipstick.models.base import FitError
from dipstick.models.fits import Fit
from dipstick.pooling.copies import Copies, Orders, Walk
from dipstick.pooling.derived import Fits
from dipstick.pooling.inputs import InMemory, OnDisk, named
from dipstick.pooling.inputs.estimates import from_numbers, from_tables
from dipstick.pooling.inputs.fitted import from_fitted
from dipstick.pooling.inputs.inspection import Inspection, doubtful_levels, overdispersed
from dipstick.pooling.per_copy import PerCopy, Settings
from dipstick.pooling.result import Pooled, announced
from dipstick.releases.manifest import Manifest
from dipstick.releases.support import as_declared
from dipstick.render.text import some

LARGE_CELLS = 10**6


def pool(
    copies: Copies,
    formula: str | None = None,
    family: str | None = None,
    rule: str | None = None,
    level: float = 0.95,
    n_original: int | None = None,
    *,
    exponentiate: bool = False,
    robust: bool = False,
    offset: str | None = None,
    weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    subgroup: Mapping[str, Any] | str | None = None,
    quantile: float | None = None,
    reference: Mapping[str, Hashable] | None = None,
    event: Hashable | None = None,
    levels: Orders | None = None,
    name: str | None = None,
    copy_column: str | None = None,
    lonely_cluster: str | None = None,
) -> Pooled:
    """Fit a regression to a release's weighted table, or to each copy and combine the fits.

    Args:
        copies: A release, as its folder, its zip or a `Release`; files; or DataFrames, in a list
            or in a dict by name. Without a formula, statsmodels results.
        formula: Such as "y ~ x + g". It is run as Python, so use only a formula that you trust.
        family: gaussian, binomial, poisson, negative_binomial, multinomial, ordinal, quantile or
            cox. By default it is cox for Surv(time, event), quantile if `quantile` is given, and
            else gaussian, or binomial if the release declared this model as logistic.
        rule: tp, ts, ts_ppd, naive or tf. Naming one pools the copies, and gives limits even if
            they do not support the analysis. By default a release's weighted table is used, or
            else its own rule, or tp.
        level: The confidence level.
        n_original: The original's number of rows, if it differs from a copy's.
        exponentiate: Report exp of the estimates and limits, such as odds or hazard ratios.
        robust: Use sandwich variances within each copy.
        offset: A column or a function of columns, such as "log(years)".
        weights: A column of sampling weights. They imply `robust`.
        strata: The column of a survey's strata.
        cluster: The column of a survey's clusters.
        subgroup: The rows to analyse, such as {"sex": "female", "age": {"minimum": 65}}.
        quantile: The quantile to model, such as 0.5 for the median.
        reference: Reference levels by column, such as {"g": "control"}.
        event: The outcome's level to model. By default it is the later of two.
        levels: The order of a column's levels, such as {"health": ["poor", "fair", "good"]}.
        name: A name for the analysis, which heads the result.
        copy_column: If `copies` is one long table, the column that tells them apart.
        lonely_cluster: "adjust" centres a stratum's only cluster on the mean of all clusters.
    """
    options = {
        "robust": bool(robust),
        "offset": offset,
        "weights": weights,
        "strata": strata,
        "cluster": cluster,
        "lonely_cluster": lonely_cluster,
        "subgroup": subgroup,
        "quantile": quantile,
        "reference": reference,
        "event": event,
    }
    walk = Walk(copies, copy_column, levels, rule, level, n_original, exponentiate)
    if formula is not None:
        analysis = Analysis.of({"formula": formula, "family": family, "name": name, **options})
        return announced(_regression(walk, analysis))
    if not isinstance(walk.source, InMemory):
        raise ValueError('Copies need a formula, such as "y ~ x + g". For means, use pool_means.')
    if levels or any(options.values()) or event is not None:
        raise ValueError("Options of the fit need data and a formula, not fitted models.")
    walk.settings.check(list(walk.source.held))
    per_copy = from_fitted(walk.source.held)
    facts = ({"Name": name} if name else {}) | per_copy.facts
    return announced(Pooled(replace(per_copy, facts=facts, settings=walk.settings)))


def combine(
    estimates: Any,
    variances: ArrayLike | None = None,
    rule: str = "tp",
    level: float = 0.95,
    n_original: int | None = None,
    *,
    n_copy: int | None = None,
    terms: Sequence[str] | None = None,
    exponentiate: bool = False,
) -> Pooled:
    """Combine estimates and their variances (squared standard errors), from any model.

    Both hold one number for each copy, or a row of numbers for each copy. Without `variances`,
    `estimates` are statsmodels results. `n_copy` is the number of rows in a copy, which
    `n_original` needs. The other arguments are those of `pool`.

    >>> combine([13, 14, 15, 16, 17], [3, 4, 5, 6, 7]).table[["variance", "df"]]
       variance     df
    0       5.5  484.0
    """
    if variances is None:
        per_copy = from_fitted(named(estimates))
    else:
        per_copy = from_numbers(estimates, variances, terms)
    settings = Settings(rule, level, n_original, exponentiate)
    rows = per_copy.rows if n_copy is None else n_copy
    return announced(Pooled(replace(per_copy, rows=rows, settings=settings)))


def pool_estimates(source: OnDisk, n_copy: int | None, **options: Any) -> Pooled:
    """Combine the tables of estimates in some files."""
    settings = Walk(source, None, None, **options).settings
    per_copy = from_tables(source.estimates())
    per_copy.warnings += source.warnings
    return Pooled(replace(per_copy, rows=n_copy, settings=settings))


def _regression(walk: Walk, analysis: Analysis) -> Pooled:
    notes: list[str] = []
    if walk.manifest:
        analysis, notes = as_declared(_unescaped(analysis, walk.manifest), walk.manifest)
    analysis = replace(analysis, cluster=analysis.cluster or walk.source.person)
    design = Design(analysis, dates=walk.dates)
    outcome, kind = design.outcome, design.model.outcome
    graded = kind == "levels" and (outcome.is_code or not outcome.code)
    walk.take_orders([*design.factors, *design.codes], outcome.columns if graded else ())
    counted = kind == "number" and analysis.event is None and not outcome.code
    scales = outcome.columns if counted else ()
    with walk.opened(analysis, design.columns, design.compared, design.codes, scales):
        # If a later copy brings a new level, go through them again.
        fitted = _one_pass(walk, design) or _one_pass(walk, design)
    if fitted is None:
        raise ValueError("The levels of a factor changed between two readings of the same copies.")
    per_copy, fits = fitted
    per_copy.warnings += notes
    return Pooled(walk.finished(per_copy, design.analysis), fits)


def _unescaped(analysis: Analysis, manifest: Manifest) -> Analysis:
    """A level may also be chosen as the files spell it, such as '+ for +."""

    def level(column: str, wish: Hashable) -> Hashable:
        field = manifest.fields.get(column)
        if field is None or not isinstance(wish, str) or wish in field.levels.values():
            return wish
        return field.levels.get(wish, wish)

    reference = {name: level(name, wish) for name, wish in (analysis.reference or {}).items()}
    outcome = analysis.formula.partition("~")[0].strip().strip("`")
    return replace(analysis, reference=reference or None, event=level(outcome, analysis.event))


def _one_pass(walk: Walk, design: Design) -> tuple[PerCopy, Fits] | None:
    inspection, revision = Inspection(design.columns, design.columns), design.revision
    fits, failures, constant, fractional, statistics = {}, [], [], [], []
    replicates, absent = walk.replicates, dict[str, list[str]]()
    declared: dict[Hashable, None] = {}  # the levels of an outcome that has them

    def encoded(name: str, frame: pd.DataFrame) -> Encoded:
        arrays = design.encode(frame, replicates.weights if replicates else None)
        inspection.add(name, frame, arrays.positions, arrays.eligible, replicates)
        if arrays.levels and design.outcome.text in frame and not replicates:
            declared.update(dict.fromkeys(declared_order(frame[design.outcome.text])))
        return arrays

    for name, arrays in walk.each(encoded):
        statistics.append(design.statistics)
        absent[name], cells = arrays.absent, arrays.x.size
        if not np.ptp(arrays.y):
            constant.append(name)
        if design.family == "poisson" and (arrays.y % 1).any():
            fractional.append(name)
        try:
            if design.revision == revision:
                fits[name] = design.fit(arrays, allow_aliased=True, replicates=replicates)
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
    per_copy = _gathered(fits, design, inspection)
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
        per_copy.warnings += overdispersed([fit.dispersion for fit in fits.values()])
        if fractional:
            per_copy.warnings.append(
                f"The outcome is not a count in {some(fractional)}, so Poisson standard errors do "
                "not apply. Use robust ones, or model counts with an offset."
            )
    covariances = np.array([fit.covariance for fit in fits.values()])
    return per_copy, Fits(design, covariances, statistics, inspection, walk)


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
