"""The tables of conclusions and published cells, in the same words for HTML and Markdown."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from dipstick.papers.claims import verdicts as v
from dipstick.papers.claims.evidence import Reproduction
from dipstick.render.numbers import count, significant
from dipstick.render.page import Entry, Row

Lines = list[Row | str]
SOURCE = (
    "`make figures` generates this page from the record, together with the article "
    "`results/record/article.html`, which has every table and figure. [record.md](record.md) says "
    "what the record holds, and [differences.md](differences.md) looks into the disagreements."
)
RULE = (
    "A conclusion is reproduced if all its tests pass, and not reproduced if one fails. It is "
    "explained if a declared ablation or erratum accounts for every failure and the other tests "
    "pass. These same failures suggested the ablations, so their cells are not counted as "
    "explained. Beside each conclusion is the first of its tests with the worst outcome. Runs are "
    "our replications that succeeded or, for Ganev, the models in the cell that has fewest."
)
FIGURES = ["Figure", "Paper", "Ours, 95% interval", "Runs"]
TALLY = ["Published", "Covered", "Agree", "Differ", "Undecided"]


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
        RULE,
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
