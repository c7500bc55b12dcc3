"""The design of PATE-GAN's first code: a WGAN-GP whose critic is told, with noise, what is real."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from dipstick.privacy.budget import Budget
from dipstick.stacked import devices
from dipstick.stacked.layers import LeakyRelu, Perceptron, Tanh
from dipstick.stacked.optimisers import Adam
from dipstick.stacked.streams import Streams
from dipstick.stacked.weights import product, weight_gradient
from dipstick.synthesizers.image_gans import PATEGAN2018
from dipstick.synthesizers.image_gans.runs import ImageRun, fit_runs, fooling_slope
from dipstick.synthesizers.noise import Noise
from dipstick.synthesizers.protocol import Domain

PENALTY = 10.0
BETAS = (0.5, 0.999)


def _layers(streams: Streams, widths: Sequence[int]) -> list[Tensor]:
    """Weights normal with variance 2 / inputs; biases zero."""
    tensors = []
    for inputs, outputs in pairwise(widths):
        weight = streams.normal(outputs, inputs) * math.sqrt(2 / inputs)
        tensors += [weight, weight.new_zeros(1, outputs, 1)]
    return tensors


class Pategan2018Run(ImageRun):
    generator: Perceptron

    def __init__(
        self, method: PATEGAN2018, table: np.ndarray, domain: Domain, share: Budget, noise: Noise
    ) -> None:
        super().__init__(table, domain, method.device, noise)
        self.method, self.noise = method, method.noise_scale / share.epsilon
        self.latents, features = math.ceil(method.width / 4), self.pixels + self.classes
        hidden = method.width, method.width
        self.generator = Perceptron(
            _layers(self.streams, [self.latents, *hidden, features]), Tanh()
        )
        self.critic = Perceptron(_layers(self.streams, [features, *hidden, 1]), LeakyRelu(0))
        generator, critic = (Adam(net, method.rate, BETAS) for net in (self.generator, self.critic))
        self._critic_step = devices.replayed(
            lambda *draws: critic.step(self.critic_gradient(*draws)), self.device
        )
        self._generator_step = devices.replayed(
            lambda latents: generator.step(self.generator_gradient(latents)), self.device
        )

    def spent_epsilon(self, rounds: int) -> float:
        return math.inf

    def train_round(self) -> None:
        streams, batch = self.streams, self.method.batch
        for _ in range(self.method.teachers):
            self._critic_step(
                streams.integers(self.rows, batch),
                streams.uniform(self.latents, batch),
                streams.uniform(1, batch),
                streams.normal(1, 2 * batch),
            )
        self._generator_step(streams.uniform(self.latents, batch))

    def draw(self, streams: Streams, rows: int) -> tuple[Tensor, Tensor]:
        fakes = self._fakes(streams.uniform(self.latents, rows))
        return fakes[:, : self.pixels], fakes[:, self.pixels :]

    def _fakes(self, uniform: Tensor) -> Tensor:
        return self.generator.forward(2 * uniform - 1).output.sigmoid_()

    def critic_gradient(self, rows: Tensor, uniform: Tensor, mix: Tensor, noise: Tensor) -> Tensor:
        """Of the mean of ∓critic(row), − where its noisy indicator says real, plus the penalty.

        The penalty is 10 · mean (‖∇critic‖ − 1)² at mixtures of a real and a fake row. Between its
        kinks the critic is linear, so the penalty's gradient in a layer is that layer's deltas
        times the penalty's slope, carried forwards in the place of the layer's inputs.
        """
        critic, batch = self.critic, self.method.batch
        real, fakes = self.batch(rows), self._fakes(uniform)
        trace = critic.forward(torch.cat([real, fakes, fakes.lerp(real, mix)], 2))
        indicators = torch.cat([torch.ones_like(mix), torch.zeros_like(mix)], 2)
        signs = torch.where(indicators + self.noise * noise > 0.5, -1.0, 1.0)
        deltas = critic.backward(trace, torch.cat([signs / (2 * batch), torch.ones_like(mix)], 2))

        mixed = slice(2 * batch, None)
        carried = critic.input_slope(trace, [deltas[0][..., mixed]])
        norms = carried.square().sum(1, keepdim=True).add_(1e-8).sqrt_()
        carried.mul_((1 - 1 / norms) * (2 * PENALTY / batch))
        tensors = []
        for layer, (delta, inputs) in enumerate(zip(deltas, trace.inputs, strict=True)):
            if layer:
                linear = product(trace.weights[layer - 1], carried)
                carried = critic.activation.backward(linear, inputs[..., mixed])
            inputs[..., mixed] = carried
            tensors += [weight_gradient(delta, inputs), delta[..., : mixed.start].sum(2)]
        return critic.pack(tensors)

    def generator_gradient(self, uniform: Tensor) -> Tensor:
        """Of −mean critic(fake)."""
        made = self.generator.forward(2 * uniform - 1)
        fakes = made.output.sigmoid_()
        slope = fooling_slope(self.critic, fakes).mul_(fakes * (1 - fakes))
        return self.generator.gradient(made, self.generator.backward(made, slope))


fit = partial(fit_runs, Pategan2018Run)
