"""The entrances to pooling: one analysis of any copies, with what their release says of it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import Design
from dipstick.models.replicates import Replicates
from dipstick.pooling.copies import doubtful_levels, named
from dipstick.pooling.inputs import (
    InMemory,
    Lazy,
    OnDisk,
    Orders,
    Source,
    checked,
    in_orders,
    open_copies,
)
from dipstick.pooling.inputs.estimates import from_numbers, from_tables
from dipstick.pooling.inputs.fitted import from_fitted
from dipstick.pooling.means import Means, group_means
from dipstick.pooling.per_copy import PerCopy
from dipstick.pooling.regression import fit_copies
from dipstick.pooling.result import Pooled, Settings, announced
from dipstick.pooling.weighted import NAME, compared
from dipstick.releases.manifest import Manifest
from dipstick.releases.support import as_declared, judge

if TYPE_CHECKING:
    from dipstick.releases.folder import Release

Copies: TypeAlias = "Iterable[Any] | str | PathLike[str] | Release | OnDisk"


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
    source = open_copies(copies, copy_column)
    settings = settings_for(source, rule, level, n_original, exponentiate)
    if formula is not None:
        analysis = Analysis.of({"formula": formula, "family": family, "name": name, **options})
        return announced(_regression(source, analysis, settings, checked(levels)))
    if not isinstance(source, InMemory):
        raise ValueError('Copies need a formula, such as "y ~ x + g". For means, use pool_means.')
    if levels or any(options.values()) or event is not None:
        raise ValueError("Options of the fit need data and a formula, not fitted models.")
    settings.check(list(source.copies()))
    per_copy = from_fitted(source.copies())
    per_copy.facts = ({"Name": name} if name else {}) | per_copy.facts
    return announced(Pooled(per_copy, settings))


def pool_means(
    copies: Copies,
    column: str | Sequence[str],
    by: str | Sequence[str] = (),
    *,
    proportions: bool = False,
    weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    subgroup: Mapping[str, Any] | str | None = None,
    levels: Orders | None = None,
    rule: str | None = None,
    level: float = 0.95,
    n_original: int | None = None,
    copy_column: str | None = None,
    lonely_cluster: str | None = None,
) -> Pooled:
    """Pool a column's mean, or the `proportions` of its levels, in each group of `by`.

    `column` may list several. The other arguments are those of `pool`.
    """
    source = open_copies(copies, copy_column)
    settings = settings_for(source, rule, level, n_original)
    rows = weights, strata, cluster or source.person, subgroup, lonely_cluster
    asked = [Means(name, listed(by), proportions, *rows) for name in listed(column)]
    if not asked:
        raise ValueError("Name a column to summarise.")
    columns = list(dict.fromkeys(name for one in asked for name in one.columns))
    codes = list(dict.fromkeys(name for one in asked for name in one.codes))
    orders = {**coded(source, codes), **checked(levels)}
    shared = asked[0].analysis
    groups = [*asked[0].by, *(shared.subgroup or ())]
    wanted = Wanted(columns, codes, [one.column for one in asked], orders, groups)
    with opened(source, shared, wanted, settings) as (copies, replicates, left_out):
        parts = group_means(copies, asked, replicates)
    for per_copy, one in zip(parts, asked, strict=True):
        per_copy.warnings += left_out
        add_release(per_copy, source, one.analysis, settings)
    per_copy = PerCopy.joined(parts)
    return announced(Pooled(per_copy, sized(settings, per_copy, source)))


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
    per_copy.rows = per_copy.rows if n_copy is None else n_copy
    return announced(Pooled(per_copy, Settings(rule, level, n_original, exponentiate)))


class Wanted(NamedTuple):
    """The columns that an analysis reads, and how it takes them."""

    columns: Sequence[str]
    codes: Sequence[str]
    scales: Sequence[str]
    orders: Orders
    compared: Sequence[str]
    """Those in which a level that may be empty is left out."""


def listed(given: Any) -> list[Any]:
    """One or several, each once."""
    return list(dict.fromkeys(given)) if pd.api.types.is_list_like(given) else [given]


def settings_for(
    source: Source,
    rule: str | None,
    level: float,
    n_original: int | None,
    exponentiate: bool = False,
) -> Settings:
    own = source.manifest.rule if source.manifest else "tp"
    return Settings(
        own if rule is None else rule, level, n_original, exponentiate, rule is not None
    )


def _regression(source: Source, analysis: Analysis, settings: Settings, orders: Orders) -> Pooled:
    notes: list[str] = []
    if source.manifest:
        analysis, notes = as_declared(unescaped(analysis, source.manifest), source.manifest)
    analysis = replace(analysis, cluster=analysis.cluster or source.person)
    design = Design(analysis, dates=dated(source))
    graded = design.model.outcome == "levels" and (
        design.outcome.is_code or not design.outcome.code
    )
    outcome = design.outcome.columns if graded else []
    orders = {**coded(source, [*design.factors, *design.codes], outcome), **orders}
    counted = design.model.outcome == "number" and analysis.event is None
    scales = design.outcome.columns if counted and not design.outcome.code else []
    wanted = Wanted(design.columns, design.codes, scales, orders, compared(design))
    with opened(source, analysis, wanted, settings) as (copies, replicates, left_out):
        per_copy, fits = fit_copies(copies, design, replicates)
    per_copy.warnings += left_out + notes
    add_release(per_copy, source, design.analysis, settings)
    return Pooled(per_copy, sized(settings, per_copy, source), fits)


def pool_estimates(source: OnDisk, n_copy: int | None, **options: Any) -> Pooled:
    settings = settings_for(source, **options)
    per_copy = replace(from_tables(source.estimates()), rows=n_copy)
    per_copy.warnings += source.warnings
    return Pooled(per_copy, settings)


def sized(settings: Settings, per_copy: PerCopy, source: Source) -> Settings:
    """Copies of a declared size get intervals for the table's noisy size."""
    if per_copy.spread:
        return replace(settings, n_original=None)
    ratio = source.manifest.details.size_ratio if source.manifest else source.size_ratio
    if ratio == 1 or settings.n_original is not None or per_copy.rows is None:
        return settings
    return replace(settings, n_original=max(round(per_copy.rows / ratio), 1))


