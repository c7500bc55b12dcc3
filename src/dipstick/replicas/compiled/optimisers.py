"""The steps of `stacked.optimisers`, each in one pass over one model's parameters."""

import numpy as np
from numpy import float32
from torch import Tensor

from dipstick.replicas.compiled import kernel
from dipstick.replicas.stacked.optimisers import Adam, RMSProp

Learner = tuple[np.ndarray, np.ndarray, np.ndarray, float, tuple[float, float], float]
"""A network's flat parameters, and Adam's two averages, rate, betas and weight decay."""


def learner(adam: Adam, networks: int | slice = 0) -> Learner:
    """Views of some networks of a stack, so that training changes the stack's tensors."""
    flat, mean, square = (t.numpy()[networks] for t in (adam.weights.flat, adam.mean, adam.square))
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
        adam_step(learner(self), gradient.numpy()[0], int(self.steps.add_(1)))


@kernel
def _rms_step(
    flat: np.ndarray, square: np.ndarray, gradient: np.ndarray, rate: float32, memory: float32
) -> None:
    for i in range(len(flat)):
        slope = gradient[i]
        square[i] = power = memory * square[i] + (float32(1) - memory) * slope * slope
        flat[i] -= rate * slope / np.sqrt(power + float32(1e-10))


class CompiledRMSProp(RMSProp):
    """For a stack of one."""

    def step(self, gradient: Tensor) -> None:
        arrays = (stack.numpy()[0] for stack in (self.weights.flat, self.square, gradient))
        _rms_step(*arrays, float32(self.rate), float32(self.memory))
