"""The CTGANs' generator, for one model. Values are stored here as (rows, units)."""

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
from dipstick.replicas.smartnoise.compiled.layers import VARIANCE_FLOOR, arrays
from dipstick.replicas.smartnoise.ctgan_networks import ConditionalGenerator, Fakes, Layers
from dipstick.replicas.smartnoise.encoding import Encoding

Arrays = tuple[np.ndarray, ...]
Block = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Its output, its standardised values, and each unit's gain / standard deviation."""


@kernel
def _normalise(values: np.ndarray, tensors: Arrays, running: np.ndarray) -> Block:
    """Standardise each unit in place, and move its running mean and variance."""
    (rows, units), output = values.shape, np.empty_like(values)
    bias, gain, shift = tensors[1].reshape(-1), tensors[2].reshape(-1), tensors[3].reshape(-1)
    mean, squares = np.zeros(units, float32), np.zeros(units, float32)
    for row in range(rows):
        for unit in range(units):
            mean[unit] += values[row, unit]
    mean /= float32(rows)
    for row in range(rows):
        for unit in range(units):
            centred = values[row, unit] - mean[unit]
            squares[unit] += centred * centred
    running[0] += 0.1 * (mean + bias - running[0])
    running[1] += 0.1 * (squares / (rows - 1) - running[1])
    scale = float32(1) / np.sqrt(squares / float32(rows) + VARIANCE_FLOOR)
    for row in range(rows):
        for unit in range(units):
            values[row, unit] = (values[row, unit] - mean[unit]) * scale[unit]
        for unit in range(units):
            value = values[row, unit] * gain[unit] + shift[unit]
            output[row, unit] = float32(0) if value <= 0 else value
    return output, values, gain * scale


@kernel
def _unnormalise(slope: np.ndarray, block: Block, into: Arrays) -> None:
    """`Normalised.backward` in place, which adds the gradients of gain and shift to `into`."""
    (output, standard, scale), (rows, units) = block, slope.shape
    by_gain, by_shift, share = into[2].reshape(-1), into[3].reshape(-1), float32(1 / rows)
    for row in range(rows):
        for unit in range(units):
            slope[row, unit] *= float32(1) if output[row, unit] > 0 else float32(0)
        for unit in range(units):
            by_gain[unit] += slope[row, unit] * standard[row, unit]
            by_shift[unit] += slope[row, unit]
    for row in range(rows):
        for unit in range(units):
            shared = share * (by_shift[unit] + standard[row, unit] * by_gain[unit])
            slope[row, unit] = (slope[row, unit] - shared) * scale[unit]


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
    add_product(first[0], weight[:units], values)
    second = _normalise(values, tensors[4:8], running[1])
    logits = thin_product(_columns(tensors[8], 2 * units, len(start)), latent) + tensors[9]
    for i, block in enumerate((second, first)):
        logits += thin_product(_columns(tensors[8], i * units, units), block[0])
    return logits, (first, second)


@kernel
def _gradient(
    tensors: Arrays, start: np.ndarray, blocks: tuple[Block, Block], slope: np.ndarray, into: Arrays
) -> None:
    (first, second), units, at_logits = blocks, len(tensors[0]), turned(slope)
    into[8][:, :units] = product(slope, second[0])
    into[8][:, units : 2 * units] = product(slope, first[0])
    into[8][:, 2 * units :] = thin_product(slope, start)
    into[9][:, 0] = slope.sum(1)

    at_second = product(at_logits, _columns(tensors[8], 0, units))
    _unnormalise(at_second, second, into[4:8])
    turn(product(turned(first[0]), at_second), into[4], 0)
    turn(np.dot(start, at_second), into[4], units)

    at_first = np.dot(at_second, turned(turned(tensors[4])[:units]))
    add_product(at_logits, _columns(tensors[8], units, units), at_first)
    _unnormalise(at_first, first, into[:4])
    turn(np.dot(start, at_first), into[0], 0)


class CompiledGenerator(ConditionalGenerator):
    def __init__(self, draw: Layers, encoding: Encoding) -> None:
        super().__init__(draw, encoding)
        self._tensors = arrays(self, self.flat)
        self._running = self.running.numpy().reshape(2, 2, -1)

    def logits(self, start: Tensor) -> tuple[Tensor, tuple[Block, Block]]:
        logits, blocks = _forward(self._tensors, self._running, start.numpy()[0])
        return torch.from_numpy(logits[None]), blocks

    def gradient(self, fakes: Fakes, slope: Tensor) -> Tensor:
        gradient, start = torch.zeros_like(self.flat), fakes.start.numpy()[0]
        _gradient(self._tensors, start, fakes.blocks, slope.numpy()[0], arrays(self, gradient))
        return gradient
