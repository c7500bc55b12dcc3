"""Running as Python a factor that the interpreter lacks, such as `I(x - x.mean())`.

This is for an analyst's copies, and never for confidential rows. Only the formula's own text is
run. Columns reach it under made-up names, so nothing that a file holds is run, and a column called
`log` or `C` hides no function.
"""

import ast
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formulas.columns import Categorical, day_of, kind_of
from dipstick.formulas.interpreter import FORMULAIC, FUNCTIONS, LOGIC, State, clip, is_condition

TRIED_ROWS = 50


@dataclass
class Statistics:
    """What a factor took from the whole of a table, to be used again at other rows."""

    values: dict[int, Any] = field(default_factory=dict)
    suffice: bool = True
    """False if a row's value still depends on other rows, as its rank does."""


def _number(values: Any) -> Any:
    """So that no integer can wrap, or be refused a negative power."""
    return values.astype(float) if kind_of(values) in "biu" else values


def _flag(values: Any) -> Any:
    """So that logic on numbers is never bitwise."""
    return np.not_equal(values, 0) if kind_of(values) in "fiu" or type(values) is int else values


NAMES = FORMULAIC | FUNCTIONS | {"where": np.where, "clip": clip}
NAMES |= {"exp10": lambda x: np.power(10.0, x)}  # Formulaic's own is x¹⁰
NAMES |= {"C": Categorical, "factor": Categorical, "_number": _number, "_flag": _flag}


@dataclass(frozen=True)
class Code:
    text: str
    columns: Mapping[str, pd.Series]
    days: Mapping[str, pd.Series]
    """The columns that hold dates, as numbers."""

    def run(self, state: State, known: Statistics, rows: Any = slice(None)) -> Any:
        """With these statistics in place of the rows' own."""
        values = known.values
        return self._run(state, lambda key, part: values[key] if key in values else part(), rows)

    def measure(self, state: State) -> tuple[Any, Statistics]:
        """The value on a whole table, and each largest part of it that has no value by row."""
        found = Statistics()
        index = next((column.index for column in self.columns.values()), pd.Index([]))

        def note(key: int, part: Callable[[], Any]) -> Any:
            before, value = dict(found.values), part()
            if _is_statistic(value, index):
                found.values = before | {key: value}
            return value

        whole = self._run(state, note, slice(None))
        some = np.unique(np.linspace(0, len(index) - 1, TRIED_ROWS).astype(int))[::-1]
        trials = [some, some[:1], some[-1:], some[[len(some) // 2]]]
        found.suffice = all(self._repeats(whole, deepcopy(state), found, at) for at in trials)
        return whole, found

    def _repeats(self, whole: Any, state: State, known: Statistics, rows: np.ndarray) -> bool:
        try:
            alone, among = _cells(self.run(state, known, rows)), _cells(whole)[rows]
            if alone.dtype.kind in "biuf" and alone.shape == among.shape:
                return np.allclose(alone, among, rtol=1e-9, atol=1e-12, equal_nan=True)
            return np.array_equal(alone, among)
        except Exception:  # whatever code that needs all the rows may raise without them
            return False

    def _run(self, state: State, part: Callable[..., Any], rows: Any) -> Any:
        names = NAMES | {"_states": state, "_part": part}
        names |= {name: column.iloc[rows] for name, column in self.columns.items()}
        names |= {f"{name}_days": column.iloc[rows] for name, column in self.days.items()}
        return eval(_compiled(self.text, frozenset(self.days)), names)


def _is_statistic(value: Any, rows: pd.Index) -> bool:
    if isinstance(value, pd.Series | pd.DataFrame):
        return not value.index.equals(rows)
    if isinstance(value, np.ndarray):
        return value.shape[:1] != rows.shape
    return bool(pd.api.types.is_scalar(value))


def _cells(value: Any) -> np.ndarray:
    value = value.data if isinstance(value, Categorical) else value
    return np.column_stack([*value.values()]) if isinstance(value, Mapping) else np.asarray(value)


def _takes_dates(node: ast.AST) -> bool:
    """As in `day.dt.year`, where the date itself is meant, and not its number."""
    if isinstance(node, ast.Call):
        return ast.unparse(node).endswith(".astype(str)")
    return isinstance(node, ast.Attribute) and node.attr in ("dt", "str")


@lru_cache(maxsize=4096)
def _compiled(code: str, dated: frozenset[str]) -> CodeType:
    tree = _Parts().visit(_Rewriting(dated).visit(ast.parse(code, mode="eval")))
    return compile(ast.fix_missing_locations(tree), "<formula>", "eval")


class _Parts(ast.NodeTransformer):
    """Hands to `_part`, numbered and not yet computed, whatever might be a statistic."""

    def __init__(self) -> None:
        self._count = 0

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Lambda | ast.ListComp | ast.GeneratorExp):  # run once for each row
            return node
        has_column = "_column" in ast.unparse(node)
        self.generic_visit(node)
        if not has_column or not isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
            return node
        self._count += 1
        return ast.parse(f"_part({self._count}, lambda: {ast.unparse(node)})", mode="eval").body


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
        if is_condition(node):
            return self.generic_visit(node)
        return ast.BinOp(self._cast(node.left, node.op), node.op, self._cast(node.right, node.op))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(node.op, self._cast(node.operand, node.op))

    def _cast(self, operand: ast.expr, operator: ast.AST) -> ast.expr:
        if isinstance(operator, ast.BitXor):  # a power, mistyped, which must not pass for logic
            return self.visit(operand)
        cast = "_flag" if type(operator) in LOGIC else "_number"
        if cast == "_number" and ".astype(int)" in ast.unparse(operand):  # whose labels stay whole
            return self.visit(operand)
        return ast.Call(ast.Name(cast, ast.Load()), [self.visit(operand)], [])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name in ("C", "factor") and node.args and isinstance(node.args[0], ast.Name):
            return node  # whose levels are the dates themselves
        if _takes_dates(node) and isinstance(getattr(node.func, "value", None), ast.Name):
            return node
        self.generic_visit(node)
        if name.removeprefix("np.") in (*FUNCTIONS, "clip"):
            node.args = [ast.Call(ast.Name("_number", ast.Load()), [arg], []) for arg in node.args]
        if name == "np.clip" and {keyword.arg for keyword in node.keywords} <= {"a_min", "a_max"}:
            node.func = ast.Name("clip", ast.Load())
        if getattr(NAMES.get(name), "__is_stateful_transform__", False):
            self._transforms += 1
            state = ast.parse(f"_states[{self._transforms}]", mode="eval").body
            node.keywords.append(ast.keyword("_state", state))
        return node
