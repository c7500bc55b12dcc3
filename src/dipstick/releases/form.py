"""An analysis reduced to what decides its estimates, so that two spellings of one compare equal.

Formulas are parsed here and never evaluated, since a manifest's come from someone else.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from dipstick.analyses.analysis import Analysis
from dipstick.analyses.expression import Expression
from dipstick.analyses.formula import parse_expression, parse_formula
from dipstick.analyses.settling import settled

Levels = Mapping[str, Sequence[Any]]
"""The levels of each column that has them: as text if a formula takes it as a factor."""
MEANS = "means"
"""Stands for the family of a model with one mean for each group, which every link fits alike."""
LINKS = ("gaussian", "binomial", "poisson", "multinomial")


class Part(NamedTuple):
    """An outcome, an offset or one factor of a term."""

    text: str
    categorical: bool
    transformed: bool


def _part(expression: Expression, levels: Levels) -> Part:
    if not expression.columns:
        return Part(expression.text, False, True)
    first, code = expression.columns[0], expression.code or "_column0"
    tree = ast.parse(re.sub(r"\bnp\.", "", code), mode="eval").body
    match tree:
        case ast.Call(func=ast.Name("I"), args=[inner]):
            tree = inner
    match tree:
        case ast.Name():
            coded = any(isinstance(level, str) for level in levels.get(first, ()))
            return Part(first, coded or len(levels.get(first, ())) == 2, False)
        case ast.Call(func=ast.Name("C" | "factor"), args=[ast.Name(), *_]):
            return Part(first, True, first not in levels)
    return Part(expression.as_written(tree), False, True)


def _largest(terms: set[frozenset[Part]]) -> frozenset[frozenset[Part]]:
    """A term spans those that lack some of its categorical factors, so g:h stands for g*h."""
    return frozenset(
        term
        for term in terms
        if not any(term < other and all(p.categorical for p in other - term) for other in terms)
    )


def _spelt(level: Any) -> str:
    """A command line gives the level 1 as "1", and YAML gives true as True."""
    text = str(level).strip()
    return {"true": "1", "false": "0"}.get(text.lower(), re.sub(r"^(-?\d+)\.0*$", r"\1", text))


def _condition(wanted: Any) -> frozenset[Any]:
    if isinstance(wanted, Mapping):
        return frozenset((end, _spelt(value)) for end, value in wanted.items())
    return frozenset(map(_spelt, wanted if isinstance(wanted, list | tuple) else [wanted]))


@dataclass(frozen=True)
class Form:
    outcome: Part
    terms: frozenset[frozenset[Part]]
    family: str
    event: str | None
    quantile: float | None
    risk_sets: frozenset[Part]
    """The strata of a Cox model."""
    offset: Part | None
    weights: str | None
    subgroup: frozenset[tuple[str, frozenset[Any]]]

    @classmethod
    def of(cls, analysis: Analysis, levels: Levels) -> Self:
        parsed = parse_formula(analysis.formula)
        outcome = _part(parsed.outcome, levels)
        parts = {name: _part(factor, levels) for name, factor in parsed.factors.items()}
        terms = _largest(
            {frozenset(parts[f.expr] for f in t.factors if f.expr in parts) for t in parsed.terms}
        )
        binary = len(levels.get(outcome.text, ())) == 2
        analysis = settled(analysis, parsed, None) if analysis.family or not binary else analysis
        family = analysis.family or "binomial"
        saturated = len(terms) == 1 and all(part.categorical for part in min(terms))
        if saturated and family in LINKS and not analysis.offset:
            family = MEANS
        offset = analysis.offset and _part(parse_expression(analysis.offset, "The offset"), levels)
        return cls(
            outcome,
            terms,
            family,
            None if binary or analysis.event is None else _spelt(analysis.event),
            analysis.quantile,
            frozenset(_part(stratum, levels) for stratum in parsed.strata),
            offset or None,
            analysis.weights,
            frozenset((name, _condition(x)) for name, x in (analysis.subgroup or {}).items()),
        )

    def complications(self) -> list[str]:
        """How it is more than a linear or logistic model of untransformed main effects."""
        parts = {self.outcome, *(part for term in self.terms for part in term)}
        found = {
            f"is a {self.family} model": self.family not in ("gaussian", "binomial", MEANS),
            "transforms a column": any(part.transformed for part in parts),
            "has an interaction": any(len(term) > 1 for term in self.terms),
            "has an offset": self.offset,
            # A weighted mean is the mean of a product over the mean of the weights.
            "is weighted": self.weights and any(self.terms),
            "is of a subgroup": self.subgroup,
        }
        return [reason for reason, present in found.items() if present]
