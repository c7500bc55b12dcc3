"""From the verdicts to a decision, and to how well it serves each subgroup."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from dipstick.checks import verdicts
from dipstick.checks.verdicts import COVERING, MISLEADING
from dipstick.render import numbers, page

WORDS = page.macros("checks/templates/words.html", verdicts=verdicts, numbers=numbers)
FAULTS = ("unfitted", "misleading", "unclear")
WIDER = 1.5
"""A subgroup is served less well if its width ratio is over so many times everyone's."""


def plain(paragraphs: Markup) -> list[str]:
    """What a macro of `WORDS` says, as text."""
    return [paragraph.striptags() for paragraph in paragraphs.split(Markup("<p>"))[1:]]


class Candidate(NamedTuple):
    """A release that is being considered."""

    method: str
    epsilon: float
    m: int

    @classmethod
    def of(cls, row: Any) -> "Candidate":
        return cls(row.method, row.epsilon, row.m)

    def __str__(self) -> str:
        return f"{self.method} at ε = {self.epsilon:g} with m = {self.m}"


@dataclass(frozen=True)
class Decision:
    covers: bool
    """Whether every deciding term covers under some candidate."""
    candidate: Candidate
    """The one to release if so, and else the one that came nearest."""
    headline: str
    details: list[str]


def terms_of(table: pd.DataFrame, candidate: Candidate) -> pd.DataFrame:
    return table[(table[list(Candidate._fields)] == list(candidate)).all(axis=1)]


def tally(terms: pd.DataFrame, by: Sequence[str] = Candidate._fields) -> pd.DataFrame:
    """The terms by verdict, their lowest coverage and their geometric mean width ratio."""
    kinds = {"covering": COVERING, "wide": ["wide"], "misleading": MISLEADING}
    kinds |= {"unclear": ["unclear"], "unfitted": ["fits fail"]}
    flags = terms.assign(**{kind: terms.verdict.isin(words) for kind, words in kinds.items()})
    return flags.groupby(list(by), as_index=False, sort=False).agg(
        terms=("term", "size"),
        **{kind: (kind, "sum") for kind in kinds},
        lowest=("coverage", "min"),
        width_ratio=("width_ratio", lambda ratios: np.exp(np.log(ratios[ratios > 0]).mean())),
    )


def standings(table: pd.DataFrame) -> pd.DataFrame:
    """Of the deciding terms: the declared ones, or all if no analysis is declared."""
    return tally(table[table.declared] if table.declared.any() else table)


def first(options: pd.DataFrame, keys: Sequence[str] = FAULTS) -> Any:
    """The one with the least of these, and then the narrowest; or None."""
    return next(options.sort_values([*keys, "width_ratio", "m"]).itertuples(), None)


def decide(table: pd.DataFrame, outside: Collection[str] = ()) -> Decision:
    """The least ε that covers, and there the narrowest. Methods `outside` are users' functions."""
    options = standings(table)
    sound, least = options[options.covering == options.terms], [*FAULTS, "epsilon"]
    best = first(options, least)
    narrow, own = sound[sound.wide == 0], sound[~sound.method.isin(outside)]
    others = [(row := first(some, least)) and Candidate.of(row) for some in (narrow, own)]
    candidate = Candidate.of(best)
    said = WORDS.decision(candidate, best, terms_of(table, candidate), *others, outside)
    headline, *details = plain(said)
    return Decision(not sound.empty, candidate, headline, details)


def subgroups(terms: pd.DataFrame) -> pd.DataFrame:
    """One candidate's tally for each subgroup, and for everyone under an empty name."""
    groups = tally(terms, ["subgroup"]).set_index("subgroup")
    wider = (groups.width_ratio > WIDER * groups.width_ratio.get("", np.inf)) | (groups.wide > 0)
    return groups.assign(wider=wider & (groups.index != ""))


def worth_declaring(terms: pd.DataFrame) -> list[str]:
    """The undeclared analyses that one candidate serves badly."""
    badly = terms.verdict.isin(["biased", "too narrow", "wide"])
    badly |= terms.subgroup.map(subgroups(terms).wider)
    return list(terms.analysis[badly & ~terms.declared].unique())
