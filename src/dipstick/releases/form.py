"""An analysis reduced to what decides its estimates, so that two spellings of one compare equal."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import settled
from dipstick.formulas.formula import Expression, Formula, parse_expression, parse_formula
from dipstick.releases.spans import (
    Levels,
    Part,
    Product,
    Span,
    product_of,
    span_of,
    spanned,
    written,
)

MEANS = "means"
"""Stands for the family of a model with one mean for each group, which every link fits alike."""
LINKS = ("gaussian", "binomial", "poisson", "multinomial")


def family_of(analysis: Analysis, levels: Levels) -> str:
    """As a release takes it, for which a binary outcome is logistic unless a family is named."""
    parsed = parse_formula(analysis.formula)
    family = str(settled(analysis, parsed, None).family)
    outcome = parsed.outcome
    binary = analysis.event is not None or _is_binary(levels.get(outcome.text, ()))
    return "binomial" if binary and family == "gaussian" and not analysis.family else family


def _is_binary(levels: Any) -> bool:
    return len(levels) == 2 and (isinstance(levels[0], str) or set(levels) == {0, 1})


def _outcome(expression: Expression, family: str, levels: Levels) -> Part:
    """A linear model is the same in any units, and that of a sum is the sum of its parts'."""
    products = span_of(expression, levels).used - {()}
    if family == "gaussian" and {len(product) for product in products} == {1}:
        parts = [part for (part,) in products]
        transformed = any(part.transformed for part in parts)
        return Part(expression.text, False, transformed) if parts[1:] else parts[0]
    return written(expression, levels)


def _terms(parsed: Formula, levels: Levels) -> tuple[frozenset[Product], frozenset[str]]:
    """The largest products that the terms use; and their text, unless they span all of those."""
    factors = {name: span_of(factor, levels) for name, factor in parsed.factors.items()}
    spans = [
        product_of(factors[f.expr] for f in term.factors if f.expr in factors)
        for term in parsed.terms
    ]
    own = {product for span in spans for product in span.own}
    used = {product for span in spans for product in span.used}
    largest = frozenset(product for product in used if not spanned(product, used - {product}))
    whole = all(spanned(product, own) for product in used - own)
    return largest, frozenset(() if whole else map(str, parsed.terms))


def _spelt(level: Any) -> str:
    """A command line gives the level 1 as "1", and YAML gives true as True."""
    text = str(level).strip()
    return {"true": "1", "false": "0"}.get(text.lower(), re.sub(r"^(-?\d+)\.0*$", r"\1", text))


def _condition(wanted: Any) -> frozenset[Any]:
    if isinstance(wanted, Mapping):
        return frozenset((end, _spelt(value)) for end, value in wanted.items())
    return frozenset(map(_spelt, wanted if isinstance(wanted, list | tuple) else [wanted]))


def _is_level(condition: frozenset[Any]) -> bool:
    return len(condition) == 1 and isinstance(min(condition), str)


@dataclass(frozen=True)
class Form:
    outcome: Part
    terms: frozenset[Product]
    restricted_to: frozenset[str]
    """The terms as written, if they span only a part of `terms`, as I(x + z) does."""
    family: str
    event: str | None
    quantile: float | None
    risk_sets: frozenset[Part]
    """The strata of a Cox model."""
    offset: Part | None
    weights: str | None
    subgroup: frozenset[tuple[str, frozenset[Any]]]
    columns: frozenset[str] = field(compare=False)
    """Those of the terms."""

    @classmethod
    def of(cls, analysis: Analysis, levels: Levels) -> Self:
        parsed = parse_formula(analysis.formula)
        family, (terms, restricted_to) = family_of(analysis, levels), _terms(parsed, levels)
        outcome = _outcome(parsed.outcome, family, levels)
        binary = len(levels.get(outcome.text, ())) == 2
        saturated = len(terms) == 1 and all(part.categorical for part in min(terms))
        if saturated and family in LINKS and not (analysis.offset or restricted_to):
            family = MEANS
        offset = analysis.offset and written(
            parse_expression(analysis.offset, "The offset"), levels
        )
        return cls(
            outcome,
            terms,
            restricted_to,
            family,
            None if binary or analysis.event is None else _spelt(analysis.event),
            settled(analysis, parsed, None).quantile,
            frozenset(written(stratum, levels) for stratum in parsed.strata),
            offset or None,
            analysis.weights,
            frozenset((name, _condition(x)) for name, x in (analysis.subgroup or {}).items()),
            frozenset(name for factor in parsed.factors.values() for name in factor.columns),
        )

    def in_every_group(self, levels: Levels) -> Self:
        """The model of all rows that holds this one, as y ~ g holds the mean of y where g is a."""
        names = [name for name, wanted in self.subgroup if name in levels and _is_level(wanted)]
        if len(names) < len(self.subgroup) or self.family not in (*LINKS, MEANS):
            return self
        groups = Span.of(*(Part(name, True) for name in names))
        terms = {product for term in self.terms for product in Span.of(*term).times(groups).used}
        return replace(
            self, terms=frozenset(terms), subgroup=frozenset(), columns=self.columns.union(names)
        )

    def is_within(self, other: Self) -> bool:
        """Whether both are linear, and this is `other` less some terms that are always defined.

        Its estimates then follow from the sums of products that were measured for `other`. In
        trials that held for linear models, but not for logistic ones.
        """
        alike = replace(self, terms=other.terms, restricted_to=frozenset(), family=other.family)
        dropped = {part for term in other.terms for part in term}.difference(*self.terms)
        return (
            alike == other
            and {self.family, other.family} <= {"gaussian", MEANS}
            and all(spanned(product, other.terms) for product in self.terms)
            and all(part.categorical or not part.transformed for part in dropped)
        )

    def complications(self) -> list[str]:
        """How it is more than a linear or logistic model of untransformed main effects."""
        parts = {self.outcome, *(part for term in self.terms for part in term)}
        coded = sorted(repr(part.text) for part in parts if part.transformed and part.categorical)
        found = {
            f"is a {self.family} model": self.family not in ("gaussian", "binomial", MEANS),
            "transforms a column": any(p.transformed and not p.categorical for p in parts),
            f"takes the numbers in {', '.join(coded)} as levels": coded,
            "has an interaction or a power": any(len(term) > 1 for term in self.terms),
            "has an offset": self.offset,
            # A weighted mean is the mean of a product over the mean of the weights.
            "is weighted": self.weights and any(self.terms),
            "is of a subgroup": self.subgroup,
        }
        return [reason for reason, present in found.items() if present]
