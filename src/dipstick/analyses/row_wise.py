"""Whether an expression may run on confidential rows, decided from its syntax alone.

It may if each row's value comes from that row and from constants, and if no value can make it
raise. Only what is listed here is allowed. Text is kept out of arithmetic, since `%` would format
it, and functions get exactly their arguments, since NumPy writes its result into a further one.
"""

import ast
from collections.abc import Collection

from dipstick.analyses.dates import day_of
from dipstick.analyses.expression import Expression

ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
OPERATORS = (*ARITHMETIC, ast.BitAnd, ast.BitOr, ast.UAdd, ast.USub, ast.Invert)
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
UNARY = ("log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "abs", "floor", "ceil")
ARITIES = dict.fromkeys(UNARY, 1) | {"minimum": 2, "maximum": 2, "where": 3, "clip": 3}
SCALINGS = {
    "center": (),
    "scale": ("center", "scale", "ddof"),
    "standardize": ("center", "rescale", "ddof"),
}
"""Transforms whose constants the first table fixes, with the options that they may have."""
SPLINE = ("df", "knots", "lower_bound", "upper_bound")
BASES = {
    "poly": ("degree", "raw"),
    "bs": (*SPLINE, "degree", "include_intercept"),
    "cr": (*SPLINE, "constraints"),
    "cs": (*SPLINE, "constraints"),
    "cc": (*SPLINE, "constraints"),
}
"""The same, for those that give several columns, and so cannot be inside another operation."""
CONTRASTS = ["Treatment", "Sum", "Helmert", "Poly"]
CONTRASTS += [f"contr.{name}" for name in ("treatment", "SAS", "sum", "helmert", "poly", "diff")]


class _Refused(Exception):
    def __init__(self, node: ast.AST, reason: str = "is not on the list of row-wise operations"):
        self.node, self.reason = node, reason


def obstacle(part: Expression, texts: Collection[str], dates: Collection[str]) -> str | None:
    """Why this may not run on confidential rows, given which columns hold text and dates."""
    if part.code is None:
        return None
    aliases = {f"_column{j}": name for j, name in enumerate(part.columns)}
    syntax = _Syntax(
        {alias for alias, name in aliases.items() if name not in texts},
        {alias for alias, name in aliases.items() if name in texts},
        any(name in dates for name in part.columns),
    )
    try:
        syntax.factor(ast.parse(part.code, mode="eval").body)
    except _Refused as refusal:
        return f"{part.as_written(refusal.node)} {refusal.reason}"
    return None


class _Syntax:
    def __init__(self, numbers: set[str], texts: set[str], dated: bool) -> None:
        self._numbers, self._texts, self._dated = numbers, texts, dated

    def factor(self, node: ast.expr) -> None:
        match node:
            case ast.Call(ast.Name("C" | "factor"), [data, *options], keywords):
                self._value(data)
                for option in [*options, *(keyword.value for keyword in keywords)]:
                    _contrast_or_constant(option)
            case ast.Call(ast.Name(name)) if name in BASES:
                self._transform(node, BASES[name])
            case _:
                self._value(node)

    def _value(self, node: ast.expr) -> None:
        """A number or text."""
        match node:
            case ast.Name(name) if name in self._texts:
                pass
            case ast.Constant(str()):
                pass
            case ast.Call(ast.Name("I"), [inner], []):
                self._value(inner)
            case ast.Call(function, [test, yes, no], []) if _name(function) == "where":
                self._number(test)
                self._value(yes)
                self._value(no)
            case _:
                self._number(node)

    def _number(self, node: ast.expr) -> None:
        operands: list[ast.expr] = []
        match node:
            case ast.Name(name) if name in self._numbers:
                pass
            case ast.Constant(int() | float()):
                pass
            case ast.Constant(str(text)) if self._dated and day_of(text) == day_of(text):
                pass
            case ast.Name() | ast.Constant():
                raise _Refused(node, "is not a number, and text may only be compared by == or !=")
            case ast.BinOp(left, operator, right) if isinstance(operator, OPERATORS):
                operands = [left, right]
            case ast.UnaryOp(operator, operand) if isinstance(operator, OPERATORS):
                operands = [operand]
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
                self._value(left)
                self._value(right)
            case ast.Compare(left, [operator], [right]) if isinstance(operator, ORDERINGS):
                operands = [left, right]
            case ast.Call(ast.Name("I"), [inner], []):
                operands = [inner]
            case ast.Call(ast.Name(name)) if name in SCALINGS:
                self._transform(node, SCALINGS[name])
            case ast.Call(function, arguments, []) if ARITIES.get(_name(function)) == len(
                arguments
            ):
                operands = arguments
                if _name(function) == "clip":  # pandas treats a column of bounds as a whole
                    operands = arguments[:1]
                    for bound in arguments[1:]:
                        _constant(bound)
            case _:
                raise _Refused(node)
        for operand in operands:
            self._number(operand)

    def _transform(self, node: ast.Call, options: Collection[str]) -> None:
        # Later positions hold options that are left out, such as an extrapolation that raises.
        if not 1 <= len(node.args) <= 4 or any(k.arg not in options for k in node.keywords):
            raise _Refused(node, "has an option that is not on the list of row-wise ones")
        self._number(node.args[0])
        for option in [*node.args[1:], *(keyword.value for keyword in node.keywords)]:
            _constant(option)


def _name(function: ast.expr) -> str:
    return ast.unparse(function).removeprefix("np.")


def _constant(node: ast.expr) -> None:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError):
        raise _Refused(node, "must be a constant") from None


def _contrast_or_constant(node: ast.expr) -> None:
    if isinstance(node, ast.Call) and ast.unparse(node.func) in CONTRASTS:
        for option in [*node.args, *(keyword.value for keyword in node.keywords)]:
            _constant(option)
    elif ast.unparse(node) not in CONTRASTS:
        _constant(node)
