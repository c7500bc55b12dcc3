"""DPGAN and PATE-GAN, stacked: the engine on a GPU, and the reference for `compiled_gans`.

The library computes PATE-GAN in float64, and these engines in float32.
"""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from dipstick.replicas.smartnoise import (
    DPGAN,
    ROWS_PER_TEACHER,
    STUDENT_STEPS,
    TEACHER_STEPS,
    VOTE_GAMMA,
)
from dipstick.replicas.smartnoise.training import ACTIVATION, Discriminator, Run, fit_stacks
from dipstick.replicas.stacked import (
    Weights,
    product,
    uniform_layers,
    uniform_weight,
    weight_gradient,
)
from dipstick.replicas.stacked.devices import fused, replayed
from dipstick.replicas.stacked.layers import Normalised, normalise
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.replicas.stacked.pate import Shards, count_votes, noisy_labels
from dipstick.replicas.stacked.streams import Streams, streams_for

BATCH, LATENT = DPGAN.batch, 64
RATE = 1e-4


def _widths(width: int) -> list[int]:
    """Of a discriminator. Three columns give layers of two units and one."""
    return [width, 2 * width // 3, width // 3, 1]


class Stage(NamedTuple):
    """What one stage of the generator leaves for the backward pass."""

    weight: Tensor
    batch: Tensor
    layer: Normalised


class Generator(Weights):
    """Three stages of product, layer normalisation and rectifier; the first two add their input."""

    def __init__(self, streams: Streams, width: int, *, xavier: bool = False) -> None:
        tensors = []
        for outputs in (LATENT, LATENT, width):
            weight = uniform_weight(streams, outputs, LATENT, xavier=xavier)
            shift = weight.new_zeros(streams.models, outputs, 1)
            tensors += [weight, shift + 1, shift]
        super().__init__(tensors)

    def forward(self, latent: Tensor, flat: Tensor | None = None) -> tuple[Tensor, list[Stage]]:
        """Fake rows and the stages' traces. `flat` picks out some models' weights."""
        tensors = self.unpack(flat)
        batch, stages = latent, []
        for first in (0, 3, 6):
            weight, gain, shift = tensors[first : first + 3]
            layer = normalise(product(weight, batch), gain, shift, 1, ACTIVATION)
            stages.append(Stage(weight, batch, layer))
            batch = layer.output + batch if first < 6 else layer.output
        return batch, stages

    def gradient(self, stages: list[Stage], slope: Tensor) -> Tensor:
        tensors: list[Tensor] = []
        for depth in (2, 1, 0):
            weight, batch, layer = stages[depth]
            delta, by_gain, by_shift = layer.backward(slope)
            tensors[:0] = [weight_gradient(delta, batch), by_gain, by_shift]
            if depth:
                through_stage = product(weight.mT, delta)
                slope = through_stage if depth == 2 else through_stage.add_(slope)
        return self.pack(tensors)

    def generate(self, model: int, latent: Tensor) -> Tensor:
        return self.forward(latent, self.flat[model : model + 1])[0][0]


class DpganRun(Run):
    largest: ClassVar = {"cpu": 1, "cuda": 5000}

    def __post_init__(self) -> None:
        self.deviation = self.method.sigma * self.method.noise_factor / BATCH
        self.streams = streams_for(self.rngs, self.device)
        self.generator = Generator(self.streams, self.encoding.width)
        self.critic = Discriminator(uniform_layers(self.streams, _widths(self.encoding.width)))
        self.generator_adam = Adam(self.generator, RATE)
        self.critic_adam = Adam(self.critic, 4 * RATE)

    def updates(self) -> Iterator[None]:
        step = replayed(fused(self.step, self.device), self.device)
        _, width, rows = self.data.shape
        batches = rows // BATCH
        while True:
            order = self.streams.permutation(rows)[:, None, : batches * BATCH]
            shuffled = self.data.gather(2, order.expand(-1, width, -1))
            noises = self.streams.normal(batches, 2, self.critic.flat.shape[1])
            for real, noise in zip(shuffled.split(BATCH, 2), noises.unbind(1), strict=True):
                step(self.streams.normal(LATENT, BATCH), real, noise)
                yield

    def step(self, latent: Tensor, real: Tensor, noise: Tensor) -> None:
        """A private step on fakes, another on real rows, then the generator's on the same fakes."""
        fake, stages = self.generator.forward(latent)
        for label, batch in enumerate([fake, real]):
            clipped = self.critic.loss_gradient(batch, label, clip=True)
            self.critic_adam.step(clipped.add_(noise[:, label], alpha=self.deviation))
        self.generator_adam.step(self.generator.gradient(stages, self.critic.fooling_slope(fake)))

    def generate(self, model: int, rows: int, streams: Streams) -> Tensor:
        return self.generator.generate(model, streams.normal(LATENT, rows))


class PateganRun(Run):
    largest: ClassVar = {"cpu": 1, "cuda": 2500}

    def __post_init__(self) -> None:
        self.streams = streams_for(self.rngs, self.device)
        _, width, rows = self.data.shape
        self.shards = Shards(rows, rows // ROWS_PER_TEACHER, self.device)
        self.generator = Generator(self.streams, width, xavier=True)
        draw = partial(uniform_layers, self.streams, _widths(width), xavier=True)
        self.student = Discriminator(draw(), saturates=False)
        tensors = zip(*(draw() for _ in range(self.shards.teachers)), strict=True)
        side_by_side = [torch.stack(same, 1).flatten(0, 1) for same in tensors]
        self.teachers = Discriminator(side_by_side, saturates=False)
        self.generator_adam = Adam(self.generator, RATE)
        self.student_adam = Adam(self.student, RATE)
        self.teacher_adam = Adam(self.teachers, RATE)
        self._fake_then_real = self.data.new_tensor([0, 1]).repeat_interleave(BATCH)

    def updates(self) -> Iterator[None]:
        teacher_step, student_step, generator_step = (
            replayed(fused(step, self.device), self.device)
            for step in (self.teacher_step, self.student_step, self.generator_step)
        )
        streams = self.streams
        while True:
            for _ in range(TEACHER_STEPS):
                chosen = self.shards.batches(streams, BATCH).flatten(1)
                real = self.data.gather(2, chosen[:, None].expand(-1, self.encoding.width, -1))
                teacher_step(streams.uniform(LATENT, real.shape[2]), real)
            for _ in range(STUDENT_STEPS):
                student_step(streams.uniform(LATENT, BATCH), streams.laplace(1, BATCH))
            generator_step(streams.uniform(LATENT, BATCH))
            yield

    def teacher_step(self, latent: Tensor, real: Tensor) -> None:
        """Both arguments hold the teachers' batches one after another, along the rows."""
        fake, _ = self.generator.forward(latent)
        both = torch.cat(
            [rows.unflatten(2, (-1, BATCH)).transpose(1, 2) for rows in (fake, real)], 3
        )
        mean = self.teachers.loss_gradient(both.flatten(0, 1), self._fake_then_real)
        self.teacher_adam.step(mean.mul_(2))  # The library adds the means of the two halves.

    def student_step(self, latent: Tensor, laplace: Tensor) -> None:
        fake, _ = self.generator.forward(latent)
        votes = count_votes(self.teachers, fake)
        labels = noisy_labels(votes, self.shards.teachers, laplace / VOTE_GAMMA)
        self.student_adam.step(self.student.loss_gradient(fake, labels))

    def generator_step(self, latent: Tensor) -> None:
        fake, stages = self.generator.forward(latent)
        self.generator_adam.step(self.generator.gradient(stages, self.student.fooling_slope(fake)))

    def finite(self) -> Tensor:
        # A teacher that has diverged goes on voting "fake", where the library would raise.
        return super().finite() & self.teachers.finite(len(self.data))

    def generate(self, model: int, rows: int, streams: Streams) -> Tensor:
        draw = streams.normal if self.method.latent_mismatch else streams.uniform
        return self.generator.generate(model, draw(LATENT, rows))


RUNS = {"dpgan": DpganRun, "pategan": PateganRun}
fit = partial(fit_stacks, RUNS)
