"""Streams for the GANs that add normal noise to every weight at every step."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dipstick.replicas.compiled import draws
from dipstick.replicas.stacked.streams import CpuStreams, Streams, streams_for


class _CompiledNormals(CpuStreams):
    def __init__(self, rngs: Sequence[np.random.Generator]) -> None:
        super().__init__(rngs)
        (self._stream,) = map(draws.new_stream, rngs)

    def normal(self, *shape: int) -> Tensor:
        return torch.from_numpy(draws.normal(self._stream, 1, math.prod(shape))).view(1, *shape)


def compiled_streams(rngs: Sequence[np.random.Generator], device: torch.device) -> Streams:
    """`streams_for` a stack of one, with faster normal draws on a CPU."""
    return _CompiledNormals(rngs) if device.type == "cpu" else streams_for(rngs, device)
