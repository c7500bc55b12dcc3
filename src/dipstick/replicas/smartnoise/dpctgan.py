"""DP-CTGAN, stacked."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar

from torch import Tensor

from dipstick.replicas.smartnoise import FREQUENCY_SHARE
from dipstick.replicas.smartnoise.ctgan_draws import Chance, Conditions, SeedZero, fresh_chance
from dipstick.replicas.smartnoise.ctgan_networks import BATCH, Parts, discriminator_widths
from dipstick.replicas.smartnoise.training import Run
from dipstick.replicas.stacked.devices import fused
from dipstick.replicas.stacked.dpsgd import noisy_mean
from dipstick.replicas.stacked.streams import Streams
from dipstick.replicas.stacked.weights import uniform_layers
from dipstick.synthesizers.protocol import Fits, Plan


class DpctganRun(Run):
    largest: ClassVar = {"cpu": 1, "cuda": 1000}
    parts: ClassVar = Parts()

    def __post_init__(self) -> None:
        self.deviation = self.method.sigma * self.method.noise_factor
        self.streams = self.parts.streams(self.rngs, self.device)
        self.conditions = Conditions(self.data, self.encoding)
        draw = partial(uniform_layers, self.streams)
        self.generator = self.parts.generator(draw, self.encoding)
        # Opacus reseeds torch once the discriminator is built, so nothing else is frozen.
        widths = discriminator_widths(self.encoding)
        first = SeedZero(self.encoding, self.device).layers if self.method.reset_seed else draw
        self.discriminator = self.parts.discriminator(first(widths), self.data)
        self.generator_adam = self.parts.adam(self.generator)
        self.discriminator_adam = self.parts.adam(self.discriminator)

    def snapshots(self, positions: Sequence[int], plans: Sequence[Plan]) -> Fits:
        if self.method.release == "0.2.5":
            (plan,) = plans
            for_a_column = FREQUENCY_SHARE * plan.share.epsilon / len(self.encoding.categorical)
            self.conditions.blur(1 / for_a_column, self.rngs)
        return super().snapshots(positions, plans)

    def updates(self) -> Iterator[None]:
        discriminator_step = fused(self.discriminator_step, self.device)
        generator_step = fused(self.generator_step, self.device)
        streams, encoding = self.streams, self.encoding
        while True:
            discriminator_step(
                fresh_chance(streams, encoding, passes=2),
                *self.conditions.draw_with_rows(streams),
                streams.normal(2, self.discriminator.flat.shape[1]),
            )
            generator_step(fresh_chance(streams, encoding, passes=1), self.conditions.draw(streams))
            yield

    def discriminator_step(
        self, chance: Chance, conditions: Tensor, real: Tensor, noise: Tensor
    ) -> None:
        """A private step on fakes, then another on real rows."""
        fakes = self.generator.forward(chance.latent, chance.gumbel, conditions)
        for label, batch in enumerate([fakes.rows, real]):
            keep, drawn = chance.keep[:, label], noise[:, label]
            clipped = self.discriminator.loss_gradient(batch, label, keep, clip=True)
            self.discriminator_adam.step(noisy_mean(clipped, drawn, self.deviation, BATCH))

    def generator_step(self, chance: Chance, conditions: Tensor) -> None:
        fakes = self.generator.forward(chance.latent, chance.gumbel, conditions)
        slope = self.generator.adversarial_slope(fakes, self.discriminator, chance.keep[:, 0])
        self.generator_adam.step(self.generator.gradient(fakes, slope))

    def generate(self, model: int, rows: int, streams: Streams) -> Tensor:
        latent, gumbel, _ = fresh_chance(streams, self.encoding, 0, rows)
        conditions = self.conditions.draw(streams, rows, slice(model, model + 1))
        return self.generator.generate(model, latent, gumbel, conditions)


fit = DpctganRun.fit
