"""What numba compiles for the CPU, for one model at a time.

The networks of DPGAN and PATE-GAN are so small that torch spends most of a step between its
operations. Here one call trains a model for many steps, within the core's cache, and a batch is
(features, rows). The CTGANs keep their stacked steps, and only their networks are compiled. The
weights are the stacked engines' own tensors, in float32.

This file has the rectifier and layer normalisation, as `dipstick.replicas.stacked` has them.
"""

import numpy as np
from numpy import float32
from torch import Tensor

from dipstick.replicas.compiled import kernel
from dipstick.replicas.stacked.weights import Weights

LEAK, VARIANCE_FLOOR = float32(0.2), float32(1e-5)


def arrays(network: Weights, flat: Tensor) -> tuple[np.ndarray, ...]:
    """`Weights.unpack` for a stack of one."""
    return tuple(tensor.numpy()[0] for tensor in network.unpack(flat))


@kernel
def gate(value: float32) -> float32:
    """The factor by which the leaky rectifier multiplies a value, and so its slope."""
    return float32(1) if value > 0 else LEAK


@kernel
def standardise(values: np.ndarray) -> np.ndarray:
    """Standardise each row over its features, in place. Returns 1 / each standard deviation."""
    features, rows = values.shape
    mean, scale, share = np.zeros(rows, float32), np.zeros(rows, float32), float32(1 / features)
    for feature in range(features):
        for row in range(rows):
            mean[row] += share * values[feature, row]
    for feature in range(features):
        for row in range(rows):
            centred = values[feature, row] - mean[row]
            scale[row] += centred * centred
    for row in range(rows):
        scale[row] = float32(1) / np.sqrt(share * scale[row] + VARIANCE_FLOOR)
    for feature in range(features):
        for row in range(rows):
            values[feature, row] = (values[feature, row] - mean[row]) * scale[row]
    return scale


@kernel
def unstandardise(slope: np.ndarray, standard: np.ndarray, scale: np.ndarray) -> None:
    """Turn the slope at standardised values into that at the values themselves, in place."""
    features, rows = slope.shape
    mean, along, share = np.zeros(rows, float32), np.zeros(rows, float32), float32(1 / features)
    for feature in range(features):
        for row in range(rows):
            part = share * slope[feature, row]
            along[row] += part * standard[feature, row]
            mean[row] += part
    for feature in range(features):
        for row in range(rows):
            shared = mean[row] + standard[feature, row] * along[row]
            slope[feature, row] = (slope[feature, row] - shared) * scale[row]
