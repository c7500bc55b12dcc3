"""Noise for real releases."""

import math
import os
from dataclasses import dataclass, field

import numpy as np
from opendp import domains, measurements, metrics, mod  # its prelude imports scikit-learn

from dipstick.synthesizers.noise import Noise


@dataclass(frozen=True)
class OpenDPNoise(Noise):
    """OpenDP's exact sampler, which has no seed and no gaps in its floating-point output.

    `rng` serves only steps that the guarantee does not rest on.
    """

    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    def gaussian(self, values: np.ndarray, scale: float) -> np.ndarray:
        mod.enable_features("contrib")
        vectors = domains.vector_domain(domains.atom_domain(T=float, nan=False), size=values.size)
        # The noise lies on a grid. One of 2⁻⁵² standard deviations rounds no more than a float
        # does, and is drawn much faster than the default of 2⁻¹⁰⁷⁴.
        grid = math.floor(math.log2(scale)) - 52
        distance = metrics.l2_distance(T=float)
        mechanism = measurements.make_gaussian(vectors, distance, float(scale), k=grid)
        return np.reshape(mechanism(values.astype(float).ravel().tolist()), values.shape)

    def random(self, shape: tuple[int, ...]) -> np.ndarray:
        """From the operating system, so that no row's number says anything of another's."""
        bits = np.frombuffer(os.urandom(8 * math.prod(shape)), np.uint64)
        return ((bits >> 11) * 2.0**-53).reshape(shape)
