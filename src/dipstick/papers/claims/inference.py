"""Judging Nombo and Charest's claims."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from dipstick.papers.claims.catalogue import CLAIMS, Check, Claim
from dipstick.papers.claims.evidence import EXPLAINED, TOO_FEW, Evidence, Judged, Paper, tally
from dipstick.papers.ganev.report.verdicts import NOT_REPRODUCED, REPRODUCED
from dipstick.papers.nombo_charest.report import labels, verdicts
from dipstick.papers.nombo_charest.report.results import (
    PAPER_COPIES,
    Results,
    limits,
    read_table,
    where,
)
from dipstick.render.numbers import budget, count, significant

TOPIC = "confidence intervals from several private synthetic copies"
BASIS = (
    "Tₚ is Reiter's variance for an estimate combined over m synthetic copies, and ratio bias is "
    "an estimated variance as a percentage of the true one. A test on one of Nombo and Charest's "
    "cells passes if our 95% interval lies in the range we set, and fails if our 99.7% interval "
    "lies wholly outside it. Neither step needs the cells to be independent. Only runs with their "
    f"n = {verdicts.PAPER_ROWS:,} and m = {PAPER_COPIES} count, and only a coverage is judged "
    f"from fewer than {verdicts.FEWEST} replications."
)


def nombo_charest(preset_folder: Path) -> Paper:
    results = Results(preset_folder)
    cells = read_table(preset_folder / "inference/comparison.csv")
    claims = [
        Judged(claim.text, [_explain(check, claim, cells, results) for check in claim.checks])
        for claim in CLAIMS
    ]
    judged = (verdicts.AGREES, verdicts.DIFFERS, verdicts.TOO_FEW)
    counts = tally(len(cells), *(len(where(cells, verdict=verdict)) for verdict in judged))
    basis = f"{BASIS} {results.setting}"
    return Paper("Nombo and Charest (2024)", TOPIC, claims, basis, counts)


def _weigh(check: Check, cells: pd.DataFrame) -> Evidence:
    """One test. `cells` are the published ones with our values beside them."""
    cell = _cell(check, cells)
    row = cell.iloc[0]
    low, high = (limit.item() for limit in limits(cell))
    wide = (limit.item() for limit in limits(cell, verdicts.DIFFERENCE_LEVEL))
    outcome = TOO_FEW
    if row.replications >= verdicts.FEWEST or check.measure == "coverage_pct":
        if check.test.holds(low, high):
            outcome = REPRODUCED
        elif check.test.fails(*wide):
            outcome = NOT_REPRODUCED
    ours = row.value, low, high, int(row.replications)
    return Evidence(_describe(check), check.test, row.published, *ours, outcome)


def _explain(check: Check, claim: Claim, cells: pd.DataFrame, results: Results) -> Evidence:
    """A test whose failure counts as explained if the claim's erratum or ablation bears out."""
    found = _weigh(check, cells)
    if found.outcome != NOT_REPRODUCED:
        return found
    if claim.erratum and found.contradicted and _cell(check, cells).within_margin.item():
        return replace(found, outcome=EXPLAINED, explanation="We match that figure.")
    if claim.ablation:
        variant = where(results.summary, variant=claim.ablation, m=PAPER_COPIES)
        changed = _weigh(check, verdicts.judge(read_table(verdicts.PUBLISHED), variant))
        name = claim.ablation.replace("_", " ")
        if not changed.replications:
            return replace(found, explanation=f"The ablation with {name} was not run.")
        value, low, high = map(significant, (changed.value, changed.low, changed.high))
        behind = count(changed.replications, "replication")
        text = f"With {name} we get {value} ({low} to {high}; {behind})."
        outcome = EXPLAINED if changed.outcome == REPRODUCED else NOT_REPRODUCED
        return replace(found, outcome=outcome, explanation=text)
    return found


def _cell(check: Check, cells: pd.DataFrame) -> pd.DataFrame:
    return where(cells, **{column: getattr(check, column) for column in verdicts.KEY})


def _describe(check: Check) -> str:
    rule = f" of {labels.RULES[check.rule]}" if check.rule else ""
    return (
        f"{labels.MEASURES[check.measure].label}{rule}: {labels.synthesizer(check.synthesizer)}, "
        f"{check.simulation} data, {labels.estimand(check.estimand)}, ε = {budget(check.epsilon)}"
    )
