"""Random draws for a stack: every method returns (models, *shape). For studies, not releases."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def _seed(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**32, size=4, dtype=np.uint32)


class Streams:
    """A generator for each model. On a CPU, shaping raw bits in bulk beats torch's samplers."""

    def __init__(self, rngs: Sequence[np.random.Generator]) -> None:
        self.models, self.device = len(rngs), torch.device("cpu")
        self._sources = [np.random.SFC64(_seed(rng)) for rng in rngs]

    def _words(self, count: int) -> Tensor:
        """(models, count) int64 whose low 63 bits are random."""
        words = np.concatenate([source.random_raw(count) for source in self._sources])
        return torch.from_numpy(words.view(np.int64)).view(self.models, count)

    def _uniform_pairs(self, count: int) -> Tensor:
        """`count` uniforms or one more: random mantissas of floats in [1, 2), shifted down."""
        bits = self._words((count + 1) // 2).view(torch.int32)
        bits.bitwise_and_(0x007FFFFF).bitwise_or_(0x3F800000)
        return bits.view(torch.float32).sub_(1 - 2**-24)

    def _first(self, draws: Tensor, shape: Sequence[int]) -> Tensor:
        return draws[:, : math.prod(shape)].reshape(self.models, *shape)

    def uniform(self, *shape: int) -> Tensor:
        """Strictly between 0 and 1."""
        return self._first(self._uniform_pairs(max(math.prod(shape), 1)), shape)

    def normal(self, *shape: int) -> Tensor:
        """Box and Muller's transform: √(−2 ln u) · (cos 2πv, sin 2πv)."""
        draws = self._uniform_pairs(max(math.prod(shape), 1))
        first, second = draws.chunk(2, 1)
        radius, angle = first.log().mul_(-2).sqrt_(), second * (2 * math.pi)
        torch.mul(radius, angle.cos(), out=first)
        torch.mul(radius, angle.sin_(), out=second)
        return self._first(draws, shape)

    def coins(self, *shape: int) -> Tensor:
        """0 or 1 with equal chances, as uint8."""
        words = self._words(math.prod(shape) // 64 + 1).numpy()
        return self._first(torch.from_numpy(np.unpackbits(words.view(np.uint8), axis=1)), shape)

    def permutation(self, length: int) -> Tensor:
        orders = [np.random.Generator(source).permutation(length) for source in self._sources]
        return torch.from_numpy(np.stack(orders))

    def integers(self, below: int | Tensor, *shape: int) -> Tensor:
        """Uniform on 0, 1, …, below − 1. A tensor of limits broadcasts against the result."""
        words = self._words(math.prod(shape)).view(self.models, *shape)
        return words.bitwise_and_(2**63 - 1) % below

    def laplace(self, *shape: int) -> Tensor:
        """Laplace with scale 1: the difference of two exponentials."""
        return (self.uniform(*shape) / self.uniform(*shape)).log_()

    def gumbel(self, *shape: int) -> Tensor:
        return self.uniform(*shape).log_().neg_().log_().neg_()


class _CudaStreams(Streams):
    """One Philox generator for the stack, of which each model takes its own slice."""

    def __init__(self, rngs: Sequence[np.random.Generator], device: torch.device) -> None:
        self.models, self.device = len(rngs), device
        entropy = np.concatenate([_seed(rng) for rng in rngs])
        (seed,) = np.random.SeedSequence(entropy).generate_state(1, np.uint64)
        self._source = torch.Generator(device).manual_seed(int(seed))

    def _empty(self, shape: Sequence[int], dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.empty(self.models, *shape, dtype=dtype, device=self.device)

    def _words(self, count: int) -> Tensor:
        return self._empty([count], torch.int64).random_(generator=self._source)

    def uniform(self, *shape: int) -> Tensor:
        return self._empty(shape).uniform_(2**-25, 1 - 2**-24, generator=self._source)

    def normal(self, *shape: int) -> Tensor:
        return self._empty(shape).normal_(generator=self._source)

    def coins(self, *shape: int) -> Tensor:
        count = math.prod(shape)
        lowest_bits = self._words((count + 7) // 8).bitwise_and_(0x0101010101010101)
        return lowest_bits.view(torch.uint8)[:, :count].reshape(self.models, *shape)

    def permutation(self, length: int) -> Tensor:
        return self._words(length).argsort(1)


def streams_for(rngs: Sequence[np.random.Generator], device: torch.device) -> Streams:
    """Streams for as many models as `rngs`, each seeded with 128 bits from its generator."""
    return Streams(rngs) if device.type == "cpu" else _CudaStreams(rngs, device)
