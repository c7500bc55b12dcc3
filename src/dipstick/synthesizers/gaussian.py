"""What the synthesizers built on the Gaussian mechanism declare in common."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Plan, Skip, Synthesizer

if TYPE_CHECKING:
    from dipstick.formulas.analysis import Analysis
    from dipstick.schemas.schema import Schema

Group = tuple[str, ...]
MISSING_FLAG = "\0missing"
"""Ends the name of a column that says where another is missing. No table's own name has a NUL."""


def unusable_budget(total: Budget) -> Skip | None:
    if 0 < total.epsilon < math.inf and 0 < total.delta < 1:
        return None
    return Skip("the Gaussian mechanism needs a finite ε above 0 and a δ between 0 and 1")


def maximal(groups: Iterable[Group]) -> list[Group]:
    """The groups that lie inside no other, each once."""
    distinct = {frozenset(group): group for group in groups if group}
    return [group for key, group in distinct.items() if not any(key < other for other in distinct)]


@dataclass(frozen=True)
class GaussianSynthesizer(Synthesizer):
    """Reads the rows only through one vector of sums, which gets fresh noise for each copy."""

    private = True
    composition = "gaussian"
    categories_only: ClassVar[bool] = False
    """Whether it counts every column's values, so that numbers must come on a grid."""

    analyses: tuple[Group, ...] = ()
    """The columns of each analysis that the copies should support."""

    def __post_init__(self) -> None:
        super().__post_init__()
        # Settings read from YAML or JSON arrive as lists.
        object.__setattr__(self, "analyses", tuple(map(tuple, self.analyses)))

    def told(self, schema: Schema, analyses: Sequence[Analysis]) -> Self:
        """Takes each analysis's columns, and evaluates no formula."""
        if not analyses:
            return self
        from dipstick.formulas.design import design_for  # Snakemake reads this module without it.

        groups = (tuple(design_for(analysis, schema).columns) for analysis in analyses)
        return replace(self, analyses=(*self.analyses, *groups))

    @abstractmethod
    def groups(self, domain: Domain) -> list[Group]:
        """The sets of columns that are measured together. No other dependence is kept."""

    @abstractmethod
    def cells(self, domain: Domain) -> int:
        """The number of cells in the largest group."""

    @abstractmethod
    def sensitivity(self, domain: Domain) -> float:
        """The furthest that adding or removing a row moves the vector, in Euclidean length."""

    @abstractmethod
    def obstacle(self, domain: Domain) -> str | None:
        """Why the method cannot take these columns, if it cannot."""

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if skip := unusable_budget(total):
            return skip
        unknown = {name for group in self.analyses for name in group} - {c.name for c in domain}
        if unknown:
            return Skip(f"an analysis names {min(unknown)!r}, which is not a column")
        if reason := self.obstacle(domain):
            return Skip(reason)
        return Plan(total, copies, seconds=2e-3 + 1e-7 * rows * len(domain))
