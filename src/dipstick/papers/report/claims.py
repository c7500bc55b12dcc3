"""A paper's claims, in forms that serve both papers.

A claim is a list of tests, each of one figure. Their outcomes add up to its verdict, and the tables
of claims have the same words in HTML and in Markdown.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from dipstick.papers.report import verdicts as v
from dipstick.render.numbers import count, significant
from dipstick.render.page import Entry, Row

WORST_FIRST = (v.NOT_REPRODUCED, v.UNDECIDED, v.EXPLAINED, v.REPRODUCED)
ROUND_NUMBERS = sorted({n * 10**k for n in (*range(2, 11), 12, 15, 25) for k in range(4)})
Lines = list[Row | str]
SOURCE = (
    "`make figures` generates this page from the record, together with the article "
    "`results/record/article.html`, which has every table and figure. [record.md](record.md) says "
    "what the record holds, and [differences.md](differences.md) looks into the disagreements."
)
CRITERION = (
    "A conclusion is reproduced if all its tests pass, and not reproduced if one fails. It is "
    "explained if a declared ablation or erratum accounts for every failure and the other tests "
    "pass. These same failures suggested the ablations, so their cells are not counted as "
    "explained. Beside each conclusion is the first of its tests with the worst outcome. Runs are "
    "our replications that succeeded or, for Ganev, the models in the cell that has fewest."
)
FIGURES = ["Figure", "Paper", "Ours, 95% interval", "Runs"]
TALLY = ["Published", "Covered", "Agree", "Differ", "Undecided"]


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


def quoted(value: float, low: float, high: float, runs: int, run: str) -> str:
    """A figure for a sentence, with its interval and the number of runs behind it."""
    return f"{significant(value)} ({significant(low)} to {significant(high)}; {count(runs, run)})"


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


def tabulate(
    paper: str, claim: str, evidence: list[WeighedTest], unit: str, aside: str = ""
) -> pd.DataFrame:
    """A row for each test of a claim, which stands only with all of them.

    The first test with the worst outcome is `deciding`, and its outcome is the verdict. `unit`
    names the paper's runs.
    """
    deciding = min(evidence, key=lambda test: WORST_FIRST.index(test.outcome))
    if deciding.outcome == v.UNDECIDED and deciding.needed:
        aside = f"{outlook(evidence, unit)} {aside}".strip()
    return pd.DataFrame(
        {"paper": paper, "claim": claim, "verdict": deciding.outcome, **asdict(test)}
        | {"test": str(test.test), "remark": test.remark}
        | {"aside": aside, "deciding": test is deciding}
        for test in evidence
    )


@dataclass(frozen=True)
class Reproduction:
    """How one paper has fared."""

    name: str
    topic: str
    tests: pd.DataFrame
    """As `tabulate` gives them."""
    basis: str
    """What the verdicts rest on, in words."""
    published: int
    verdicts: pd.Series
    """Ours, on the published cells."""
    explained: int = 0
    """How many of the cells that differ a recorded run accounts for."""


def tally(published: int, verdicts: pd.Series) -> list[int]:
    """The counts that TALLY names."""
    kinds = [v.AGREES], [v.DIFFERS], [v.FEW_REPLICATIONS, v.FEW_MODELS]
    counts = [int(verdicts.isin(kind).sum()) for kind in kinds]
    return [published, sum(counts), *counts]


def tally_row(name: str, published: int, verdicts: pd.Series) -> Row:
    return [name, *(f"{n:,}" for n in tally(published, verdicts))]


def headline(papers: list[Reproduction]) -> str:
    found = pd.concat(paper.tests[paper.tests.deciding].verdict for paper in papers)
    words = v.REPRODUCED, v.EXPLAINED, v.NOT_REPRODUCED, v.UNDECIDED
    cells = tally(sum(p.published for p in papers), pd.concat(p.verdicts for p in papers))
    return (
        f"Of {count(len(found), 'conclusion')}, "
        + "; ".join(f"{word}: {(found == word).sum()}" for word in words)
        + ". Of the {:,} published cells we cover {:,}. Agree: {:,}; differ: {:,}; too few "
        "replications to tell: {:,}.".format(*cells)
    )


def _explained(papers: list[Reproduction]) -> str:
    differing = sum(int((paper.verdicts == v.DIFFERS).sum()) for paper in papers)
    explained = sum(paper.explained for paper in papers)
    return (
        f"Of the cells that differ, [a recorded run explains](differences.md) {explained:,}, "
        f"which leaves {differing - explained:,} unexplained."
    )


def figures(test: Any, remark: str = "") -> Iterator[Entry]:
    """A test's outcome, and the entries that FIGURES names."""
    limits = f"{significant(test.low)} to {significant(test.high)}"
    yield v.shown(test.outcome)
    yield Entry(test.figure, f"Test: {test.test}. {remark}".strip())
    yield Entry(significant(test.published))
    yield Entry(significant(test.value), "" if math.isnan(test.low) else limits)
    yield Entry(f"{test.replications:,}")


def markdown(papers: list[Reproduction]) -> str:
    conclusions: Lines = []
    tests: Lines = []
    for paper in papers:
        conclusions.append(f"{paper.name}: {paper.topic}")
        for claim, own in paper.tests.groupby("claim", sort=False):
            (first,) = own[own.deciding].itertuples()
            remarks = f"{first.remark} {first.aside}".strip()
            conclusions.append([Entry(claim, remarks), *figures(first)])
            tests += [claim, *([*figures(test, test.remark)] for test in own.itertuples())]
    blocks = [
        "# Results",
        SOURCE,
        headline(papers),
        "## Conclusions",
        _table(["Conclusion", "Verdict", *FIGURES], conclusions),
        CRITERION,
        *(paper.basis for paper in papers),
        "## Published cells",
        _table(["Cells", *TALLY], [tally_row(p.name, p.published, p.verdicts) for p in papers]),
        "[methods.md](methods.md) and [disparity.md](disparity.md) say when a cell agrees.",
        _explained(papers),
        "## Every test",
        _table(["Outcome", *FIGURES], tests),
    ]
    return "\n\n".join(blocks) + "\n"


def _table(header: list[str], rows: Lines) -> str:
    def line(row: Row | str) -> list[str]:
        if isinstance(row, str):
            return [f"**{row}**", *[""] * (len(header) - 1)]
        entries = (Entry(entry) if isinstance(entry, str) else entry for entry in row)
        return ["<br>".join(filter(None, [entry.text, entry.detail])) for entry in entries]

    lines = [header, ["---"] * len(header), *map(line, rows)]
    return "\n".join(f"| {' | '.join(entries)} |" for entries in lines)
