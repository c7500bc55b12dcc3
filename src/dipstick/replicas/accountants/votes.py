"""The privacy of PATE's vote counts under Gaussian noise, whatever the votes are.

A row reaches one teacher, so it moves each count by one at most. N counts with noise of standard
deviation σ are then exactly one Gaussian mechanism with μ = √N / σ.
"""

import math

from scipy.optimize import brentq

from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_delta, noise_scale


def vote_noise(budget: Budget, queries: int) -> float:
    """The σ at which this many counts spend the budget; 0 if ε is infinite."""
    return noise_scale(budget, queries, sensitivity=1) if budget.epsilon < math.inf else 0.0


def votes_epsilon(noise: float, queries: int, delta: float) -> float:
    if not noise:
        return math.inf
    mu = math.sqrt(queries) / noise
    if gaussian_delta(mu, 0) <= delta:
        return 0.0
    most = mu * (mu / 2 + math.sqrt(-2 * math.log(delta)))
    return brentq(lambda epsilon: gaussian_delta(mu, epsilon) - delta, 0, most)
