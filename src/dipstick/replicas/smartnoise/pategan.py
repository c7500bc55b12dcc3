"""PATE-GAN, stacked: the engine on a GPU, and the reference for `compiled.gans`.

The library computes in float64, and these engines in float32.
"""

from collections.abc import Iterator
from typing import ClassVar

import torch
from torch import Tensor

from dipstick.replicas.smartnoise import (
    PATEGAN,
    ROWS_PER_TEACHER,
    STUDENT_STEPS,
    TEACHER_STEPS,
    VOTE_GAMMA,
)
from dipstick.replicas.smartnoise.gan_networks import LATENT, Generator, discriminators
from dipstick.replicas.smartnoise.training import Run
from dipstick.replicas.stacked.devices import fused, replayed
from dipstick.replicas.stacked.layers import Perceptron
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.replicas.stacked.pate import Shards, count_votes, noisy_labels
from dipstick.replicas.stacked.streams import Streams, streams_for

BATCH = PATEGAN.batch
RATE = 1e-4


def _gradient(network: Perceptron, batch: Tensor, labels: Tensor) -> Tensor:
    """The gradient of cross-entropy, summed over rows and divided by the batch size."""
    trace = network.forward(batch)
    slope = trace.output.sigmoid().sub_(labels).div_(BATCH)
    return network.gradient(trace, network.backward(trace, slope))


class PateganRun(Run):
    largest: ClassVar = {"cpu": 10, "cuda": 2500}

    def __post_init__(self) -> None:
        self.streams = streams_for(self.rngs, self.device)
        _, width, rows = self.data.shape
        self.shards = Shards(rows, rows // ROWS_PER_TEACHER, self.device)
        self.generator = Generator(self.streams, width, xavier=True)
        self.student = discriminators(self.streams, width, xavier=True)
        self.teachers = discriminators(self.streams, width, self.shards.teachers, xavier=True)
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
        self.teacher_adam.step(_gradient(self.teachers, both.flatten(0, 1), self._fake_then_real))

    def student_step(self, latent: Tensor, laplace: Tensor) -> None:
        fake, _ = self.generator.forward(latent)
        votes = count_votes(self.teachers, fake)
        labels = noisy_labels(votes, self.shards.teachers, laplace / VOTE_GAMMA)
        self.student_adam.step(_gradient(self.student, fake, labels))

    def generator_step(self, latent: Tensor) -> None:
        fake, stages = self.generator.forward(latent)
        trace = self.student.forward(fake)
        deltas = self.student.backward(trace, trace.output.sigmoid().sub_(1).div_(BATCH))
        slope = self.student.input_slope(trace, deltas)
        self.generator_adam.step(self.generator.gradient(stages, slope))

    def finite(self) -> Tensor:
        # A teacher that has diverged goes on voting "fake", where the library would raise.
        networks = (self.generator, self.teachers)
        flat = torch.cat([network.flat.view(len(self.data), -1) for network in networks], 1)
        return flat.isfinite().all(1)

    def generate(self, model: int, rows: int, streams: Streams) -> Tensor:
        draw = streams.normal if self.method.latent_mismatch else streams.uniform
        return self.generator.generate(model, draw(LATENT, rows))


fit = PateganRun.fit
