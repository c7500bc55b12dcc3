"""DP-WGAN: a weight-clamped Wasserstein GAN whose critic is trained by DP-SGD."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vector_norm
from torch.nn.functional import linear

from dipstick.replicas.compiled.draws import compiled_streams
from dipstick.replicas.compiled.optimisers import CompiledRMSProp
from dipstick.replicas.image_gans import DPWGAN, accountants
from dipstick.replicas.image_gans.runs import ImageRun, by_rows, fit_runs, fooling_slope, layers
from dipstick.replicas.stacked import devices
from dipstick.replicas.stacked.layers import LeakyRelu, Perceptron, shrinkage
from dipstick.replicas.stacked.optimisers import RMSProp
from dipstick.replicas.stacked.streams import Streams

LATENTS = 64
LEAK = 0.01
SENSITIVITY = math.sqrt(4)
"""The critic's four tensors are each clipped to norm 1, but on the same batch: one mechanism."""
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
    method: DPWGAN
    streams_for = staticmethod(compiled_streams)

    def __post_init__(self) -> None:
        super().__post_init__()
        method, features = self.method, self.pixels + self.classes
        self.generator = _network(self.streams, LATENTS, method.width, features)
        self.critic = _network(self.streams, features, method.width, 1)
        self.critic.flat.clamp_(-method.clamp, method.clamp)
        self._critic_layers = layers(self.critic)
        optimiser = CompiledRMSProp if self.device.type == "cpu" else RMSProp
        self.generator_optimiser = optimiser(self.generator, method.rate)
        self.critic_optimiser = optimiser(self.critic, method.rate)
        self._critic_step = devices.replayed(self._update_critic, self.device)
        self._generator_step = devices.replayed(self._update_generator, self.device)
        if self.share.epsilon < math.inf:
            self._account()

    def _account(self) -> None:
        method, rate = self.method, self.method.batch / self.rows
        self.accountant = accountants.PoissonAccountant(self.share, rate)
        steps = method.rounds(self.rows) * method.critic_steps
        if method.calibrated:
            self.noise = SENSITIVITY * self.accountant.least_multiplier(steps)
        else:
            self.noise = accountants.original_noise(self.share, rate, steps)
        if method.original_stop:
            steps = accountants.original_steps(self.share, rate, steps)
        affordable = self.accountant.affordable_steps(self.noise / SENSITIVITY, steps)
        self.most_rounds = affordable // method.critic_steps

    @property
    def spent_epsilon(self) -> float:
        steps = self.rounds * self.method.critic_steps
        return self.accountant.spent(self.noise / SENSITIVITY, steps) if self.noise else math.inf

    def train_round(self) -> None:
        self.train_critic()
        self._generator_step(self.streams.normal(LATENTS, self.method.batch))

    def train_critic(self) -> None:
        """A round's steps. The generator stands still meanwhile, so one pass makes their fakes."""
        batch, weights, normal = self.method.batch, self.critic.flat, self.streams.normal
        logits = by_rows(self.generator, normal(LATENTS, self.method.critic_steps * batch))
        for fakes in self.as_fakes(logits).split(batch):
            rows = poisson_batch(self.rng, self.rows, batch, padded=self.device.type == "cuda")
            noise = normal(weights.shape[1]) if self.noise else torch.zeros_like(weights)
            self._critic_step(
                torch.from_numpy(rows).to(self.device, non_blocking=True), fakes, noise
            )

    def draw(self, streams: Streams, rows: int) -> tuple[Tensor, Tensor]:
        logits = by_rows(self.generator, streams.normal(LATENTS, rows)).T[None]
        pixels, labels = logits.split([self.pixels, self.classes], 1)
        return pixels.sigmoid_(), labels + streams.gumbel(self.classes, rows)

    def as_fakes(self, logits: Tensor) -> Tensor:
        """Overwrite the generator's (rows, features) with what the critic is shown."""
        labels = logits[:, self.pixels :].softmax(1)
        logits.sigmoid_()[:, self.pixels :] = labels
        return logits

    def critic_gradient(self, rows: Tensor, fakes: Tensor, noise: Tensor) -> Tensor:
        """Of Σ critic(fake) − Σ critic(real), over the expected batch size. Overwrites `noise`.

        In a layer, a row's weight gradient is the outer product of its delta and its input, so
        its norm is the product of theirs, as in `Perceptron.gradient`.
        """
        first, (last, _) = self._critic_layers
        inputs = torch.cat([self.real.index_select(0, rows.clamp(min=0)), fakes])
        signs = torch.cat([-(rows != PADDING).float(), torch.ones_like(fakes[:, 0])])
        hidden = self.critic.activation.overwrite(linear(inputs, *first))
        deltas = self.critic.activation.backward(last.expand_as(hidden).contiguous(), hidden)
        # What each row counts for in each of the four tensors.
        shares = (signs / self.method.batch).expand(4, -1)
        if self.noise:
            of_inputs, of_deltas, of_hidden = (
                vector_norm(t, dim=1) for t in (inputs, deltas, hidden)
            )
            norms = torch.stack([of_deltas * of_inputs, of_deltas, of_hidden, signs.abs()])
            shares = shares * shrinkage(norms)
        gradient = noise.mul_(self.noise / self.method.batch)
        (by_first, by_first_bias), (by_last, by_last_bias) = layers(self.critic, gradient)
        by_first_bias.addmv_(deltas.T, shares[1])
        by_first.addmm_(deltas.mul_(shares[0, :, None]).T, inputs)
        by_last[0].addmv_(hidden.T, shares[2])
        by_last_bias.add_(shares[3].sum())
        return gradient

    def generator_gradient(self, latents: Tensor) -> Tensor:
        """Of −mean critic(fake)."""
        made = self.generator.forward(latents)
        fakes = self.as_fakes(made.output[0].T).T[None]
        slope = fooling_slope(self.critic, fakes).mul_(fakes)
        pixels, labels = slope.split([self.pixels, self.classes], 1)
        pixels.mul_(1 - fakes[:, : self.pixels])
        labels.sub_(fakes[:, self.pixels :] * labels.sum(1, keepdim=True))
        return self.generator.gradient(made, slope)

    def _update_critic(self, rows: Tensor, fakes: Tensor, noise: Tensor) -> None:
        self.critic_optimiser.step(self.critic_gradient(rows, fakes, noise))
        self.critic.flat.clamp_(-self.method.clamp, self.method.clamp)

    def _update_generator(self, latents: Tensor) -> None:
        self.generator_optimiser.step(self.generator_gradient(latents))


fit = partial(fit_runs, DpWganRun)
