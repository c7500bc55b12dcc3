"""From each copy's estimate to one row a replication, and to a count of outcomes in each cell."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from dipstick.pooling.rules import summarise
from dipstick.runs.schedule import Work

CELL = ["simulation", "synthesizer", "variant", "engine", "epsilon", "m"]
ROW = [*CELL, "replication", "estimand"]
COLUMNS = [*ROW, "truth", "q_obs", "u_obs", "qbar", "ubar", "b", "status", "reason"]


def read_blocks(folder: Path, work: Work) -> Iterator[pd.DataFrame]:
    """Each block's estimates, without the replications that exceed those asked for."""
    for block, wanted in work:
        copies = pd.read_parquet(folder / f"{block.name}.parquet")
        copies.attrs = {}
        yield copies[copies.replication < wanted]


def combine_copies(copies: pd.DataFrame) -> pd.DataFrame:
    """q̄, ū and b of each replication of a block. One missing copy loses the replication."""
    keys, m = ["epsilon", "replication", "estimand"], copies.m.iloc[0]
    copies = copies.sort_values([*keys, "copy"])
    qbar, ubar, b = summarise(*(copies[name].to_numpy().reshape(-1, m).T for name in "qu"))
    # "failed" sorts before "ok", so a replication takes the status and reason of its worst copy.
    worst = copies.sort_values([*keys, "status"]).iloc[::m]
    combined = worst.assign(qbar=qbar, ubar=ubar, b=b if m > 1 else 0.0, seconds=worst.seconds * m)
    return combined.sort_index()


def count_outcomes(replications: pd.DataFrame) -> pd.DataFrame:
    """Replications by status in each cell. One counts as failed if any estimand failed in it."""
    worst = replications.sort_values("status", kind="stable").drop_duplicates(
        [*CELL, "replication"]
    )
    flags = {status: worst.status == status for status in ("ok", "skipped", "failed")}
    cells = worst.assign(**flags).sort_index().groupby(CELL, sort=False)
    counts = cells[list(flags)].sum()
    counts["reason"] = cells.reason.agg(lambda reasons: "; ".join(sorted(set(reasons) - {""})))
    counts["device"] = cells.device.agg(lambda devices: "; ".join(sorted(set(devices))))
    counts["seconds"] = replications.groupby(CELL).seconds.sum().round(2)
    return counts.reset_index()