@contextmanager
def opened(
    source: Source, analysis: Analysis, wanted: Wanted, settings: Settings
) -> Iterator[tuple[Mapping[str, pd.DataFrame], Replicates | None, list[str]]]:
    """The copies; or a weighted table as the only one, its replicates, and what it leaves out."""
    columns, orders = wanted.columns, wanted.orders
    if unused := [name for name in orders if name not in columns]:
        raise ValueError(f"Levels are given for {unused[0]!r}, which the analysis does not use.")
    person = source.person
    of_copies = settings.rule_named or analysis.strata or analysis.cluster not in (None, person)
    read = [*columns, person] if person and person not in columns else columns
    if of_copies or (table := source.weighted(read)) is None:
        if person and not analysis.cluster:
            raise ValueError(
                "The release's rows belong to people, which this analysis allows for only in the "
                "weighted table. Pool the whole release, and name no rule."
            )
        copies = source.copies(columns, [*wanted.codes, *orders], wanted.scales)
        settings.check(list(copies))
        ordered = Lazy(copies, lambda name: in_orders(name, copies[name], orders))
        yield ordered if orders else copies, None, []
        return
    settings.check(None)
    left_out = table.notes(wanted.compared)
    table = table.without(table.guessed(wanted.compared))
    try:
        yield {NAME: in_orders(NAME, table.frame, orders)}, table.replicates, left_out
    except ValueError as error:
        raise ValueError(" ".join([str(error), *left_out])) from error


def coded(source: Source, factors: Sequence[str], outcome: Sequence[str] = ()) -> Orders:
    """A release's order for numbers that stand for levels. Text comes in its order already."""
    fields = source.manifest.fields if source.manifest else {}
    return {
        name: list(field.levels.values())
        for name, field in fields.items()
        if field.levels and field.type != "string"
        if name in outcome or (field.categorical and name in factors)
    }


def dated(source: Source) -> list[str]:
    fields = source.manifest.fields if source.manifest else {}
    return [name for name, field in fields.items() if field.type in ("date", "datetime")]


def unescaped(analysis: Analysis, manifest: Manifest) -> Analysis:
    """A level may also be chosen as the files spell it, such as '+ for +."""

    def level(column: str, wish: Hashable) -> Hashable:
        field = manifest.fields.get(column)
        if field is None or not isinstance(wish, str) or wish in field.levels.values():
            return wish
        return field.levels.get(wish, wish)

    reference = {name: level(name, wish) for name, wish in (analysis.reference or {}).items()}
    outcome = analysis.formula.partition("~")[0].strip().strip("`")
    return replace(analysis, reference=reference or None, event=level(outcome, analysis.event))


def _complete(source: Source, columns: Sequence[str]) -> bool:
    """Whether the first copy has these columns in every row."""
    if not columns:
        return True
    try:
        first = next(iter(source.copies(columns, (), ()).values()))[list(columns)]
    except (KeyError, ValueError):  # a column that the analyst did not ask for is no error
        return False
    return bool(first.notna().all(axis=None))


def add_release(
    per_copy: PerCopy, source: Source, analysis: Analysis, settings: Settings, unkept: str = ""
) -> None:
    """`unkept` says why copies do not support it, where `analysis` cannot show that."""
    per_copy.warnings += source.warnings
    if (manifest := source.manifest) is None:
        return
    # A release declares its levels, so one called NA is not in doubt.
    settled = doubtful_levels({n: list(f.levels.values()) for n, f in manifest.fields.items()})
    support = judge(
        analysis, manifest, partial(_complete, source), weighted=bool(unkept or per_copy.spread)
    )
    if unkept and not per_copy.spread:
        support = replace(support, kind="unsupported", reasons=[unkept])
    per_copy.warnings = [text for text in per_copy.warnings if text not in settled]
    per_copy.warnings += support.warnings
    per_copy.supports, per_copy.reasons = [support.kind] * len(per_copy.terms), support.reasons
    if per_copy.spread and settings.n_original is not None:
        per_copy.warnings.append("The original's size is not used: the table's weights carry it.")
    if settings.rule != manifest.rule:
        per_copy.warnings.append(
            f"The release asks for the rule {manifest.rule}, not {settings.rule}."
        )
