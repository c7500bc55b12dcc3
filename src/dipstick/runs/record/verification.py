"""Comparing recomputed results with the record."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact, mannwhitneyu

from dipstick.runs import summary
from dipstick.runs.blocks import CELL, Block
from dipstick.runs.record import Record, RecordedBlock
from dipstick.runs.record.reading import part_table, replications
from dipstick.runs.record.sampling import Rechecks, repeatable
from dipstick.runs.summary import KEYS, ROW

ORIGINAL = ["truth", "q_obs", "u_obs"]
VALUES = ["qbar", "ubar", "b"]
TOLERANCE = 1e-5
"""Relative, for values that are recorded as float32."""
MAGNIFIED = 0.01
"""Of a value's own scale. A nearly collinear copy magnifies a processor's rounding past TOLERANCE:
changing only the BLAS kernel moved `moments`' estimates at ε = 0.005 by five parts in 10⁴."""
LEVEL = 0.001
"""The chance that a sound block is found to differ."""
IDENTICAL, CONSISTENT, TOO_FEW, DIFFERS = "identical", "consistent", "too few to tell", "DIFFERS"


def _agree(
    again: pd.DataFrame, old: pd.DataFrame, columns: list[str], scales: pd.DataFrame | None = None
) -> bool:
    """To TOLERANCE and, given a scale for each value, to a further MAGNIFIED of that."""
    allowed = 1e-12 + MAGNIFIED * (0 if scales is None else scales.fillna(0).to_numpy())
    return bool(np.isclose(again[columns], old[columns], TOLERANCE, allowed, equal_nan=True).all())


def _tests(new: pd.DataFrame, old: pd.DataFrame) -> Iterator[tuple[float, float]]:
    """For the failures and each value of one estimand: the p-value, and the least it could be."""
    fitted = [side[side.status == "ok"] for side in (new, old)]
    counts = [[len(ok), len(side) - len(ok)] for ok, side in zip(fitted, (new, old), strict=True)]
    yield fisher_exact(counts).pvalue, 1  # Equal failure rates alone confirm nothing.
    if all(map(len, fitted)):
        least = 2 / math.comb(sum(map(len, fitted)), len(fitted[0]))
        for p in mannwhitneyu(*(side[VALUES] for side in fitted), method="exact").pvalue:
            yield p, least


def judge(again: pd.DataFrame, cell: pd.DataFrame, exactly: bool) -> tuple[str, float]:
    """A verdict on recomputed rows of a recorded cell, with Bonferroni's p-value if tests gave it.

    The rows are tested against the cell's other replications, and against their own recorded
    values. Those share their originals, which can only make that test conservative.
    """
    own = again[ROW].merge(cell, "left")
    if not _agree(again, own, ORIGINAL):
        return DIFFERS, math.nan
    same_failures = list(again.status) == list(own.status)
    if same_failures and _agree(again, own, VALUES):
        return IDENTICAL, math.nan
    if exactly:
        near = _agree(again, own, VALUES, own[VALUES].assign(qbar=(own.ubar + own.b) ** 0.5))
        return CONSISTENT if same_failures and near else DIFFERS, math.nan
    others = cell[~cell.replication.isin(again.replication)]
    tests = [
        test
        for estimand, new in again.groupby("estimand")
        for old in (own, others)
        if len(old)
        for test in _tests(new, old[old.estimand == estimand])
    ]
    p, least = np.minimum(1, len(tests) * np.min(tests, axis=0))
    return DIFFERS if p < LEVEL else CONSISTENT if least < LEVEL else TOO_FEW, p


def _again(block: Block, folder: Path) -> pd.DataFrame:
    return summary.combine_block(pd.read_parquet(folder / f"{block.name}.parquet"))


def _judge_summary(entries: list[RecordedBlock], folder: Path) -> str:
    again = summary.join(_again(entry.block, folder) for entry in entries).drop_duplicates(ROW)
    part, key = entries[0].part, pd.DataFrame(entries[0].block.cells)
    old, counts = (part_table(part, name).merge(key) for name in ("summary", "cells"))
    new = old[[*KEYS, "rule", "measure"]].merge(summary.summarise_replications(again), "left")
    same_counts = _agree(summary.count_outcomes(again), counts, ["ok", "skipped", "failed"])
    if not (same_counts and _agree(new, old, ["value"], old[["mcse"]])):
        return DIFFERS
    return IDENTICAL if _agree(new, old, ["value"]) else CONSISTENT


def verify(record: Record, sampled: Rechecks, folder: Path) -> pd.DataFrame:
    """A verdict on each sampled block and experiment, whose recomputed copies lie in `folder`."""
    everything, rows = replications(record), []
    for entry, block in sampled.blocks:
        own = part_table(entry.part, "replications").query(f"block == {entry.position}")
        key = pd.DataFrame(block.cells)
        # The block's own rows go first: where parts overlap, `everything` holds the earlier ones.
        recorded = pd.concat([own.merge(key), everything.merge(key)]).drop_duplicates(ROW)
        verdict, p = judge(_again(block, folder), recorded, exactly=repeatable(block))
        rows.append((*block.cells[0], block.first, block.size, verdict, p))
    for entries in sampled.experiments:
        (cell,), done = entries[0].block.cells, {r for e in entries for r in e.block.replications}
        rows.append((*cell, min(done), len(done), _judge_summary(entries, folder), math.nan))
    return pd.DataFrame(rows, columns=[*CELL, "first", "replications", "verdict", "p_value"])
