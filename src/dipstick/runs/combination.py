"""From each copy's estimate to one row a replication, and to a count of outcomes in each cell."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from dipstick.coverage.replications import combine_copies
from dipstick.runs.provenance import commit_of
from dipstick.runs.schedule import Work

LABELS = ["simulation", "synthesizer", "variant", "engine", "epsilon", "m"]
ROW = [*LABELS, "replication", "estimand"]
COLUMNS = [*ROW, "truth", "q_obs", "u_obs", "qbar", "ubar", "b", "status", "reason"]
NOTES = dict.fromkeys(["analysis", "term", "role", "warning"], "")
SURVEY = dict.fromkeys(["df", "df_obs"], math.inf)
MOST_REASONS = 5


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
    """Replications by status in each cell. One counts as failed if any estimand failed in it."""
    worst = replications.sort_values("status", kind="stable")
    worst = worst.drop_duplicates([*LABELS, "replication"])
    flags = {status: worst.status == status for status in ("ok", "skipped", "failed")}
    cells = worst.assign(**flags).sort_index().groupby(LABELS, sort=False)
    counts, whole = cells[list(flags)].sum(), replications.groupby(LABELS)
    counts["reason"] = whole.reason.agg(_listed)
    counts["device"] = cells.device.agg(_listed)
    counts["seconds"] = whole.seconds.sum().round(2)
    counts["warning"] = cells.warning.agg(_listed)
    if "commit" in replications:
        counts["commit"] = cells.commit.agg(lambda commits: "; ".join(sorted(set(commits))))
    return counts.reset_index()
