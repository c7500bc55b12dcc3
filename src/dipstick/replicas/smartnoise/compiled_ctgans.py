"""The CTGANs' networks for one model, under the stacked steps. Values are (rows, units) here."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from numpy import float32
from torch import Tensor

from dipstick.replicas.compiled import kernel
from dipstick.replicas.compiled.draws import compiled_streams
from dipstick.replicas.compiled.optimisers import CompiledAdam
from dipstick.replicas.compiled.products import (
    add_sparse_product,
    add_turned_product,
    sparse_product,
    turn,
    turned,
)
from dipstick.replicas.smartnoise import compiled_layers as layers
from dipstick.replicas.smartnoise.compiled_layers import Layers, gate
from dipstick.replicas.smartnoise.ctgan_generator import BATCH, ConditionalGenerator, Draw, Fakes
from dipstick.replicas.smartnoise.ctgans import DpctganRun, Parts, PatectganRun
from dipstick.replicas.smartnoise.training import Discriminator, Encoding, fit_stacks
from dipstick.replicas.stacked import Weights

Arrays = tuple[np.ndarray, ...]
Block = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Its output, its standardised values, and each unit's gain / standard deviation."""


def _arrays(network: Weights, flat: Tensor) -> Arrays:
    """`Weights.unpack` for a stack of one."""
    return tuple(tensor.numpy()[0] for tensor in network.unpack(flat))


@kernel
def _normalise(values: np.ndarray, tensors: Arrays, running: np.ndarray) -> Block:
    """Standardise each unit in place, and move its running mean and variance."""
    bias, gain, shift = tensors[1].reshape(-1), tensors[2].reshape(-1), tensors[3].reshape(-1)
    moments, output = layers.standardise(values), np.empty_like(values)
    running[0] += 0.1 * (moments[0] + bias - running[0])
    running[1] += 0.1 * (moments[1] * BATCH / (BATCH - 1) - running[1])
    for row in range(BATCH):
        for unit in range(len(gain)):
            value = values[row, unit] * gain[unit] + shift[unit]
            output[row, unit] = float32(0) if value <= 0 else value
    return output, values, gain * moments[2]


@kernel
def _unnormalise(slope: np.ndarray, block: Block, into: Arrays) -> None:
    """`Normalised.backward` in place, which writes the gradients of gain and shift to `into`."""
    output, standard, scale = block
    for row in range(BATCH):
        for unit in range(len(scale)):
            slope[row, unit] *= float32(1) if output[row, unit] > 0 else float32(0)
    sums = layers.unstandardise(slope, standard, scale)
    into[2][:, 0], into[3][:, 0] = sums[0], sums[1]


@kernel
def _columns(weight: np.ndarray, first: int, count: int) -> np.ndarray:
    return np.ascontiguousarray(weight[:, first : first + count])


@kernel
def _forward(
    tensors: Arrays, running: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, tuple[Block, Block]]:
    """`start` and the logits are (features, rows)."""
    units, latent, weight = len(tensors[0]), turned(start), turned(tensors[4])
    first = _normalise(np.dot(latent, turned(tensors[0])), tensors[:4], running[0])
    values = np.dot(latent, weight[units:])
    add_sparse_product(first[0], weight[:units], values)
    second = _normalise(values, tensors[4:8], running[1])
    logits = np.zeros((len(tensors[9]), BATCH), float32) + tensors[9]
    for i, inputs in enumerate((second[0], first[0], latent)):
        add_turned_product(_columns(tensors[8], i * units, inputs.shape[1]), inputs, logits)
    return logits, (first, second)


@kernel
def _gradient(
    tensors: Arrays, start: np.ndarray, blocks: tuple[Block, Block], slope: np.ndarray, into: Arrays
) -> None:
    (first, second), units, at_logits = blocks, len(tensors[0]), turned(slope)
    into[8][:, :units] = sparse_product(slope, second[0])
    into[8][:, units : 2 * units] = sparse_product(slope, first[0])
    into[8][:, 2 * units :] = np.dot(slope, start.T)
    into[9][:, 0] = slope.sum(1)

    at_second = sparse_product(at_logits, _columns(tensors[8], 0, units))
    _unnormalise(at_second, second, into[4:8])
    turn(sparse_product(turned(first[0]), at_second), into[4], 0)
    turn(np.dot(start, at_second), into[4], units)

    at_first = np.dot(at_second, turned(turned(tensors[4])[:units]))
    add_sparse_product(at_logits, _columns(tensors[8], units, units), at_first)
    _unnormalise(at_first, first, into[:4])
    turn(np.dot(start, at_first), into[0], 0)


