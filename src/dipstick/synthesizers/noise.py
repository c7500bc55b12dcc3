"""Where a fit gets its randomness."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Noise:
    """Seeded noise: repeatable, and so for studies and rehearsals, never for a real release."""

    rng: np.random.Generator

    def gaussian(self, values: np.ndarray, scale: float) -> np.ndarray:
        """The Gaussian mechanism: `values` plus noise with this standard deviation."""
        return values + self.rng.normal(0, scale, values.shape)

    def random(self, shape: tuple[int, ...]) -> np.ndarray:
        """Uniform numbers in [0, 1), for steps that give each real row one of its own."""
        return self.rng.random(shape)

    def seed(self) -> int:
        """A fresh seed for a library that keeps its own generator."""
        return int(self.rng.integers(2**31))
