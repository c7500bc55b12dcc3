"""Evaluating one factor of a formula on a table.

Only the formula's own text is ever evaluated. Columns reach it under made-up names, so nothing
that a file holds is run, and a column called `log` or `C` hides no function.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial, update_wrapper
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from dipstick.analyses.dates import day_of

LOGICAL = (ast.BitAnd, ast.BitOr, ast.Invert)
NUMPY = ("log1p", "expm1", "sqrt", "floor", "ceil", "minimum", "maximum", "where", "clip")
HINTS = {
    "offset": " Give an offset with --offset.",
    "cluster": " Give clusters with --cluster.",
    "Surv": " It belongs before the ~.",
}


@dataclass(frozen=True)
class Categorical:
    """What `C(...)` returns. Coding waits until the levels of every copy are known."""

    data: Any
    contrasts: Any = None
    levels: Any = None

    def __post_init__(self) -> None:
        if self.levels is not None and not pd.api.types.is_list_like(self.levels):
            raise ValueError("levels must be a list")


def _kind(values: Any) -> str:
    return getattr(getattr(values, "dtype", None), "kind", "O")


def _number(values: Any) -> Any:
    """So that no integer can wrap, or be refused a negative power."""
    return values.astype(float) if _kind(values) in "biu" else values


def _flag(values: Any) -> Any:
    """A table's booleans arrive as floats."""
    return values != 0 if _kind(values) == "f" else values


def quoted(column: str) -> str:
    """A column's name as a formula spells it."""
    return column if column.isidentifier() else f"`{column}`"


def _takes_dates(node: ast.AST) -> bool:
    """As in `day.dt.year`, where the date itself is meant, and not its number."""
    if isinstance(node, ast.Call):
        return ast.unparse(node).endswith(".astype(str)")
    return isinstance(node, ast.Attribute) and node.attr in ("dt", "str")


def _is_condition(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Mult() | ast.BitAnd() | ast.BitOr(), right):
            return _is_condition(left) and _is_condition(right)
        case ast.UnaryOp(ast.Invert(), operand):
            return _is_condition(operand)
    return isinstance(node, ast.Compare)


# A spline's knots come from the first copy, and later copies reach a little past them.
_SPLINE = update_wrapper(partial(TRANSFORMS["bs"], extrapolation="extend"), TRANSFORMS["bs"])
FUNCTIONS = (
    TRANSFORMS
    | {name: getattr(np, name) for name in NUMPY}
    | {"C": Categorical, "factor": Categorical, "bs": _SPLINE, "_number": _number, "_flag": _flag}
)


@dataclass
class Expression:
    """One factor of a formula. Transforms such as `scale` keep what they learn on first use."""

    text: str
    columns: list[str]
    code: str | None = None
    """With the j-th of `columns` as `_columnj`. None for a bare column."""
    state: dict[int, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def is_code(self) -> bool:
        """Whether this makes a factor of one column's values, with the levels that they have."""
        code = self.code or ""
        return bool(re.match(r"(C|factor)\(_column0[,)]", code)) and "levels=" not in code

    @cached_property
    def function(self) -> str | None:
        """The name of the outermost call, if this is one."""
        node = ast.parse(self.code or "0", mode="eval").body
        return ast.unparse(node.func) if isinstance(node, ast.Call) else None

    @property
    def adds_conditions(self) -> bool:
        """Which NumPy takes as "or", where R would count them."""
        nodes = ast.walk(ast.parse(self.code or "0", mode="eval"))
        sums = (n for n in nodes if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Add))
        return any(map(_is_condition, sums))

    def as_written(self, node: ast.AST) -> str:
        """A part of the code, with the columns' own names."""
        aliases = {f"_column{j}": quoted(name) for j, name in enumerate(self.columns)}
        return re.sub(r"\b_column\d+\b", lambda m: aliases.get(m[0], m[0]), ast.unparse(node))

    def evaluate(self, table: pd.DataFrame, days: Mapping[str, pd.Series], learn: bool) -> Any:
        """`days` has the columns that hold dates, as numbers."""
        if self.code is None:
            return days[self.text] if self.text in days else table[self.text]
        aliases = {f"_column{j}": name for j, name in enumerate(self.columns)}
        dated = {alias: days[name] for alias, name in aliases.items() if name in days}
        names = FUNCTIONS | {alias: table[name] for alias, name in aliases.items()}
        names |= {f"{alias}_days": values for alias, values in dated.items()}
        names["_states"] = self.state if learn else deepcopy(self.state)
        try:
            with np.errstate(all="ignore"):  # the caller reports values that are not finite
                return eval(_compiled(self.code, frozenset(dated)), names)
        except Exception as error:
            texts = [n for n in self.columns if table[n].dtype != float and n not in days]
            hint = f" Column {texts[0]!r} holds text." if texts else ""
            hint = " Write a power as **." if "^" in self.text else hint
            hint = HINTS.get(self.function or "", hint)
            raise ValueError(f"{self.text} cannot be computed ({error}).{hint}") from error


@lru_cache(maxsize=4096)
def _compiled(code: str, dated: frozenset[str]) -> CodeType:
    tree = _Rewriting(dated).visit(ast.parse(code, mode="eval"))
    return compile(ast.fix_missing_locations(tree), "<formula>", "eval")


class _Rewriting(ast.NodeTransformer):
    """Gives operators the types that they need, dates their days, and each transform its state."""

    def __init__(self, dated: frozenset[str]) -> None:
        self._dated, self._transforms = dated, 0

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Name(f"{node.id}_days", ast.Load()) if node.id in self._dated else node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        day = day_of(node.value) if self._dated else np.nan
        return node if np.isnan(day) else ast.Constant(day)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return node if _takes_dates(node) else self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """A date in quotation marks is a day only beside other days."""
        parts = list(ast.walk(node))
        kept = {inner for part in parts if _takes_dates(part) for inner in ast.walk(part)}
        dated = {part for part in parts if isinstance(part, ast.Name) and part.id in self._dated}
        return self.generic_visit(node) if dated - kept or not kept else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if _is_condition(node):
            return self.generic_visit(node)
        return ast.BinOp(self._cast(node.left, node.op), node.op, self._cast(node.right, node.op))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(node.op, self._cast(node.operand, node.op))

    def _cast(self, operand: ast.expr, operator: ast.AST) -> ast.expr:
        if isinstance(operator, ast.BitXor):  # a power, mistyped, which must not pass for logic
            return self.visit(operand)
        cast = "_flag" if isinstance(operator, LOGICAL) else "_number"
        if cast == "_number" and ".astype(int)" in ast.unparse(operand):  # which is not row-wise
            return self.visit(operand)
        return ast.Call(ast.Name(cast, ast.Load()), [self.visit(operand)], [])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name in ("C", "factor") and node.args and isinstance(node.args[0], ast.Name):
            return node  # whose levels are the dates themselves
        if _takes_dates(node) and isinstance(getattr(node.func, "value", None), ast.Name):
            return node
        self.generic_visit(node)
        if getattr(FUNCTIONS.get(name), "__is_stateful_transform__", False):
            self._transforms += 1
            state = ast.parse(f"_states[{self._transforms}]", mode="eval").body
            node.keywords.append(ast.keyword("_state", state))
        return node
