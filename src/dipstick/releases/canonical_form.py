"""The canonical form of an analysis, which shows when two are one, or one follows from another.

An analysis is reduced to its `Form`, in which terms are what they span, as products of columns:
`I(x * x)`, `I((x / 10)**2)` and `poly(x, 2)` all bring in x·x. Formulas are parsed here and never
evaluated, since a manifest's come from someone else.
"""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, Self

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import with_family
from dipstick.formulas.formula import Expression, Formula, parse_expression, parse_formula

Levels = Mapping[str, Sequence[Any]]
"""The levels of each column that has them: as text if a formula takes it as a factor."""
RESCALINGS = ("center", "scale", "standardize")
SUMMARIES = ("mean", "median", "std", "min", "max")
MOST_PRODUCTS = 10_000
HIGHEST_POWER = 8


class Part(NamedTuple):
    """A column, or a function of columns that is no polynomial."""

    text: str
    categorical: bool = False
    transformed: bool = False


Product = tuple[Part, ...]


class Span(NamedTuple):
    own: frozenset[Product]
    """The products that it brings into a model that has the others."""
    used: frozenset[Product]
    """All that it is a sum of. I(x - 50) uses x and the empty product, which is the intercept."""

    @classmethod
    def of(cls, *parts: Part) -> "Span":
        return cls(frozenset([parts]), frozenset([parts]))

    @property
    def linear(self) -> bool:
        """Whether it is a sum of multiples of columns."""
        return all(len(parts) == 1 and not parts[0].transformed for parts in self.used - {()})

    def times(self, other: "Span") -> "Span":
        if len(self.used) * len(other.used) > MOST_PRODUCTS:
            raise ValueError(f"A term expands to more than {MOST_PRODUCTS:,} products of columns.")
        pairs = zip(self, other, strict=True)
        return Span(*(frozenset(_product(a + b) for a in x for b in y) for x, y in pairs))


CONSTANT = Span.of()


def _product(parts: Product) -> Product:
    """A factor times itself is that factor."""
    factors = {part for part in parts if part.categorical}
    return tuple(sorted([*factors, *(part for part in parts if not part.categorical)]))


def product_of(spans: Iterable[Span]) -> Span:
    return reduce(Span.times, spans, CONSTANT)


def spanned(product: Product, by: Iterable[Product]) -> bool:
    """A term spans those that lack some of its categorical factors, so g:h stands for g*h."""
    return any(
        product == tuple(part for part in other if part in product or not part.categorical)
        for other in by
    )


def written(expression: Expression, levels: Levels) -> Part:
    """An expression as one part, with none of its arithmetic undone."""
    span = span_of(expression, levels, arithmetic=False)
    return min(span.used)[0] if span != CONSTANT else Part(expression.text, transformed=True)


def span_of(expression: Expression, levels: Levels, arithmetic: bool = True) -> Span:
    if not expression.columns:
        return CONSTANT
    tree = ast.parse(re.sub(r"\bnp\.", "", expression.code or "_column0"), mode="eval").body
    match tree:
        case ast.Call(func=ast.Name("I"), args=[inner]):
            tree = inner
    reader = _Reader(expression, levels)
    match tree:
        case ast.Name():
            name = reader.column(tree)
            coded = any(isinstance(level, str) for level in levels.get(name, ()))
            return Span.of(Part(name, coded or reader.is_binary(name)))
        case ast.Call(func=ast.Name("C" | "factor"), args=[ast.Name() as column, *_]):
            name = reader.column(column)
            return Span.of(Part(name, True, name not in levels))
        case ast.Compare(ast.Name() as column, [ast.Eq() | ast.NotEq()], [ast.Constant()]):
            if (name := reader.column(column)) in levels:  # so this is one level's indicator
                text = name if reader.is_binary(name) else expression.as_written(tree)
                return Span.of(Part(text, True))
    return reader.read(tree) if arithmetic else reader.opaque(tree)


class _Reader(NamedTuple):
    expression: Expression
    levels: Levels

    def column(self, node: ast.Name) -> str:
        return self.expression.as_written(node).strip("`")

    def is_binary(self, name: str) -> bool:
        return len(self.levels.get(name, ())) == 2

    def opaque(self, node: ast.expr) -> Span:
        return Span.of(Part(self.expression.as_written(node), transformed=True))

    def read(self, node: ast.expr) -> Span:
        match node:
            case ast.Constant():
                return CONSTANT
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name in SUMMARIES:
                return CONSTANT
            case ast.Name():
                return Span.of(Part(name := self.column(node), self.is_binary(name)))
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return self.read(operand)
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return _sum(self.read(left), self.read(right))
            case ast.BinOp(left, ast.Mult(), right):
                return self.read(left).times(self.read(right))
            case ast.BinOp(left, ast.Div(), right) if self.read(right) == CONSTANT:
                return self.read(left)
            case ast.BinOp(left, ast.Pow(), ast.Constant(int(power))) if power <= HIGHEST_POWER:
                return product_of([self.read(left)] * power)
            case ast.Call(ast.Name(name), [inner, *_]) if name in RESCALINGS:
                return _sum(self.read(inner), CONSTANT)
            case ast.Call(ast.Name("log2" | "log10"), [inner]):
                return self.opaque(ast.Call(ast.Name("log"), [inner], []))
            case ast.Call(ast.Name("poly"), [inner, ast.Constant(int(degree))]) | ast.Call(
                ast.Name("poly"), [inner], [ast.keyword("degree", ast.Constant(int(degree)))]
            ) if 0 < degree <= HIGHEST_POWER:
                shifted = _sum(self.read(inner), CONSTANT)
                powers = [product_of([shifted] * (k + 1)) for k in range(degree)]
                return Span(frozenset().union(*(power.own for power in powers)), powers[-1].used)
        return self.opaque(node)


def _sum(left: Span, right: Span) -> Span:
    """x + z brings in neither x nor z."""
    own = left.own if right == CONSTANT else right.own if left == CONSTANT else frozenset()
    return Span(own, left.used | right.used)


MEANS = "means"
"""Stands for the family of a model with one mean for each group, which every link fits alike."""
LINKS = ("gaussian", "binomial", "poisson", "multinomial")


def family_of(analysis: Analysis, levels: Levels) -> str:
    """As a release takes it, for which a binary outcome is logistic unless a family is named."""
    parsed = parse_formula(analysis.formula)
    family = str(with_family(analysis, parsed, None).family)
    own = levels.get(parsed.outcome.text, ())
    binary = len(own) == 2 and (isinstance(own[0], str) or set(own) == {0, 1})
    binary |= analysis.event is not None
    return "binomial" if binary and family == "gaussian" and not analysis.family else family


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
            with_family(analysis, parsed, None).quantile,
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
