"""A test of one figure, its outcome, and how outcomes add up to a claim's verdict."""

import math
from dataclasses import dataclass

from dipstick.papers.ganev.report.verdicts import NOT_REPRODUCED, REPRODUCED

EXPLAINED, TOO_FEW = "explained", "not enough replications"
WORST_FIRST = (NOT_REPRODUCED, TOO_FEW, EXPLAINED, REPRODUCED)


@dataclass(frozen=True)
class Range:
    """Where a claim puts a figure: between the limits or, with `outside`, beyond either."""

    low: float = -math.inf
    high: float = math.inf
    outside: bool = False

    def holds(self, low: float, high: float) -> bool:
        """Whether all of an interval is where the claim puts it. One with a NaN never is."""
        if self.outside:
            return high < self.low or low > self.high
        return self.low < low and high < self.high

    def fails(self, low: float, high: float) -> bool:
        """Whether none of it is."""
        return Range(self.low, self.high, not self.outside).holds(low, high)

    def __str__(self) -> str:
        low, high = (f"{limit:,g}".replace("-", "−") for limit in (self.low, self.high))
        if math.isinf(self.low) or math.isinf(self.high):
            return f"below {high}" if math.isinf(self.low) else f"above {low}"
        return f"{'outside' if self.outside else 'within'} {low} to {high}"


@dataclass(frozen=True)
class Evidence:
    """The paper's figure, and ours with its 95% interval."""

    figure: str
    test: Range
    published: float
    value: float
    low: float
    high: float
    replications: int
    outcome: str
    explanation: str = ""

    @property
    def contradicted(self) -> bool:
        return self.test.fails(self.published, self.published)

    @property
    def remark(self) -> str:
        own = "The paper's own figure fails this test." if self.contradicted else ""
        return f"{own} {self.explanation}".strip()


@dataclass(frozen=True)
class Judged:
    claim: str
    evidence: list[Evidence]
    remark: str = ""

    @property
    def deciding(self) -> Evidence:
        """The first test with the worst outcome: a claim stands only with all of them."""
        return min(self.evidence, key=lambda test: WORST_FIRST.index(test.outcome))

    @property
    def verdict(self) -> str:
        return self.deciding.outcome


@dataclass(frozen=True)
class Paper:
    name: str
    topic: str
    claims: list[Judged]
    basis: str
    """What the verdicts rest on, in words."""
    cells: dict[str, int]
    """How many cells are published and, of those, covered, agree, differ and undecided."""


def tally(published: int, agree: int, differ: int, undecided: int) -> dict[str, int]:
    covered = {"agree": agree, "differ": differ, "undecided": undecided}
    return {"published": published, "covered": sum(covered.values()), **covered}
