"""A discriminator of `gan_networks`, on one network's flat parameters."""

import numpy as np
from numpy import float32

from dipstick.replicas.compiled import kernel
from dipstick.replicas.compiled.products import product, weight_gradient
from dipstick.replicas.smartnoise.compiled import gate

Layers = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A batch for each of the three layers: their inputs, or their deltas."""


@kernel
def _unpack(flat: np.ndarray, layer: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    widths, start = (width, 2 * width // 3, width // 3, 1), 0
    for earlier in range(layer):
        start += widths[earlier + 1] * (widths[earlier] + 1)
    inputs, outputs = widths[layer], widths[layer + 1]
    end = start + outputs * inputs
    return flat[start:end].reshape(outputs, inputs), flat[end : end + outputs]


@kernel
def cross_entropy_slope(logit: float32, label: float32) -> float32:
    """`training.cross_entropy_slope` for one row."""
    chance = sigmoid(logit)
    alive = (float32(1) - chance) * chance * float32(1e12)
    return (chance - label) * (float32(1) if alive > 1 else alive)


@kernel
def forward(flat: np.ndarray, batch: np.ndarray) -> tuple[np.ndarray, Layers]:
    """Each row's logit, and each layer's input."""
    values = [batch]
    for layer in range(3):
        weight, bias = _unpack(flat, layer, len(batch))
        output = product(weight, values[layer])
        for unit in range(len(output)):
            offset = bias[unit]
            for row in range(output.shape[1]):
                value = output[unit, row] + offset
                output[unit, row] = value * gate(value) if layer < 2 else value
        values.append(output)
    return values[3][0], (batch, values[1], values[2])


@kernel
def backward(flat: np.ndarray, inputs: Layers, slope: np.ndarray) -> Layers:
    """Each layer's deltas, from the slope at each row's logit."""
    deltas = [slope.reshape(1, len(slope))]
    for layer in range(2, 0, -1):
        delta = product(_unpack(flat, layer, len(inputs[0]))[0].T, deltas[-1])
        values = inputs[layer]
        for unit in range(len(delta)):
            for row in range(len(slope)):
                delta[unit, row] *= gate(values[unit, row])
        deltas.append(delta)
    return deltas[2], deltas[1], deltas[0]


@kernel
def clip(inputs: Layers, deltas: Layers) -> None:
    """Scale each row's deltas so that its gradient has norm 1 at most, as `stacked.dpsgd` does."""
    rows = inputs[0].shape[1]
    norms = np.zeros(rows, float32)
    for layer in range(3):
        batch, delta, of_inputs = inputs[layer], deltas[layer], np.ones(rows, float32)
        for feature in range(len(batch)):
            for row in range(rows):
                of_inputs[row] += batch[feature, row] * batch[feature, row]
        for unit in range(len(delta)):
            for row in range(rows):
                norms[row] += delta[unit, row] * delta[unit, row] * of_inputs[row]
    for row in range(rows):
        norm = np.sqrt(norms[row]) + float32(1e-6)
        norms[row] = float32(1) if norm < 1 else norm
    for delta in deltas:
        for unit in range(len(delta)):
            for row in range(rows):
                delta[unit, row] /= norms[row]


@kernel
def gradient(flat: np.ndarray, inputs: Layers, deltas: Layers) -> np.ndarray:
    """Summed over rows, and laid out like `flat`."""
    result = np.zeros_like(flat)
    for layer in range(3):
        delta, (by_weight, by_bias) = deltas[layer], _unpack(result, layer, len(inputs[0]))
        weight_gradient(delta, inputs[layer], by_weight)
        for unit in range(len(delta)):
            total = float32(0)
            for row in range(delta.shape[1]):
                total += delta[unit, row]
            by_bias[unit] = total
    return result


@kernel
def input_slope(flat: np.ndarray, inputs: Layers, slope: np.ndarray) -> np.ndarray:
    return product(
        _unpack(flat, np.int64(0), len(inputs[0]))[0].T, backward(flat, inputs, slope)[0]
    )


@kernel
def sigmoid(logit: float32) -> float32:
    return float32(1) / (float32(1) + np.exp(-logit))
