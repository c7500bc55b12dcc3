"""DPGAN and PATE-GAN, compiled."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from dipstick.replicas.compiled import draws, kernel
from dipstick.replicas.compiled.optimisers import Learner, adam_step, learner
from dipstick.replicas.smartnoise import DPGAN, PATEGAN, STUDENT_STEPS, TEACHER_STEPS, VOTE_GAMMA
from dipstick.replicas.smartnoise.compiled import discriminator, generator
from dipstick.replicas.smartnoise.dpgan import DpganRun
from dipstick.replicas.smartnoise.gan_networks import LATENT
from dipstick.replicas.smartnoise.pategan import PateganRun
from dipstick.replicas.smartnoise.training import Run
from dipstick.synthesizers.protocol import Fits


@kernel
def _dpgan_slope(logits: np.ndarray, label: float32, weight: float32) -> np.ndarray:
    """Each row's slope of cross-entropy, times a weight."""
    slope = np.empty_like(logits)
    for row in range(len(logits)):
        slope[row] = weight * discriminator.cross_entropy_slope(logits[row], label)
    return slope


@kernel
def _train_dpgan(
    maker: Learner,
    critic: Learner,
    data: np.ndarray,
    deck: np.ndarray,
    stream: np.ndarray,
    deviation: float32,
    shape: tuple[int, int],
    steps: tuple[int, int],
) -> None:
    """`DpganRun.step` for a range of steps. `shape` is that of a batch of latents."""
    (features, rows), flat, share = shape, critic[0], float32(1 / shape[1])
    for step in range(*steps):
        real = draws.deal(stream, data, deck[step % (len(deck) // rows) * rows :], rows)
        fake, stages = generator.forward(maker[0], draws.normal(stream, features, rows), len(data))
        noise = draws.normal(stream, np.int64(2), len(flat))
        for label in range(2):
            logits, inputs = discriminator.forward(flat, real if label else fake)
            deltas = discriminator.backward(
                flat, inputs, _dpgan_slope(logits, float32(label), float32(1))
            )
            discriminator.clip(inputs, deltas)
            gradient = discriminator.gradient(flat, inputs, deltas)
            for i in range(len(flat)):
                gradient[i] = share * (gradient[i] + deviation * noise[label, i])
            adam_step(critic, gradient, 2 * step + label + 1)
        logits, inputs = discriminator.forward(flat, fake)
        slope = discriminator.input_slope(flat, inputs, _dpgan_slope(logits, float32(1), share))
        adam_step(maker, generator.gradient(maker[0], stages, slope), step + 1)


class _Dealing(Run):
    """Gives each model its own compiled draws, and a deck of its rows."""

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[safe-super]
        self.draws = [draws.new_stream(rng) for rng in self.rngs]
        self.decks = [np.arange(self.data.shape[2]) for _ in self.rngs]


class CompiledDpgan(_Dealing, DpganRun):
    def train(self, stretches: Iterable[tuple[int, int]]) -> Iterator[None]:
        deviation, data = float32(self.deviation), self.data.numpy()
        for stretch in stretches:
            for model, own in enumerate(zip(data, self.decks, self.draws, strict=True)):
                maker = learner(self.generator_adam, model)
                critic = learner(self.discriminator_adam, model)
                _train_dpgan(maker, critic, *own, deviation, (LATENT, DPGAN.batch), stretch)
            yield


class Round(NamedTuple):
    features: int
    rows: int
    teacher_steps: int
    student_steps: int
    gamma: float


@kernel
def _slope(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of the mean cross-entropy."""
    slope = np.empty_like(logits)
    for row in range(len(logits)):
        slope[row] = (discriminator.sigmoid(logits[row]) - labels[row]) / float32(len(logits))
    return slope


@kernel
def _gradient(flat: np.ndarray, batch: np.ndarray, labels: np.ndarray) -> np.ndarray:
    logits, inputs = discriminator.forward(flat, batch)
    deltas = discriminator.backward(flat, inputs, _slope(logits, labels))
    return discriminator.gradient(flat, inputs, deltas)


@kernel
def _noisy_labels(teachers: np.ndarray, fake: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """`votes` comes in as the noise on each count, and is overwritten."""
    for i in range(len(teachers)):
        logits, _ = discriminator.forward(teachers[i], fake)
        for row in range(len(votes)):
            votes[row] += float32(logits[row] > 0)
    for row in range(len(votes)):
        votes[row] = float32(votes[row] > len(teachers) / 2)
    return votes


@kernel
def _train_pategan(
    maker: Learner,
    student: Learner,
    teachers: Learner,
    data: np.ndarray,
    deck: np.ndarray,
    stream: np.ndarray,
    edges: np.ndarray,
    each: Round,
    rounds: tuple[int, int],
) -> None:
    """`PateganRun`'s steps for a range of rounds. Teacher i has the rows between two `edges`."""
    features, rows, width = each.features, each.rows, len(data)
    flats, means, squares, rate, betas, decay = teachers
    zeros, ones = np.zeros(rows, float32), np.ones(rows, float32)
    for number in range(*rounds):
        for step in range(number * each.teacher_steps, (number + 1) * each.teacher_steps):
            for i in range(len(flats)):
                real = draws.deal(stream, data, deck[edges[i] : edges[i + 1]], rows)
                fake, _ = generator.forward(maker[0], draws.uniform(stream, features, rows), width)
                gradient = _gradient(flats[i], fake, zeros)
                of_real = _gradient(flats[i], real, ones)
                for parameter in range(len(gradient)):
                    gradient[parameter] += of_real[parameter]
                adam_step((flats[i], means[i], squares[i], rate, betas, decay), gradient, step + 1)
        for step in range(number * each.student_steps, (number + 1) * each.student_steps):
            fake, _ = generator.forward(maker[0], draws.uniform(stream, features, rows), width)
            noise = draws.laplace(stream, rows)
            for row in range(rows):
                noise[row] /= each.gamma
            labels = _noisy_labels(flats, fake, noise)
            adam_step(student, _gradient(student[0], fake, labels), step + 1)
        fake, stages = generator.forward(maker[0], draws.uniform(stream, features, rows), width)
        logits, inputs = discriminator.forward(student[0], fake)
        slope = discriminator.input_slope(student[0], inputs, _slope(logits, ones))
        adam_step(maker, generator.gradient(maker[0], stages, slope), number + 1)


class CompiledPategan(_Dealing, PateganRun):
    def train(self, stretches: Iterable[tuple[int, int]]) -> Iterator[None]:
        each = Round(LATENT, PATEGAN.batch, TEACHER_STEPS, STUDENT_STEPS, VOTE_GAMMA)
        data, count = self.data.numpy(), self.shards.teachers
        edges = np.append(self.shards.starts.numpy(), data.shape[2])
        for stretch in stretches:
            for model, own in enumerate(zip(data, self.decks, self.draws, strict=True)):
                maker = learner(self.generator_adam, model)
                student = learner(self.student_adam, model)
                teachers = learner(self.teacher_adam, slice(model * count, (model + 1) * count))
                _train_pategan(maker, student, teachers, *own, edges, each, stretch)
            yield


def fit(method: DPGAN | PATEGAN, *rest: Any) -> Fits:
    return (CompiledDpgan if isinstance(method, DPGAN) else CompiledPategan).fit(method, *rest)
