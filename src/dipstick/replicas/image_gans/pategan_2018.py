"""The design of PATE-GAN's first code: a WGAN-GP whose critic is told, with noise, what is real."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor
from torch.linalg import vector_norm
from torch.nn.functional import linear

from dipstick.replicas.compiled.optimisers import CompiledAdam
from dipstick.replicas.image_gans import PATEGAN2018
from dipstick.replicas.image_gans.runs import ImageRun, by_rows, fit_runs, fooling_slope, layers
from dipstick.replicas.stacked import devices
from dipstick.replicas.stacked.layers import LeakyRelu, Perceptron, Tanh
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.replicas.stacked.streams import Streams

BETAS = (0.5, 0.999)


def _layers(streams: Streams, widths: Sequence[int]) -> list[Tensor]:
    """Weights normal with variance 2 / inputs; biases zero."""
    tensors = []
    for inputs, outputs in pairwise(widths):
        weight = streams.normal(outputs, inputs) * math.sqrt(2 / inputs)
        tensors += [weight, weight.new_zeros(1, outputs, 1)]
    return tensors


class Pategan2018Run(ImageRun):
    method: PATEGAN2018
    spent_epsilon = math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        method = self.method
        self.noise = method.noise_scale / self.share.epsilon
        self.penalty = method.teachers if method.penalty == "teachers" else method.penalty
        self.latents, features = math.ceil(method.width / 4), self.pixels + self.classes
        hidden = method.width, method.width
        self.generator = Perceptron(
            _layers(self.streams, [self.latents, *hidden, features]), Tanh()
        )
        self.critic = Perceptron(_layers(self.streams, [features, *hidden, 1]), LeakyRelu(0))
        self._gradient = torch.zeros_like(self.critic.flat)
        self._critic_layers = layers(self.critic)
        self._gradient_layers = layers(self.critic, self._gradient)
        adam = CompiledAdam if self.device.type == "cpu" else Adam
        generator, critic = (adam(net, method.rate, BETAS) for net in (self.generator, self.critic))
        self._critic_step = devices.replayed(
            lambda *draws: critic.step(self.critic_gradient(*draws)), self.device
        )
        self._generator_step = devices.replayed(
            lambda latents: generator.step(self.generator_gradient(latents)), self.device
        )

    def train_round(self) -> None:
        """The generator stands still while the critic learns, so one pass makes all the fakes."""
        streams, steps, batch = self.streams, self.method.teachers, self.method.batch
        (rows,) = streams.integers(self.rows, steps, batch)
        (mix,) = streams.uniform(steps, batch, 1)
        fakes = self._fakes(streams.uniform(self.latents, steps * batch)).split(batch)
        (noise,) = streams.normal(steps, 2 * batch)
        noise.mul_(self.noise)[:, :batch] += 1
        for draws in zip(rows, fakes, mix, noise > 0.5, strict=True):
            self._critic_step(*draws)
        self._generator_step(streams.uniform(self.latents, batch))

    def draw(self, streams: Streams, rows: int) -> tuple[Tensor, Tensor]:
        fakes = self._fakes(streams.uniform(self.latents, rows)).T[None]
        return fakes[:, : self.pixels], fakes[:, self.pixels :]

    def _fakes(self, uniform: Tensor) -> Tensor:
        return by_rows(self.generator, 2 * uniform - 1).sigmoid_()

    def critic_gradient(self, rows: Tensor, fakes: Tensor, mix: Tensor, called: Tensor) -> Tensor:
        """Of the mean of ∓critic(row), − where the row is `called` real, plus the penalty.

        The penalty weighs mean (‖∇critic‖ − 1)² at mixtures of a real and a fake row. Between its
        kinks the critic is linear, so the penalty's gradient in a layer is that layer's deltas
        times the penalty's slope, carried forwards in the place of the layer's inputs.
        """
        batch, gate = self.method.batch, self.critic.activation.backward
        (first, bias), second, (last, _) = self._critic_layers
        real, fake, mixed = (slice(i * batch, (i + 1) * batch) for i in range(3))
        scored = slice(2 * batch)
        inputs, lower = (fakes.new_empty(3 * batch, width) for width in first.T.shape)
        torch.index_select(self.real, 0, rows, out=inputs[real])
        inputs[fake] = fakes
        torch.addmm(bias, inputs[scored], first.T, out=lower[scored])
        # The first layer is linear, so its values are mixed in the place of the rows.
        torch.lerp(lower[fake], lower[real], mix, out=lower[mixed])
        upper = linear(lower.relu_(), *second).relu_()

        at_output = fakes.new_ones(3 * batch, 1)
        at_output[scored, 0] = (0.5 - called.float()) / batch
        at_upper = gate(at_output * last, upper)
        at_lower = gate(at_upper @ second[0], lower)

        carried = torch.mm(at_lower[mixed], first, out=inputs[mixed])
        norms = vector_norm(carried, dim=1, keepdim=True).square_().add_(1e-8).sqrt_()
        carried.mul_((1 - 1 / norms) * (2 * self.penalty / batch))
        lower[mixed] = gate(carried @ first.T, lower[mixed])
        upper[mixed] = gate(lower[mixed] @ second[0].T, upper[mixed])
        pairs = (at_lower, inputs), (at_upper, lower), (at_output, upper)
        for (deltas, values), (by_weight, by_bias) in zip(
            pairs, self._gradient_layers, strict=True
        ):
            torch.mm(deltas.T, values, out=by_weight)
            torch.sum(deltas[scored], 0, out=by_bias)
        return self._gradient

    def generator_gradient(self, uniform: Tensor) -> Tensor:
        """Of −mean critic(fake)."""
        made = self.generator.forward(2 * uniform - 1)
        fakes = made.output.sigmoid_()
        slope = fooling_slope(self.critic, fakes).mul_(fakes * (1 - fakes))
        return self.generator.gradient(made, slope)


fit = partial(fit_runs, Pategan2018Run)
