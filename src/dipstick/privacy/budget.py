"""Privacy budgets, what they protect, and what they buy. Only the standard library is needed."""

from dataclasses import dataclass
from enum import Enum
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
    """The tables that a guarantee makes hard to tell apart. The second kind includes the first."""

    ADDED = "add or remove one row"
    REPLACED = "replace one row"


class Answer(NamedTuple):
    values: "np.ndarray"
    noise: float
    """The standard deviation of the noise on each value."""
