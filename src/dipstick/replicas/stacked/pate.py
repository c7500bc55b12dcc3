"""PATE: teachers on disjoint shards, and their noisy vote.

The teachers of a whole stack are one perceptron of models · teachers networks, a model's teachers
side by side.
"""

import torch
from torch import Tensor

from dipstick.replicas.stacked.layers import Perceptron
from dipstick.replicas.stacked.streams import Streams


class Shards:
    """Contiguous runs of rows, one a teacher; the first ones take a row more if need be."""

    def __init__(self, rows: int, teachers: int, device: torch.device) -> None:
        self.teachers, self.smallest = teachers, rows // teachers
        self.sizes = self.smallest + (torch.arange(teachers, device=device) < rows % teachers)
        self.starts = self.sizes.cumsum(0) - self.sizes
        self._beyond = torch.arange(self.smallest + 1, device=device) >= self.sizes[:, None]

    def batches(self, streams: Streams, batch: int) -> Tensor:
        """(models, teachers, batch) row numbers, drawn from each shard without replacement."""
        keys = streams.uniform(self.teachers, self.smallest + 1).masked_fill_(self._beyond, -1)
        return keys.topk(batch).indices + self.starts[:, None]


def count_votes(teachers: Perceptron, batch: Tensor, keep: Tensor | None = None) -> Tensor:
    """(models, 1, rows): how many of a model's teachers give a row a positive logit."""
    models, _, rows = batch.shape
    each = len(teachers.flat) // models
    shown = batch.unsqueeze(1).expand(-1, each, -1, -1).flatten(0, 1)
    return (teachers.forward(shown, keep).output > 0).view(models, each, rows).sum(1, keepdim=True)


def noisy_labels(votes: Tensor, teachers: int, noise: Tensor) -> Tensor:
    """1 where votes plus noise exceed half the teachers, else 0. A row moves a count by one."""
    return (votes + noise > teachers / 2).to(noise.dtype)
