"""What the image GANs share: encoding a table, taking snapshots of a run, and sampling."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.image_gans import ImageGan
from dipstick.replicas.stacked import devices
from dipstick.replicas.stacked.layers import Perceptron
from dipstick.replicas.stacked.streams import Streams, streams_for
from dipstick.replicas.stacked.weights import Weights
from dipstick.synthesizers.protocol import Domain, Failure, Fits, Plan

SAMPLE_CHUNK = 2048


class ImageRun(ABC):
    """The training of one model, as a stack of one. It sees pixels in [0, 1] and one-hot labels."""

    generator: Weights
    noise: float
    most_rounds: float = float("inf")
    """Where the budget ends."""

    def __init__(
        self,
        table: np.ndarray,
        domain: Domain,
        device: str,
        noise: Noise,
        streams: Callable[..., Streams] = streams_for,
    ) -> None:
        *pixels, label = domain
        self.rows, self.pixels, self.classes = len(table), len(pixels), label.levels
        self.device = devices.select(device)
        self.rng = noise.rng
        self.streams = streams([noise.rng], self.device)
        self.lower, self.span = torch.tensor(
            [(column.lower, column.upper - column.lower) for column in pixels], device=self.device
        ).T.float()
        values = torch.tensor(table, device=self.device)
        scaled = values[:, :-1].float().sub_(self.lower).div_(self.span).clamp_(0, 1)
        labels = torch.nn.functional.one_hot(values[:, -1].long(), self.classes)
        self.real = torch.cat([scaled, labels], 1)

    def batch(self, rows: Tensor) -> Tensor:
        """(models, features, rows) of real data, from (models, rows) of row numbers."""
        return self.real[rows].mT

    @abstractmethod
    def train_round(self) -> None: ...

    @abstractmethod
    def draw(self, streams: Streams, rows: int) -> tuple[Tensor, Tensor]:
        """(1, pixels, rows) in [0, 1], and (1, classes, rows) whose largest entry is the label."""

    @abstractmethod
    def spent_epsilon(self, rounds: int) -> float: ...


@dataclass(frozen=True)
class ImageSnapshot:
    """A view of a run's generator, good until the run goes on."""

    run: ImageRun
    rounds: int

    @property
    def noise(self) -> float:
        return self.run.noise

    @property
    def spent_epsilon(self) -> float:
        return self.run.spent_epsilon(self.rounds)

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        run, streams = self.run, streams_for([rng], self.run.device)
        table = torch.empty(rows, run.pixels + 1)
        for chunk in table.split(SAMPLE_CHUNK):
            (pixels,), (labels,) = run.draw(streams, len(chunk))
            chunk[:, :-1] = pixels.T.mul_(run.span).add_(run.lower)
            chunk[:, -1] = labels.argmax(0)
        return table.numpy()


def layers(network: Weights, flat: Tensor | None = None) -> list[tuple[Tensor, Tensor]]:
    """Views of a single model's weight matrices and bias vectors, or of their gradients."""
    tensors = [tensor[0] for tensor in network.unpack(flat)]
    return [(tensors[i], tensors[i + 1][:, 0]) for i in range(0, len(tensors), 2)]


def by_rows(network: Perceptron, batch: Tensor) -> Tensor:
    """A single model's output from (1, inputs, rows), as (rows, outputs) like the real data."""
    *hidden, last = layers(network)
    rows = batch[0].T
    for layer in hidden:
        rows = network.activation.overwrite(linear(rows, *layer))
    return linear(rows, *last)


def fooling_slope(critic: Perceptron, fakes: Tensor) -> Tensor:
    """The slope at `fakes` of a Wasserstein generator's loss, −mean critic(fake)."""
    trace = critic.forward(fakes)
    deltas = critic.backward(trace, torch.full_like(trace.output, -1 / fakes.shape[2]))
    return critic.input_slope(trace, deltas)


def fit_runs(
    start: Callable[[Any, np.ndarray, Domain, Budget, Noise], ImageRun],
    method: ImageGan,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    """One run for each table and budget, which plans of that budget see in order of length."""
    for position, (table, source) in enumerate(zip(tables, noise, strict=True)):
        for share in dict.fromkeys(plan.share for plan in plans):
            run, rounds = start(method, table, domain, share, source), 0
            for plan in sorted((p for p in plans if p.share == share), key=lambda p: p.steps):
                while rounds < min(plan.steps, run.most_rounds):
                    run.train_round()
                    rounds += 1
                if not rounds:
                    yield position, plan, Failure("the budget does not pay for one round")
                elif not run.generator.flat.isfinite().all():
                    yield position, plan, Failure("training diverged; lower the learning rate")
                else:
                    yield position, plan, ImageSnapshot(run, rounds)
