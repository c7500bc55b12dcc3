"""Ganev's claims, which the disparity study has already judged."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from dipstick.papers.claims.evidence import TOO_FEW, Evidence, Judged, Paper, Range, tally
from dipstick.papers.ganev.report import comparison
from dipstick.papers.ganev.report.results import CELL, Results, read_table
from dipstick.papers.ganev.report.verdicts import (
    FINDINGS,
    NOT_REPRODUCED,
    PAIRS,
    REPRODUCED,
    scope,
    verdicts,
)
from dipstick.papers.nombo_charest.report.results import where

ORIGINALS, PRIVATE = "likely originals", "real privacy"
OTHER_DATA = "This run does not use the paper's data."
TOPIC = "what private GANs do to the small classes of MNIST"
BASIS = (
    "Ganev names no code, so the verdicts are for the likely originals, whose PATE-GAN is not "
    "private; under real privacy both GANs have a guarantee and spend all of ε. A test passes or "
    "fails by the side on which our 95% interval over models lies. The paper's figure averages "
    "its tables over the same cells; it tabulates no class sizes."
)


def ganev(preset_folder: Path) -> Paper:
    results = Results(preset_folder / "disparity")
    parts = pd.read_csv(results.folder / "verdicts.csv")
    cells = read_table(results.folder / "comparison.csv")
    cells = cells[cells.model.isin(PAIRS[ORIGINALS])]
    ran = cells[(cells.models > 0) & ~cells.table.isin(comparison.SWEEP_TABLES)]
    ours = where(parts, pair=ORIGINALS).merge(_published(ran), "left", ["finding", "quantity"])
    if not results.has_paper_data:
        unknown = dict.fromkeys(["value", "low", "high"], math.nan)
        ours = ours.assign(**unknown, models=0, part_verdict=TOO_FEW)

    claims = []
    for number, text in FINDINGS.items():
        private = _outcome(where(parts, finding=number, pair=PRIVATE).verdict.iloc[0])
        remark = f"Under real privacy: {private}." if results.has_paper_data else OTHER_DATA
        evidence = [_evidence(part) for part in where(ours, finding=number).itertuples()]
        claims.append(Judged(text, evidence, remark))

    judged = (comparison.AGREES, comparison.DIFFERS, comparison.TOO_FEW)
    counts = (len(where(cells, verdict=verdict)) for verdict in judged)
    covered = tally(len(comparison.read_published()), *counts)
    return Paper("Ganev (2021)", TOPIC, claims, _basis(results), covered)


def _published(ran: pd.DataFrame) -> pd.DataFrame:
    """Each quantity, computed as ours is, from the published values of the cells that we ran."""
    measures = ["size_rmse", "recall_trmse", "size_slope", "focus_kept"]
    wide = ran.pivot(index=CELL, columns="measure", values="published").reindex(columns=measures)
    theirs = where(verdicts(wide.reset_index()), pair=ORIGINALS)
    return theirs[["finding", "quantity", "value"]].rename(columns={"value": "published"})


def _evidence(part: Any) -> Evidence:
    test = Range(low=part.bound) if part.claim == ">" else Range(high=part.bound)
    ours = part.value, part.low, part.high, part.models
    return Evidence(part.quantity, test, part.published, *ours, _outcome(part.part_verdict))


def _outcome(verdict: str) -> str:
    return verdict if verdict in (REPRODUCED, NOT_REPRODUCED) else TOO_FEW


def _basis(results: Results) -> str:
    behind = scope(results.main(results.models))
    return f"{BASIS} {behind} {results.basis()} {results.caveat}".strip()
