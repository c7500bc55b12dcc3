"""A release's first noisy measurements: each column's missing values, then the rows that are kept.

The schema says which columns may have missing values. Giving each of them cells of its own would
spread the noise over cells that are mostly empty, so the census picks the ones that need it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import noise_scale, portion
from dipstick.privacy.noise import Noise
from dipstick.tables.limits import MAX_ROWS
from dipstick.tables.schema import Schema

ROWS_FRACTION = 0.02
MISSINGNESS_FRACTION = 0.08
THRESHOLD = 4
"""In standard deviations: noise alone passes it about once in 30,000 columns."""
LEAST_ROWS = 10


class Missing(Enum):
    NEVER = auto()
    SOMETIMES = auto()
    ALWAYS = auto()


@dataclass(frozen=True)
class Census:
    rows: int
    missing: tuple[Missing, ...]
    left: Budget
    """What remains for the copies."""


def incomplete(array: np.ndarray, schema: Schema, missing: Sequence[Missing]) -> np.ndarray:
    """Not private: the rows that lack an optional value which the copies will always have.

    They are left out, as an analyst would leave them out; filling them in would add bias.
    """
    unmodelled = [
        state is Missing.NEVER and not field.constraints.required
        for field, state in zip(schema.fields, missing, strict=True)
    ]
    return np.isnan(array[:, unmodelled]).any(axis=1)


def _missingness(count: float, rows: float, scale: float) -> Missing:
    some_missing = count > THRESHOLD * scale
    some_present = rows - count > THRESHOLD * math.sqrt(2) * scale
    if some_missing and not some_present and count > 0.75 * rows:
        return Missing.ALWAYS
    return Missing.SOMETIMES if some_missing or count > rows / 2 else Missing.NEVER


def take_census(array: np.ndarray, schema: Schema, total: Budget, noise: Noise) -> Census:
    optional = [j for j, field in enumerate(schema.fields) if not field.constraints.required]
    missing = [Missing.NEVER] * len(schema.fields)
    spent = ROWS_FRACTION
    if optional:
        spent += MISSINGNESS_FRACTION
        exact = np.array([len(array), *np.isnan(array).sum(0)[optional]], dtype=float)
        # Adding, removing or replacing a row changes each count by at most 1.
        scale = noise_scale(portion(total, MISSINGNESS_FRACTION), 1, math.sqrt(len(exact)))
        rows, *absent = noise.gaussian(exact, scale)
        for j, count in zip(optional, absent, strict=True):
            missing[j] = _missingness(count, rows, scale)
    # The intervals must reflect the rows that the copies learn from, and no others.
    kept = np.array([np.sum(~incomplete(array, schema, missing))], dtype=float)
    (rows,) = noise.gaussian(kept, noise_scale(portion(total, ROWS_FRACTION), 1, 1))
    size = int(np.clip(round(rows), LEAST_ROWS, MAX_ROWS))
    return Census(size, tuple(missing), portion(total, 1 - spent))
