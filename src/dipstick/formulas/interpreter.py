"""The language of formulas that may run on confidential rows, and its interpreter.

A value is an array of floats, one of truths, or text as codes. Which it is follows from the formula
and never from the rows. Every operation is elementwise and defined for all floats, so each row's
result comes from that row and from constants, and no value can make it raise.
"""

import ast
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial, update_wrapper
from numbers import Real
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS

from dipstick.formulas.columns import Categorical, Labels, day_of, number_of
from dipstick.models.arrays import Flags, Floats, Integers

State = dict[int, dict[str, Any]]
"""The constants that each transform took from the first table."""
Step = Callable[[Mapping[str, Floats | Labels], State], Any]

LOGIC: dict[type, np.ufunc] = {
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.Invert: np.logical_not,
}
OPERATORS: dict[type, np.ufunc] = LOGIC | {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
UNARY = ("log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "abs", "floor", "ceil")
FUNCTIONS: dict[str, np.ufunc] = {n: getattr(np, n) for n in (*UNARY, "minimum", "maximum")}

# Once their constants are fixed, Formulaic's transforms are elementwise too, under these options.
SCALINGS = {
    "center": (),
    "scale": ("center", "scale", "ddof"),
    "standardize": ("center", "rescale", "ddof"),
}
CUBIC = ("df", "knots", "lower_bound", "upper_bound", "constraints")
BASES = dict.fromkeys(("cr", "cs", "cc"), CUBIC) | {
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree", "include_intercept", "lower_bound", "upper_bound"),
}
"""These give several columns, and so cannot be inside another operation."""
# A spline's knots come from the first copy, and later copies reach a little past them.
_SPLINE = update_wrapper(partial(TRANSFORMS["bs"], extrapolation="extend"), TRANSFORMS["bs"])
FORMULAIC: dict[str, Any] = TRANSFORMS | {"bs": _SPLINE}
CONTRASTS = {name: FORMULAIC[name] for name in ("Treatment", "Sum", "Helmert", "Poly")} | {
    f"contr.{name}": getattr(FORMULAIC["contr"], name)
    for name in ("treatment", "SAS", "sum", "helmert", "poly", "diff")
}


@dataclass
class NotRowWise(Exception):
    """The first part of a formula that is not in the language."""

    node: ast.AST
    reason: str = "is not on the list of row-wise operations"


@dataclass(frozen=True)
class Program:
    run: Step
    column: str | None
    """Set if there is nothing to compute, because the result has a column's own values."""
    factor: Callable[[Any], Categorical] | None
    """What an enclosing `C(...)` makes of the result."""


@lru_cache(maxsize=4096)
def translate(code: str, texts: frozenset[str], dates: frozenset[str]) -> Program | NotRowWise:
    """The names in `texts` hold labels, those in `dates` hold days, and all others hold numbers."""
    try:
        return _Translation(texts, dates).program(ast.parse(code, mode="eval").body)
    except NotRowWise as outside:
        return outside.with_traceback(None)


def is_condition(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Mult() | ast.BitAnd() | ast.BitOr(), right):
            return is_condition(left) and is_condition(right)
        case ast.UnaryOp(ast.Invert(), operand):
            return is_condition(operand)
    return isinstance(node, ast.Compare)


def clip(values: Any, a_min: Any = None, a_max: Any = None) -> Any:
    """`np.clip` would hand a Series to pandas, which has other rules."""
    values = values if a_min is None else np.maximum(values, a_min)
    return values if a_max is None else np.minimum(values, a_max)


class _Translation:
    def __init__(self, texts: frozenset[str], dates: frozenset[str]) -> None:
        self._texts, self._dates, self._transforms = texts, dates, 0

    def program(self, node: ast.expr) -> Program:
        factor = None
        match node:
            case ast.Call(ast.Name(name), [_, *_]) if name in BASES:
                return Program(self._transform(node, name, BASES[name]), None, None)
            case ast.Call(ast.Name("C" | "factor"), [node, *options], keywords):
                given = [_option(option) for option in options]
                named = {str(keyword.arg): _option(keyword.value) for keyword in keywords}
                factor = lambda data: Categorical(data, *given, **named)  # noqa: E731
        own = factor is not None and isinstance(node, ast.Name)  # C(day) has dates as its levels
        node = _bare(node)
        column = node.id if isinstance(node, ast.Name) and (own or self._is_text(node)) else None
        return Program(self._value(node), column, factor)

    def _is_text(self, node: ast.expr) -> bool:
        match _bare(node):
            case ast.Name(name):
                return name in self._texts
            case ast.Constant(str(text)):
                return not self._dates or bool(np.isnan(day_of(text)))
            case ast.Call(function, [_, yes, no]) if _name(function) == "where":
                return self._is_text(yes) or self._is_text(no)
        return False

    def _value(self, node: ast.expr) -> Step:
        return self._text(node) if self._is_text(node) else self._number(node)

    def _text(self, node: ast.expr) -> Step:
        match _bare(node):
            case ast.Name(name) if name in self._texts:
                return lambda columns, _: columns[name]
            case ast.Constant(str() | int() | float() as value):
                return lambda *_: Labels(np.zeros((), np.intp), (str(value),))
            case ast.Call(function, [test, yes, no], []) if _name(function) == "where":
                return _applying(_choose_text, self._number(test), self._text(yes), self._text(no))
        raise NotRowWise(node, "is not text, so it cannot stand beside text")

    def _number(self, node: ast.expr) -> Step:
        match node := _bare(node):
            case ast.Name() | ast.Constant() if self._is_text(node):
                raise NotRowWise(node, "is not a number, and text may only be compared by == or !=")
            case ast.Name(name):
                return lambda columns, _: columns[name]
            case ast.Constant(str() | int() | float() as value):
                number = np.float64(day_of(value) if isinstance(value, str) else number_of(value))
                return lambda *_: number
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]) if any(
                map(self._is_text, (left, right))
            ):
                same = _applying(_same, self._beside_text(left), self._beside_text(right))
                return same if isinstance(operator, ast.Eq) else _applying(np.logical_not, same)
            case ast.BinOp(left, ast.Add(), right) if is_condition(node):
                return self._elementwise(np.logical_or, left, right)
            case ast.BinOp(left, ast.Mult(), right) if is_condition(node):
                return self._elementwise(np.logical_and, left, right)
            case ast.BinOp(a, sign, b) | ast.Compare(a, [sign], [b]) if type(sign) in OPERATORS:
                return self._elementwise(OPERATORS[type(sign)], a, b)
            case ast.UnaryOp(unary, operand) if type(unary) in OPERATORS:
                return self._elementwise(OPERATORS[type(unary)], operand)
            case ast.Call(ast.Name(name), [_, *_]) if name in SCALINGS:
                return self._transform(node, name, SCALINGS[name])
            case ast.Call(function, arguments, []):
                return self._call(node, _name(function), arguments)
        raise NotRowWise(node)

    def _beside_text(self, node: ast.expr) -> Step:
        """A date in quotation marks is a label here."""
        spelt = isinstance(node, ast.Constant) and isinstance(node.value, str)
        return self._text(node) if spelt else self._value(node)

    def _call(self, node: ast.expr, name: str, arguments: list[ast.expr]) -> Step:
        match name, arguments:
            case "where", [_, _, _]:
                return _applying(np.where, *map(self._number, arguments))
            case "clip", [value, low, high]:
                bounds = [
                    ast.Constant(none) if ast.unparse(bound) == "None" else bound
                    for bound, none in ((low, -np.inf), (high, np.inf))
                ]
                return self._elementwise(clip, value, *bounds)
            case _ if name in FUNCTIONS and len(arguments) == FUNCTIONS[name].nin:
                return self._elementwise(FUNCTIONS[name], *arguments)
        raise NotRowWise(node)

    def _elementwise(self, function: Callable[..., Any], *operands: ast.expr) -> Step:
        steps = [self._number(operand) for operand in operands]
        return _applying(lambda *values: function(*map(_floats, values)), *steps)

    def _transform(self, node: ast.Call, name: str, allowed: tuple[str, ...]) -> Step:
        given = dict(zip(allowed, node.args[1:], strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        if given.keys() - allowed or len(given) != len(node.args[1:]) + len(node.keywords):
            raise NotRowWise(node, "has an option that is not on the list of row-wise ones")
        options = {key: self._setting(key, value) for key, value in given.items()}
        operand = self._number(node.args[0])
        place = self._transforms = self._transforms + 1
        return lambda columns, state: FORMULAIC[name](
            _floats(operand(columns, state)), **options, _state=state[place]
        )

    def _setting(self, key: str, node: ast.expr) -> Any:
        """Any other list would be matched to the rows by position."""
        value = _constant(node)
        if key == "constraints":
            return value
        several = key == "knots" and isinstance(value, list | tuple)
        values = [
            day_of(one) if isinstance(one, str) and self._dates else one
            for one in (value if several else [value])
        ]
        if not all(isinstance(one, int | float | None) for one in values):
            raise NotRowWise(node, "must be a number")
        return values if several else values[0]


def _applying(function: Callable[..., Any], *steps: Step) -> Step:
    return lambda columns, state: function(*(step(columns, state) for step in steps))


def _floats(values: Floats | Flags) -> Floats:
    return np.asarray(values, dtype=float)


def _merged(*texts: Labels) -> tuple[tuple[Hashable, ...], list[Integers]]:
    """All their levels, and each one's codes among those."""
    levels = tuple(dict.fromkeys(level for text in texts for level in text.levels))
    place = {level: j for j, level in enumerate(levels)}
    return levels, [np.array([place[v] for v in text.levels])[text.codes] for text in texts]


def _choose_text(test: Floats | Flags, yes: Labels, no: Labels) -> Labels:
    levels, (first, second) = _merged(yes, no)
    return Labels(np.where(test, first, second), levels)


def _same(*sides: Labels | Floats | Flags) -> Any:
    """Text equals a number only where its level is that number."""
    if len(texts := [side for side in sides if isinstance(side, Labels)]) == 2:
        return np.equal(*_merged(*texts)[1])
    (text,), (numbers,) = texts, [side for side in sides if not isinstance(side, Labels)]
    values = [number_of(level) if isinstance(level, Real) else np.nan for level in text.levels]
    return np.array(values)[text.codes] == numbers


def _bare(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(ast.Name("I"), [inner], []):
            return _bare(inner)
    return node


def _name(function: ast.expr) -> str:
    return ast.unparse(function).removeprefix("np.")


def _constant(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        raise NotRowWise(node, "must be a constant") from None


def _option(node: ast.expr) -> Any:
    """Of `C(...)`: a contrast or a constant."""
    if not isinstance(node, ast.Call) or ast.unparse(node.func) not in CONTRASTS:
        return CONTRASTS.get(ast.unparse(node)) or _constant(node)
    named = {str(keyword.arg): _constant(keyword.value) for keyword in node.keywords}
    try:
        return CONTRASTS[ast.unparse(node.func)](*map(_constant, node.args), **named)
    except TypeError:
        raise NotRowWise(node, "has an option that the contrast does not take") from None
