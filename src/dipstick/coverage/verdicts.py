"""From a rehearsal's measures to plain words: a verdict for each term, and a number of copies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dipstick.render.numbers import count, number, significant
from dipstick.render.page import Cell, Tone
from dipstick.render.uncertainty import binomial

NOT_PRIVATE = (
    "This output is not private. If the stand-in is the confidential table, keep the output as "
    "confidential as the table; ε does not cover choices that you make from it."
)
CANDIDATE = ["method", "epsilon", "copies"]
HEADER = ["Term", "Verdict", "Truth", "Bias", "Coverage %", "Width", "× original"]
TOO_LOW = 92
"""A term misleads if its coverage is significantly below this."""
ENOUGH, ENOUGH_LIMIT = 90, 85
"""A term covers if its coverage, and that figure's lower limit, reach these."""
MOST_FAILURES = 0.05
WIDE = 5

VERDICTS: dict[str, tuple[Tone, str]] = {
    "covers": ("good", f"at least {ENOUGH}% of its 95% intervals held the truth"),
    "wide": ("warn", f"it covers, with intervals over {WIDE} times as wide as the original's"),
    "unclear": ("muted", "coverage is borderline; run more rehearsals"),
    "biased": ("bad", "intervals miss because the copies shift it, which no rule can mend"),
    "too narrow": ("bad", "intervals miss because they understate its variance"),
    "bad model": ("bad", "intervals miss even on the original data, so privacy is not the cause"),
    "fits fail": ("bad", f"over {MOST_FAILURES:.0%} of releases had a copy that gave no estimate"),
}


def verdict(term: Any) -> str:
    if term.failed > MOST_FAILURES * (term.fitted + term.failed):
        return "fits fail"
    low, high = binomial(term.coverage, term.fitted)
    if high < TOO_LOW:
        if term.original_coverage <= high:
            return "bad model"
        halfway = (term.coverage + 95) / 2
        return "biased" if term.unbiased_coverage > halfway else "too narrow"
    if term.coverage < ENOUGH or low < ENOUGH_LIMIT:
        return "unclear"
    return "wide" if term.width > WIDE * term.original_width else "covers"


def judge(table: pd.DataFrame) -> pd.DataFrame:
    verdicts = [verdict(term) for term in table.itertuples()]
    # A constant's own interval has no width, but for rounding error, to compare with.
    uncertain = table.original_width > 1e-12 * table.truth.abs()
    return table.assign(
        verdict=verdicts,
        misleads=[VERDICTS[word][0] == "bad" for word in verdicts],
        width_ratio=table.width / table.original_width.where(uncertain),
    )


def compare(judged: pd.DataFrame) -> pd.DataFrame:
    """Each candidate's terms that mislead or are unclear, and its geometric mean width ratio."""
    return judged.groupby(CANDIDATE, as_index=False).agg(
        misleading=("misleads", "sum"),
        unclear=("verdict", lambda words: (words == "unclear").sum()),
        width_ratio=("width_ratio", lambda ratios: np.exp(np.log(ratios[ratios > 0]).mean())),
    )


def recommendations(judged: pd.DataFrame) -> Iterator[str]:
    """For each method and ε, the m with fewest misleading terms, then the narrowest intervals."""
    for (method, epsilon), options in compare(judged).groupby(["method", "epsilon"]):
        best = options.sort_values(["misleading", "width_ratio", "copies"]).iloc[0]
        tried = ", ".join(map(str, options.copies))
        outcome = "No term is shown to mislead" if best.unclear else "No term misleads"
        if best.misleading:
            outcome = f"Even so, intervals mislead for {count(best.misleading, 'term')}"
        if best.unclear:
            outcome += f", with {best.unclear} unclear"
        yield (
            f"{method} at ε = {epsilon:g}: recommended m = {best.copies} (of {tried}). {outcome}; "
            f"intervals are typically {number(best.width_ratio, 1)} times the original's width."
        )


def sections(judged: pd.DataFrame) -> Iterator[tuple[str, list[list[Cell] | str]]]:
    """Each candidate's title and table. A row that is one string names an analysis."""
    for (method, epsilon, copies), terms in judged.groupby(CANDIDATE):
        rows: list[list[Cell] | str] = []
        for analysis, part in terms.groupby("analysis", sort=False):
            rows += [str(analysis), *map(_cells, part.itertuples())]
        yield f"{method}, ε = {epsilon:g}, m = {copies}", rows


def _cells(term: Any) -> list[Cell]:
    tone, meaning = VERDICTS[term.verdict]
    return [
        Cell(term.term),
        Cell(term.verdict, f"({term.failed} failed)" if term.failed else "", tone, meaning),
        Cell(significant(term.truth)),
        Cell(significant(term.bias, 2), f"({significant(term.bias_mcse, 1)})"),
        Cell(number(term.coverage, 1), f"({number(term.coverage_mcse, 1)})"),
        Cell(significant(term.width, 2), f"({significant(term.width_mcse, 1)})"),
        Cell(number(term.width_ratio, 1)),
    ]


def glossary(judged: pd.DataFrame) -> list[str]:
    used = set(judged.verdict)
    return [f"{word}: {meaning}." for word, (_, meaning) in VERDICTS.items() if word in used]


def method_note(rehearsals: int, rows: int) -> str:
    return (
        f"{count(rehearsals, 'rehearsal')}, each releasing {rows:,} rows drawn with replacement "
        "from the stand-in, whose own fit is the truth. Intervals are 95%, by the rule Tₚ. Monte "
        "Carlo errors are in brackets; × original compares width with the original data's interval."
    )
