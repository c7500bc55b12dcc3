"""Tables of counts: making them, and turning noisy ones into tables that can be sampled."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dipstick.privacy.noise import Uniform

RAKING_SWEEPS = 30
TRACE = 1e-3
"""Rows added to every cell before raking, which can scale a cell but not lift it from zero."""


def cell_index(codes: np.ndarray, columns: Sequence[int], shape: Sequence[int]) -> np.ndarray:
    """Each row's cell in these columns' flattened table. Whatever its codes, it is in just one."""
    if not shape:
        return np.zeros(len(codes), dtype=np.intp)
    whole = np.nan_to_num(codes[:, columns]).T.astype(np.intp)
    return np.ravel_multi_index(tuple(whole), shape, mode="clip")


def round_at_random(values: np.ndarray, uniform: Uniform) -> np.ndarray:
    """Round up with probability equal to the fractional part, which keeps means and covariances."""
    return np.floor(values + uniform(values.shape))


def project(counts: np.ndarray, total: float) -> np.ndarray:
    """The nearest table with no negative cell and this total: max(counts − τ, 0) for one τ."""
    descending = np.sort(counts, axis=None)[::-1]
    threshold = np.max((descending.cumsum() - total) / np.arange(1, counts.size + 1))
    return np.maximum(counts - threshold, 0)


def repair(noisy: np.ndarray) -> np.ndarray:
    """A table with no negative cell that keeps the noisy table's one- and two-way margins.

    Flooring at zero gives every empty cell 0.4σ rows, the same in each copy, so the error is a
    bias that no combining rule can see. Margins summed before any flooring are unbiased. Raking
    to them turns the bias into variance between copies, which T_p measures.
    """
    total = max(float(noisy.sum()), 1.0)
    table = project(noisy, total)
    if noisy.ndim < 2 or noisy.min() >= 0:
        return table
    table += TRACE
    for order in (2, 1)[noisy.ndim == 2 :]:
        summed = combinations(range(noisy.ndim), noisy.ndim - order)
        margins = {axes: repair(noisy.sum(axes)) + TRACE for axes in summed}
        for _ in range(RAKING_SWEEPS):
            largest_gap = 0.0
            for axes, margin in margins.items():
                current = table.sum(axes)
                largest_gap = max(largest_gap, np.abs(current - margin).max())
                table *= np.expand_dims(margin / np.maximum(current, 1e-100), axes)
            if largest_gap < 0.1:
                break
    return table
