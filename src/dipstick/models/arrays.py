"""A table as the numbers that a model takes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]

BLOCK_ROWS = 4096  # a block of predictors stays in the processor's cache
BY_ROW = ("x", "y", "offset", "weights", "events", "risk_sets", "positions")


@dataclass(frozen=True)
class Arrays:
    x: Floats
    y: Floats
    """The outcome: a number, a level's code, or a survival time."""
    offset: Floats | None = None
    weights: Floats | None = None
    terms: list[str] = field(default_factory=list)
    blocks: dict[str, list[int]] = field(default_factory=dict)
    """The columns of x that each term of the formula became."""
    levels: Sequence[Hashable] = ()
    """What the codes in y stand for."""
    events: Floats | None = None
    """1 where a survival time ends in the event, and 0 where it is censored."""
    risk_sets: Integers | None = None
    """The code of each row's stratum in a Cox model."""
    positions: Integers = field(default_factory=lambda: np.zeros(0, np.intp))
    """Where the rows were in the table."""

    @property
    def prior(self) -> Floats | float:
        """The weights, or 1 without them."""
        return 1.0 if self.weights is None else self.weights

    @property
    def net(self) -> Floats:
        """The outcome less the offset."""
        return self.y if self.offset is None else self.y - self.offset

    def linear(self, coefficients: Floats) -> Floats:
        product = self.x @ coefficients
        return product if self.offset is None else product + self.offset

    def take(self, index: Any) -> Self:
        """Some of the rows, by a mask, a slice or their numbers."""
        by_row = {name: getattr(self, name) for name in BY_ROW}
        present = {name: v for name, v in by_row.items() if v is not None and len(v)}
        return replace(self, **{name: values[index] for name, values in present.items()})


def gram(z: Floats, weights: Floats | float) -> Floats:
    """z′ diag(weights) z."""
    weights = np.broadcast_to(weights, len(z))
    total = np.zeros((z.shape[1], z.shape[1]))
    for i in range(0, len(z), BLOCK_ROWS):
        block = z[i : i + BLOCK_ROWS]
        total += (block.T * weights[i : i + BLOCK_ROWS]) @ block
    return total
