"""Noisy tables over the columns of each declared analysis, joined into one model."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, TypeVar

from dipstick.synthesizers.protocol import (
    Column,
    Domain,
    Engine,
    GaussianSynthesizer,
    Group,
    maximal,
)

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


SMALL_TABLE = 5_000
MOST_CELLS = 200_000
GRID_POINTS = 16
"""A numeric column is rounded at random to this many evenly spaced values."""


def size(column: Column) -> int:
    return column.levels or GRID_POINTS


def _cells(domain: Domain, group: Collection[str]) -> int:
    return math.prod(size(column) for column in domain if column.name in group)


@dataclass(frozen=True)
class Marginals(GaussianSynthesizer):
    """Rows keep the dependences within each table, and have no others."""

    name = "marginals"
    label = "Marginals"
    guarantee = (
        "(ε, δ)-differential privacy for all copies together, when a row is added or removed: the "
        "Gaussian mechanism on tables of counts over public levels."
    )
    engines: ClassVar = {"fast": Engine(f"{__name__}.measure", "core")}
    categories_only = True

    def groups(self, domain: Domain) -> list[Group]:
        """Each analysis's table, or its two-way tables if it is large, and the other columns alone.

        With no analysis declared, the full table if it is small.
        """
        every = tuple(column.name for column in domain)
        tables: list[Group] = []
        for analysis in self.analyses or [every]:
            names = tuple(name for name in every if name in analysis)
            if len(names) == 1 or _cells(domain, names) <= SMALL_TABLE:
                tables.append(names)
            elif self.analyses:
                tables.extend(combinations(names, 2))
        return maximal([*tables, *((name,) for name in every)])

    def cells(self, domain: Domain) -> int:
        return max(_cells(domain, group) for group in self.groups(domain))

    def sensitivity(self, domain: Domain) -> float:
        """A row adds 1 to one cell of each table."""
        return math.sqrt(len(self.groups(domain)))

    def obstacle(self, domain: Domain) -> str | None:
        for group in [*self.analyses, *self.groups(domain)]:
            if (cells := _cells(domain, group)) > MOST_CELLS:
                return (
                    f"the columns {', '.join(group)} make {cells:,} cells, and the limit is "
                    f"{MOST_CELLS:,}; declare smaller analyses, or merge levels in the schema"
                )
        joined = cliques(self.groups(domain), {column.name: size(column) for column in domain})
        if (cells := max((_cells(domain, c) for c in joined), default=0)) > MOST_CELLS:
            return (
                f"joining the analyses takes a table of {cells:,} cells, and the limit is "
                f"{MOST_CELLS:,}; declare fewer analyses, or ones that share fewer columns"
            )
        return None
