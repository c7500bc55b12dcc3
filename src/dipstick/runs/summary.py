"""From each copy's estimate to the inference study's result files.

Those hold a row for each replication, the count of outcomes in each cell, and the measures.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import shorten

import pandas as pd

from dipstick.experiment.replications import (
    BY_WEIGHTS,
    OF_WEIGHTED,
    by_weighted_table,
    combine_copies,
    score,
)
from dipstick.runs.blocks import CELL
from dipstick.runs.provenance import commit_of
from dipstick.runs.schedule import Work
from dipstick.runs.storage import write_table

KEYS = [*CELL, "estimand"]
USUAL_RULES = ("tp", "ts", "ts_ppd", "naive")
ESTIMANDS = ["simulation", "estimand", "analysis", "term", "role", "truth"]

Rules = Mapping[str, str]
"""The rule of each user's function that names one, under "synthesizer/variant"."""
LABELS = ["simulation", "synthesizer", "variant", "engine", "epsilon", "m"]
ROW = [*LABELS, "replication", "estimand"]
COLUMNS = [*ROW, "truth", "q_obs", "u_obs", "qbar", "ubar", "b", "status", "reason"]
NOTES = dict.fromkeys(["analysis", "term", "role", "warning"], "")
SURVEY = dict.fromkeys(["df", "df_obs"], math.inf)
OF_COPIES_ONLY = ("ubar", "b_over_m", "u_obs")
MOST_REASONS = 5


def _own_rule(synthesizer: str, variant: str, rules: Rules | None) -> str:
    # The original data are no copy: their interval is the ordinary one.
    usual = "naive" if synthesizer == "original" else "tp"
    return (rules or {}).get(f"{synthesizer}/{variant}", usual)


def summarise_replications(replications: pd.DataFrame, rules: Rules | None = None) -> pd.DataFrame:
    """Measures, with Monte Carlo errors, over the replications that succeeded."""
    replications, rows = replications[replications.filter(["role"]).ne("fidelity").all(axis=1)], []
    for key, cell in replications[replications.status == "ok"].groupby(KEYS, sort=False):
        _, synthesizer, variant, _, m, _ = key
        usual = () if synthesizer == "original" else USUAL_RULES
        applied = dict.fromkeys([*usual, _own_rule(synthesizer, variant, rules)])
        for rule, name, measure in score(cell, cell.truth.iloc[0], m, applied):
            rows.append((*key, rule, name, *measure, len(cell)))
    if "status_weighted" in replications:
        weighed = by_weighted_table(replications[replications.status_weighted == "ok"])
        for key, cell in weighed.groupby(KEYS, sort=False):
            for _, name, measure in score(cell, cell.truth.iloc[0], 1, [BY_WEIGHTS]):
                if name not in OF_COPIES_ONLY:
                    rows.append((*key, BY_WEIGHTS, name, *measure, len(cell)))
    return pd.DataFrame(rows, columns=[*KEYS, "rule", "measure", "value", "mcse", "replications"])


def write_results(
    rows: pd.DataFrame,
    rules: Rules | None,
    folder: Path,
    counts: Sequence[pd.DataFrame] = (),
    summaries: Sequence[pd.DataFrame] = (),
    unlisted: Sequence[str] = (),
) -> pd.DataFrame:
    """Returns cells.csv. `counts` and `summaries` are of cells whose rows were not kept.

    summary.csv leaves out the terms whose role is `unlisted`.
    """
    cells = pd.concat([count_outcomes(rows), *counts], ignore_index=True).fillna({"warning": ""})
    arms = zip(cells.synthesizer, cells.variant, strict=True)
    own = pd.Series([_own_rule(*arm, rules) for arm in arms], dtype=str)
    cells["rule"] = own.mask(cells.pop("weighted").eq(True), BY_WEIGHTS)
    estimands = rows.loc[rows.role != "", ESTIMANDS].drop_duplicates(ESTIMANDS[:2])
    listed = rows[~rows.role.isin(unlisted)]
    summary = pd.concat([summarise_replications(listed, rules), *summaries])
    write_table(rows.filter([*COLUMNS, *SURVEY, *OF_WEIGHTED]), folder / "replications.parquet")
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


def read_blocks(folder: Path, work: Work) -> Iterator[pd.DataFrame]:
    """Each block's estimates, without the replications that exceed those asked for."""
    for block, wanted in work:
        copies = pd.read_parquet(folder / f"{block.name}.parquet")
        commit, copies.attrs = commit_of(copies.attrs["run"]), {}
        yield copies[copies.replication < wanted].assign(commit=commit)


def combine_block(copies: pd.DataFrame) -> pd.DataFrame:
    m = copies.m.iloc[0]
    return combine_copies(copies.assign(seconds=copies.seconds * m), m)


def join(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Replications in one table, although only some of them have notes or a survey design."""
    rows = pd.concat(tables, ignore_index=True)
    return rows.assign(**{name: "" for name in NOTES if name not in rows}).fillna(NOTES | SURVEY)


def _listed(texts: pd.Series) -> str:
    """A user's function may fail with another message each time, so only the commonest show."""
    found = texts[texts != ""].value_counts().index
    more = [f"and {len(found) - MOST_REASONS:,} more"] if len(found) > MOST_REASONS else []
    return "; ".join([*sorted(found[:MOST_REASONS]), *more])


def count_outcomes(replications: pd.DataFrame) -> pd.DataFrame:
    """Replications by status in each cell. One counts as failed if any estimand failed in it.

    A cell that has weighted tables is judged by them.
    """
    weighed = replications.reindex(columns=["status_weighted"]).status_weighted.notna()
    replications = by_weighted_table(replications).assign(weighted=weighed)
    worst = replications.sort_values("status", kind="stable")
    worst = worst.drop_duplicates([*LABELS, "replication"])
    flags = {status: worst.status == status for status in ("ok", "skipped", "failed")}
    cells = worst.assign(**flags).sort_index().groupby(LABELS, sort=False)
    counts, whole = cells[list(flags)].sum(), replications.groupby(LABELS)
    counts["reason"] = whole.reason.agg(_listed)
    counts["device"] = cells.device.agg(_listed)
    counts["seconds"] = whole.seconds.sum().round(2)
    counts["warning"] = cells.warning.agg(_listed)
    counts["weighted"] = whole.weighted.any()
    if "commit" in replications:
        counts["commit"] = cells.commit.agg(lambda commits: "; ".join(sorted(set(commits))))
    return counts.reset_index()
