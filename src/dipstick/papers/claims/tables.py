"""What the page says, in the same words for HTML and Markdown."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import pandas as pd

from dipstick.papers.claims.evidence import EXPLAINED, TOO_FEW, Evidence, Paper
from dipstick.papers.ganev.report.verdicts import NOT_REPRODUCED, REPRODUCED
from dipstick.render.numbers import count, significant
from dipstick.render.page import Cell, Tone

TONES: dict[str, Tone] = {
    REPRODUCED: "good",
    EXPLAINED: "warn",
    NOT_REPRODUCED: "bad",
    TOO_FEW: "muted",
}
RULE = (
    "A conclusion is reproduced if all its tests pass, and not reproduced if one fails. It is "
    "explained if a declared ablation or erratum accounts for every failure and the other tests "
    "pass. Beside each conclusion is the first of its tests with the worst outcome. Runs are "
    "our replications or, for Ganev, the models in the cell that has fewest."
)
FIGURES = ["Figure", "Paper", "Ours, 95% interval", "Runs"]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell] | str]
    """A string is a heading across the table."""


def headline(papers: list[Paper]) -> str:
    verdicts = Counter(claim.verdict for paper in papers for claim in paper.claims)
    cells: Counter[str] = sum((Counter(paper.cells) for paper in papers), Counter())
    return (
        f"Of {count(verdicts.total(), 'conclusion')}, reproduced: {verdicts[REPRODUCED]}; "
        + "; ".join(f"{name}: {verdicts[name]}" for name in (EXPLAINED, NOT_REPRODUCED, TOO_FEW))
        + f". Of the {cells['published']:,} published cells we cover {cells['covered']:,}. "
        f"Agree: {cells['agree']:,}; differ: {cells['differ']:,}; too few replications to tell: "
        f"{cells['undecided']:,}."
    )


def conclusions(papers: list[Paper]) -> Table:
    rows: list[list[Cell] | str] = []
    for paper in papers:
        rows.append(f"{paper.name}: {paper.topic}")
        for claim in paper.claims:
            remarks = f"{claim.deciding.remark} {claim.remark}".strip()
            rows.append([Cell(claim.claim, remarks), *_figures(claim.deciding)])
    return Table(["Conclusion", "Verdict", *FIGURES], rows)


def tests(papers: list[Paper]) -> Table:
    rows: list[list[Cell] | str] = []
    for paper in papers:
        for claim in paper.claims:
            rows.append(claim.claim)
            for test in claim.evidence:
                rows.append([*_figures(test, test.remark)])
    return Table(["Outcome", *FIGURES], rows)


def cells(papers: list[Paper]) -> Table:
    rows = [[Cell(p.name), *(Cell(f"{n:,}") for n in p.cells.values())] for p in papers]
    return Table(["Cells", *map(str.capitalize, papers[0].cells)], [*rows])


def frame(papers: list[Paper]) -> pd.DataFrame:
    """A row for each test, with its claim's verdict."""
    return pd.DataFrame(
        {"paper": paper.name, "claim": claim.claim, "verdict": claim.verdict}
        | asdict(test)
        | {"test": str(test.test), "remark": f"{test.remark} {claim.remark}".strip()}
        for paper in papers
        for claim in paper.claims
        for test in claim.evidence
    )


def _figures(test: Evidence, remark: str = "") -> Iterator[Cell]:
    limits = f"{significant(test.low)} to {significant(test.high)}"
    yield Cell(test.outcome, tone=TONES[test.outcome])
    yield Cell(test.figure, f"Test: {test.test}. {remark}".strip())
    yield Cell(significant(test.published))
    yield Cell(significant(test.value), "" if math.isnan(test.low) else limits)
    yield Cell(f"{test.replications:,}")
