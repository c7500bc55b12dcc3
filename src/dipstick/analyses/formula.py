"""Parsing a model formula into its outcome, its terms and their factors."""

import ast
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import formulaic
from formulaic.errors import FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Term, Token

from dipstick.analyses.expression import Expression

MAX_TERMS = 2000
NOT_COLUMNS = {"np", "contr", "int", "float", "str", "bool", "Treatment", "Sum", "Helmert", "Poly"}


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
