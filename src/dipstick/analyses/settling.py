"""Settling what an analysis leaves open, and checking it against a schema."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dipstick.analyses.analysis import Analysis
from dipstick.analyses.columns import as_level, match_level, number_of
from dipstick.analyses.dates import day_of
from dipstick.analyses.formula import Formula
from dipstick.schemas.schema import Field, Schema


def settled(analysis: Analysis, formula: Formula, schema: Schema | None) -> Analysis:
    """The analysis with its family, and its quantile if it has one."""
    family = analysis.family
    if formula.survival:
        if family not in (None, "gaussian", "cox"):  # gaussian is a default, and so no choice
            raise ValueError(f"{formula.outcome.text} needs the family cox, not {family}.")
        family = "cox"
    elif family == "cox":
        raise ValueError('A Cox model needs an outcome such as "Surv(time, event) ~ x".')
    elif formula.strata:
        raise ValueError("strata(...) belongs in a Cox model. Give a survey's with --strata.")
    elif family is None and analysis.quantile is not None:
        family = "quantile"
    elif family is None:
        binary = schema is not None and _is_binary(analysis, formula, schema)
        family = "binomial" if binary else "gaussian"
    quantile = 0.5 if family == "quantile" and analysis.quantile is None else analysis.quantile
    return replace(analysis, family=family, quantile=quantile)


def _is_binary(analysis: Analysis, formula: Formula, schema: Schema) -> bool:
    if analysis.event is not None or formula.outcome.code:
        return analysis.event is not None
    field = schema.field(formula.outcome.text, f"The analysis {analysis.formula!r}")
    two_values = field.bounds == (0, 1) and (field.levels or field.whole)
    coded = field.type in ("string", "boolean") or set(field.levels) <= {0, 1}
    return bool(two_values and coded)


def check_against(schema: Schema, analysis: Analysis, columns: Sequence[str]) -> list[Field]:
    """The fields of these columns, if the schema has them and allows the subgroup."""
    fields = {name: schema.field(name, f"The analysis {analysis.formula!r}") for name in columns}
    for name, wish in (analysis.subgroup or {}).items():
        field = fields[name]
        if isinstance(wish, Mapping):
            if not all(np.isfinite(_number(field, limit)) for limit in wish.values()):
                raise ValueError(
                    f"The subgroup's range does not suit {name!r}, of type {field.type}. A range "
                    "takes numbers for a column of numbers, or YYYY-MM-DD for one of dates."
                )
            continue
        for level in wish if isinstance(wish, list) else [wish]:
            if not _allows(field, level):
                choices = ", ".join(str(as_level(known)) for known in field.levels[:20])
                raise ValueError(
                    f"A subgroup is written column=level, and {level!r} is no level of {name!r}. "
                    + (f"The levels of {name!r}: {choices}." if choices else "It is out of bounds.")
                )
    return list(fields.values())


def _number(field: Field, value: Any) -> float:
    if field.temporal:
        return day_of(value)
    return number_of(value) if field.numeric else np.nan


def _allows(field: Field, level: Any) -> bool:
    if field.temporal:
        return bool(np.isfinite(day_of(level)))
    if field.levels:
        return match_level(level, [as_level(known) for known in field.levels]) is not None
    low, high = field.bounds
    return low <= _number(field, level) <= high
