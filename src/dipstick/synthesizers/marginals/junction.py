"""A junction tree: larger tables that hold overlapping ones, and can be sampled in turn."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)


def overlapping(groups: Collection[tuple[Name, ...]]) -> list[tuple[Name, ...]]:
    uses = Counter(column for group in groups for column in group)
    return [group for group in groups if any(uses[column] > 1 for column in group)]


def cliques(groups: Iterable[tuple[Name, ...]], sizes: Mapping[Name, int]) -> list[set[Name]]:
    """Each group lies in a clique, and what a clique shares with earlier ones lies in one of them.

    Columns are eliminated greedily: next goes the one whose neighbours make the smallest table.
    """
    around: dict[Name, set[Name]] = {column: set() for column in sizes}
    for group in groups:
        for column in group:
            around[column].update(group)
    around = {column: clique for column, clique in around.items() if clique}
    eliminated: list[tuple[Name, set[Name]]] = []
    while around:
        column = min(around, key=lambda c: math.prod(sizes[other] for other in around[c]))
        neighbours = around.pop(column) - {column}
        for other in neighbours:
            around[other] = (around[other] | neighbours) - {column}
        eliminated.append((column, neighbours))
    found: list[set[Name]] = []
    for column, neighbours in reversed(eliminated):
        if neighbours in found:
            found[found.index(neighbours)].add(column)
        else:
            found.append({column, *neighbours})
    return found
