"""From a rehearsal's measures to a verdict on each term, and from those to a decision."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dipstick.experiment.replications import BY_WEIGHTS
from dipstick.experiment.uncertainty import binomial
from dipstick.render.numbers import count, number
from dipstick.render.page import Tone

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
        f"{_LOW}, mostly because the release shifts the estimate, which no combining rule can mend",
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
        f"over {MOST_FAILURES:.0%} of releases were not made, or gave no estimate",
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


class Candidate(NamedTuple):
    """A release that is being considered."""

    method: str
    epsilon: float
    m: int


CANDIDATE = list(Candidate._fields)
MOST_LISTED = 8


@dataclass(frozen=True)
class Decision:
    covers: bool
    """Whether every deciding term covers under some candidate."""
    candidate: Candidate
    """The one to release if so, and else the one that came nearest."""
    headline: str
    details: list[str]


def named(candidate: Any) -> str:
    return f"{candidate.method} at ε = {candidate.epsilon:g} with m = {candidate.m}"


def _deciding(table: pd.DataFrame) -> pd.DataFrame:
    """The declared terms, or all of them if no analysis is declared."""
    return table[table.declared] if table.declared.any() else table


def standings(table: pd.DataFrame) -> pd.DataFrame:
    """Each candidate's deciding terms by verdict, and their geometric mean width ratio."""
    terms = _deciding(table)
    kinds = {"covering": COVERING, "wide": ["wide"], "misleading": MISLEADING}
    kinds |= {"unclear": ["unclear"], "unfitted": ["fits fail"]}
    flags = terms.assign(**{kind: terms.verdict.isin(words) for kind, words in kinds.items()})
    return flags.groupby(CANDIDATE, as_index=False, sort=False).agg(
        terms=("term", "size"),
        **{kind: (kind, "sum") for kind in kinds},
        lowest=("coverage", "min"),
        width_ratio=("width_ratio", lambda ratios: np.exp(np.log(ratios[ratios > 0]).mean())),
    )


def _first(options: pd.DataFrame, *keys: str) -> Any:
    return next(options.sort_values([*keys, "width_ratio", "m"]).itertuples())


def _terms_of(table: pd.DataFrame, candidate: Any) -> pd.DataFrame:
    return table[(table[CANDIDATE] == [getattr(candidate, key) for key in CANDIDATE]).all(axis=1)]


def _faults(terms: pd.DataFrame) -> Iterator[str]:
    """For each verdict but `covers`, its terms and what to try."""
    for word, (_, _, remedy) in reversed(VERDICTS.items()):
        found = terms[terms.verdict == word]
        if remedy and len(found):
            shown = found.iloc[:MOST_LISTED].groupby("analysis", sort=False).term
            listed = "; ".join(f"{', '.join(names)} in “{analysis}”" for analysis, names in shown)
            more = f"; and {len(found) - MOST_LISTED} more" if len(found) > MOST_LISTED else ""
            if word in ("biased", "too narrow") and not found.declared.any():
                remedy = f"declaring the analysis, {remedy}"
            yield f"{word.capitalize()}: {listed}{more}. Try {remedy}."


def _typical(option: Any) -> str:
    return f"typically {number(option.width_ratio, 1)} times as wide as the original's"


def decide(table: pd.DataFrame, outside: Collection[str] = ()) -> Decision:
    """The least ε at which every deciding term covers, and there the narrowest intervals.

    The methods `outside` are users' functions.
    """
    options, kind = standings(table), "declared term" if table.declared.any() else "term"
    sound = options[options.covering == options.terms]
    if sound.empty:
        best = _first(options, "unfitted", "misleading", "unclear", "epsilon")
        headline = f"No release that was tried covers every {kind}."
        if not best.misleading:
            headline = f"These rehearsals do not yet show a release that covers every {kind}."
        details = [f"The nearest is {named(best)}, where {best.covering} of {best.terms} cover."]
        if best.unfitted == best.terms:
            details = [f"The fits failed under every one, such as {named(best)}."]
    else:
        best = _first(sound, "epsilon")
        headline = f"Use {named(best)}: it has the least ε tried at which every {kind} covers."
        details = [f"Its intervals are {_typical(best)}."] if best.width_ratio > 0 else []
        if best.wide and len(narrow := sound[sound.wide == 0]):
            details.append(f"The least ε with no wide term is {named(_first(narrow, 'epsilon'))}.")
        if best.method in outside:
            details.append("dipstick vouches for no function's privacy, so `release` offers none.")
            if len(own := sound[~sound.method.isin(outside)]):
                details.append(f"Of its own methods, use {named(_first(own, 'epsilon'))}.")
    terms = _terms_of(table, best)
    deciding = _deciding(terms)
    details += _faults(deciding)
    others = terms.drop(deciding.index)
    details += [
        f"Not declared. {fault}" for fault in _faults(others[others.verdict.isin(MISLEADING)])
    ]
    candidate = Candidate(best.method, best.epsilon, best.m)
    return Decision(not sound.empty, candidate, headline, details)


def recommendations(table: pd.DataFrame) -> Iterator[str]:
    """For each method and ε, the m that misleads on no term and has the narrowest intervals."""
    weighing = set(table.method[table.rule == BY_WEIGHTS])
    for (method, epsilon), options in standings(table).groupby(["method", "epsilon"], sort=False):
        best = _first(options, "unfitted", "misleading", "unclear")
        tried = ", ".join(map(str, options.m))
        weighted = method in weighing
        if best.misleading:
            fault = "fits fail" if best.unfitted else "intervals mislead"
            terms = count(best.unfitted or best.misleading, "term")
            where = "whatever m is" if weighted else f"at each m that was tried ({tried})"
            advice = f"{fault} for at least {terms} {where}"
        else:
            advice = f"recommended m = {best.m} (of {tried})"
            if weighted:
                advice = "its weighted table is the same for any m"
            advice += f", with {count(best.unclear, 'term')} unclear" if best.unclear else ""
            advice += f". Intervals are {_typical(best)}" if best.width_ratio > 0 else ""
        yield f"{method} at ε = {epsilon:g}: {advice}."
