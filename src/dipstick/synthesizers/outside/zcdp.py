"""Between ρ-zCDP and (ε, δ), as Canonne, Kamath and Steinke (2020) convert them.

A ρ-zCDP mechanism is (ε, δ)-differentially private, for any order α > 1, at

    ε = αρ + log(1 − 1/α) + (log(1/δ) − log α) / (α − 1).
"""

import math
from collections.abc import Callable
from functools import lru_cache

from dipstick.privacy.budget import Budget


def _largest(holds: Callable[[float], bool]) -> float:
    """The largest positive number for which something holds, by bisecting its logarithm."""
    low, high = 1e-30, 1e30
    for _ in range(64):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def epsilon(rho: float, delta: float) -> float:
    """The least ε over all orders."""
    # With a = α − 1, the derivative is ρ + log(αδ)/a², which changes sign once.
    a = _largest(lambda a: rho * a * a + math.log1p(a) + math.log(delta) < 0)
    return max(0.0, (1 + a) * rho - math.log1p(1 / a) - (math.log(delta) + math.log1p(a)) / a)


@lru_cache(maxsize=256)
def rho(budget: Budget) -> float:
    """The largest ρ that meets the budget."""
    return _largest(lambda rho: epsilon(rho, budget.delta) <= budget.epsilon)
