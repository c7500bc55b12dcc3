"""A model formula as its outcome, its terms and their factors, and the value of each factor."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Term, Token

from dipstick.formulas.columns import Labels, labels_of, timestamps
from dipstick.formulas.interpreter import NotRowWise, Program, State, is_condition, translate
from dipstick.formulas.python_code import Code, Statistics
from dipstick.models.arrays import Floats

MAX_TERMS = 2000
NOT_COLUMNS = {"np", "contr", "int", "float", "str", "bool", "Treatment", "Sum", "Helmert", "Poly"}
HINTS = {
    "offset": " Give an offset with --offset.",
    "cluster": " Give clusters with --cluster.",
    "Surv": " It belongs before the ~.",
}


def quoted(column: str) -> str:
    """A column's name as a formula spells it."""
    return column if column.isidentifier() else f"`{column}`"


@dataclass
class Expression:
    """One factor of a formula. Transforms such as `scale` keep what they learn on first use."""

    text: str
    columns: list[str]
    code: str | None = None
    """With the j-th of `columns` as `_columnj`. None for a bare column."""
    state: State = field(default_factory=lambda: defaultdict(dict))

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

    @cached_property
    def takes_constants(self) -> bool:
        """Whether this may learn from the whole table, as `x.mean()` and a spline do."""
        return any(
            isinstance(node, ast.Attribute | ast.Subscript | ast.MatMult)
            or (isinstance(node, ast.Call) and ast.unparse(node.func) not in ("I", "log"))
            for node in ast.walk(ast.parse(self.code or "0"))
        )

    @property
    def adds_conditions(self) -> bool:
        """Which means "or", as in NumPy, where R would count them."""
        nodes = ast.walk(ast.parse(self.code or "0", mode="eval"))
        sums = (n for n in nodes if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Add))
        return any(map(is_condition, sums))

    def as_written(self, node: ast.AST) -> str:
        """A part of the code, with the columns' own names."""
        aliases = {alias: quoted(name) for alias, name in self._aliases.items()}
        return re.sub(r"\b_column\d+\b", lambda m: aliases.get(m[0], m[0]), ast.unparse(node))

    def obstacle(self, texts: Collection[str], dates: Collection[str]) -> str | None:
        """Why this may not run on confidential rows, given which columns hold text and dates."""
        found = self._program(texts, dates)
        if isinstance(found, Program):
            return None
        return f"{self.as_written(found.node)} {found.reason}"

    def interpret(self, cells: Mapping[str, Floats | Labels], dates: Collection[str]) -> Any:
        """The value on confidential rows, which nothing but the interpreter sees."""
        program = self._program([n for n in cells if isinstance(cells[n], Labels)], dates)
        assert isinstance(program, Program)
        value = program.run({a: cells[n] for a, n in self._aliases.items()}, deepcopy(self.state))
        if program.column and self._aliases[program.column] in dates:
            value = timestamps(value)
        return program.factor(value) if program.factor else value

    def evaluate(
        self,
        table: pd.DataFrame,
        days: Mapping[str, pd.Series],
        learn: bool,
        statistics: dict[str, Statistics],
    ) -> Any:
        """The value on public rows, with the columns that hold dates as numbers in `days`.

        If this takes statistics of a table, it finds them in `statistics`, or else adds them.
        """
        if self.code is None:
            return days[self.text] if self.text in days else table[self.text]
        texts = [name for name in self.columns if table[name].dtype != float and name not in days]
        state, program = self.state if learn else deepcopy(self.state), self._program(texts, days)
        own = {alias: table[name] for alias, name in self._aliases.items()}
        dated = {alias: days[name] for alias, name in self._aliases.items() if name in days}
        try:
            with np.errstate(all="ignore"):  # the caller reports values that are not finite
                if isinstance(program, Program):
                    column = program.column
                    value = own[column] if column else _run(program, own | dated, state)
                    return program.factor(value) if program.factor else value
                code = Code(self.code, own, dated)
                if self.text in statistics:
                    return code.run(state, statistics[self.text])
                value, statistics[self.text] = code.measure(state)
                return value
        except Exception as error:
            hint = f" Column {texts[0]!r} holds text." if texts else ""
            hint = " Write a power as **." if "^" in self.text else hint
            hint = HINTS.get(self.function or "", hint)
            raise ValueError(f"{self.text} cannot be computed ({error}).{hint}") from error

    @property
    def _aliases(self) -> dict[str, str]:
        return {f"_column{j}": name for j, name in enumerate(self.columns)}

    def _program(self, texts: Collection[str], dates: Collection[str]) -> Program | NotRowWise:
        aliases = self._aliases.items()
        kinds = (frozenset(a for a, name in aliases if name in kind) for kind in (texts, dates))
        return translate(self.code or "_column0", *kinds)


def _run(program: Program, columns: Mapping[str, pd.Series], state: State) -> Any:
    cells = {n: c.to_numpy() if c.dtype == float else labels_of(c) for n, c in columns.items()}
    value = program.run(cells, state)
    return np.array(value.levels, dtype=object)[value.codes] if isinstance(value, Labels) else value


