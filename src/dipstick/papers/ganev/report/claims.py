"""Ganev's conclusions as claims, from the verdicts on their parts."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd

from dipstick.papers.ganev.report import comparison
from dipstick.papers.ganev.report.results import CELL, DisparityResults
from dipstick.papers.ganev.report.verdicts import CONCLUSIONS, PAIRS, scope, verdicts
from dipstick.papers.report.claims import (
    Range,
    Reproduction,
    WeighedTest,
    outlook,
    quoted,
    tabulate,
)
from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.verdicts import EXPLAINED, NOT_REPRODUCED, REPRODUCED, UNDECIDED

ORIGINALS, PRIVATE = PAIRS
UNIT = "models a cell"
UNLIKE = "This run does not use the paper's data."
SHOWN_IN = {1: "5", 2: "3", 3: "1", 4: "5"}
"""The figure that shows each conclusion."""
NAME, TOPIC = "Ganev (2021)", "what private GANs do to the small classes of MNIST"
BASIS = (
    "Ganev names no code, so the verdicts are for the likely originals, whose PATE-GAN is not "
    "private; under real privacy both GANs have a guarantee and spend all of ε. A test passes or "
    "fails by the side on which our 95% interval over models lies. The paper's figure averages "
    "its tables over the same cells; it tabulates no class sizes. A class's size is taken to vary "
    "between models at least as a Poisson count does, so its interval never has zero width."
)


def judge(results: DisparityResults) -> pd.DataFrame:
    parts, cells = results.verdicts, _likely_cells(results)
    ran = cells[(cells.models > 0) & ~cells.table.isin(comparison.SWEEP_TABLES)]
    ours = where(parts, pair=ORIGINALS).merge(_published(ran), "left", ["finding", "quantity"])
    if not results.has_paper_data:
        unknown = dict.fromkeys(["value", "low", "high"], math.nan)
        ours = ours.assign(**unknown, models=0, needed=0, part_verdict=UNDECIDED)
    claims = []
    for number, text in CONCLUSIONS.items():
        evidence = [_evidence(part) for part in where(ours, finding=number).itertuples()]
        aside = UNLIKE
        if results.has_paper_data:
            private = where(parts, finding=number, pair=PRIVATE)
            evidence = [_beside(test, where(private, quantity=test.figure)) for test in evidence]
            aside = _under_privacy(private)
        claims.append(tabulate(NAME, text, evidence, UNIT, aside))
    return pd.concat(claims)


def reproduction(results: DisparityResults) -> Reproduction:
    basis = f"{BASIS} {scope(results.main(results.models))} {results.basis()} {results.caveat}"
    tests, cells = read_table(results.folder / "claims.csv"), _likely_cells(results)
    published = len(comparison.read_published())
    explained = int((cells.explanation == EXPLAINED).sum())
    return Reproduction(NAME, TOPIC, tests, basis.strip(), published, cells.verdict, explained)


def _under_privacy(parts: pd.DataFrame) -> str:
    verdict = _outcome(parts.verdict.iloc[0])
    tests = [_evidence(part) for part in parts.assign(published=math.nan).itertuples()]
    more = f" {outlook(tests, UNIT)}" if verdict == UNDECIDED else ""
    return f"Under real privacy: {verdict}.{more}"


def _beside(test: WeighedTest, private: pd.DataFrame) -> WeighedTest:
    """With the same figure under real privacy, if that has an interval."""
    if private.low.isna().all():
        return test
    part = private.iloc[0]
    found = quoted(part.value, part.low, part.high, part.models, "model")
    return replace(test, explanation=f"The private GANs give {found}.")


def _likely_cells(results: DisparityResults) -> pd.DataFrame:
    return results.comparison[results.comparison.model.isin(PAIRS[ORIGINALS])]


def _published(ran: pd.DataFrame) -> pd.DataFrame:
    """Each quantity, computed as ours is, from the published values of the cells that we ran."""
    measures = ["size_rmse", "recall_trmse", "size_slope", "focus_kept"]
    wide = ran.pivot(index=CELL, columns="measure", values="published").reindex(columns=measures)
    theirs = where(verdicts(wide.reset_index()), pair=ORIGINALS)
    return theirs[["finding", "quantity", "value"]].rename(columns={"value": "published"})


def _evidence(part: Any) -> WeighedTest:
    test = Range(low=part.bound) if part.claim == ">" else Range(high=part.bound)
    ours = part.value, part.low, part.high, part.models
    item = f"disparity_figure_{SHOWN_IN[part.finding]}"
    found = WeighedTest(
        part.quantity, test, part.published, *ours, _outcome(part.part_verdict), item
    )
    return replace(found, needed=part.needed, doubtful=test.fails(part.value, part.value))


def _outcome(verdict: str) -> str:
    return verdict if verdict in (REPRODUCED, NOT_REPRODUCED) else UNDECIDED
