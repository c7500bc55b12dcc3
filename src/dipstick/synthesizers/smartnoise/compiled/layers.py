"""The rectifier, layer normalisation and Adam, as `dipstick.stacked` has them."""

from itertools import accumulate, pairwise

import numpy as np
from numpy import float32
from torch import Tensor

from dipstick.stacked.optimisers import Adam
from dipstick.stacked.weights import Weights
from dipstick.synthesizers.kernels import kernel

LEAK, VARIANCE_FLOOR = float32(0.2), float32(1e-5)

Learner = tuple[np.ndarray, np.ndarray, np.ndarray, float, tuple[float, float], float]
"""A network's flat parameters, and Adam's two averages, rate, betas and weight decay."""


def arrays(network: Weights, flat: Tensor) -> tuple[np.ndarray, ...]:
    """`Weights.unpack` for a stack of one."""
    vector, ends = flat.numpy()[0], pairwise(accumulate(network.sizes, initial=0))
    return tuple(vector[a:b].reshape(s) for (a, b), s in zip(ends, network.shapes, strict=True))


def learner(adam: Adam, models: int | slice) -> Learner:
    """Views of some models' share of a stack, so that training changes the stack's tensors."""
    flat, mean, square = (t.numpy()[models] for t in (adam.weights.flat, adam.mean, adam.square))
    return flat, mean, square, adam.rate, adam.betas, float(adam.decay)


@kernel
def adam_step(network: Learner, gradient: np.ndarray, number: int) -> None:
    """`number` counts the steps from 1."""
    flat, mean, square, rate, betas, decay = network
    length = float32(rate / (1 - betas[0] ** number))
    scale = float32(1 / (1 - betas[1] ** number))
    for i in range(len(flat)):
        slope = gradient[i] + float32(decay) * flat[i]
        average = mean[i] + float32(1 - betas[0]) * (slope - mean[i])
        power = square[i] + float32(1 - betas[1]) * (slope * slope - square[i])
        mean[i], square[i] = average, power
        flat[i] -= length * average / (np.sqrt(power * scale) + float32(1e-8))


class CompiledAdam(Adam):
    """For a stack of one."""

    def step(self, gradient: Tensor) -> None:
        adam_step(learner(self, 0), gradient.numpy()[0], int(self.steps.add_(1)))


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
