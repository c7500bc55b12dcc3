"""A schema's rules, ready to be tried on rows."""

from dataclasses import dataclass

import numpy as np

from dipstick.schemas.conditions.contradictions import may_be_missing, search_row
from dipstick.schemas.conditions.trees import Node
from dipstick.schemas.conditions.truth import boundaries, evaluate
from dipstick.schemas.schema import Schema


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
        return evaluate(self.tree, {j: array[:, j] for j in self.columns}) != 0

    def boundaries(self, array: np.ndarray, column: int) -> list[np.ndarray]:
        """Values of a column without levels at which the rule can change, given the other columns.

        Each array has a value for every row, or NaN. It need not be whole or within the bounds.
        """
        return boundaries(self.tree, {j: array[:, j] for j in self.columns}, column)


def compile_rules(schema: Schema) -> list[Rule]:
    return [Rule(str(rule), schema.parsed(rule)) for rule in schema.rules]


def check_satisfiable(schema: Schema) -> np.ndarray | None:
    """Refuse rules that provably no row can meet, and name as few of them as suffice.

    Returns a coded row that meets every rule, or None if the search could not decide.
    """
    row, decided = np.array([field.bounds[0] for field in schema.fields], float), True
    for rules in _linked(compile_rules(schema)):
        trees = [rule.tree for rule in rules]
        optional = may_be_missing(trees, schema.fields)
        outcome = search_row(trees, schema.fields, optional)
        if outcome.row:
            row[list(outcome.row)] = list(outcome.row.values())
        if not outcome.contradictory:
            decided &= bool(outcome.row)
            continue
        for spare in list(rules):
            others = [rule for rule in rules if rule is not spare]
            if search_row([rule.tree for rule in others], schema.fields, optional).contradictory:
                rules = others
        listed = " and ".join(f'"{rule.text[:200]}"' for rule in rules)
        raise ValueError(
            f"No row within the schema's bounds and levels can meet {listed}. "
            f"Correct or delete {'one of these rules' if rules[1:] else 'that rule'}."
        )
    return row if decided else None


def _linked(rules: list[Rule]) -> list[list[Rule]]:
    """Groups of rules such that no two groups share a column."""
    groups: list[list[Rule]] = []
    for rule in rules:
        near = [g for g in groups if any(set(rule.columns) & set(other.columns) for other in g)]
        groups = [g for g in groups if g not in near] + [[*(r for g in near for r in g), rule]]
    return groups
