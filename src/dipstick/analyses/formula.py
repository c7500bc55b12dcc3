"""Parsing a model formula, and evaluating its factors on a table.

Only the formula's own text is ever evaluated. Columns reach it under made-up names, so nothing
that a file holds is run, and a column called `log` or `C` hides no function.
"""

import ast
import re
from dataclasses import dataclass, field
from functools import partial, update_wrapper
from itertools import pairwise
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Term, Token
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_eval

MAX_TERMS = 2000


@dataclass(frozen=True)
class Categorical:
    """What `C(...)` returns. Coding waits until the levels of every copy are known."""

    data: Any
    contrasts: Any = None
    levels: Any = None

    def __post_init__(self) -> None:
        if self.levels is not None and not pd.api.types.is_list_like(self.levels):
            raise ValueError("levels must be a list")


# A spline's knots come from the first copy, and later copies reach a little past them.
_SPLINE = update_wrapper(partial(TRANSFORMS["bs"], extrapolation="extend"), TRANSFORMS["bs"])
FUNCTIONS = TRANSFORMS | {"C": Categorical, "factor": Categorical, "sqrt": np.sqrt, "bs": _SPLINE}
NOT_COLUMNS = {"np", "contr", "int", "float", "str", "bool", "Treatment", "Sum", "Helmert", "Poly"}


@dataclass
class Expression:
    """One factor of a formula. Transforms such as `scale` keep what they learn on first use."""

    text: str
    columns: list[str]
    code: str | None = None  # None for a bare column
    state: dict[str, Any] = field(default_factory=dict)

    @property
    def is_code(self) -> bool:
        """Whether this makes a factor of one column's values, with the levels that they have."""
        code = self.code or ""
        return bool(re.match(r"(C|factor)\(_column0[,)]", code)) and "levels=" not in code

    def evaluate(self, frame: pd.DataFrame) -> Any:
        if self.code is None:
            return frame[self.text]
        names = FUNCTIONS | {f"_column{j}": frame[name] for j, name in enumerate(self.columns)}
        try:
            with np.errstate(all="ignore"):  # the caller reports values that are not finite
                return stateful_eval(self.code, names, None, self.state, None)
        except Exception as error:
            texts = [name for name in self.columns if frame[name].dtype != float]
            hint = f" Column {texts[0]!r} holds text." if texts else ""
            if "^" in self.text:
                hint = " Write a power as **."
            elif self.text.startswith("offset("):
                hint = " Give an offset with --offset."
            raise ValueError(f"{self.text} cannot be computed ({error}).{hint}") from error


def parse_formula(formula: str) -> tuple[Expression, list[Term], dict[str, Expression]]:
    """The outcome, the terms with each factor as a name to look up, and those factors."""
    if not isinstance(formula, str) or "~" not in formula:
        raise ValueError(f'A formula looks like "y ~ x + g", but this is {formula!r}.')
    parsed = _parse(formula)
    outcome, terms = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not all(isinstance(side, formulaic.SimpleFormula) for side in (outcome, terms)):
        raise ValueError(f"{formula!r} needs an outcome before ~, and no part after a |.")
    assert outcome is not None and terms is not None
    if not 0 < len(terms) <= MAX_TERMS:
        raise ValueError(f"A formula may have 1 to {MAX_TERMS:,} terms, not {len(terms):,}.")
    factors = {f.expr: _expression(f) for t in terms for f in t.factors if not _is_literal(f)}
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
    return response, lookups, factors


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
