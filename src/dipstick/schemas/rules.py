"""A schema's rules, tried on the rows of a coded table.

The logic is SQL's. A condition is 1, 0 or unknown (NaN), arithmetic and comparisons with a missing
value are unknown, and a row breaks a rule only if the rule is 0.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from itertools import islice, product

import numpy as np

from dipstick.schemas.conditions import Node
from dipstick.schemas.field import Field
from dipstick.schemas.schema import Schema

ROUNDING = 1e-13
"""Results of arithmetic that differ by this share of their operands are equal: 0.1 + 0.2 == 0.3."""


@dataclass(frozen=True, eq=False)
class Rule:
    text: str
    tree: Node

    @property
    def columns(self) -> tuple[int, ...]:
        """The positions of its fields, in order."""
        return self.tree.columns

    def holds(self, array: np.ndarray) -> np.ndarray:
        """Which rows of a coded table meet the rule. Only its own columns are looked at."""
        return _evaluate(self.tree, {j: array[:, j] for j in self.columns}) != 0

    def boundaries(self, array: np.ndarray, column: int) -> list[np.ndarray]:
        """Values of a column without levels at which the rule can change, given the other columns.

        Each array has a value for every row, or NaN. It need not be whole or within the bounds.
        """
        return _boundaries(self.tree, {j: array[:, j] for j in self.columns}, column)


def compile_rules(schema: Schema) -> list[Rule]:
    return [Rule(str(rule), schema.parsed(rule)) for rule in schema.rules]


def may_be_missing(trees: Sequence[Node], fields: Sequence[Field]) -> set[int]:
    """The optional columns whose absence a rule mentions.

    Missing values meet any comparison, but rules that nothing else can meet are a mistake.
    """
    named = set()
    for node in (node for tree in trees for node in tree.walk()):
        if node.op == "missing":
            named |= set(node.columns)
        if node.op == "among":
            named |= {a.value for i, a in enumerate(node.args) for r in node.table if r[i] is None}
    return {j for j in named if not fields[j].constraints.required}


def _evaluate(node: Node, columns: Mapping[int, np.ndarray]) -> np.ndarray:
    """`columns` has the codes or values at each position that the tree names."""
    if node.op == "number":
        return np.array(float(node.value))
    if node.op == "column":
        values = columns[node.value]
        if not node.table:
            return values
        return np.append(node.table, np.nan)[np.nan_to_num(values, nan=-1).astype(np.intp)]
    args = (_evaluate(arg, columns) for arg in node.args)
    with np.errstate(all="ignore"):
        match node.op:
            case "+":
                return reduce(np.add, args)
            case "*":
                return reduce(np.multiply, args)
            case "/":
                top, bottom = args
                return np.where(bottom == 0, np.nan, top / bottom)
            case "abs":
                return np.abs(*args)
            case "missing":
                return np.isnan(*args).astype(float)
            case "not":
                return 1 - next(args)
            case "and":
                return reduce(lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b), args)
            case "or":
                return reduce(lambda a, b: np.where((a == 1) | (b == 1), 1.0, a + b), args)
            case "among":
                return _among(np.column_stack(list(args)), np.array(node.table, float))
        return _compare(node, *args, columns=columns)


def _compare(
    node: Node, left: np.ndarray, right: np.ndarray, *, columns: Mapping[int, np.ndarray]
) -> np.ndarray:
    gap = right - left
    if any(side.op in ("+", "*", "/", "abs") for side in node.args):
        slack = ROUNDING * sum(_magnitude(side, columns) for side in node.args)
        gap = np.where(np.abs(gap) <= np.minimum(slack, 0.5), 0, gap)  # whole numbers stay apart
    met = {"<": np.greater, "<=": np.greater_equal, "==": np.equal}[node.op](gap, 0)
    return np.where(np.isnan(gap), np.nan, met)


def _magnitude(node: Node, columns: Mapping[int, np.ndarray]) -> np.ndarray:
    """The value if nothing cancelled, to which the rounding error is proportional."""
    if node.op in ("+", "*", "abs"):
        parts = (_magnitude(arg, columns) for arg in node.args)
        return reduce(np.multiply if node.op == "*" else np.add, parts)
    if node.op == "/":
        return _magnitude(node.args[0], columns) / np.abs(_evaluate(node.args[1], columns))
    return np.abs(_evaluate(node, columns))


def _among(rows: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """1 where some allowed combination agrees with all the values that a row has."""
    found = np.zeros(len(rows))
    present = ~np.isnan(rows)
    pending = np.arange(len(rows))
    while len(pending):
        pattern = present[pending[0]]
        alike = (present[pending] == pattern).all(axis=1)
        at, pending = pending[alike], pending[~alike]
        # Number the allowed prefixes column by column, so that the keys stay small.
        mine, theirs, agrees = np.zeros(len(at), int), np.zeros(len(allowed), int), True
        for j in np.flatnonzero(pattern):
            values, codes = np.unique(allowed[:, j], return_inverse=True)
            code, known = _locate(values, rows[at, j])
            prefixes, theirs = np.unique(theirs * len(values) + codes, return_inverse=True)
            mine, follows = _locate(prefixes, mine * len(values) + code)
            agrees = agrees & known & follows
        found[at] = agrees
    return found


def _locate(ordered: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    at = np.searchsorted(ordered, values).clip(max=len(ordered) - 1)
    return at, ordered[at] == values


def _boundaries(tree: Node, columns: Mapping[int, np.ndarray], position: int) -> list[np.ndarray]:
    """Where each comparison is an equality, solved as if it were linear in the column."""
    rows, found = len(columns[position]), []

    def gap(node: Node, at: np.ndarray) -> np.ndarray:
        left, right = (_evaluate(side, {**columns, position: at}) for side in node.args)
        return right - left

    for node in (node for node in tree.walk() if position in node.columns):
        if node.op == "among":
            index = [arg.value for arg in node.args].index(position)
            listed = {row[index] for row in node.table} - {None}
            found += [np.broadcast_to(float(value), rows) for value in sorted(listed)]
        elif node.op in ("<", "<=", "==") and any(a.kind != "condition" for a in node.args):
            for variant in map(_multiplied_out, islice(_signed(node), 16)):
                root, wide = np.zeros(rows), 2.0**20
                with np.errstate(all="ignore"):
                    slope = (gap(variant, root + wide) - gap(variant, root)) / wide
                    for _ in range(3):  # the later steps remove the first's rounding error
                        root = root - gap(variant, root) / slope
                found.append(np.where(np.isfinite(root), root, np.nan))
    return found


def _signed(node: Node) -> Iterator[Node]:
    """The tree with each absolute value taken as its argument, and as the negative of that."""
    for args in product(*(list(islice(_signed(arg), 16)) for arg in node.args)):
        if node.op == "abs":
            yield args[0]
            yield Node("*", "number", (Node("number", "number", value=Fraction(-1)), args[0]))
        else:
            yield replace(node, args=args)


def _multiplied_out(node: Node) -> Node:
    """a / b == c as a == b * c, which is linear in b too."""
    for ratio, other in (node.args, node.args[::-1]):
        if ratio.op == "/":
            return replace(node, args=(ratio.args[0], Node("*", "number", (ratio.args[1], other))))
    return node
