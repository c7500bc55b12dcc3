"""DP-CTGAN and PATE-CTGAN, stacked. On a CPU, `compiled_ctgans` supplies their networks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from dipstick.replicas.smartnoise import (
    FREQUENCY_SHARE,
    ROWS_PER_TEACHER,
    STUDENT_STEPS,
    TEACHER_STEPS,
    VOTE_GAMMA,
)
from dipstick.replicas.smartnoise.ctgan_draws import Chance, Conditions, SeedZero, fresh_chance
from dipstick.replicas.smartnoise.ctgan_generator import BATCH, HIDDEN, ConditionalGenerator
from dipstick.replicas.smartnoise.training import Discriminator, Encoding, Run, fit_stacks
from dipstick.replicas.stacked import Weights, uniform_layers
from dipstick.replicas.stacked.devices import fused
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.replicas.stacked.pate import count_votes, noisy_labels
from dipstick.replicas.stacked.streams import Streams, streams_for
from dipstick.synthesizers.protocol import Fits, Plan


def _widths(encoding: Encoding) -> list[int]:
    """Of a discriminator."""
    return [encoding.width + encoding.categories, HIDDEN, HIDDEN, 1]


class Parts(NamedTuple):
    """What an engine trains with."""

    generator: type[ConditionalGenerator] = ConditionalGenerator
    discriminator: type[Discriminator] = Discriminator
    optimiser: type[Adam] = Adam
    streams: Callable[..., Streams] = streams_for

    def adam(self, weights: Weights, decay: float = 1e-6) -> Adam:
        return self.optimiser(weights, 2e-4, (0.5, 0.9), decay)

    def critic(self, tensors: Sequence[Tensor], data: Tensor) -> Discriminator:
        """One for each model of `data`; a single set of weights is given to them all."""
        return self.discriminator([t.to(data.device).expand(len(data), -1, -1) for t in tensors])


class DpctganRun(Run):
    largest: ClassVar = {"cpu": 1, "cuda": 1000}
    parts: ClassVar = Parts()

    def __post_init__(self) -> None:
        self.deviation = self.method.sigma * self.method.noise_factor / BATCH
        self.streams = self.parts.streams(self.rngs, self.device)
        self.conditions = Conditions(self.data, self.encoding)
        draw = partial(uniform_layers, self.streams)
        self.generator = self.parts.generator(draw, self.encoding)
        # Opacus reseeds torch once the discriminator is built, so nothing else is frozen.
        first = SeedZero(self.encoding, self.device).layers if self.method.reset_seed else draw
        self.critic = self.parts.critic(first(_widths(self.encoding)), self.data)
        self.generator_adam = self.parts.adam(self.generator)
        self.critic_adam = self.parts.adam(self.critic)

    def snapshots(self, positions: Sequence[int], plans: Sequence[Plan]) -> Fits:
        if self.method.release == "0.2.5":
            (plan,) = plans
            for_a_column = FREQUENCY_SHARE * plan.share.epsilon / len(self.encoding.categorical)
            self.conditions.blur(1 / for_a_column, self.rngs)
        return super().snapshots(positions, plans)

    def updates(self) -> Iterator[None]:
        critic_step = fused(self.critic_step, self.device)
        generator_step = fused(self.generator_step, self.device)
        streams, encoding = self.streams, self.encoding
        while True:
            critic_step(
                fresh_chance(streams, encoding, passes=2),
                *self.conditions.draw_with_rows(streams),
                streams.normal(2, self.critic.flat.shape[1]),
            )
            generator_step(fresh_chance(streams, encoding, passes=1), self.conditions.draw(streams))
            yield

    def critic_step(self, chance: Chance, conditions: Tensor, real: Tensor, noise: Tensor) -> None:
        """A private step on fakes, then another on real rows."""
        fakes = self.generator.forward(chance.latent, chance.gumbel, conditions)
        for label, batch in enumerate([fakes.rows, real]):
            clipped = self.critic.loss_gradient(batch, label, chance.keep[:, label], clip=True)
            self.critic_adam.step(clipped.add_(noise[:, label], alpha=self.deviation))

    def generator_step(self, chance: Chance, conditions: Tensor) -> None:
        fakes = self.generator.forward(chance.latent, chance.gumbel, conditions)
        slope = self.generator.adversarial_slope(fakes, self.critic, chance.keep[:, 0])
        self.generator_adam.step(self.generator.gradient(fakes, slope))

    def generate(self, model: int, rows: int, streams: Streams) -> Tensor:
        latent, gumbel, _ = fresh_chance(streams, self.encoding, 0, rows)
        conditions = self.conditions.draw(streams, rows, slice(model, model + 1))
        return self.generator.generate(model, latent, gumbel, conditions)


class Stack:
    """Models of PATE-CTGAN that take their steps together."""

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
            keep = chance.keep[:, i][..., polled]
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
        widths = _widths(self.encoding)
        self.size = 1 if self.device.type == "cpu" else len(self.data)
        self.stacks = []
        for first in range(0, len(self.data), self.size):
            part = self.data[first : first + self.size]
            streams = self.parts.streams(self.rngs[first : first + self.size], self.device)
            networks = [
                self.parts.critic(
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
        built = stream.layers(_widths(self.encoding))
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
        each = [[n.finite(self.size) for n in {s.generator, *s.teachers}] for s in self.stacks]
        return torch.cat([torch.stack(networks).all(0) for networks in each])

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


RUNS = {"dpctgan": DpctganRun, "patectgan": PatectganRun}
fit = partial(fit_stacks, RUNS)
