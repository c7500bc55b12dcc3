"""The layers that the compiled GANs share, as `stacked.layers` has them, on float32 arrays."""

import numpy as np
from numpy import float32

from dipstick.replicas.compiled import kernel

LEAK, VARIANCE_FLOOR = float32(0.2), float32(1e-5)

Layers = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A batch for each of a discriminator's three layers: their inputs, or their deltas."""


@kernel
def gate(value: float32) -> float32:
    """The factor by which the leaky rectifier multiplies a value, and so its slope."""
    return float32(1) if value > 0 else LEAK


@kernel
def loss_slope(logits: np.ndarray, labels: np.ndarray, saturates: bool) -> np.ndarray:
    """Of each row's own loss, as in `training.Discriminator`."""
    slope = np.empty_like(logits)
    for row in range(len(logits)):
        chance = float32(1) / (float32(1) + np.exp(-logits[row]))
        alive = (float32(1) - chance) * chance * float32(1e12)
        slope[row] = (chance - labels[row]) * (alive if saturates and alive < 1 else float32(1))
    return slope


@kernel
def standardise(values: np.ndarray) -> np.ndarray:
    """Standardise each column in place. Returns their means, variances and 1 / deviations.

    That normalises a layer of (features, rows), and a batch of (rows, features).
    """
    (lines, columns), share = values.shape, float32(1 / len(values))
    moments = np.zeros((3, columns), float32)
    mean, variance, scale = moments[0], moments[1], moments[2]
    for i in range(lines):
        for j in range(columns):
            mean[j] += share * values[i, j]
    for i in range(lines):
        for j in range(columns):
            variance[j] += share * (values[i, j] - mean[j]) ** 2
    for j in range(columns):
        scale[j] = float32(1) / np.sqrt(variance[j] + VARIANCE_FLOOR)
    for i in range(lines):
        for j in range(columns):
            values[i, j] = (values[i, j] - mean[j]) * scale[j]
    return moments


@kernel
def unstandardise(slope: np.ndarray, standard: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Turn the slope at standardised values into that at the values themselves, in place.

    Returns each column's sums of slope · standardised value, and of slope.
    """
    (lines, columns), share = slope.shape, float32(1 / len(slope))
    sums = np.zeros((2, columns), float32)
    along, total = sums[0], sums[1]
    for i in range(lines):
        for j in range(columns):
            along[j] += slope[i, j] * standard[i, j]
            total[j] += slope[i, j]
    for i in range(lines):
        for j in range(columns):
            slope[i, j] = (slope[i, j] - share * (total[j] + standard[i, j] * along[j])) * scale[j]
    return sums
