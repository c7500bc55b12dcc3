"""The CTGANs' networks for one model, under the stacked steps. Values are (rows, units) here."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from numpy import float32
from torch import Tensor

from dipstick.replicas.compiled import kernel
from dipstick.replicas.compiled.draws import compiled_streams
from dipstick.replicas.compiled.optimisers import CompiledAdam
from dipstick.replicas.compiled.products import (
    add_product,
    sparse_product,
    thin_product,
    turn,
    turned,
)
from dipstick.replicas.smartnoise import DPCTGAN, PATECTGAN
from dipstick.replicas.smartnoise.compiled import VARIANCE_FLOOR, arrays, gate
from dipstick.replicas.smartnoise.compiled.discriminator import cross_entropy_slope
from dipstick.replicas.smartnoise.ctgan_networks import (
    BATCH,
    ConditionalGenerator,
    Discriminator,
    Fakes,
    Layers,
    Parts,
)
from dipstick.replicas.smartnoise.dpctgan import DpctganRun
from dipstick.replicas.smartnoise.patectgan import PatectganRun
from dipstick.replicas.smartnoise.training import Encoding
from dipstick.synthesizers.protocol import Fits

Arrays = tuple[np.ndarray, ...]
Block = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Its output, its standardised values, and each unit's gain / standard deviation."""
Three = tuple[np.ndarray, np.ndarray, np.ndarray]
Pass = tuple[Three, Three]
"""Each layer's inputs, and its deltas."""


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
    into[8][:, :units] = sparse_product(slope, second[0])
    into[8][:, units : 2 * units] = sparse_product(slope, first[0])
    into[8][:, 2 * units :] = thin_product(slope, start)
    into[9][:, 0] = slope.sum(1)

    at_second = sparse_product(at_logits, _columns(tensors[8], 0, units))
    _unnormalise(at_second, second, into[4:8])
    turn(sparse_product(turned(first[0]), at_second), into[4], 0)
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
    turn(sparse_product(turned(inputs[0]), deltas[0]), into[0], 0)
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


class CompiledDpctgan(DpctganRun):
    parts: ClassVar = Parts(
        CompiledGenerator, CompiledDiscriminator, CompiledAdam, compiled_streams
    )


class CompiledPatectgan(PatectganRun):
    parts: ClassVar = Parts(CompiledGenerator, CompiledDiscriminator, CompiledAdam)


def fit(method: DPCTGAN | PATECTGAN, *rest: Any) -> Fits:
    run = CompiledDpctgan if isinstance(method, DPCTGAN) else CompiledPatectgan
    return run.fit(method, *rest)
