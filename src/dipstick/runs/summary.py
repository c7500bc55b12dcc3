"""The result files of the inference study: replications, counts, estimands and measures."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import shorten

import pandas as pd

from dipstick.coverage.replications import score
from dipstick.runs.blocks import CELL
from dipstick.runs.combination import COLUMNS, SURVEY, count_outcomes
from dipstick.runs.storage import write_table

KEYS = [*CELL, "estimand"]
USUAL_RULES = ("tp", "ts", "ts_ppd", "naive")
ESTIMANDS = ["simulation", "estimand", "analysis", "term", "role", "truth"]

Rules = Mapping[str, str]
"""The rule of each user's function that names one, under "synthesizer/variant"."""


def _own_rule(synthesizer: str, variant: str, rules: Rules | None) -> str:
    # The original data are no copy: their interval is the ordinary one.
    usual = "naive" if synthesizer == "original" else "tp"
    return (rules or {}).get(f"{synthesizer}/{variant}", usual)


def summarise_replications(replications: pd.DataFrame, rules: Rules | None = None) -> pd.DataFrame:
    """Measures, with Monte Carlo errors, over the replications that succeeded."""
    scored = (replications.status == "ok") & (replications.get("role") != "fidelity")
    rows = []
    for key, cell in replications[scored].groupby(KEYS, sort=False):
        _, synthesizer, variant, _, m, _ = key
        usual = () if synthesizer == "original" else USUAL_RULES
        applied = dict.fromkeys([*usual, _own_rule(synthesizer, variant, rules)])
        for rule, name, measure in score(cell, cell.truth.iloc[0], m, applied):
            rows.append((*key, rule, name, *measure, len(cell)))
    return pd.DataFrame(rows, columns=[*KEYS, "rule", "measure", "value", "mcse", "replications"])


def write_results(
    rows: pd.DataFrame,
    rules: Rules | None,
    folder: Path,
    counts: Sequence[pd.DataFrame] = (),
    summaries: Sequence[pd.DataFrame] = (),
) -> pd.DataFrame:
    """Returns cells.csv. `counts` and `summaries` are of cells whose rows were not kept."""
    cells = pd.concat([count_outcomes(rows), *counts], ignore_index=True).fillna({"warning": ""})
    arms = zip(cells.synthesizer, cells.variant, strict=True)
    cells["rule"] = [_own_rule(*arm, rules) for arm in arms]
    estimands = rows.loc[rows.role != "", ESTIMANDS].drop_duplicates(ESTIMANDS[:2])
    summary = pd.concat([summarise_replications(rows, rules), *summaries])
    write_table(rows.filter([*COLUMNS, *SURVEY]), folder / "replications.parquet")
    for name, table in {"cells": cells, "estimands": estimands, "summary": summary}.items():
        write_table(table, folder / f"{name}.csv")
    return cells


def troubles(cells: pd.DataFrame) -> Iterator[str]:
    """What a user should hear of a run without opening its results."""
    for (simulation, synthesizer), arm in cells.groupby(["simulation", "synthesizer"], sort=False):
        where, failing = f"{synthesizer} on {simulation}", arm[arm.failed > 0]
        if len(failing):
            counted = f"{arm.failed.sum():,} of {(arm.ok + arm.failed).sum():,} replications"
            yield f"{where} failed in {counted}: {shorten(failing.reason.iloc[0], 300)}"
        elif not arm.ok.any():
            yield f"{where} was skipped: {arm.reason.iloc[0]}"
        yield from (f"Warning, {where}: {warning}" for warning in sorted(set(arm.warning) - {""}))