@dataclass(frozen=True)
class Formula:
    outcome: Expression
    terms: list[Term]
    """With each factor as a name to look up."""
    factors: dict[str, Expression]
    survival: list[Expression]
    """The time and any event in `Surv(...)`."""
    strata: list[Expression]
    """What is in `strata(...)`, which is no term."""


def parse_formula(formula: str) -> Formula:
    parsed = _parse(formula)
    outcome, terms = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not all(isinstance(side, formulaic.SimpleFormula) for side in (outcome, terms)):
        raise ValueError(f"{formula!r} needs an outcome before ~, and no part after a |.")
    assert outcome is not None and terms is not None
    if not 0 < len(terms) <= MAX_TERMS:
        raise ValueError(f"A formula may have 1 to {MAX_TERMS:,} terms, not {len(terms):,}.")
    factors = {f.expr: _expression(f) for t in terms for f in t.factors if not _is_literal(f)}
    strata = []
    for name in [name for name, factor in factors.items() if factor.function == "strata"]:
        if any(len(term.factors) > 1 and name in term.factors for term in terms):
            raise ValueError(f"{name} cannot be in an interaction. Use the column itself there.")
        strata += _arguments(factors.pop(name), "strata(g)", ())
        terms = [term for term in terms if name not in term.factors]
    lookups = [
        Term(f if _is_literal(f) else Factor(f.expr, eval_method="lookup") for f in term.factors)
        for term in terms
    ]
    response = _single(outcome, formula, "The outcome")
    if response.text in factors:
        raise ValueError(f"{response.text} is the outcome, so it cannot also be a predictor.")
    for before, token in pairwise(tokenize(formula)):
        if token.token in ("^", "**") and before.token != ")":
            raise ValueError(
                f"In a formula, {before.token}{token.token}2 is {before.token} crossed with "
                f"itself, which adds nothing. Write a power as I({before.token}**2)."
            )
    survival = []
    if response.function == "Surv":
        survival = _arguments(response, "Surv(time, event)", ("time", "event"))
    return Formula(response, lookups, factors, survival, strata)


def parse_expression(text: str, role: str) -> Expression:
    """A column or a function of columns, such as an offset. A bare name needs no backticks."""
    if not re.search(r"[(`{]", text):
        return Expression(text, [text])
    return _single(_parse(f"0 + {text}"), text, role)


def _parse(text: str) -> Any:
    if re.search(r"[~+]\s*\.\s*($|[-+])", text):
        raise ValueError("Name the predictors: a dot would take in row names and identifiers too.")
    try:
        return formulaic.Formula(text)
    except (FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0]
        hint = "Put a name with spaces in `backticks`, and write a factor as C(name)."
        if "`|`" in reason:
            hint = "For random effects, fit each copy elsewhere and pool the estimates."
        raise ValueError(f"Cannot parse {text!r}: {reason} {hint}") from error


def _single(terms: Any, text: str, role: str) -> Expression:
    """The one factor before any ~. A formula reads `a - b` as a without b, so that is refused."""
    factors = [factor for term in terms for factor in term.factors]
    operator = next((t.token for t in tokenize(text) if t.kind is Token.Kind.OPERATOR), "~")
    if len(factors) != 1 or _is_literal(factors[0]) or not operator.startswith("~"):
        raise ValueError(f"{role} must be one column or one function. Put arithmetic in I(...).")
    return _expression(factors[0])


def _arguments(call: Expression, usage: str, names: tuple[str, ...]) -> list[Expression]:
    """Each argument as an expression. With no `names`, there may be any number of them."""
    node = ast.parse(call.code or "", mode="eval").body
    assert isinstance(node, ast.Call)
    keywords = {keyword.arg: keyword.value for keyword in node.keywords}
    nodes = node.args + [keywords.pop(n) for n in names[len(node.args) :] if n in keywords]
    if keywords or not nodes or (names and len(nodes) > len(names)):
        more = " Late entry, as in Surv(start, stop, event), is not supported." if names else ""
        raise ValueError(f"{call.text} should look like {usage}.{more}")
    parts = [_expression(Factor(call.as_written(node), eval_method="python")) for node in nodes]
    return [Expression(p.columns[0], p.columns) if p.code == "_column0" else p for p in parts]


def _is_literal(factor: Factor) -> bool:
    return factor.eval_method is Factor.EvalMethod.LITERAL


def _expression(factor: Factor) -> Expression:
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return Expression(factor.expr, [factor.expr])
    columns: list[str] = []

    def alias(name: str) -> str:
        if name not in columns:
            columns.append(name)
        return f"_column{columns.index(name)}"

    quoted = r"`([^`]*)`|\bQ\('([^']*)'\)"
    tree = ast.parse(re.sub(quoted, lambda m: alias(m[1] or m[2]), factor.expr), mode="eval")
    functions = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node not in functions and node.id not in NOT_COLUMNS:
            node.id = node.id if node.id.startswith("_column") else alias(node.id)
    return Expression(factor.expr, columns, ast.unparse(tree))
