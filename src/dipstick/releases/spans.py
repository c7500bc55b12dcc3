"""What a formula's terms span, as products of columns, however the formula spells them.

`I(x * x)`, `I((x / 10)**2)` and `poly(x, 2)` all bring in the product x·x. Formulas are parsed
here and never evaluated, since a manifest's come from someone else.
"""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from dipstick.formulas.formula import Expression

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


class _Reader:
    def __init__(self, expression: Expression, levels: Levels) -> None:
        self._expression, self._levels = expression, levels

    def column(self, node: ast.Name) -> str:
        return self._expression.as_written(node).strip("`")

    def is_binary(self, name: str) -> bool:
        return len(self._levels.get(name, ())) == 2

    def opaque(self, node: ast.expr) -> Span:
        return Span.of(Part(self._expression.as_written(node), transformed=True))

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
