"""Comparing recomputed blocks with the record."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact, mannwhitneyu

from dipstick.runs.blocks import Block
from dipstick.runs.combination import ROW, combine_block
from dipstick.runs.record.index import Record, RecordedBlock
from dipstick.runs.record.reading import block_rows, replications

ORIGINAL = ["truth", "q_obs", "u_obs"]
VALUES = ["qbar", "ubar", "b"]
TOLERANCE = 1e-5
"""Relative, for values that are recorded as float32."""
LEVEL = 0.001
"""The chance that a sound block is found to differ."""
IDENTICAL, CONSISTENT, TOO_FEW, DIFFERS = "identical", "consistent", "too few to tell", "DIFFERS"


def repeatable(block: Block) -> bool:
    """NumPy's engines repeat on any machine. Training and optimising magnify a CPU's rounding."""
    return block.method.backend.env == "core" and not block.function


def _equal(again: pd.DataFrame, old: pd.DataFrame, columns: list[str]) -> bool:
    close = np.isclose(again[columns], old[columns], TOLERANCE, atol=1e-12, equal_nan=True)
    return bool(close.all())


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
    if not _equal(again, own, ORIGINAL):
        return DIFFERS, math.nan
    if _equal(again, own, VALUES) and list(again.status) == list(own.status):
        return IDENTICAL, math.nan
    if exactly:
        return DIFFERS, math.nan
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


def verify(
    record: Record, sampled: Iterable[tuple[RecordedBlock, Block]], folder: Path
) -> pd.DataFrame:
    """A verdict on each sampled block, whose recomputed copies lie in `folder`."""
    everything, rows = replications(record), []
    for entry, block in sampled:
        (cell,) = block.cells
        again = combine_block(pd.read_parquet(folder / f"{block.name}.parquet"))
        key = pd.DataFrame([cell])
        # The block's own rows go first: where parts overlap, `everything` holds the earlier ones.
        recorded = pd.concat([block_rows(entry).merge(key), everything.merge(key)])
        verdict, p = judge(again, recorded.drop_duplicates(ROW), exactly=repeatable(block))
        span = {"first": block.first, "replications": block.size}
        rows.append(cell._asdict() | span | {"verdict": verdict, "p_value": p})
    return pd.DataFrame(rows).drop(columns="variant")