class CompiledGenerator(ConditionalGenerator):
    def __init__(self, draw: Draw, encoding: Encoding) -> None:
        super().__init__(draw, encoding)
        self._tensors = _arrays(self, self.flat)
        self._running = self.running.numpy().reshape(2, 2, -1)

    def logits(self, start: Tensor) -> tuple[Tensor, tuple[Block, Block]]:
        logits, blocks = _forward(self._tensors, self._running, start.numpy()[0])
        return torch.from_numpy(logits[None]), blocks

    def gradient(self, fakes: Fakes, slope: Tensor) -> Tensor:
        gradient, start = torch.zeros_like(self.flat), fakes.start.numpy()[0]
        _gradient(self._tensors, start, fakes.blocks, slope.numpy()[0], _arrays(self, gradient))
        return gradient


@kernel
def _hidden(
    batch: np.ndarray, weight: np.ndarray, bias: np.ndarray, keep: np.ndarray
) -> np.ndarray:
    """A linear layer and its rectifier, with each value then doubled or dropped."""
    values = sparse_product(batch, turned(weight))
    for row in range(len(values)):
        for unit in range(len(bias)):
            value = values[row, unit] + bias[unit, 0]
            values[row, unit] = value * gate(value) * float32(2) * float32(keep[row, unit])
    return values


@kernel
def _back(delta: np.ndarray, weight: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """The deltas of the hidden layer that made `batch`. A value of 0 there was dropped."""
    slope = sparse_product(delta, weight)
    for row in range(len(slope)):
        for unit in range(slope.shape[1]):
            value = batch[row, unit]
            slope[row, unit] *= gate(value) * (float32(2) if value != 0 else float32(0))
    return slope


@kernel
def _pass(
    tensors: Arrays, batch: np.ndarray, labels: np.ndarray, keep: np.ndarray
) -> tuple[Layers, Layers]:
    """Each layer's inputs, and its deltas of each row's own loss."""
    start = turned(batch)
    first = _hidden(start, tensors[0], tensors[1], keep[0])
    second = _hidden(first, tensors[2], tensors[3], keep[1])
    logits = np.dot(second, tensors[4][0]) + tensors[5][0, 0]
    slope = layers.loss_slope(logits, labels, True).reshape(-1, 1)
    at_second = _back(slope, tensors[4], second)
    return (start, first, second), (_back(at_second, tensors[2], first), at_second, slope)


@kernel
def _squared_norm(values: np.ndarray, row: int) -> float32:
    total = float32(0)
    for unit in range(values.shape[1]):
        total += values[row, unit] * values[row, unit]
    return total


@kernel
def _mean_gradient(inputs: Layers, deltas: Layers, clip: bool, into: Arrays) -> None:
    for row in range(BATCH):
        factor = float32(1 / BATCH)
        if clip:
            square = float32(0)
            for i in range(3):
                square += _squared_norm(deltas[i], row) * (1 + _squared_norm(inputs[i], row))
            factor *= float32(min(1, 1 / (np.sqrt(square) + 1e-6)))
        for i in range(3):
            delta, by_bias = deltas[i], into[2 * i + 1].reshape(-1)
            for unit in range(len(by_bias)):
                delta[row, unit] *= factor
                by_bias[unit] += delta[row, unit]
    turn(sparse_product(turned(inputs[0]), deltas[0]), into[0], 0)
    for i in (1, 2):
        add_sparse_product(turned(deltas[i]), inputs[i], into[2 * i])


class CompiledDiscriminator(Discriminator):
    def __init__(self, tensors: Sequence[Tensor]) -> None:
        super().__init__(tensors)
        self._tensors = _arrays(self, self.flat)

    def _pass(self, batch: Tensor, labels: Any, keep: Any) -> tuple[Layers, Layers]:
        masks = np.ascontiguousarray(keep.numpy()[0].swapaxes(1, 2))
        each = np.full(BATCH, np.ravel(labels), float32)
        return _pass(self._tensors, np.ascontiguousarray(batch.numpy()[0]), each, masks)

    def loss_gradient(
        self, batch: Tensor, labels: Tensor | float, keep: Tensor | None = None, clip: bool = False
    ) -> Tensor:
        gradient = torch.zeros_like(self.flat)
        _mean_gradient(*self._pass(batch, labels, keep), clip, _arrays(self, gradient))
        return gradient

    def fooling_slope(self, batch: Tensor, keep: Tensor | None = None) -> Tensor:
        (_, (delta, _, _)), slope = self._pass(batch, 1, keep), torch.zeros(batch.shape)
        add_turned_product(turned(self._tensors[0]), delta, slope.numpy()[0])
        return slope.div_(BATCH)


class CompiledDpctgan(DpctganRun):
    parts: ClassVar = Parts(
        CompiledGenerator, CompiledDiscriminator, CompiledAdam, compiled_streams
    )


class CompiledPatectgan(PatectganRun):
    parts: ClassVar = Parts(CompiledGenerator, CompiledDiscriminator, CompiledAdam)


fit = partial(fit_stacks, {"dpctgan": CompiledDpctgan, "patectgan": CompiledPatectgan})
