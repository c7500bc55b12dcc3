"""A paper's claims, in forms that serve both papers.

A claim is a list of tests, each of one figure. Their outcomes add up to its verdict.
"""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import pandas as pd

from dipstick.papers.report import verdicts as v
from dipstick.render.numbers import count, significant

WORST_FIRST = (v.NOT_REPRODUCED, v.UNDECIDED, v.EXPLAINED, v.REPRODUCED)
ROUND_NUMBERS = sorted({n * 10**k for n in (*range(2, 11), 12, 15, 25) for k in range(4)})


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
class WeighedTest:
    """The paper's figure, and ours with its 95% interval."""

    figure: str
    test: Range
    published: float
    value: float
    low: float
    high: float
    replications: int
    outcome: str
    item: str
    """The name in the catalogue of the table or figure that shows it."""
    explanation: str = ""
    needed: float = 0
    """The runs that would decide an undecided test; NaN if nothing lets us estimate them."""
    doubtful: bool = False
    """Whether it would then fail."""

    @property
    def contradicted(self) -> bool:
        return self.test.fails(self.published, self.published)

    @property
    def remark(self) -> str:
        own = "The paper's own figure fails this test." if self.contradicted else ""
        return f"{own} {self.explanation}".strip()

    def planned(self, needed: float, value: float) -> "WeighedTest":
        """With the runs that would decide it, if our figure is then `value`."""
        return replace(self, needed=needed, doubtful=self.test.fails(value, value))

    def quoted(self, run: str) -> str:
        """Our figure for a sentence, with its interval and the number of runs behind it."""
        value, low, high = map(significant, (self.value, self.low, self.high))
        return f"{value} ({low} to {high}; {count(self.replications, run)})"


def runs_to_decide(decides: Callable[[int], bool], have: int) -> float:
    """The first round number above `have` at which a test would be decided; ∞ if there is none."""
    return next((n for n in ROUND_NUMBERS if n > have and decides(n)), math.inf)


def outlook(tests: list[WeighedTest], unit: str) -> str:
    """How many runs would decide a claim: its first failure does, or else all its tests."""
    each = [test.needed for test in tests if test.outcome == v.UNDECIDED]
    failing = [test.needed for test in tests if test.doubtful and 0 < test.needed < math.inf]
    needed = min(failing, default=math.nan if any(map(math.isnan, each)) else max(each))
    if math.isnan(needed):
        return f"To say how many runs would decide it, we first need two {unit} that differ."
    runs = f"Not even {ROUND_NUMBERS[-1]:,}" if math.isinf(needed) else f"About {needed:,.0f}"
    return f"{runs} {unit} would decide it, if the estimates and their spread stay as they are."


def worst(tests: list[WeighedTest]) -> WeighedTest:
    return min(tests, key=lambda test: WORST_FIRST.index(test.outcome))


def tabulate(
    paper: str, claim: str, evidence: list[WeighedTest], unit: str, aside: str = ""
) -> pd.DataFrame:
    """A row for each test of a claim, which stands only with all of them.

    The first test with the worst outcome is `deciding`, and its outcome is the verdict. `unit`
    names the paper's runs.
    """
    deciding = worst(evidence)
    if deciding.outcome == v.UNDECIDED and deciding.needed:
        aside = f"{outlook(evidence, unit)} {aside}".strip()
    return pd.DataFrame(
        {"paper": paper, "claim": claim, "verdict": deciding.outcome, **asdict(test)}
        | {"test": str(test.test), "remark": test.remark}
        | {"aside": aside, "deciding": test is deciding}
        for test in evidence
    )
