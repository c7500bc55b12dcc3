"""Finding a row that meets a schema's rules, or proving that there is none, with the solver Z3.

Z3 reasons in exact numbers and gives up at a time limit. So a contradiction can be missed, but
none is ever found where there is none.
"""

import math
import time
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, reduce
from operator import add, eq, le, lt, mul
from typing import Any

import numpy as np

from dipstick.schemas.conditions import Node
from dipstick.schemas.rules import Rule, compile_rules, may_be_missing
from dipstick.schemas.schema import Schema

MOST_SECONDS = 5.0

_OPERATORS = {"+": add, "*": mul, "<": lt, "<=": le, "==": eq}


def check_satisfiable(schema: Schema) -> np.ndarray | None:
    """Refuse rules that provably no row can meet, and name as few of them as suffice.

    Returns a coded row that meets every rule, or None if none was found.
    """
    row = np.array([field.bounds[0] for field in schema.fields], float)
    if not (rules := compile_rules(schema)):
        return row
    search = _Search(schema, rules)
    if search.contradictory(rules):
        for spare in list(rules):
            if search.contradictory(others := [rule for rule in rules if rule is not spare]):
                rules = others
        listed = " and ".join(f'"{rule.text[:200]}"' for rule in rules)
        raise ValueError(
            f"No row within the schema's bounds and levels can meet {listed}. "
            f"Correct or delete {'one of these rules' if rules[1:] else 'that rule'}."
        )
    if not search.found:
        return None
    row[list(search.found)] = list(search.found.values())
    # An exact solution may be lost in rounding it to floats.
    return row if all(rule.holds(row[None]) for rule in rules) else None


class _Search:
    """The rules as formulas about one unknown row."""

    def __init__(self, schema: Schema, rules: Sequence[Rule]) -> None:
        try:
            import z3
        except ImportError:
            raise ValueError(
                "A schema with rules needs z3-solver. Install dipstick[release], which brings it."
            ) from None
        # In a context of its own, the row that is found does not depend on earlier searches.
        self._z3, self._context = z3, z3.Context()
        self._cells, self._present, self._domain = {}, {}, []
        self._terms: dict[Node, tuple[Any, Any]] = {}
        optional = may_be_missing([rule.tree for rule in rules], schema.fields)
        for j in sorted({j for rule in rules for j in rule.columns}):
            field = schema.fields[j]
            unknown = z3.Int if field.whole or field.levels else z3.Real
            self._cells[j] = cell = unknown(f"x{j}", self._context)
            self._present[j] = z3.Bool(f"has{j}", self._context)
            low, high = map(self._number, field.bounds)
            self._domain += [low <= cell, cell <= high, z3.Or(self._present[j], j in optional)]
        terms = {rule: self._term(rule.tree) for rule in rules}
        self._met = {rule: z3.Implies(known, x == 1) for rule, (x, known) in terms.items()}
        self._deadline = time.monotonic() + MOST_SECONDS
        self.found: dict[int, float] = {}

    def contradictory(self, rules: Sequence[Rule]) -> bool:
        """Whether that is proved in the time that is left. A row that meets them is `found`."""
        if (seconds := self._deadline - time.monotonic()) <= 0:
            return False
        solver = self._z3.SimpleSolver(self._context)
        solver.set(timeout=math.ceil(1000 * seconds), ctrl_c=False)  # or Z3 swallows Ctrl-C
        solver.add(*self._domain, *(self._met[rule] for rule in rules))
        if (answer := solver.check()) == self._z3.sat:
            model = solver.model()
            for j, cell in self._cells.items():
                value = model.eval(cell, model_completion=True)
                value = value.approx(30) if self._z3.is_algebraic_value(value) else value
                present = model.eval(self._present[j], model_completion=True)
                self.found[j] = float(Fraction(value.as_string())) if present else np.nan
        return answer == self._z3.unsat

    def _number(self, value: float | Fraction) -> Any:
        """Whole numbers stay integers, about which Z3 can prove more."""
        exact = Fraction(str(value))
        return (self._z3.RealVal if exact % 1 else self._z3.IntVal)(str(exact), self._context)

    def _term(self, node: Node) -> tuple[Any, Any]:
        """The node's value, and whether it is known. As in `rules`, a condition is 0 or 1."""
        if node not in self._terms:
            value, known = self._translated(node)
            if self._z3.is_bool(value):
                value = self._z3.If(value, self._number(1), self._number(0))
            self._terms[node] = value, known
        return self._terms[node]

    def _translated(self, node: Node) -> tuple[Any, Any]:
        z3, always = self._z3, self._z3.BoolVal(True, self._context)
        if node.op == "number":
            return self._number(node.value), always
        if node.op == "column":
            value = cell = self._cells[node.value]
            for code, level in enumerate(node.table):
                value = z3.If(cell == code, self._number(level), value)
            return value, self._present[node.value]
        if node.op == "among":
            return self._among(node), always
        values, knowns = zip(*map(self._term, node.args), strict=True)
        known = z3.And(knowns)
        match node.op:
            case "missing":
                return z3.Not(known), always
            case "not":
                return values[0] == 0, known
            case "abs":
                return z3.Abs(*values), known
            case "and" | "or":
                decisive = int(node.op == "or")  # One such part settles it, whatever is unknown.
                parts = zip(values, knowns, strict=True)
                settled = z3.Or([z3.And(it, value == decisive) for value, it in parts])
                return settled if decisive else z3.Not(settled), z3.Or(settled, known)
            case "/":
                top, bottom = (z3.ToReal(value) if value.is_int() else value for value in values)
                return top / bottom, z3.And(known, bottom != 0)
        return reduce(_OPERATORS[node.op], values), known

    def _among(self, node: Node) -> Any:
        """Through Z3's own parser, which is many times faster than its Python interface."""

        @cache
        def agrees(j: int, value: float | None) -> str:
            equal = "false" if value is None else f"(= x{j} {self._number(value).sexpr()})"
            return f"(=> has{j} {equal})"

        positions = [arg.value for arg in node.args]
        rows = " ".join(f"(and {' '.join(map(agrees, positions, row))})" for row in node.table)
        unknowns = {str(x): x for j in positions for x in (self._cells[j], self._present[j])}
        return self._z3.parse_smt2_string(f"(assert (or {rows}))", {}, unknowns, self._context)[0]
