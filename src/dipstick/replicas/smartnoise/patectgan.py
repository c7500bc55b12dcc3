"""PATE-CTGAN, stacked."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor

from dipstick.replicas.smartnoise import (
    ROWS_PER_TEACHER,
    STUDENT_STEPS,
    TEACHER_STEPS,
    VOTE_GAMMA,
)
from dipstick.replicas.smartnoise.ctgan_draws import Chance, Conditions, SeedZero, fresh_chance
from dipstick.replicas.smartnoise.ctgan_networks import (
    BATCH,
    ConditionalGenerator,
    Discriminator,
    Parts,
    discriminator_widths,
)
from dipstick.replicas.smartnoise.training import Encoding, Run
from dipstick.replicas.stacked.devices import fused
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.replicas.stacked.pate import count_votes, noisy_labels
from dipstick.replicas.stacked.streams import Streams
from dipstick.replicas.stacked.weights import uniform_layers
from dipstick.synthesizers.protocol import Fits, Plan


class Stack:
    """Models that take their steps together."""

    def __init__(
        self,
        parts: Parts,
        encoding: Encoding,
        data: Tensor,
        streams: Streams,
        student: Discriminator,
        teachers: Sequence[Discriminator],
    ) -> None:
        self.streams, self.student, self.teachers = streams, student, teachers
        self.conditions = Conditions(data, encoding, len(teachers))
        self.generator = parts.generator(partial(uniform_layers, streams), encoding)
        self.generator_adam = parts.adam(self.generator)
        self.student_adam = parts.adam(student, decay=0)
        self.teacher_adams = [parts.adam(teacher) for teacher in teachers]

    def teacher_step(
        self, teacher: Discriminator, adam: Adam, chance: Chance, conditions: Tensor, real: Tensor
    ) -> None:
        fakes = self.generator.forward(chance.latent, chance.gumbel, conditions)
        # Without categorical columns, the library shows its teachers the output before tanh.
        fake = fakes.rows if self.generator.categorical else fakes.logits
        gradient = teacher.loss_gradient(fake, 0, chance.keep[:, 0])
        adam.step(gradient.add_(teacher.loss_gradient(real, 1, chance.keep[:, 1])).div_(2))

    def student_step(self, chance: Chance, conditions: Tensor, laplace: Tensor) -> None:
        fake = self.generator.forward(chance.latent, chance.gumbel, conditions).rows
        noise, teachers = laplace / VOTE_GAMMA, len(self.teachers)
        # Noise settles 199 labels in 200 whatever the vote, so a CPU polls only the other rows.
        undecided = noise.abs() <= teachers / 2
        polled = undecided.any(0)[0].nonzero()[:, 0] if fake.is_cpu else slice(None)
        votes = torch.zeros_like(noise)
        for i, teacher in enumerate(self.teachers):
            keep = chance.keep[:, i][..., polled].unbind(1)
            votes[..., polled] += count_votes(teacher, fake[..., polled], keep)
        labels = noisy_labels(votes, teachers, noise)
        self.student_adam.step(self.student.loss_gradient(fake, labels, chance.keep[:, -1]))

    def generator_step(self, chance: Chance, conditions: Tensor) -> None:
        generator = self.generator
        fakes = generator.forward(chance.latent, chance.gumbel, conditions)
        slope = generator.adversarial_slope(fakes, self.student, chance.keep[:, 0])
        slope = slope + generator.conditional_slope(fakes)
        self.generator_adam.step(generator.gradient(fakes, slope))


class PatectganRun(Run):
    """Stacks in lockstep, so that the slow seed-0 stream is drawn once for them all."""

    largest: ClassVar = {"cpu": 20, "cuda": 2000}
    parts: ClassVar = Parts()

    def __post_init__(self) -> None:
        self.teachers = self.data.shape[2] // ROWS_PER_TEACHER + 1
        self.frozen: SeedZero | None = None
        if self.method.reset_seed:
            self.frozen, starts = self._seed_zero()
        self._peeked: dict[int, tuple[Tensor, Tensor]] = {}
        widths = discriminator_widths(self.encoding)
        self.size = 1 if self.device.type == "cpu" else len(self.data)
        self.stacks = []
        for first in range(0, len(self.data), self.size):
            part = self.data[first : first + self.size]
            streams = self.parts.streams(self.rngs[first : first + self.size], self.device)
            networks = [
                self.parts.discriminator(
                    starts[-1 - i] if self.frozen else uniform_layers(streams, widths, xavier=True),
                    part,
                )
                for i in range(1 if self.method.shared_teachers else 1 + self.teachers)
            ]
            teachers = networks[1:] or networks * self.teachers
            self.stacks.append(
                Stack(self.parts, self.encoding, part, streams, networks[0], teachers)
            )

    def _seed_zero(self) -> tuple[SeedZero, list[list[Tensor]]]:
        """The stream as training finds it, and the discriminator's weights that it has given."""
        stream = SeedZero(self.encoding, self.device)
        built = stream.layers(discriminator_widths(self.encoding))
        # The library redraws its one network's weights for the student and for each teacher.
        return stream, [stream.with_xavier_weights(built) for _ in range(1 + self.teachers)]

    def _unseeded_generator(self, rounds: int) -> Tensor:
        """The first weights that seed 0 gives after a fit of this length, and its sample."""
        stream, _ = self._seed_zero()
        a_round = [2] * self.teachers * TEACHER_STEPS + [self.teachers + 1] * STUDENT_STEPS + [1]
        for passes in a_round * rounds + [0] * (self.data.shape[2] // BATCH + 1):
            stream.chance(passes)
        return ConditionalGenerator(stream.layers, self.encoding).flat[0]

    def _with_chance(self, passes: int) -> Iterator[tuple[Stack, Chance]]:
        shared = self.frozen.chance(passes) if self.frozen else None
        for stack in self.stacks:
            yield stack, shared or fresh_chance(stack.streams, self.encoding, passes)

    def updates(self) -> Iterator[None]:
        teacher_step = fused(Stack.teacher_step, self.device)
        student_step = fused(Stack.student_step, self.device)
        generator_step = fused(Stack.generator_step, self.device)
        while True:
            self._peeked.clear()
            for i in [*range(self.teachers)] * TEACHER_STEPS:
                for stack, chance in self._with_chance(passes=2):
                    batch = stack.conditions.draw_with_rows(stack.streams, shard=i)
                    teacher_step(stack, stack.teachers[i], stack.teacher_adams[i], chance, *batch)
            for _ in range(STUDENT_STEPS):
                for stack, chance in self._with_chance(passes=self.teachers + 1):
                    conditions = stack.conditions.draw(stack.streams)
                    student_step(stack, chance, conditions, stack.streams.laplace(1, BATCH))
            for stack, chance in self._with_chance(passes=1):
                generator_step(stack, chance, stack.conditions.draw(stack.streams))
            yield

    def snapshots(self, positions: Sequence[int], plans: Sequence[Plan]) -> Fits:
        if self.frozen and not self.method.seed_each_copy:
            (plan,) = plans
            start = self._unseeded_generator(plan.steps)
            for model, position in enumerate(positions):
                if position % plan.copies:
                    self.stacks[model // self.size].generator.flat[model % self.size] = start
        yield from super().snapshots(positions, plans)
        # These are most of a run's memory, and the caller's last model keeps the run alive.
        for stack in self.stacks:
            del stack.teachers, stack.teacher_adams, stack.student, stack.student_adam
            del stack.generator_adam

    def finite(self) -> Tensor:
        by_network = [
            torch.stack([net.flat.isfinite().all(1) for net in {stack.generator, *stack.teachers}])
            for stack in self.stacks
        ]
        return torch.cat(by_network, 1).all(0)

    def generate(self, model: int, rows: int, streams: Streams) -> Tensor:
        stack, model = self.stacks[model // self.size], model % self.size
        if not self.frozen:
            latent, gumbel, _ = fresh_chance(streams, self.encoding, 0, rows)
        else:
            if rows not in self._peeked:
                self._peeked = {rows: self.frozen.peek(rows)}
            latent, gumbel = self._peeked[rows]
        conditions = stack.conditions.draw_misread(streams, rows, model)
        return stack.generator.generate(model, latent, gumbel, conditions)


fit = PatectganRun.fit
