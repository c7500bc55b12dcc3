"""PATE: teachers on disjoint shards, and their noisy vote.

The teachers of a whole stack are one perceptron of models · teachers networks, a model's teachers
side by side.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from dipstick.replicas.stacked.layers import Perceptron
from dipstick.replicas.stacked.streams import Streams


class Shards:
    """Contiguous runs of rows, one a teacher; the first ones take a row more if need be."""

    def __init__(self, rows: int, teachers: int, device: torch.device) -> None:
        if not 1 <= teachers <= rows:
            raise ValueError(f"{rows} rows cannot be shared among {teachers} teachers")
        self.teachers, self.smallest = teachers, rows // teachers
        self.sizes = self.smallest + (torch.arange(teachers, device=device) < rows % teachers)
        self.starts = self.sizes.cumsum(0) - self.sizes
        self._beyond = torch.arange(self.smallest + 1, device=device) >= self.sizes[:, None]

    def batches(self, streams: Streams, batch: int) -> Tensor:
        """(models, teachers, batch) row numbers, drawn from each shard without replacement."""
        if batch > self.smallest:
            raise ValueError(f"a batch of {batch} exceeds a shard of {self.smallest} rows")
        keys = streams.uniform(self.teachers, self.smallest + 1).masked_fill_(self._beyond, -1)
        return keys.topk(batch).indices + self.starts[:, None]


def for_each_teacher(batch: Tensor, teachers: int) -> Tensor:
    """Show a model's batch to all its teachers. With one model, nothing is copied."""
    return batch.unsqueeze(1).expand(-1, teachers, -1, -1).flatten(0, 1)


def count_votes(teachers: Perceptron, batch: Tensor, keep: Sequence[Tensor] = ()) -> Tensor:
    """(models, 1, rows): how many of a model's teachers give a row a positive logit."""
    models, _, rows = batch.shape
    each = len(teachers.flat) // models
    logits = teachers.forward(for_each_teacher(batch, each), keep).output
    return (logits > 0).view(models, each, rows).sum(1, keepdim=True)


def noisy_labels(votes: Tensor, teachers: int, noise: Tensor) -> Tensor:
    """1 where votes plus noise exceed half the teachers, else 0. A row moves a count by one."""
    return (votes + noise > teachers / 2).to(noise.dtype)
