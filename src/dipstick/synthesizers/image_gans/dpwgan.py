"""DP-WGAN: a weight-clamped Wasserstein GAN whose critic is trained by DP-SGD."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dipstick.privacy.budget import Budget
from dipstick.stacked import devices, dpsgd
from dipstick.stacked.layers import LeakyRelu, Perceptron, Trace
from dipstick.stacked.optimisers import RMSProp
from dipstick.stacked.streams import Streams
from dipstick.synthesizers.image_gans import DPWGAN
from dipstick.synthesizers.image_gans.runs import ImageRun, fit_runs, fooling_slope
from dipstick.synthesizers.noise import Noise
from dipstick.synthesizers.protocol import Domain

LATENTS = 64
LEAK = 0.01
CLIP = 1.0
SENSITIVITY = CLIP * math.sqrt(4)
"""The critic's four tensors are clipped one by one, but on the same batch: one mechanism."""
PADDING = -1


def poisson_batch(rng: np.random.Generator, rows: int, expected: int, padded: bool) -> np.ndarray:
    """Take each row with probability `expected` / `rows`.

    A CUDA graph needs batches of one shape, so they can be padded to a size that is exceeded with
    probability below 10⁻³⁰ (Bernstein's inequality). A longer batch is an error, never cut short.
    """
    batch = rng.choice(rows, rng.binomial(rows, expected / rows), replace=False)
    if not padded:
        return batch
    size = expected + 48 + 12 * math.ceil(math.sqrt(expected))
    return np.pad(batch, (0, size - len(batch)), constant_values=PADDING)


def _network(streams: Streams, inputs: int, width: int, outputs: int) -> Perceptron:
    """Weights normal with standard deviation 0.1, truncated at two; biases zero."""
    tensors = []
    for shape in (width, inputs), (outputs, width):
        central = (2 * streams.uniform(*shape) - 1) * math.erf(math.sqrt(2))
        weight = 0.1 * math.sqrt(2) * central.erfinv()
        tensors += [weight, weight.new_zeros(1, shape[0], 1)]
    return Perceptron(tensors, LeakyRelu(LEAK))


class DpWganRun(ImageRun):
    generator: Perceptron

    def __init__(
        self, method: DPWGAN, table: np.ndarray, domain: Domain, share: Budget, noise: Noise
    ) -> None:
        super().__init__(table, domain, method.device, noise)
        self.method, features = method, self.pixels + self.classes
        self.generator = _network(self.streams, LATENTS, method.width, features)
        self.critic = _network(self.streams, features, method.width, 1)
        self.critic.flat.clamp_(-method.clamp, method.clamp)
        self.generator_optimiser = RMSProp(self.generator, method.rate)
        self.critic_optimiser = RMSProp(self.critic, method.rate)
        self._critic_step = devices.replayed(self._update_critic, self.device)
        self._generator_step = devices.replayed(self._update_generator, self.device)
        self.noise = 0.0
        if share.epsilon < math.inf:
            self._account(share)

    def _account(self, share: Budget) -> None:
        # dp-accounting takes seconds to import, which a run without privacy is spared.
        from dipstick.privacy.poisson import PoissonAccountant

        method = self.method
        self.accountant = PoissonAccountant(share, method.batch / self.rows)
        steps = method.rounds(self.rows) * method.critic_steps
        if method.calibrated:
            self.noise = SENSITIVITY * self.accountant.least_multiplier(steps)
        else:
            self.noise = CLIP * method.original_noise(share, self.rows, steps)
        affordable = self.accountant.affordable_steps(self.noise / SENSITIVITY, steps)
        self.most_rounds = affordable // method.critic_steps

    def spent_epsilon(self, rounds: int) -> float:
        if not self.noise:
            return math.inf
        return self.accountant.spent(self.noise / SENSITIVITY, rounds * self.method.critic_steps)

    def train_round(self) -> None:
        for _ in range(self.method.critic_steps):
            self.train_critic()
        self._generator_step(self.streams.normal(LATENTS, self.method.batch))

    def train_critic(self) -> None:
        rows = poisson_batch(self.rng, self.rows, self.method.batch, self.device.type == "cuda")
        self._critic_step(
            torch.from_numpy(rows[None]).to(self.device, non_blocking=True),
            self.streams.normal(LATENTS, self.method.batch),
            self.streams.normal(self.critic.flat.shape[1] if self.noise else 1),
        )

    def draw(self, streams: Streams, rows: int) -> tuple[Tensor, Tensor]:
        logits = self.generator.forward(streams.normal(LATENTS, rows)).output
        pixels, labels = logits.split([self.pixels, self.classes], 1)
        return pixels.sigmoid(), labels + streams.gumbel(self.classes, rows)

    def _fakes(self, trace: Trace) -> Tensor:
        pixels, labels = trace.output.split([self.pixels, self.classes], 1)
        return torch.cat([pixels.sigmoid(), labels.softmax(1)], 1)

    def critic_gradient(self, rows: Tensor, latents: Tensor, noise: Tensor) -> Tensor:
        """Of Σ critic(fake) − Σ critic(real), over the expected batch size."""
        fakes = self._fakes(self.generator.forward(latents))
        trace = self.critic.forward(torch.cat([self.batch(rows).mT, fakes.mT], 1).mT)
        slope = torch.cat([-(rows != PADDING).float(), torch.ones_like(latents[:, 0])], 1)[:, None]
        if self.noise:
            total = dpsgd.clipped_sum(self.critic, trace, slope, CLIP, per_tensor=True)
            return dpsgd.noisy_mean(total, noise, self.noise, self.method.batch)
        return self.critic.gradient(trace, self.critic.backward(trace, slope / self.method.batch))

    def generator_gradient(self, latents: Tensor) -> Tensor:
        """Of −mean critic(fake)."""
        made = self.generator.forward(latents)
        fakes = self._fakes(made)
        slope = fooling_slope(self.critic, fakes).mul_(fakes)
        pixels, labels = slope.split([self.pixels, self.classes], 1)
        pixels.mul_(1 - fakes[:, : self.pixels])
        labels.sub_(fakes[:, self.pixels :] * labels.sum(1, keepdim=True))
        return self.generator.gradient(made, self.generator.backward(made, slope))

    def _update_critic(self, rows: Tensor, latents: Tensor, noise: Tensor) -> None:
        self.critic_optimiser.step(self.critic_gradient(rows, latents, noise))
        self.critic.flat.clamp_(-self.method.clamp, self.method.clamp)

    def _update_generator(self, latents: Tensor) -> None:
        self.generator_optimiser.step(self.generator_gradient(latents))


fit = partial(fit_runs, DpWganRun)
