"""Where a fit gets its randomness: from a seed in a study, and from OpenDP in a release."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

Uniform = Callable[[tuple[int, ...]], np.ndarray]
"""Gives uniform numbers in [0, 1), in this shape."""


@dataclass(frozen=True)
class Noise:
    """Seeded noise: repeatable, and so for studies and rehearsals, never for a real release."""

    rng: np.random.Generator

    def gaussian(self, values: np.ndarray, scale: float) -> np.ndarray:
        """The Gaussian mechanism: `values` plus noise with this standard deviation."""
        return values + self.rng.normal(0, scale, values.shape)

    def highest(self, scores: np.ndarray, scale: float) -> int:
        """The exponential mechanism: the position of the highest score after Gumbel noise."""
        return int(np.argmax(scores + self.rng.gumbel(0, scale, len(scores))))

    def random(self, shape: tuple[int, ...]) -> np.ndarray:
        """Uniform numbers in [0, 1), for steps that give each real row one of its own."""
        return self.rng.random(shape)

    def seed(self) -> int:
        """A fresh seed for a library that keeps its own generator."""
        return int(self.rng.integers(2**31))


@dataclass(frozen=True)
class OpenDPNoise(Noise):
    """OpenDP's exact sampler, which has no seed and no gaps in its floating-point output.

    `rng` serves only steps that the guarantee does not rest on.
    """

    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    def __post_init__(self) -> None:
        # A replica's env has no OpenDP, and OpenDP's prelude would import scikit-learn.
        from opendp import mod

        mod.enable_features("contrib")

    def gaussian(self, values: np.ndarray, scale: float) -> np.ndarray:
        from opendp import domains, measurements, metrics

        vectors = domains.vector_domain(domains.atom_domain(T=float, nan=False), size=values.size)
        # The noise lies on a grid. One of 2⁻⁵² standard deviations rounds no more than a float
        # does, and is drawn much faster than the default of 2⁻¹⁰⁷⁴.
        grid = math.floor(math.log2(scale)) - 52
        distance = metrics.l2_distance(T=float)
        mechanism = measurements.make_gaussian(vectors, distance, float(scale), k=grid)
        return np.reshape(mechanism(values.astype(float).ravel().tolist()), values.shape)

    def highest(self, scores: np.ndarray, scale: float) -> int:
        from opendp import domains, measurements, measures, metrics

        vectors = domains.vector_domain(domains.atom_domain(T=float, nan=False))
        # This measure selects Gumbel noise. The other gives permute-and-flip, which costs double.
        distance, gumbel = metrics.linf_distance(T=float), measures.zero_concentrated_divergence()
        return measurements.make_noisy_max(vectors, distance, gumbel, float(scale))(scores.tolist())

    def random(self, shape: tuple[int, ...]) -> np.ndarray:
        """From the operating system, so that no row's number says anything of another's."""
        bits = np.frombuffer(os.urandom(8 * math.prod(shape)), np.uint64)
        return ((bits >> 11) * 2.0**-53).reshape(shape)
