"""A release's first noisy measurements: each column's missing values, then the rows that are kept.

The schema says which columns may have missing values. Giving each of them cells of its own would
spread the noise over cells that are mostly empty, so the census picks the ones that need it.
"""

import math
from functools import partial

import numpy as np

from dipstick.formats import MAX_ROWS
from dipstick.privacy.table import PrivateTable
from dipstick.releases.coded import Missing, incomplete
from dipstick.schemas.schema import Schema

ROWS_SHARE = 0.02
MISSINGNESS_SHARE = 0.08
THRESHOLD = 4
"""In standard deviations: noise alone passes it about once in 30,000 columns."""
LEAST_ROWS = 10


def _missingness(count: float, rows: float, scale: float) -> Missing:
    some_missing = count > THRESHOLD * scale
    some_present = rows - count > THRESHOLD * math.sqrt(2) * scale
    if some_missing and not some_present and count > 0.75 * rows:
        return Missing.ALWAYS
    return Missing.SOMETIMES if some_missing or count > rows / 2 else Missing.NEVER


def _lacks(column: int, rows: np.ndarray) -> np.ndarray:
    return np.isnan(rows[:, column])


def take_census(table: PrivateTable, schema: Schema) -> tuple[list[Missing], PrivateTable, int]:
    """Which fields the copies may lack, the rows that are kept, and their noisy number."""
    optional = [j for j, field in enumerate(schema.fields) if not field.constraints.required]
    missing = [Missing.NEVER] * len(schema.fields)
    if optional:
        share = MISSINGNESS_SHARE / (1 + len(optional))
        (rows,), scale = table.count().noisy(share)
        for j in optional:
            (absent,), _ = table.count(partial(_lacks, j)).noisy(share)
            missing[j] = _missingness(absent, rows, scale)
    # The intervals must reflect the rows that the copies learn from, and no others.
    kept = table.where(lambda part: ~incomplete(part, schema, missing))
    (rows,), _ = kept.count().noisy(ROWS_SHARE)
    return missing, kept, int(np.clip(round(rows), LEAST_ROWS, MAX_ROWS))
