"""Variance that is added to the spread between copies, for errors that the noise does not show.

The pool's guess at the rows that are cut short is the same in every copy, and so is the error of
linearising. T_p counts only what differs between copies, so they are made to differ by more. The
multiples were set on public tables, and are the same for every table.
"""

import numpy as np

from dipstick.analyses.arrays import Floats
from dipstick.synthesizers.tailored.declared import tail_shares
from dipstick.synthesizers.tailored.numerics import single

TAIL, USUAL_TAIL = 4.0, 0.22
"""A multiple of the sampling variance, for each share beyond the usual that the tail carries."""
ROUGHNESS, ROUGH_NOISE = 0.7, 0.003
"""A share of the noise's variance, which is reached when the noise on a mean is this large."""
CUT = 6
"""A multiple of the sampling variance of what the cut takes from a general feature."""


def for_scores(
    scores: np.ndarray, scale: Floats, weights: Floats, rows: float, noise: float
) -> Floats:
    """For the means of whitened `scores` times `scale`, each of which gets this noise."""
    # A cut that lies far beyond every row leaves nothing to guess.
    near = np.minimum(2 * np.abs(scores).max(axis=0) * scale, 1) ** 2
    extra = (tail_shares(scores, weights, rows) - USUAL_TAIL).clip(0)
    rough = min(noise / ROUGH_NOISE, 1)
    return TAIL * near * extra * scale**2 / rows + ROUGHNESS * rough * noise**2


def for_general(whole: np.ndarray, cut: np.ndarray, weights: Floats, rows: float) -> Floats:
    return CUT * (single(weights) @ (whole - cut) ** 2).astype(float) / rows
