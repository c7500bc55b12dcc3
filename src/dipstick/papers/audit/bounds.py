"""A lower bound on ε from running a mechanism on two neighbouring tables.

(ε, δ)-privacy demands P(event | one table) ≤ e^ε P(event | the other) + δ for every event. So
confidence limits for the two probabilities bound ε from below (Jagielski, Ullman and Oprea, 2020).
A bound above the claimed ε refutes the claim; one below it proves nothing.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

SEARCH_SHARE = 0.3
"""Of the trials, those that choose the event. The bound uses only the others."""


@dataclass(frozen=True)
class Evidence:
    epsilon: float
    score: int
    """Which score the event is about."""
    hits: int
    false_hits: int
    trials: int


def _lower_limit(hits: ArrayLike, trials: int, tail: float) -> np.ndarray:
    """Clopper and Pearson's exact one-sided limit."""
    hits = np.asarray(hits, dtype=float)
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1), trials - hits + 1, tail), 0)


def epsilon_bound(
    hits: ArrayLike, false_hits: ArrayLike, trials: int, delta: float, confidence: float = 0.95
) -> np.ndarray:
    """ln((lowest hit rate − δ) / highest false-hit rate), or 0 if that is less."""
    tail = (1 - confidence) / 2
    lowest = _lower_limit(hits, trials, tail)
    highest = 1 - _lower_limit(trials - np.asarray(false_hits), trials, tail)
    return np.log(np.maximum((lowest - delta) / highest, 1))


def audit(first: np.ndarray, second: np.ndarray, delta: float) -> Evidence:
    """The 95% bound from the two tables' (trials, scores) arrays.

    The event is one score above or below a threshold, whichever looks best in the search trials.
    """
    search = round(SEARCH_SHARE * len(first))
    best = -np.inf
    for score, sign, pair in product(
        range(first.shape[1]), (1, -1), [(first, second), (second, first)]
    ):
        likely, unlikely = (sign * scores[:, score] for scores in pair)
        seen = np.unique([likely[:search], unlikely[:search]])
        # Midway between values, a threshold has the most room for the trials still to come.
        thresholds = (seen + np.append(seen[1:], seen[-1])) / 2
        hits, false_hits = (
            search - np.searchsorted(np.sort(values[:search]), thresholds, side="right")
            for values in (likely, unlikely)
        )
        bounds = epsilon_bound(hits, false_hits, search, delta)
        if bounds.max() > best:
            best, threshold = bounds.max(), thresholds[bounds.argmax()]
            chosen = (
                score,
                np.sum(likely[search:] > threshold),
                np.sum(unlikely[search:] > threshold),
            )
    score, hit_count, false_count = map(int, chosen)
    trials = len(first) - search
    epsilon = float(epsilon_bound(hit_count, false_count, trials, delta))
    return Evidence(epsilon, score, hit_count, false_count, trials)
