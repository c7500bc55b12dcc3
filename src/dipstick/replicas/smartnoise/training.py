"""What the four fast engines share: encoded tables, the discriminator, and a run's snapshots."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from dipstick.privacy.noise import Noise
from dipstick.replicas.smartnoise import Gan
from dipstick.replicas.stacked import devices
from dipstick.replicas.stacked.layers import LeakyRelu, Perceptron, Trace
from dipstick.replicas.stacked.streams import Streams, streams_for
from dipstick.synthesizers.protocol import Domain, Failure, Fits, Plan

ACTIVATION = LeakyRelu(0.2)


@dataclass(frozen=True)
class Encoding:
    """How the GANs see a table: numbers scaled to [−1, 1], and categories one-hot."""

    domain: Domain
    levels: tuple[tuple[int, ...], ...]
    """Each column's categories, or none for a number. As in the library, only those that occur."""

    @classmethod
    def of(cls, table: np.ndarray, domain: Domain, *, sort: bool = True) -> "Encoding":
        """Without `sort`, levels keep the order in which they first occur."""
        levels = (
            dict.fromkeys(values.astype(int).tolist() if column.levels else ())
            for column, values in zip(domain, table.T, strict=True)
        )
        return cls(domain, tuple(tuple(sorted(seen) if sort else seen) for seen in levels))

    @property
    def spans(self) -> list[slice]:
        """Each column's features."""
        return _consecutive([len(levels) or 1 for levels in self.levels])

    @property
    def width(self) -> int:
        return self.spans[-1].stop

    @property
    def categories(self) -> int:
        return sum(map(len, self.levels))

    @property
    def categorical(self) -> list[tuple[slice, slice]]:
        """Each categorical column's place among the features, and among all the categories."""
        spans = [span for span, levels in zip(self.spans, self.levels, strict=True) if levels]
        return list(zip(spans, _consecutive([s.stop - s.start for s in spans]), strict=True))

    def encode(self, table: np.ndarray) -> np.ndarray:
        """(rows, columns) to (features, rows)."""
        features = []
        for column, levels, values in zip(self.domain, self.levels, table.T, strict=True):
            if levels:
                features.append(np.equal.outer(levels, values))
            else:
                share = (values - column.lower) / (column.upper - column.lower)
                features.append(2 * share.clip(0, 1)[None] - 1)
        return np.concatenate(features, dtype=np.float32)

    def decode(self, features: np.ndarray) -> np.ndarray:
        """(features, rows) to (rows, columns): numbers clipped, and the highest category."""
        table = np.empty((len(self.domain), features.shape[1]))
        for i, (column, span) in enumerate(zip(self.domain, self.spans, strict=True)):
            if self.levels[i]:
                table[i] = np.take(self.levels[i], features[span].argmax(0))
            else:
                share = (features[span.start].astype(float) + 1) / 2
                values = column.lower + share * (column.upper - column.lower)
                table[i] = values.clip(column.lower, column.upper)
        return table.T


def _consecutive(widths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


class Discriminator(Perceptron):
    """Its loss is binary cross-entropy. `keep` holds dropout's masks, if it has any."""

    def __init__(self, tensors: Sequence[Tensor], saturates: bool = True) -> None:
        """It `saturates` where the library takes the loss of a float32 probability, whose gradient
        dies once p(1 − p) < 1e-12."""
        super().__init__(tensors, ACTIVATION)
        self.saturates = saturates

    def _slope(self, trace: Trace, labels: Tensor | float) -> Tensor:
        """Of each row's own loss: p − label."""
        chance = trace.output.sigmoid()
        alive = (1 - chance).mul_(chance).mul_(1e12).clamp_(max=1) if self.saturates else 1
        return chance.sub_(labels).mul_(alive)

    def loss_gradient(
        self, batch: Tensor, labels: Tensor | float, keep: Tensor | None = None, clip: bool = False
    ) -> Tensor:
        """The mean of the rows' gradients, each of which `clip` cuts to norm 1."""
        trace = self.forward(batch, keep)
        return self.gradient(trace, self._slope(trace, labels), clip=clip).div_(batch.shape[2])

    def fooling_slope(self, batch: Tensor, keep: Tensor | None = None) -> Tensor:
        """The slope at the rows of the mean loss for not being taken as real."""
        trace = self.forward(batch, keep)
        return self.input_slope(trace, self._slope(trace, 1).div_(batch.shape[2]))


@dataclass(eq=False)
class Run(ABC):
    """A stack of models in training."""

    largest: ClassVar[Mapping[str, int]]
    """The most models in one run, by device. A GPU takes what fits its memory."""

    method: Any
    encoding: Encoding
    data: Tensor
    """(models, features, rows), on the device that is to train."""
    rngs: Sequence[np.random.Generator]
    generator: Any = field(init=False, repr=False)

    @property
    def device(self) -> torch.device:
        return self.data.device

    @abstractmethod
    def __post_init__(self) -> None:
        """Build the networks and their optimisers."""

    @abstractmethod
    def updates(self) -> Iterator[None]:
        """Train without end, pausing after each update of the generator."""

    def finite(self) -> Tensor:
        """For each model, whether its weights are finite."""
        return self.generator.finite(len(self.data))

    @abstractmethod
    def generate(self, model: int, rows: int, streams: Streams) -> Tensor:
        """(features, rows) from one model's generator, leaving training as it was."""

    def train(self, stretches: Iterable[tuple[int, int]]) -> Iterator[None]:
        """Pause after each stretch, which leads from one count of updates to the next."""
        updates = self.updates()
        for stretch in stretches:
            with devices.without_subnormals():
                for _ in range(*stretch):
                    next(updates)
            yield

    def snapshots(self, positions: Sequence[int], plans: Sequence[Plan]) -> Fits:
        plans = sorted(plans, key=lambda plan: plan.steps)
        stretches = pairwise([0, *(plan.steps for plan in plans)])
        for plan, _ in zip(plans, self.train(stretches), strict=True):
            for model, finite in enumerate(self.finite().tolist()):
                failure = Failure("training diverged: some weights are not finite")
                yield positions[model], plan, Snapshot(self, model) if finite else failure


@dataclass(frozen=True)
class Snapshot:
    """One model of a run, as it stands until the run goes on."""

    run: Run
    model: int

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        features = self.run.generate(self.model, rows, streams_for([rng], self.run.device))
        return self.run.encoding.decode(features.cpu().numpy())


def fit_stacks(
    runs: Mapping[str, type[Run]],
    method: Gan,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    """An engine's `fit`, given its kind of run for each method. Like tables share a stack."""
    if len(plans) > 1 and not method.shares_runs:
        # Each run takes the same random numbers, so none depends on the other plans.
        for plan in plans:
            yield from fit_stacks(runs, method, tables, domain, [plan], deepcopy(noise))
        return
    kind, device, alike = runs[method.name], devices.select(method.device), defaultdict(list)
    for position, table in enumerate(tables):
        alike[Encoding.of(table, domain, sort=method.sorts_levels), len(table)].append(position)
    for (encoding, _), positions in alike.items():
        count = math.ceil(len(positions) / kind.largest[device.type])
        for stack in np.array_split(positions, count):
            data = torch.from_numpy(np.stack([encoding.encode(tables[i]) for i in stack]))
            run = kind(method, encoding, data.to(device), [noise[i].rng for i in stack])
            yield from run.snapshots(stack.tolist(), plans)
            del run  # Free this stack before the next one is made.
