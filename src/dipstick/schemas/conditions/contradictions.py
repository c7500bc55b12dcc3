"""Finding a row that meets some rules, or proving that there is none.

The search tries each way in which the rules could hold. A part whose columns have few values is
tabulated, and any other comparison becomes linear inequalities, which are solved exactly. What is
not linear is relaxed to a range, and a search that grows too long gives up. So a contradiction can
be missed, but none is ever found where there is none.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from dipstick.schemas.conditions.inequalities import Inequality, Sum, solve
from dipstick.schemas.conditions.trees import Node
from dipstick.schemas.conditions.truth import evaluate
from dipstick.schemas.field import Field

MOST_STEPS = 2_000
MOST_DOUBTS = 20
MOST_EAGER = 12
MOST_CELLS = 300_000
MOST_LISTED_VALUES = 500

# A condition, with the truth value that it has unless it is unknown.
Goal = tuple[Node, bool]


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


@dataclass(frozen=True)
class _Case:
    """What is known of a row. A column with too many values to list has 0 for "present"."""

    goals: tuple[Goal, ...]
    values: dict[int, np.ndarray]
    inequalities: tuple[Inequality, ...] = ()

    def within(self, position: int, values: np.ndarray) -> "_Case":
        return replace(self, values=self.values | {position: values})

    def wanting(self, *goals: Goal) -> "_Case":
        return replace(self, goals=(*goals, *self.goals))


@dataclass(frozen=True)
class Outcome:
    contradictory: bool
    row: dict[int, float] | None = None
    """Coded values, by their positions, that meet the rules."""


def search_row(
    trees: Sequence[Node], fields: Sequence[Field], optional: Collection[int]
) -> Outcome:
    search, values = _Search(fields), {}
    for j in {j for tree in trees for j in tree.columns}:
        low, high = fields[j].bounds
        present = np.arange(low, high + 1) if search.listed(j) else [0]
        values[j] = np.append(present, [np.nan] * (j in optional))
    # Narrow rules go first, because they branch least.
    goals = tuple((tree, True) for tree in sorted(trees, key=lambda tree: len(tree.columns)))
    stack, doubts = [iter([_Case(goals, values)])], 0
    for _ in range(MOST_STEPS):
        while stack and (case := next(stack[-1], None)) is None:
            stack.pop()
        if not stack or case is None or doubts > MOST_DOUBTS:
            return Outcome(contradictory=not doubts)
        if case.goals:
            stack.append(search.branches(replace(case, goals=case.goals[1:]), *case.goals[0]))
        elif (row := search.candidate(case)) is not None:
            columns = {j: np.array([value]) for j, value in row.items()}
            if all(evaluate(tree, columns).item() != 0 for tree in trees):
                return Outcome(False, row)
            if open_ := [j for j in row if search.listed(j) and len(case.values[j]) > 1]:
                stack.append(
                    iter([case.within(open_[0], v) for v in case.values[open_[0]][:, None]])
                )
            else:
                doubts += 1
    return Outcome(contradictory=False)


class _Search:
    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields = fields

    def listed(self, position: int) -> bool:
        field = self._fields[position]
        width = field.bounds[1] - field.bounds[0]
        return bool(field.levels) or (field.whole and width < MOST_LISTED_VALUES)

    def branches(self, case: _Case, node: Node, truth: bool) -> Iterator[_Case]:
        """Cases that between them hold every row in which the condition is `truth` or unknown."""
        cells = math.prod(len(case.values[j]) for j in node.columns)
        if node.op == "missing" or (cells <= MOST_CELLS and all(map(self.listed, node.columns))):
            yield from self._tabulated(case, node, truth)
        elif node.op == "not":
            yield case.wanting((node.args[0], not truth))
        elif node.op == ("and" if truth else "or"):
            yield case.wanting(*((arg, truth) for arg in node.args))
        elif node.op in ("and", "or"):
            yield from (case.wanting((arg, truth)) for arg in node.args)
        elif node.op == "==" and all(arg.kind == "condition" for arg in node.args):
            left, right = node.args
            yield from (case.wanting((left, it), (right, it == truth)) for it in (True, False))
        elif node.op == "among":
            yield from (case.wanting(*map(_holding, node.args, row)) for row in node.table)
        elif any(_may_divide_by_zero(part) for part in node.walk()):
            yield case
        else:
            yield from self._compared(case, node, truth)

    def _tabulated(self, case: _Case, node: Node, truth: bool) -> Iterator[_Case]:
        """Fix one column after another, until all that remains of the goal is the last's values."""
        axes = [case.values[j] for j in node.columns]
        grid = dict(zip(node.columns, map(np.ravel, np.meshgrid(*axes)), strict=True))
        met = evaluate(node, grid) != (not truth)
        if met.all():
            yield case
        elif met.any():
            first, *others = [j for j in node.columns if len(case.values[j]) > 1]
            values = np.unique(grid[first][met])
            if not others:
                yield case.within(first, values)
            for value in values[:, None] if others else ():
                yield case.within(first, value).wanting((node, truth))

    def _compared(self, case: _Case, node: Node, truth: bool) -> Iterator[_Case]:
        """First with every column present, and then with one of them missing."""
        absent = {j: np.isnan(case.values[j]) for j in node.columns}
        if any(mask.all() for mask in absent.values()):
            yield case
            return
        present = replace(
            case, values=case.values | {j: case.values[j][~absent[j]] for j in absent}
        )
        gap = _linear(node.args[1]) + _linear(node.args[0]) * Fraction(-1)
        above, below = Inequality(gap), Inequality(gap * Fraction(-1))
        options = {
            ("<=", True): [[above]],
            ("<", True): [[above.strictly()]],
            ("==", True): [[above, below]],
            ("<=", False): [[below.strictly()]],
            ("<", False): [[below]],
            ("==", False): [[above.strictly()], [below.strictly()]],
        }
        for option in options[node.op, truth]:
            narrowed = replace(present, inequalities=(*case.inequalities, *option))
            # A small system is solved at once, to prune. A large one waits for the last goal.
            if len(narrowed.inequalities) > MOST_EAGER or self._solve(narrowed) is not None:
                yield narrowed
        yield from (case.within(j, np.array([np.nan])) for j in absent if absent[j].any())

    def candidate(self, case: _Case) -> dict[int, float] | None:
        """A row to try, or None if the case has none."""
        if (solution := self._solve(case)) is None:
            return None
        row = {
            j: values[0] + (0 if self.listed(j) else self._fields[j].bounds[0])
            for j, values in case.values.items()
        }
        for node, value in solution.items():
            if node.op == "column" and self.listed(node.value):
                nearest = np.abs(evaluate(node, case.values) - float(value)).argmin()
                row[node.value] = case.values[node.value][nearest]
            elif node.op == "column":
                row[node.value] = np.clip(float(value), *self._fields[node.value].bounds)
        return row

    def _solve(self, case: _Case) -> dict[Node, Fraction] | None:
        sums = [each.sum for each in case.inequalities]
        unknowns: dict[Node, None] = {}
        for each in sums:  # which grows, because an absolute value has unknowns inside it
            sums += [
                _linear(x.args[0]) for x in each.weights if x.op == "abs" and x not in unknowns
            ]
            unknowns |= dict.fromkeys(each.weights)
        system, whole = list(case.inequalities), set()
        for node in unknowns:
            low, high = self._range(node, case)
            system.append(Inequality(Sum({node: Fraction(1)}, -low)))
            system.append(Inequality(Sum({node: Fraction(-1)}, high)))
            if node.op == "abs":
                signed = (_linear(node.args[0]) * Fraction(sign) for sign in (1, -1))
                system += [Inequality(Sum({node: Fraction(1)}) + inner) for inner in signed]
            if node.op == "column" and self._fields[node.value].whole:
                whole.add(node)
        return solve(system, whole)

    def _range(self, node: Node, case: _Case) -> tuple[Fraction, Fraction]:
        if node.op == "number":
            return node.value, node.value
        if node.op == "column":
            ends = self._fields[node.value].bounds
            if self.listed(node.value):
                values = evaluate(node, case.values)
                ends = np.nanmin(values), np.nanmax(values)
            return Fraction(str(ends[0])), Fraction(str(ends[1]))
        if node.kind == "condition" and node.op != "*":
            return Fraction(0), Fraction(1)
        parts = [self._range(arg, case) for arg in node.args]
        if node.op == "+":
            return sum(low for low, _ in parts), sum(high for _, high in parts)  # type: ignore[return-value]
        if node.op == "abs":
            return Fraction(0), max(map(abs, parts[0]))
        corners = [a * b if node.op == "*" else a / b for a in parts[0] for b in parts[1]]
        return min(corners), max(corners)


def _holding(column: Node, value: float | None) -> Goal:
    if value is None:
        return Node("missing", "condition", (column,)), True
    constant = Node("number", "number", value=Fraction(str(value)))
    return Node("==", "condition", (column, constant)), True


def _may_divide_by_zero(node: Node) -> bool:
    return node.op == "/" and node.args[1].op != "number"


def _linear(node: Node) -> Sum:
    """The tree as a weighted sum, in which whatever is not linear is an unknown of its own."""
    if node.op == "number":
        return Sum({}, node.value)
    if node.op == "+":
        return sum(map(_linear, node.args), Sum({}))
    if node.op in ("*", "/"):
        left, right = map(_linear, node.args)
        if not right.weights:
            return left * (right.constant if node.op == "*" else 1 / right.constant)
        if not left.weights:
            return right * left.constant
    return Sum({node: Fraction(1)})
