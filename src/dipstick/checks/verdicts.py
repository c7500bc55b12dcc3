"""From a rehearsal's measures to a verdict on each term."""

from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from dipstick.experiment.measures import binomial
from dipstick.render.page import Tone

TOO_LOW = 0.92
"""A term misleads if its coverage is significantly below this."""
ENOUGH, ENOUGH_LIMIT = 0.90, 0.85
"""Any other term covers if its coverage, and that figure's lower limit, reach these."""
MOST_FAILURES = 0.05
WIDE = 5
COVERING, MISLEADING = ("covers", "wide"), ("biased", "too narrow", "bad model", "fits fail")
TONES: dict[str, Tone] = {"covers": "good", "wide": "warn", "unclear": "muted"}
TONES |= dict.fromkeys(MISLEADING, "bad")


def limits(coverage: Any, fitted: Any) -> tuple[Any, Any]:
    """The exact 95% Monte Carlo interval of a coverage."""
    low, high = binomial(100 * coverage, fitted)
    return low / 100, high / 100


def undercovers(coverage: Any, fitted: Any) -> Any:
    return limits(coverage, fitted)[1] < TOO_LOW


def covers(coverage: Any, fitted: Any) -> Any:
    """For `check` and for the study. A term may neither cover nor undercover."""
    low, high = limits(coverage, fitted)
    return (np.round(coverage, 12) >= ENOUGH) & (low >= ENOUGH_LIMIT) & (high >= TOO_LOW)


def verdict(term: Any) -> str:
    if term.failed > MOST_FAILURES * (term.fitted + term.failed):
        return "fits fail"
    if undercovers(term.coverage, term.fitted):
        no_better = term.original_coverage <= limits(term.coverage, term.fitted)[1]
        if no_better and undercovers(term.original_coverage, term.fitted + term.failed):
            return "bad model"
        halfway = (term.coverage + 0.95) / 2
        return "biased" if term.unbiased_coverage > halfway else "too narrow"
    if not covers(term.coverage, term.fitted):
        return "unclear"
    return "wide" if term.width > WIDE * term.original_width else "covers"


def judge(table: pd.DataFrame) -> pd.DataFrame:
    # A constant's own interval has no width, but for rounding error, to compare with.
    uncertain = table.original_width > 1e-12 * table.truth.abs()
    return table.assign(
        width_ratio=table.width / table.original_width.where(uncertain),
        verdict=[verdict(term) for term in table.itertuples()],
    )


def chance_to_cover(rehearsals: int) -> float:
    """That a term is found to cover, if its intervals hold the truth exactly 95% of the time."""
    hits = np.arange(rehearsals + 1)
    at_most = special.bdtr(hits, rehearsals, 0.95)
    return float(np.diff(at_most, prepend=0) @ covers(hits / rehearsals, rehearsals))


def rehearsals_needed(done: int, terms: int) -> int:
    """At least twice as many, and so many that all such terms cover nine times in ten."""
    return next(n for n in count(50, 50) if n >= 2 * done and chance_to_cover(n) ** terms >= 0.9)
