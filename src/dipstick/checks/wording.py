"""A check's tables and notes, as the page and the terminal both show them."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from dipstick.checks.decision import CANDIDATE, named
from dipstick.checks.rehearsal import Candidate
from dipstick.checks.result import Check
from dipstick.checks.verdicts import VERDICTS
from dipstick.render.numbers import count, number, significant
from dipstick.render.page import Entry

TERM_HEADER = ["Term", "Verdict", "Coverage %", "× original", "Truth", "Bias", "Width"]
COLUMN_HEADER = ["Column", "Stand-in", "Copy", "Distance"]
COLUMN_NOTE = (
    "A number shows its median and range, and a category the level whose share differs most. "
    "Distance runs from 0, for the same distribution, to 1."
)

Rows = list[list[Entry] | str]
"""A row that is one string is a heading."""


def terms(table: pd.DataFrame) -> Iterator[tuple[Candidate, Rows]]:
    for candidate, found in table.groupby(CANDIDATE, sort=False):
        rows: Rows = []
        analyses = found.groupby(["analysis", "family", "declared"], sort=False)
        for (analysis, family, declared), part in analyses:
            rows.append(f"{analysis} ({family}{'' if declared else ', not declared'})")
            rows += map(_entries, part.itertuples())
        yield Candidate(*candidate), rows


def _entries(term: Any) -> list[Entry]:
    tone, meaning, _ = VERDICTS[term.verdict]
    return [
        Entry(term.term),
        Entry(term.verdict, f"({term.failed} failed)" if term.failed else "", tone, meaning),
        Entry(number(100 * term.coverage, 1), f"({number(100 * term.coverage_mcse, 1)})"),
        Entry(number(term.width_ratio, 1)),
        Entry(significant(term.truth)),
        Entry(significant(term.bias, 2), f"({significant(term.bias_mcse, 1)})"),
        Entry(significant(term.width, 2), f"({significant(term.width_mcse, 1)})"),
    ]


def columns(check: Check) -> Rows:
    return [
        [Entry(text) for text in (column.name, *column.summaries, number(column.distance))]
        for column in check.columns
    ]


def columns_title(check: Check) -> str:
    return f"The stand-in beside one copy by {named(check.decision.candidate)}"


def key(table: pd.DataFrame) -> dict[str, str]:
    """What it takes to cover, and the meaning of each other verdict that was given."""
    used = {"covers", *table.verdict}
    return {word: verdict.meaning for word, verdict in VERDICTS.items() if word in used}


def method_note(check: Check) -> str:
    return (
        f"{count(check.rehearsals, 'rehearsal')} each released {check.rows:,} rows drawn with "
        "replacement from the stand-in, whose own fit is the truth. A release is m copies with a "
        f"total budget of ε and δ = {significant(check.delta, 2)}. Coverage is the share of its "
        "95% intervals, pooled by the rule Tₚ, that held the truth, and × original compares their "
        "width with that of the original rows' interval. Monte Carlo errors are in brackets."
    )
