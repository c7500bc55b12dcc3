"""DPGAN and PATE-GAN on a CPU, compiled for one model at a time.

Their networks are so small that torch spends most of a step between its operations. Here one call
trains for many steps, within the core's cache. A network is its stacked tensor's own flat
parameters, and a batch is (features, rows).
"""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from numpy import float32

from dipstick.replicas.compiled import draws, kernel
from dipstick.replicas.compiled.optimisers import Learner, adam_step, learner
from dipstick.replicas.compiled.products import add_product, add_turned_product, product
from dipstick.replicas.smartnoise import STUDENT_STEPS, TEACHER_STEPS, VOTE_GAMMA
from dipstick.replicas.smartnoise.compiled_layers import (
    Layers,
    gate,
    loss_slope,
    standardise,
    unstandardise,
)
from dipstick.replicas.smartnoise.gans import BATCH, LATENT, DpganRun, PateganRun
from dipstick.replicas.smartnoise.training import fit_stacks

Stages = list[tuple[np.ndarray, np.ndarray, np.ndarray]]
"""Each stage's input, its standardised product, and the scale that standardised it."""
FAKE, REAL = np.zeros(BATCH, float32), np.ones(BATCH, float32)


@kernel
def _stage(flat: np.ndarray, depth: int, width: int) -> tuple[np.ndarray, ...]:
    """The weight, gain and shift of one stage of a generator."""
    start, outputs = depth * LATENT * (LATENT + 2), LATENT if depth < 2 else width
    end = start + outputs * LATENT
    weight = flat[start:end].reshape(outputs, LATENT)
    return weight, flat[end : end + outputs], flat[end + outputs : end + 2 * outputs]


@kernel
def _generate(flat: np.ndarray, batch: np.ndarray, width: int) -> tuple[np.ndarray, Stages]:
    """`Generator.forward`."""
    stages = []
    for depth in range(3):
        weight, gain, shift = _stage(flat, depth, width)
        standard = product(weight, batch)
        stages.append((batch, standard, standardise(standard)[2]))
        output = np.empty_like(standard)
        for feature in range(len(output)):
            factor, offset = gain[feature], shift[feature]
            for row in range(BATCH):
                value = factor * standard[feature, row] + offset
                around = batch[feature, row] if depth < 2 else float32(0)
                output[feature, row] = value * gate(value) + around
        batch = output
    return batch, stages


@kernel
def _generator_gradient(flat: np.ndarray, stages: Stages, slope: np.ndarray) -> np.ndarray:
    """`Generator.gradient`."""
    gradient, width = np.zeros_like(flat), len(slope)
    for depth in range(2, -1, -1):
        batch, standard, scale = stages[depth]
        weight, gain, shift = _stage(flat, depth, width)
        by_weight, by_gain, by_shift = _stage(gradient, depth, width)
        delta = np.empty_like(standard)
        for feature in range(len(standard)):
            factor, offset, aligned, total = gain[feature], shift[feature], float32(0), float32(0)
            for row in range(BATCH):
                value = standard[feature, row]
                passed = slope[feature, row] * gate(factor * value + offset)
                aligned += passed * value
                total += passed
                delta[feature, row] = passed * factor
            by_gain[feature], by_shift[feature] = aligned, total
        unstandardise(delta, standard, scale)
        add_turned_product(delta, batch, by_weight)
        if depth == 2:
            slope = product(weight.T, delta)
        elif depth == 1:
            add_product(weight.T, delta, slope)
    return gradient


