"""From a rehearsal's measures to a verdict on each term."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dipstick.render.page import Tone
from dipstick.render.uncertainty import binomial

TOO_LOW = 0.92
"""A term misleads if its coverage is significantly below this."""
ENOUGH, ENOUGH_LIMIT = 0.90, 0.85
"""Any other term covers if its coverage, and that figure's lower limit, reach these."""
MOST_FAILURES = 0.05
WIDE = 5
_LOW = f"coverage is significantly below {TOO_LOW:.0%}"


class Verdict(NamedTuple):
    tone: Tone
    meaning: str
    remedy: str = ""


VERDICTS = {
    "covers": Verdict(
        "good",
        f"coverage is at least {ENOUGH:.0%}, its lower 95% limit is at least {ENOUGH_LIMIT:.0%}, "
        f"and it is not significantly below {TOO_LOW:.0%}",
    ),
    "wide": Verdict(
        "warn",
        f"it covers, but its intervals are over {WIDE} times as wide as the original's",
        "a larger ε, tighter bounds or fewer columns",
    ),
    "unclear": Verdict(
        "muted",
        f"coverage is under {ENOUGH:.0%} or its lower 95% limit is under {ENOUGH_LIMIT:.0%}, yet "
        f"it is not significantly below {TOO_LOW:.0%}",
        "more rehearsals",
    ),
    "biased": Verdict(
        "bad",
        f"{_LOW}, mostly because the copies shift the estimate, which no combining rule can mend",
        "wider bounds, a larger ε or another method",
    ),
    "too narrow": Verdict(
        "bad",
        f"{_LOW}, mostly because the intervals understate the estimate's variance",
        "another method",
    ),
    "bad model": Verdict(
        "bad",
        f"{_LOW} with the original's own intervals too, which do no better, so privacy is not the "
        "cause",
        "robust standard errors or another model",
    ),
    "fits fail": Verdict(
        "bad",
        f"over {MOST_FAILURES:.0%} of releases had a copy that was not made or gave no estimate",
        "mending the cause, merging rare levels or another method",
    ),
}
COVERING = ("covers", "wide")
MISLEADING = tuple(word for word, verdict in VERDICTS.items() if verdict.tone == "bad")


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
