"""Running one analysis on copies from any source, and adding what their release says of it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from dipstick.analyst.sources import Lazy, OnDisk, Source
from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import design_for
from dipstick.pooling.inspection import doubtful_levels
from dipstick.pooling.means import Means, group_means
from dipstick.pooling.orders import Orders, in_orders
from dipstick.pooling.per_copy import PerCopy
from dipstick.pooling.regression import fit_copies
from dipstick.pooling.result import Pooled, Settings
from dipstick.pooling.tabulated import from_tables
from dipstick.releases.manifest import Manifest


def settings_for(
    source: Source, rule: str | None, level: float, n_original: int | None, exponentiate: bool
) -> Settings:
    own = source.manifest.rule if source.manifest else "tp"
    return Settings(
        own if rule is None else rule, level, n_original, exponentiate, rule is not None
    )


def regression(source: Source, analysis: Analysis, settings: Settings, orders: Orders) -> Pooled:
    notes: list[str] = []
    if source.manifest:
        analysis, notes = source.manifest.as_declared(_unescaped(analysis, source.manifest))
    fields = source.manifest.fields if source.manifest else {}
    dates = [name for name, field in fields.items() if field.type in ("date", "datetime")]
    design = design_for(analysis, dates=dates)
    graded = design.model.outcome == "levels" and (
        design.outcome.is_code or not design.outcome.code
    )
    outcome = design.outcome.columns if graded else []
    orders = {**_coded(source, [*design.factors, *design.codes], outcome), **orders}
    counted = design.model.outcome == "number" and analysis.event is None
    scales = design.outcome.columns if counted and not design.outcome.code else []
    copies = _copies(source, design.columns, design.codes, scales, orders, settings)
    per_copy, fits = fit_copies(copies, design)
    per_copy.warnings += notes
    _add_release(per_copy, source, design.analysis, settings)
    return Pooled(per_copy, _sized(settings, per_copy, source), fits)


def means(source: Source, asked: Sequence[Means], settings: Settings, orders: Orders) -> Pooled:
    if not asked:
        raise ValueError("Name a column to summarise.")
    columns = list(dict.fromkeys(name for one in asked for name in one.columns))
    codes = list(dict.fromkeys(name for one in asked for name in one.codes))
    orders = {**_coded(source, codes), **orders}
    scales = [one.column for one in asked]
    parts = group_means(_copies(source, columns, codes, scales, orders, settings), asked)
    for per_copy, one in zip(parts, asked, strict=True):
        _add_release(per_copy, source, one.analysis, settings)
    per_copy = PerCopy.joined(parts)
    return Pooled(per_copy, _sized(settings, per_copy, source))


def estimates(source: OnDisk, n_copy: int | None, settings: Settings) -> Pooled:
    per_copy = replace(from_tables(source.estimates()), rows=n_copy)
    per_copy.warnings += source.warnings
    return Pooled(per_copy, settings)


def _sized(settings: Settings, per_copy: PerCopy, source: Source) -> Settings:
    """Copies of a declared size get intervals for the table's noisy size."""
    ratio = source.manifest.details.size_ratio if source.manifest else source.size_ratio
    if ratio == 1 or settings.n_original is not None or per_copy.rows is None:
        return settings
    return replace(settings, n_original=max(round(per_copy.rows / ratio), 1))


def _copies(
    source: Source,
    columns: Sequence[str],
    codes: Sequence[str],
    scales: Sequence[str],
    orders: Orders,
    settings: Settings,
) -> Mapping[str, pd.DataFrame]:
    if unused := [name for name in orders if name not in columns]:
        raise ValueError(f"Levels are given for {unused[0]!r}, which the analysis does not use.")
    copies = source.copies(columns, [*codes, *orders], scales)
    settings.check(list(copies))
    return Lazy(copies, lambda name: in_orders(name, copies[name], orders)) if orders else copies


def _coded(source: Source, factors: Sequence[str], outcome: Sequence[str] = ()) -> Orders:
    """A release's order for numbers that stand for levels. Text comes in its order already."""
    fields = source.manifest.fields if source.manifest else {}
    return {
        name: list(field.levels.values())
        for name, field in fields.items()
        if field.levels and field.type != "string"
        if name in outcome or (field.categorical and name in factors)
    }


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


def _complete(source: Source, columns: Sequence[str]) -> bool:
    """Whether the first copy has these columns in every row."""
    if not columns:
        return True
    try:
        first = next(iter(source.copies(columns, (), ()).values()))[list(columns)]
    except (KeyError, ValueError):  # a column that the analyst did not ask for is no error
        return False
    return bool(first.notna().all(axis=None))


def _add_release(per_copy: PerCopy, source: Source, analysis: Analysis, settings: Settings) -> None:
    per_copy.warnings += source.warnings
    if (manifest := source.manifest) is None:
        return
    # A release declares its levels, so one called NA is not in doubt.
    settled = doubtful_levels({n: list(f.levels.values()) for n, f in manifest.fields.items()})
    support = manifest.support(analysis, partial(_complete, source))
    per_copy.warnings = [text for text in per_copy.warnings if text not in settled]
    per_copy.warnings += support.warnings
    per_copy.supports, per_copy.reasons = [support.kind] * len(per_copy.terms), support.reasons
    if settings.rule != manifest.rule:
        per_copy.warnings.append(
            f"The release asks for the rule {manifest.rule}, not {settings.rule}."
        )
