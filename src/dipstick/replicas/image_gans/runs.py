"""What the image GANs share: encoding a table, taking snapshots of a run, and sampling."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.image_gans import ImageGan
from dipstick.replicas.stacked import Weights, devices
from dipstick.replicas.stacked.layers import Perceptron
from dipstick.replicas.stacked.streams import Streams, streams_for
from dipstick.synthesizers.protocol import Domain, Failure, Fits, Plan

SAMPLE_CHUNK = 2048


@dataclass(eq=False)
class ImageRun(ABC):
    """The training of one model, as a stack of one. It sees pixels in [0, 1] and one-hot labels.

    It is `Trained` at any time, and samples from its generator as that stands.
    """

    method: Any
    table: np.ndarray
    domain: Domain
    share: Budget
    rng: np.random.Generator
    rounds: int = 0
    noise: float = 0.0
    most_rounds: float = math.inf
    """Where the budget ends."""
    generator: Any = field(init=False, repr=False)

    streams_for = staticmethod(streams_for)

    def __post_init__(self) -> None:
        *pixels, label = self.domain
        self.rows, self.pixels, self.classes = len(self.table), len(pixels), label.levels
        self.device = devices.select(self.method.device)
        self.streams = self.streams_for([self.rng], self.device)
        self.lower, self.span = torch.tensor(
            [(column.lower, column.upper - column.lower) for column in pixels], device=self.device
        ).T.float()
        values = torch.tensor(self.table, device=self.device)
        scaled = values[:, :-1].float().sub_(self.lower).div_(self.span).clamp_(0, 1)
        labels = torch.nn.functional.one_hot(values[:, -1].long(), self.classes)
        self.real = torch.cat([scaled, labels], 1)

    @abstractmethod
    def train_round(self) -> None: ...

    @abstractmethod
    def draw(self, streams: Streams, rows: int) -> tuple[Tensor, Tensor]:
        """(1, pixels, rows) in [0, 1], and (1, classes, rows) whose largest entry is the label."""

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        table, streams = torch.empty(rows, self.pixels + 1), streams_for([rng], self.device)
        for chunk in table.split(SAMPLE_CHUNK):
            (pixels,), (labels,) = self.draw(streams, len(chunk))
            chunk[:, :-1] = pixels.T.mul_(self.span).add_(self.lower)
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
    return critic.input_slope(trace, torch.full_like(trace.output, -1 / fakes.shape[2]))


def fit_runs(
    kind: type[ImageRun],
    method: ImageGan,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    """One run for each table and budget, which plans of that budget see in order of length."""
    for position, (table, source) in enumerate(zip(tables, noise, strict=True)):
        for share in dict.fromkeys(plan.share for plan in plans):
            run = kind(method, table, domain, share, source.rng)
            for plan in sorted((p for p in plans if p.share == share), key=lambda p: p.steps):
                while run.rounds < min(plan.steps, run.most_rounds):
                    run.train_round()
                    run.rounds += 1
                if not run.rounds:
                    yield position, plan, Failure("the budget does not pay for one round")
                elif not run.generator.finite(1):
                    yield position, plan, Failure("training diverged; lower the learning rate")
                else:
                    yield position, plan, run