@kernel
def _layer(flat: np.ndarray, layer: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The weight and bias of one layer of a discriminator."""
    widths, start = (width, 2 * width // 3, width // 3, 1), 0
    for earlier in range(layer):
        start += widths[earlier + 1] * (widths[earlier] + 1)
    inputs, outputs = widths[layer], widths[layer + 1]
    end = start + outputs * inputs
    return flat[start:end].reshape(outputs, inputs), flat[end : end + outputs]


@kernel
def _judge(flat: np.ndarray, batch: np.ndarray) -> tuple[np.ndarray, Layers]:
    """Each row's logit, and each layer's input."""
    values = [batch]
    for layer in range(3):
        weight, bias = _layer(flat, layer, len(batch))
        output = product(weight, values[layer])
        for unit in range(len(output)):
            offset = bias[unit]
            for row in range(BATCH):
                value = output[unit, row] + offset
                output[unit, row] = value * gate(value) if layer < 2 else value
        values.append(output)
    return values[3][0], (batch, values[1], values[2])


@kernel
def _pass(
    flat: np.ndarray, batch: np.ndarray, labels: np.ndarray, saturates: bool
) -> tuple[Layers, Layers]:
    """Each layer's inputs, and its deltas of the mean loss."""
    logits, inputs = _judge(flat, batch)
    deltas = [(loss_slope(logits, labels, saturates) / float32(BATCH)).reshape(1, BATCH)]
    for layer in range(2, 0, -1):
        delta, values = product(_layer(flat, layer, len(batch))[0].T, deltas[-1]), inputs[layer]
        for unit in range(len(delta)):
            for row in range(BATCH):
                delta[unit, row] *= gate(values[unit, row])
        deltas.append(delta)
    return inputs, (deltas[2], deltas[1], deltas[0])


@kernel
def _clip(inputs: Layers, deltas: Layers) -> None:
    """Scale each row's deltas so that the gradient of its own loss has norm 1 at most."""
    norms = np.zeros(BATCH, float32)
    for layer in range(3):
        batch, delta, of_inputs = inputs[layer], deltas[layer], np.ones(BATCH, float32)
        for feature in range(len(batch)):
            for row in range(BATCH):
                of_inputs[row] += batch[feature, row] ** 2
        for unit in range(len(delta)):
            for row in range(BATCH):
                norms[row] += delta[unit, row] ** 2 * of_inputs[row]
    norms = np.maximum(float32(BATCH) * np.sqrt(norms) + float32(1e-6), float32(1))
    for delta in deltas:
        for unit in range(len(delta)):
            for row in range(BATCH):
                delta[unit, row] /= norms[row]


@kernel
def _add_gradient(inputs: Layers, deltas: Layers, gradient: np.ndarray) -> np.ndarray:
    for layer in range(3):
        delta, (by_weight, by_bias) = deltas[layer], _layer(gradient, layer, len(inputs[0]))
        add_turned_product(delta, inputs[layer], by_weight)
        for unit in range(len(delta)):
            total = float32(0)
            for row in range(BATCH):
                total += delta[unit, row]
            by_bias[unit] += total
    return gradient


@kernel
def _fooling_slope(flat: np.ndarray, fake: np.ndarray, saturates: bool) -> np.ndarray:
    _, deltas = _pass(flat, fake, REAL, saturates)
    return product(_layer(flat, 0, len(fake))[0].T, deltas[0])


@kernel
def _train_dpgan(
    maker: Learner,
    critic: Learner,
    data: np.ndarray,
    deck: np.ndarray,
    stream: np.ndarray,
    deviation: float32,
    steps: tuple[int, int],
) -> None:
    """`DpganRun.step` for a range of steps."""
    for step in range(*steps):
        real = draws.deal(stream, data, deck[step % (len(deck) // BATCH) * BATCH :], BATCH)
        fake, stages = _generate(maker[0], draws.normal(stream, LATENT, BATCH), len(data))
        noise = draws.normal(stream, 2, len(critic[0]))
        for label, (batch, labels) in enumerate(((fake, FAKE), (real, REAL))):
            inputs, deltas = _pass(critic[0], batch, labels, True)
            _clip(inputs, deltas)
            gradient = _add_gradient(inputs, deltas, deviation * noise[label])
            adam_step(critic, gradient, 2 * step + label + 1)
        slope = _fooling_slope(critic[0], fake, True)
        adam_step(maker, _generator_gradient(maker[0], stages, slope), step + 1)


@kernel
def _train_pategan(
    maker: Learner,
    student: Learner,
    teachers: Learner,
    data: np.ndarray,
    deck: np.ndarray,
    edges: np.ndarray,
    stream: np.ndarray,
    gamma: float,
    rounds: tuple[int, int],
) -> None:
    """`PateganRun`'s steps for a range of rounds. Teacher i has the rows between two `edges`."""
    flats, means, squares, rate, betas, decay = teachers
    for number in range(*rounds):
        for step in range(number * TEACHER_STEPS, (number + 1) * TEACHER_STEPS):
            for i in range(len(flats)):
                real = draws.deal(stream, data, deck[edges[i] : edges[i + 1]], BATCH)
                fake, _ = _generate(maker[0], draws.uniform(stream, LATENT, BATCH), len(data))
                gradient = np.zeros_like(flats[i])
                for batch, labels in (fake, FAKE), (real, REAL):
                    inputs, deltas = _pass(flats[i], batch, labels, False)
                    _add_gradient(inputs, deltas, gradient)
                adam_step((flats[i], means[i], squares[i], rate, betas, decay), gradient, step + 1)
        for step in range(number * STUDENT_STEPS, (number + 1) * STUDENT_STEPS):
            fake, _ = _generate(maker[0], draws.uniform(stream, LATENT, BATCH), len(data))
            votes = draws.laplace(stream, BATCH) / gamma
            for i in range(len(flats)):
                logits, _ = _judge(flats[i], fake)
                for row in range(BATCH):
                    votes[row] += logits[row] > 0
            labels = (votes > len(flats) / 2).astype(float32)
            inputs, deltas = _pass(student[0], fake, labels, False)
            adam_step(student, _add_gradient(inputs, deltas, np.zeros_like(student[0])), step + 1)
        fake, stages = _generate(maker[0], draws.uniform(stream, LATENT, BATCH), len(data))
        slope = _fooling_slope(student[0], fake, False)
        adam_step(maker, _generator_gradient(maker[0], stages, slope), number + 1)


class CompiledDpgan(DpganRun):
    def train(self, stretches: Iterable[tuple[int, int]]) -> Iterator[None]:
        (data,), (stream,) = self.data.numpy(), map(draws.new_stream, self.rngs)
        maker, critic = learner(self.generator_adam), learner(self.critic_adam)
        deck, deviation = np.arange(len(data.T)), float32(self.deviation)
        for stretch in stretches:
            _train_dpgan(maker, critic, data, deck, stream, deviation, stretch)
            yield


class CompiledPategan(PateganRun):
    def train(self, stretches: Iterable[tuple[int, int]]) -> Iterator[None]:
        (data,), (stream,) = self.data.numpy(), map(draws.new_stream, self.rngs)
        maker, student = learner(self.generator_adam), learner(self.student_adam)
        teachers = learner(self.teacher_adam, slice(None))
        deck, edges = np.arange(len(data.T)), np.append(self.shards.starts.numpy(), len(data.T))
        for stretch in stretches:
            _train_pategan(maker, student, teachers, data, deck, edges, stream, VOTE_GAMMA, stretch)
            yield


fit = partial(fit_stacks, {"dpgan": CompiledDpgan, "pategan": CompiledPategan})
