"""The CTGANs' random inputs: conditions with real rows to match, latents and dropout masks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dipstick.replicas.smartnoise.ctgan_generator import BATCH, HIDDEN, LATENT
from dipstick.replicas.smartnoise.training import Encoding
from dipstick.replicas.stacked.pate import Shards
from dipstick.replicas.stacked.streams import Streams


class Conditions:
    """A condition is a categorical column, chosen uniformly, and a category, by its frequency.

    It is one-hot over all the categories, so without categorical columns it has no features.
    """

    def __init__(self, data: Tensor, encoding: Encoding, shards: int = 1) -> None:
        self.data, self.columns = data, encoding.categorical
        models, _, rows = data.shape
        split = Shards(rows, shards, data.device)
        self._shards = list(zip(split.starts.tolist(), split.sizes.tolist(), strict=True))
        self._categories = torch.arange(encoding.categories, device=data.device)[:, None]
        if not self.columns:
            return
        # (models, columns, rows): each value's number among all the categories.
        self._codes = torch.stack(
            [data[:, features].max(1).indices + among.start for features, among in self.columns], 1
        )
        # For each shard: its rows sorted by category, and where each category's run begins.
        self._sorted = []
        for start, size in self._shards:
            codes, order = self._codes[..., start : start + size].flatten(1).sort(stable=True)
            limits = torch.arange(encoding.categories + 1, device=data.device).repeat(models, 1)
            self._sorted.append((order % size + start, torch.searchsorted(codes, limits)))

    def blur(self, scale: float, rngs: Sequence[np.random.Generator]) -> None:
        """From now on, choose categories by their counts plus two-sided geometric noise."""
        rows, chance = self._codes.shape[2], -np.expm1(-1 / scale)
        for model, rng in enumerate(rngs):
            for column, (features, among) in enumerate(self.columns):
                counts = self.data[model, features].sum(1).cpu().numpy()
                counts = counts + np.subtract(*rng.geometric(chance, (2, len(counts))))
                ends = counts.clip(min=1).cumsum()
                codes = np.searchsorted(ends / ends[-1], (np.arange(rows) + 0.5) / rows)
                self._codes[model, column] = torch.from_numpy(among.start + codes)

    def _one_hot(self, codes: Tensor) -> Tensor:
        return (codes[:, None] == self._categories).to(self.data.dtype)

    def _rows(self, numbers: Tensor) -> Tensor:
        return self.data.gather(2, numbers[:, None].expand(-1, self.data.shape[1], -1))

    def _draw_codes(self, streams: Streams, rows: int, models: slice = slice(None)) -> Tensor:
        cells = self._codes[models].flatten(1)
        return cells.gather(1, streams.integers(cells.shape[1], rows))

    def draw(self, streams: Streams, rows: int = BATCH, models: slice = slice(None)) -> Tensor:
        if not self.columns:
            return self.data.new_empty(streams.models, 0, rows)
        return self._one_hot(self._draw_codes(streams, rows, models))

    def draw_with_rows(self, streams: Streams, shard: int = 0) -> tuple[Tensor, Tensor]:
        """Conditions for fakes, and the shard's real rows followed by the same ones, shuffled."""
        start, size = self._shards[shard]
        any_row = streams.integers(size, BATCH) + start
        if not self.columns:
            return self.draw(streams), self._rows(any_row)
        codes = self._draw_codes(streams, BATCH)
        shuffled = codes.gather(1, streams.permutation(BATCH))
        order, begins = self._sorted[shard]
        first, count = begins.gather(1, shuffled), begins.diff().gather(1, shuffled)
        place = torch.where(count > 0, first + streams.integers(count.clamp(min=1), BATCH), 0)
        real = self._rows(torch.where(count > 0, order.gather(1, place), any_row))
        return self._one_hot(codes), torch.cat([real, self._one_hot(shuffled)], 1)

    def draw_misread(self, streams: Streams, rows: int, model: int) -> Tensor:
        """PATE-CTGAN's conditions in sampling: whichever column is chosen, the category is read
        from the leading features of a real row."""
        if not self.columns:
            return self.draw(streams, rows)
        data = self.data[model]
        cells = torch.cat(
            [
                data[: among.stop - among.start].max(0).indices + among.start
                for _, among in self.columns
            ]
        )
        return self._one_hot(cells[streams.integers(len(cells), rows)])


class Chance(NamedTuple):
    """The draws of one generator pass, and of the discriminator passes that follow it."""

    latent: Tensor
    gumbel: Tensor
    keep: Tensor
    """Dropout masks: (models, passes, hidden layers, units, rows), stored with units innermost."""


def fresh_chance(streams: Streams, encoding: Encoding, passes: int, rows: int = BATCH) -> Chance:
    latent, gumbel = streams.normal(LATENT, rows), streams.gumbel(encoding.categories, rows)
    return Chance(latent, gumbel, streams.coins(passes, 2, rows, HIDDEN).mT)


def masks(source: torch.Generator, *shape: int) -> Tensor:
    """Dropout keeps a unit when a 53-bit fraction is below a half.

    Reading its leading bit takes the same words as `bernoulli_` does, in half the time.
    """
    words = torch.empty(shape, dtype=torch.int64).random_(generator=source)
    return (words.bitwise_and_(1 << 52) == 0).byte()


class SeedZero:
    """torch's stream after manual_seed(0), read in the library's order and shapes.

    The library resets the seed while it builds a discriminator. Its fits are then conditional on
    these very numbers, so other frozen numbers would not do. Each draw is for a stack of one.
    """

    def __init__(self, encoding: Encoding, device: torch.device) -> None:
        self.encoding, self.device = encoding, device
        self.source = torch.Generator().manual_seed(0)

    def _uniform(self, bound: float, outputs: int, inputs: int) -> Tensor:
        return torch.empty(1, outputs, inputs).uniform_(-bound, bound, generator=self.source)

    def layers(self, widths: Sequence[int]) -> list[Tensor]:
        """Weights and biases as torch.nn.Linear draws them."""
        return [
            self._uniform(inputs**-0.5, outputs, columns)
            for inputs, outputs in pairwise(widths)
            for columns in (inputs, 1)
        ]

    def with_xavier_weights(self, layers: Sequence[Tensor]) -> list[Tensor]:
        tensors = list(layers)
        for i in range(0, len(tensors), 2):
            _, outputs, inputs = tensors[i].shape
            tensors[i] = self._uniform((6 / (inputs + outputs)) ** 0.5, outputs, inputs)
        return tensors

    def chance(self, passes: int) -> Chance:
        latent = torch.randn(1, BATCH, LATENT, generator=self.source)
        gumbel = torch.empty(1, BATCH, self.encoding.categories)
        for _, among in self.encoding.categorical:
            exponential = torch.empty(gumbel[..., among].shape).exponential_(generator=self.source)
            gumbel[..., among] = -exponential.log()
        keep = masks(self.source, 1, passes, 2, BATCH, HIDDEN)
        latent, gumbel, keep = (draw.to(self.device).mT for draw in (latent, gumbel, keep))
        return Chance(latent.contiguous(), gumbel.contiguous(), keep)

    def peek(self, rows: int) -> tuple[Tensor, Tensor]:
        """The latents and Gumbel noise that sampling would take next; the stream stays put."""
        state = self.source.get_state()
        batches = [self.chance(0) for _ in range(rows // BATCH + 1)]
        self.source.set_state(state)
        latent, gumbel, _ = (
            torch.cat(parts, -1)[..., :rows] for parts in zip(*batches, strict=True)
        )
        return latent, gumbel
