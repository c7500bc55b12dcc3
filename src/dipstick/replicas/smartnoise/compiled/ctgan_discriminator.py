"""The CTGANs' discriminator, for one model. Values are stored here as (rows, units)."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy import float32
from torch import Tensor

from dipstick.replicas.compiled.kernels import kernel
from dipstick.replicas.compiled.sparse import (
    add_product,
    product,
    thin_product,
    turn,
    turned,
)
from dipstick.replicas.smartnoise.compiled.discriminator import cross_entropy_slope
from dipstick.replicas.smartnoise.compiled.layers import arrays, gate
from dipstick.replicas.smartnoise.ctgan_networks import BATCH, Discriminator

Three = tuple[np.ndarray, np.ndarray, np.ndarray]
Pass = tuple[Three, Three]
"""Each layer's inputs, and its deltas."""


@kernel
def _hidden(
    batch: np.ndarray, weight: np.ndarray, bias: np.ndarray, keep: np.ndarray
) -> np.ndarray:
    """A linear layer and its rectifier, with each value then doubled or dropped."""
    values = product(batch, turned(weight))
    for row in range(len(values)):
        for unit in range(len(bias)):
            value = values[row, unit] + bias[unit, 0]
            values[row, unit] = value * gate(value) * float32(2) * float32(keep[row, unit])
    return values


@kernel
def _back(delta: np.ndarray, weight: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """The deltas of the hidden layer that made `batch`. A value of 0 there was dropped."""
    slope = product(delta, weight)
    for row in range(len(slope)):
        for unit in range(slope.shape[1]):
            value = batch[row, unit]
            slope[row, unit] *= gate(value) * (float32(2) if value != 0 else float32(0))
    return slope


@kernel
def _pass(
    tensors: tuple[np.ndarray, ...], batch: np.ndarray, labels: np.ndarray, keep: np.ndarray
) -> Pass:
    """Forwards, and backwards from each row's own cross-entropy."""
    start = turned(batch)
    first = _hidden(start, tensors[0], tensors[1], keep[0])
    second = _hidden(first, tensors[2], tensors[3], keep[1])
    slope = thin_product(tensors[4], second).reshape(-1, 1)
    for row in range(len(slope)):
        slope[row, 0] = cross_entropy_slope(slope[row, 0] + tensors[5][0, 0], labels[row])
    at_second = _back(slope, tensors[4], second)
    return (start, first, second), (_back(at_second, tensors[2], first), at_second, slope)


@kernel
def _squared_norm(values: np.ndarray, row: int) -> float32:
    total = float32(0)
    for unit in range(values.shape[1]):
        total += values[row, unit] * values[row, unit]
    return total


@kernel
def _sum_gradients(inputs: Three, deltas: Three, clip: bool, into: tuple[np.ndarray, ...]) -> None:
    """Add the rows' gradients, each clipped to norm 1 or else divided by their number."""
    rows = len(deltas[0])
    for row in range(rows):
        factor = float32(1 / rows)
        if clip:
            square = float32(0)
            for i in range(3):
                square += _squared_norm(deltas[i], row) * (1 + _squared_norm(inputs[i], row))
            factor = float32(min(1, 1 / (np.sqrt(square) + 1e-6)))
        for i in range(3):
            delta, by_bias = deltas[i], into[2 * i + 1].reshape(-1)
            for unit in range(len(by_bias)):
                delta[row, unit] *= factor
                by_bias[unit] += delta[row, unit]
    turn(product(turned(inputs[0]), deltas[0]), into[0], 0)
    for i in (1, 2):
        add_product(turned(deltas[i]), inputs[i], into[2 * i])


class CompiledDiscriminator(Discriminator):
    def __init__(self, tensors: Sequence[Tensor], data: Tensor) -> None:
        super().__init__(tensors, data)
        self._tensors = arrays(self, self.flat)

    def _pass(self, batch: Tensor, labels: Tensor | float, keep: Tensor) -> Pass:
        masks = np.ascontiguousarray(keep.numpy()[0].swapaxes(1, 2))
        each = np.full(batch.shape[2], np.ravel(labels), float32)
        return _pass(self._tensors, np.ascontiguousarray(batch.numpy()[0]), each, masks)

    def loss_gradient(
        self, batch: Tensor, labels: Tensor | float, keep: Tensor, *, clip: bool = False
    ) -> Tensor:
        gradient = torch.zeros_like(self.flat)
        _sum_gradients(*self._pass(batch, labels, keep), clip, arrays(self, gradient))
        return gradient

    def fooling_slope(self, batch: Tensor, keep: Tensor) -> Tensor:
        _, (delta, _, _) = self._pass(batch, 1, keep)
        return torch.from_numpy(thin_product(turned(self._tensors[0]), delta)[None] / BATCH)
