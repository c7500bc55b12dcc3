"""The rectifier, layer normalisation and Adam, as `dipstick.stacked` has them."""

import numpy as np
from numpy import float32

from dipstick.stacked.optimisers import Adam
from dipstick.synthesizers.smartnoise.compiled import kernel

LEAK, VARIANCE_FLOOR, BETAS = float32(0.2), float32(1e-5), (0.9, 0.999)

Learner = tuple[np.ndarray, np.ndarray, np.ndarray, float]
"""A network's flat parameters, Adam's two averages, and its rate."""


def learner(adam: Adam, models: int | slice) -> Learner:
    """Views of some models' share of a stack, so that training changes the stack's tensors."""
    flat, mean, square = (t.numpy()[models] for t in (adam.weights.flat, adam.mean, adam.square))
    return flat, mean, square, adam.rate


@kernel
def adam_step(network: Learner, gradient: np.ndarray, number: int) -> None:
    """`number` counts the steps from 1."""
    flat, mean, square, rate = network
    length = float32(rate / (1 - BETAS[0] ** number))
    scale = float32(1 / (1 - BETAS[1] ** number))
    for i in range(len(flat)):
        slope = gradient[i]
        average = mean[i] + float32(1 - BETAS[0]) * (slope - mean[i])
        power = square[i] + float32(1 - BETAS[1]) * (slope * slope - square[i])
        mean[i], square[i] = average, power
        flat[i] -= length * average / (np.sqrt(power * scale) + float32(1e-8))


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
