"""DP-CTGAN, stacked."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from torch import Tensor

from dipstick.stacked.devices import fused
from dipstick.stacked.dpsgd import clipped_sum, noisy_mean
from dipstick.stacked.streams import Streams, streams_for
from dipstick.stacked.weights import uniform_layers
from dipstick.synthesizers.smartnoise import DPCTGAN
from dipstick.synthesizers.smartnoise.ctgan_draws import Chance, Conditions, SeedZero, fresh_chance
from dipstick.synthesizers.smartnoise.ctgan_networks import (
    BATCH,
    ConditionalGenerator,
    adam,
    discriminator,
    discriminator_widths,
)
from dipstick.synthesizers.smartnoise.encoding import Encoding
from dipstick.synthesizers.smartnoise.training import Run, cross_entropy_slope


class DpctganRun(Run):
    largest: ClassVar = {"cpu": 1, "cuda": 1000}

    def __init__(
        self, method: DPCTGAN, encoding: Encoding, data: Tensor, rngs: Sequence[np.random.Generator]
    ) -> None:
        super().__init__(method, encoding, data, rngs)
        self.deviation = method.sigma * method.noise_factor
        self.streams = streams_for(rngs, self.device)
        self.conditions = Conditions(data, encoding)
        self.generator = ConditionalGenerator(self.streams, encoding)
        # Opacus reseeds torch once the discriminator is built, so nothing else is frozen.
        widths = discriminator_widths(encoding)
        self.discriminator = discriminator(
            SeedZero(encoding, self.device).layers(widths)
            if method.reset_seed
            else uniform_layers(self.streams, widths),
            data,
        )
        self.generator_adam, self.discriminator_adam = (
            adam(self.generator),
            adam(self.discriminator),
        )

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
        critic = self.discriminator
        fakes = self.generator.forward(chance.latent, chance.gumbel, conditions)
        for label, batch in enumerate([fakes.rows, real]):
            trace = critic.forward(batch, chance.keep[:, label].unbind(1))
            clipped = clipped_sum(critic, trace, cross_entropy_slope(trace.output, label), 1.0)
            self.discriminator_adam.step(
                noisy_mean(clipped, noise[:, label], self.deviation, BATCH)
            )

    def generator_step(self, chance: Chance, conditions: Tensor) -> None:
        fakes = self.generator.forward(chance.latent, chance.gumbel, conditions)
        slope = self.generator.adversarial_slope(fakes, self.discriminator, chance.keep[:, 0])
        self.generator_adam.step(self.generator.gradient(fakes, slope))

    def finite(self) -> Tensor:
        return self.generator.flat.isfinite().all(1)

    def generate(self, model: int, rows: int, streams: Streams) -> Tensor:
        latent, gumbel, _ = fresh_chance(streams, self.encoding, 0, rows)
        conditions = self.conditions.draw(streams, rows, slice(model, model + 1))
        return self.generator.generate(model, latent, gumbel, conditions)


fit = DpctganRun.fit
