"""PATE-GAN with a guarantee: disjoint teachers, noisy votes, and a student that sees no real row.

The student learns from a bit a query at most, so every model here is as small as can still tell
classes apart. The generator has a probability for each class and, given the class, for each
pixel. Teachers and student are logistic regressions within each class, on an image's departure
from the generator's mean for that class.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy import float32
from torch import Tensor

from dipstick.replicas.compiled import kernel
from dipstick.replicas.image_gans import PrivatePATEGAN
from dipstick.replicas.image_gans.accountants import vote_noise, votes_epsilon
from dipstick.replicas.image_gans.runs import ImageRun, fit_runs
from dipstick.replicas.stacked import Weights
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.replicas.stacked.pate import Shards, noisy_labels
from dipstick.replicas.stacked.streams import Streams

BETAS = (0.5, 0.9)
CONSTANT = 0.5
"""The feature that carries a discriminator's intercept, and so its view of a class's size."""
CLASS_PACE = 0.3
"""Class shares move slower than pixels: a class that dips by chance gets few queries to recover."""
TOSSES = 4
"""A generated pixel is the mean of this many tosses of its coin."""


class Batch(NamedTuple):
    """One batch for all discriminators, or with a leading axis, a batch for each."""

    features: Tensor
    """(pixels + 1, rows): the departures, then a constant."""
    labels: Tensor
    """(classes, rows), one-hot."""


class Discriminators:
    """A stack of logistic regressions that forget fast, because the generator moves on."""

    def __init__(self, weights: Tensor, rate: float, memory: float) -> None:
        self.weights, self.rate, self.memory = weights, rate, memory

    def logits(self, rows: Batch) -> Tensor:
        return (self.weights @ rows.features * rows.labels).sum(1)

    def ascent(self, rows: Batch, errors: Tensor) -> Tensor:
        """The mean log-likelihood's gradient, from each row's target minus its probability."""
        return (rows.labels * errors[:, None] / errors.shape[1]) @ rows.features.mT

    def step(self, ascent: Tensor) -> None:
        self.weights.mul_(self.memory).add_(ascent, alpha=self.rate)


@kernel
def _learn_shards(
    weights: np.ndarray,
    real: np.ndarray,
    batches: np.ndarray,
    means: np.ndarray,
    memory: float32,
    rate: float32,
) -> None:
    """A step of each teacher on its batch of real rows.

    `weights` are (teachers, classes, pixels + 1), `batches` (teachers, rows) of row numbers and
    `means` (classes, pixels). A row touches only the weights of its own class.
    """
    classes, pixels = means.shape
    length = rate / float32(batches.shape[1])
    ascent = np.zeros((classes, pixels + 1), float32)
    for teacher in range(len(weights)):
        own = weights[teacher]
        for number in batches[teacher]:
            row, code = real[number], 0
            while not row[pixels + code]:
                code += 1
            weight, mean, total = own[code], means[code], ascent[code]
            logit = weight[pixels] * float32(CONSTANT)
            for i in range(pixels):
                logit += weight[i] * (row[i] - mean[i])
            error = length / (float32(1) + np.exp(logit))
            for i in range(pixels):
                total[i] += error * (row[i] - mean[i])
            total[pixels] += error * float32(CONSTANT)
        for code in range(classes):
            weight, total = own[code], ascent[code]
            for i in range(pixels + 1):
                weight[i] = memory * weight[i] + total[i]
                total[i] = 0


class PrivatePateganRun(ImageRun):
    method: PrivatePATEGAN

    def __post_init__(self) -> None:
        method, self.table = self.method, self.rng.permutation(self.table)
        super().__post_init__()
        self.most_rounds = method.rounds
        self.noise = vote_noise(self.share, method.rounds * method.queries)
        self.shards = Shards(self.rows, method.teachers, self.device)

        zeros, weights = self.real.new_zeros, (self.classes, self.pixels + 1)
        self.teachers = Discriminators(zeros(method.teachers, *weights), rate=0.1, memory=0.5)
        self.student = Discriminators(zeros(1, *weights), rate=0.1, memory=0.7)
        # The logits of pixels by class, of pixels in all classes, and of classes.
        shapes = (self.pixels, self.classes), (self.pixels, 1), (self.classes, 1)
        self.generator = Weights([zeros(1, *shape) for shape in shapes])
        self.optimiser = Adam(self.generator, method.rate, BETAS)

    @property
    def spent_epsilon(self) -> float:
        return votes_epsilon(self.noise, self.rounds * self.method.queries, self.share.delta)

    def train_round(self) -> None:
        fakes = self._rows(*(drawn[0] for drawn in self.draw(self.streams, self.method.queries)))
        noise = self.noise * self.streams.normal(self.method.queries)
        labels = noisy_labels(self.consult_teachers(fakes), self.method.teachers, noise)
        errors = labels - self.student.logits(fakes).sigmoid()
        # Each class's regression averages over its own rows, or a rare one would hardly move.
        self.student.step(
            self.student.ascent(fakes, errors / (fakes.labels.mean(1) @ fakes.labels))
        )
        # A rate that falls to zero averages the noise out of the last rounds.
        self.optimiser.rate = self.method.rate * (1 - self.rounds / self.method.rounds)
        self.optimiser.step(self.generator_gradient())

    def consult_teachers(self, fakes: Batch) -> Tensor:
        """Count the teachers that take each fake for real, then train each against its shard.

        No other code of a round reads the real data.
        """
        (rows,) = self.shards.batches(self.streams, min(self.shards.smallest, self.method.queries))
        teach = self.teach_by_class if self.device.type == "cpu" else self.teach_at_once
        return teach(fakes, rows)

    def teach_at_once(self, fakes: Batch, rows: Tensor) -> Tensor:
        """In a few large products, which suit a GPU: each row meets every class's regression."""
        real = self._rows(*self.real[rows].mT.split([self.pixels, self.classes], 1))
        logits = self.teachers.logits(fakes)
        ascent = self.teachers.ascent(real, 1 - self.teachers.logits(real).sigmoid())
        self.teachers.step(ascent.add_(self.teachers.ascent(fakes, -logits.sigmoid())))
        return (logits > 0).sum(0)

    def teach_by_class(self, fakes: Batch, rows: Tensor) -> Tensor:
        """The same step and votes, in which a row meets only its own class's regression."""
        teachers, queries = self.teachers, fakes.labels.shape[1]
        votes, lessons = torch.empty(queries, dtype=torch.int64), []
        for weights, chosen in zip(teachers.weights.unbind(1), fakes.labels > 0, strict=True):
            features = fakes.features.T[chosen]
            logits = weights @ features.T
            votes[chosen] = (logits > 0).sum(0)
            lessons.append((weights, logits.sigmoid_(), features))
        (means,), _ = self._probabilities()
        _learn_shards(
            teachers.weights.numpy(),
            self.real.numpy(),
            np.sort(rows.numpy()),  # Memory is read fastest in order.
            means.T.contiguous().numpy(),
            *map(float32, (teachers.memory, teachers.rate)),
        )
        for weights, chances, features in lessons:
            weights.addmm_(chances, features, alpha=-teachers.rate / queries)
        return votes

    def generator_gradient(self) -> Tensor:
        """Of minus the student's logit, in exact expectation over the generator's output."""
        means, shares = self._probabilities()
        slopes, intercepts = self.student.weights.split([self.pixels, 1], 2)
        by_class = slopes.mT * shares.mT * means * (1 - means)
        by_share = CLASS_PACE * CONSTANT * shares * (intercepts - shares.mT @ intercepts)
        return -self.generator.pack([by_class, by_class.sum(2), by_share])

    def draw(self, streams: Streams, rows: int) -> tuple[Tensor, Tensor]:
        means, shares = self._probabilities()
        codes = (shares.log() + streams.gumbel(self.classes, rows)).argmax(1)
        labels = torch.nn.functional.one_hot(codes, self.classes).mT.float()
        return streams.uniform(TOSSES, self.pixels, rows).lt_(means @ labels).mean(1), labels

    def _probabilities(self) -> tuple[Tensor, Tensor]:
        by_class, common, classes = self.generator.unpack()
        return (by_class + common).sigmoid(), (CLASS_PACE * classes).softmax(1)

    def _rows(self, pixels: Tensor, labels: Tensor) -> Batch:
        (means,), _ = self._probabilities()
        departures = pixels.mT - labels.mT @ means.T
        return Batch(torch.nn.functional.pad(departures, (0, 1), value=CONSTANT).mT, labels)


fit = partial(fit_runs, PrivatePateganRun)
