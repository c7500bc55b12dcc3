"""Gaussian mechanisms: their exact calibration, and how they share one budget.

A Gaussian mechanism is summed up by μ, its L2 sensitivity over the noise's standard deviation.
Several of them together are exactly one Gaussian mechanism with μ² = Σ μᵢ² (Dong, Roth and Su,
2022), so the noise on each of m copies grows as √m, where basic composition makes it grow as m.
"""

import math
from functools import lru_cache

from scipy.special import log_ndtr, ndtr

from dipstick.privacy.budget import Budget


def gaussian_delta(mu: float, epsilon: float) -> float:
    """The least δ at this ε: Φ(μ/2 − ε/μ) − e^ε Φ(−μ/2 − ε/μ) (Balle and Wang, 2018)."""
    shift = epsilon / mu
    return float(ndtr(mu / 2 - shift) - math.exp(epsilon + log_ndtr(-mu / 2 - shift)))


@lru_cache(maxsize=256)
def gaussian_mu(budget: Budget) -> float:
    """The largest μ that meets the budget, by a bisection that ends on the safe side."""
    safe, unsafe = 1e-12, 1e12
    if budget.epsilon == math.inf:
        return unsafe
    for _ in range(60):
        middle = math.sqrt(safe * unsafe)
        if gaussian_delta(middle, budget.epsilon) <= budget.delta:
            safe = middle
        else:
            unsafe = middle
    return safe
