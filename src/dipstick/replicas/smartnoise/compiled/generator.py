"""The generator of `gan_networks`, on one model's flat parameters."""

import numpy as np
from numpy import float32

from dipstick.replicas.compiled import kernel
from dipstick.replicas.compiled.products import product, weight_gradient
from dipstick.replicas.smartnoise.compiled import gate, standardise, unstandardise

Stage = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A stage's input, its standardised product, and the scale that standardised it."""
Stages = tuple[Stage, Stage, Stage]


@kernel
def _unpack(flat: np.ndarray, depth: int, outputs: int, inputs: int) -> tuple[np.ndarray, ...]:
    """The weight, gain and shift of one stage."""
    start = depth * inputs * (inputs + 2)
    end = start + outputs * inputs
    weight = flat[start:end].reshape(outputs, inputs)
    return weight, flat[end : end + outputs], flat[end + outputs : end + 2 * outputs]


@kernel
def _stage(
    flat: np.ndarray, depth: int, outputs: int, batch: np.ndarray
) -> tuple[np.ndarray, Stage]:
    weight, gain, shift = _unpack(flat, depth, outputs, len(batch))
    standard = product(weight, batch)
    scale, output = standardise(standard), np.empty_like(standard)
    for feature in range(outputs):
        factor, offset = gain[feature], shift[feature]
        for row in range(batch.shape[1]):
            value = factor * standard[feature, row] + offset
            output[feature, row] = value * gate(value) + (
                batch[feature, row] if depth < 2 else float32(0)
            )
    return output, (batch, standard, scale)


@kernel
def forward(flat: np.ndarray, latent: np.ndarray, width: int) -> tuple[np.ndarray, Stages]:
    # One call for all depths, since numba would compile a function anew for each literal.
    batch, stages = latent, []
    for depth in range(3):
        batch, stage = _stage(flat, depth, len(latent) if depth < 2 else width, batch)
        stages.append(stage)
    return batch, (stages[0], stages[1], stages[2])


@kernel
def gradient(flat: np.ndarray, stages: Stages, slope: np.ndarray) -> np.ndarray:
    """Laid out like `flat`, from the slope at the fake rows."""
    result = np.zeros_like(flat)
    for depth in range(2, -1, -1):
        batch, standard, scale = stages[depth]
        weight, gain, shift = _unpack(flat, depth, len(standard), len(batch))
        by_weight, by_gain, by_shift = _unpack(result, depth, len(standard), len(batch))
        delta = np.empty_like(standard)
        for feature in range(len(standard)):
            factor, offset, aligned, total = gain[feature], shift[feature], float32(0), float32(0)
            for row in range(batch.shape[1]):
                value = standard[feature, row]
                passed = slope[feature, row] * gate(factor * value + offset)
                aligned += passed * value
                total += passed
                delta[feature, row] = passed * factor
            by_gain[feature], by_shift[feature] = aligned, total
        unstandardise(delta, standard, scale)
        weight_gradient(delta, batch, by_weight)
        if depth == 2:
            slope = product(weight.T, delta)
        elif depth == 1:
            through, around = product(weight.T, delta).ravel(), slope.ravel()
            for i in range(len(around)):
                around[i] += through[i]
    return result
