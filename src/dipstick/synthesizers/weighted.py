"""One synthetic table whose weights carry the whole variance of any estimate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Weighted:
    """An estimate θ has the variance scale·Σ(θᵣ − θ)², where θᵣ uses replicate r's weights."""

    values: np.ndarray
    """Rows × columns, coded as in a copy."""
    weights: np.ndarray
    """Positive, and summing to the noisy number of rows."""
    replicates: np.ndarray
    """Rows × replicates, all positive."""
    scale: float
    maybe_empty: Mapping[str, tuple[Any, ...]]
    """For each column that has any, the levels whose count the noise cannot tell from zero."""

    def drawn(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """Rows in proportion to their weights, drawn systematically so as to add little noise."""
        ends = np.floor(rows * self.weights.cumsum() / self.weights.sum() + rng.random())
        return self.values.repeat(np.diff(ends, prepend=0).astype(int), axis=0)
