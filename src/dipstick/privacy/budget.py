"""Privacy budgets, what they protect, and what they buy. Only the standard library is needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Budget:
    epsilon: float
    delta: float

    def split(self, copies: int) -> "Budget":
        """Each copy's share under basic composition."""
        return Budget(self.epsilon / copies, self.delta / copies)


class Neighbours(Enum):
    """The tables that a guarantee makes hard to tell apart. Replacing includes adding."""

    ADDED = "add or remove one row"
    REPLACED = "replace one row"
    PERSON = "add or remove one person, with all their rows"


class Unit(NamedTuple):
    """A person as the unit of privacy. Columns go by their positions."""

    column: int
    order: int | None
    most_rows: int


class Answer(NamedTuple):
    values: "np.ndarray"
    noise: float
    """The standard deviation of the noise on each value."""


def _largest(holds: Callable[[float], bool]) -> float:
    """The largest positive number for which something holds, by bisecting its logarithm."""
    low, high = 1e-30, 1e30
    for _ in range(64):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def zcdp_epsilon(rho: float, delta: float) -> float:
    """The least ε of a ρ-zCDP mechanism, as Canonne, Kamath and Steinke (2020) convert it.

    At any order α > 1, ε = αρ + log(1 − 1/α) + (log(1/δ) − log α) / (α − 1).
    """
    # With a = α − 1, the derivative is ρ + log(αδ)/a², which changes sign once.
    a = _largest(lambda a: rho * a * a + math.log1p(a) + math.log(delta) < 0)
    return max(0.0, (1 + a) * rho - math.log1p(1 / a) - (math.log(delta) + math.log1p(a)) / a)


@lru_cache(maxsize=256)
def zcdp_rho(budget: Budget) -> float:
    """The largest ρ that meets the budget."""
    return _largest(lambda rho: zcdp_epsilon(rho, budget.delta) <= budget.epsilon)
