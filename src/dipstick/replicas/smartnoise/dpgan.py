"""DPGAN, stacked: the engine on a GPU, and the reference for `compiled.gans`."""

from collections.abc import Iterator
from typing import ClassVar

from torch import Tensor

from dipstick.replicas.smartnoise import DPGAN
from dipstick.replicas.smartnoise.gan_networks import LATENT, Generator, discriminators
from dipstick.replicas.smartnoise.training import Run, cross_entropy_slope
from dipstick.replicas.stacked.devices import fused, replayed
from dipstick.replicas.stacked.dpsgd import clipped_sum, noisy_mean
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.replicas.stacked.streams import Streams, streams_for

BATCH = DPGAN.batch


class DpganRun(Run):
    largest: ClassVar = {"cpu": 50, "cuda": 5000}

    def __post_init__(self) -> None:
        self.deviation = self.method.sigma * self.method.noise_factor
        self.streams = streams_for(self.rngs, self.device)
        self.generator = Generator(self.streams, self.encoding.width)
        self.discriminator = discriminators(self.streams, self.encoding.width)
        self.generator_adam = Adam(self.generator, 1e-4)
        self.discriminator_adam = Adam(self.discriminator, 4e-4)

    def updates(self) -> Iterator[None]:
        step = replayed(fused(self.step, self.device), self.device)
        _, width, rows = self.data.shape
        batches = rows // BATCH
        while True:
            order = self.streams.permutation(rows)[:, None, : batches * BATCH]
            shuffled = self.data.gather(2, order.expand(-1, width, -1))
            noises = self.streams.normal(batches, 2, self.discriminator.flat.shape[1])
            for real, noise in zip(shuffled.split(BATCH, 2), noises.unbind(1), strict=True):
                step(self.streams.normal(LATENT, BATCH), real, noise)
                yield

    def step(self, latent: Tensor, real: Tensor, noise: Tensor) -> None:
        """A private step on fakes, another on real rows, then the generator's on the same fakes."""
        critic = self.discriminator
        fake, stages = self.generator.forward(latent)
        for label, batch in enumerate([fake, real]):
            trace = critic.forward(batch)
            clipped = clipped_sum(critic, trace, cross_entropy_slope(trace.output, label), 1.0)
            self.discriminator_adam.step(
                noisy_mean(clipped, noise[:, label], self.deviation, BATCH)
            )
        trace = critic.forward(fake)
        deltas = critic.backward(trace, cross_entropy_slope(trace.output, 1).div_(BATCH))
        self.generator_adam.step(self.generator.gradient(stages, critic.input_slope(trace, deltas)))

    def generate(self, model: int, rows: int, streams: Streams) -> Tensor:
        return self.generator.generate(model, streams.normal(LATENT, rows))


fit = DpganRun.fit
