"""From weighted candidates to a copy's rows, adding almost no sampling error."""

import numpy as np

from dipstick.analyses.arrays import Floats

UNDECIDED = (1 / 3, 1 / 9, 1 / 27)
"""The share of the candidates that is still open after each stage."""


def _systematic(chances: Floats, rng: np.random.Generator) -> np.ndarray:
    """Counts with these means, whose running sum stays within 1 of the means' running sum."""
    return np.diff(np.floor(np.cumsum(chances) + rng.random()), prepend=0).astype(np.intp)


def select(weights: Floats, balance: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    """The positions of `rows` candidates, whose mean of `balance` is close to its weighted mean.

    Candidates are decided in stages, in order, and after each stage the chances of those left are
    shifted to make up its error. `balance` begins with a column of ones. A candidate is taken
    twice only if its weight is worth more than a row.
    """
    chances, certain = np.modf(weights * rows)
    counts, decided, gap = certain.astype(np.intp), 0, np.zeros(balance.shape[1])
    for share in UNDECIDED:
        now = slice(decided, round(len(weights) * (1 - share)))
        taken = _systematic(chances[now], rng)
        counts[now] += taken
        gap += (chances[now] - taken) @ balance[now]
        decided, rest = now.stop, balance[now.stop :]
        room = chances[decided:] * (1 - chances[decided:])
        shift = np.linalg.solve(rest.T * room @ rest + 3 * np.eye(len(gap)), gap)
        shifted = (chances[decided:] + room * (rest @ shift)).clip(0, 1)
        gap -= (shifted - chances[decided:]) @ rest
        chances[decided:] = shifted
    lacking = rows - counts.sum()
    if lacking > 0:
        last = chances[decided:] + 1e-12
        counts[decided:] += _systematic(last * lacking / last.sum(), rng)
    # Rounding can leave the count a little off.
    return np.resize(rng.permutation(np.repeat(np.arange(len(weights)), counts)), rows)
