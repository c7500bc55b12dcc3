"""The generator of DP-CTGAN and PATE-CTGAN."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from dipstick.replicas.smartnoise.training import Discriminator, Encoding
from dipstick.replicas.stacked import Weights, product, weight_gradient
from dipstick.replicas.stacked.layers import VARIANCE_FLOOR, LeakyRelu, Normalised, normalise

BATCH = 500
LATENT = 128
HIDDEN = 256
TEMPERATURE = 0.2
RECTIFIER = LeakyRelu(0)

Draw = Callable[[Sequence[int]], list[Tensor]]
"""Draws the first weights and biases between some widths."""


class Fakes(NamedTuple):
    """A batch of fake rows, and what the generator's backward pass needs."""

    logits: Tensor
    rows: Tensor
    """Activated, and followed by their conditions: what a discriminator reads."""
    start: Tensor
    blocks: Any
    """What `ConditionalGenerator.logits` left of the hidden values."""


class ConditionalGenerator(Weights):
    """Two blocks of linear layer, batch normalisation and rectifier, each followed by its input."""

    def __init__(self, draw: Draw, encoding: Encoding) -> None:
        self.width, self.categorical = encoding.width, encoding.categorical
        inputs, tensors = LATENT + encoding.categories, []
        for _ in range(2):
            weight, bias = draw([inputs, HIDDEN])
            zeros = torch.zeros_like(bias)
            tensors += [weight, bias, zeros + 1, zeros]
            inputs += HIDDEN
        super().__init__([*tensors, *draw([inputs, self.width])])
        self.running = torch.cat([zeros, zeros + 1] * 2, 1)
        """Each block's running mean and variance, which sampling uses in place of a batch's."""

    def forward(self, latent: Tensor, gumbel: Tensor, conditions: Tensor) -> Fakes:
        """A pass in training, which also moves the running statistics."""
        start = torch.cat([latent.expand(len(conditions), -1, -1), conditions], 1)
        logits, blocks = self.logits(start)
        rows = torch.cat([self._activate(logits, gumbel), conditions], 1)
        return Fakes(logits, rows, start, blocks)

    def logits(self, start: Tensor) -> tuple[Tensor, Any]:
        tensors, moments = self.unpack(), []

        def block(batch: Tensor, weight: Tensor, bias: Tensor, *affine: Tensor) -> Normalised:
            # The bias leaves with the batch's mean, so only the running mean knows of it.
            layer = normalise(product(weight, batch), affine[0], affine[1], 2, RECTIFIER)
            moments.extend([layer.mean + bias, layer.variance * (BATCH / (BATCH - 1))])
            return layer

        first = block(start, *tensors[:4])
        middle = torch.cat([first.output, start], 1)
        second = block(middle, *tensors[4:8])
        self.running.lerp_(torch.cat(moments, 1), 0.1)
        return _output(second.output, middle, *tensors[8:]), (first, middle, second)

    def generate(self, model: int, latent: Tensor, gumbel: Tensor, conditions: Tensor) -> Tensor:
        """One model's (features, rows), by its running statistics."""
        tensors = self.unpack(self.flat[model : model + 1])
        running = self.running[model : model + 1].chunk(4, 1)

        def block(batch: Tensor, depth: int) -> Tensor:
            weight, bias, gain, shift = tensors[4 * depth : 4 * depth + 4]
            mean, variance = running[2 * depth : 2 * depth + 2]
            scale = gain * (variance + VARIANCE_FLOOR).rsqrt()
            return product(weight * scale, batch).add_(shift + scale * (bias - mean)).relu_()

        start = torch.cat([latent, conditions], 1)
        middle = torch.cat([block(start, 0), start], 1)
        return self._activate(_output(block(middle, 1), middle, *tensors[8:]), gumbel)[0]

    def _activate(self, logits: Tensor, gumbel: Tensor) -> Tensor:
        """tanh for numbers, and the Gumbel-softmax for categories."""
        rows = logits.tanh()
        for features, categories in self.categorical:
            noisy = logits[:, features] + gumbel[:, categories]
            rows[:, features] = noisy.div_(TEMPERATURE).softmax(1)
        return rows

    def adversarial_slope(self, fakes: Fakes, critic: Discriminator, keep: Tensor) -> Tensor:
        """The slope at the logits of the mean loss for not being taken as real."""
        at_rows = critic.fooling_slope(fakes.rows, keep)[:, : self.width]
        rows = fakes.rows[:, : self.width]
        slope = at_rows * (1 - rows.square())
        for features, _ in self.categorical:
            weighted = at_rows[:, features] * rows[:, features]
            centred = weighted - rows[:, features] * weighted.sum(1, keepdim=True)
            slope[:, features] = centred / TEMPERATURE
        return slope

    def conditional_slope(self, fakes: Fakes) -> Tensor:
        """The slope at the logits of the mean cross-entropy in each row's conditioned column."""
        slope = torch.zeros_like(fakes.logits)
        for features, categories in self.categorical:
            wanted = fakes.rows[:, self.width :][:, categories]
            chances = fakes.logits[:, features].softmax(1)
            slope[:, features] = (chances * wanted.sum(1, keepdim=True) - wanted) / BATCH
        return slope

    def gradient(self, fakes: Fakes, slope: Tensor) -> Tensor:
        tensors, (first_block, middle, second_block) = self.unpack(), fakes.blocks
        back_to_first, back_from_output = tensors[4].mT[:, :HIDDEN], tensors[8].mT
        second, *by_second = second_block.backward(product(back_from_output[:, :HIDDEN], slope))
        at_first = product(back_to_first, second)
        at_first.add_(product(back_from_output[:, HIDDEN : 2 * HIDDEN], slope))
        first, *by_first = first_block.backward(at_first)
        by_bias = torch.zeros_like(tensors[1])
        by_output = [weight_gradient(slope, part) for part in (second_block.output, middle)]
        return self.pack(
            [
                *(weight_gradient(first, fakes.start), by_bias, *by_first),
                *(weight_gradient(second, middle), by_bias, *by_second),
                *(torch.cat(by_output, 2), slope.sum(2)),
            ]
        )


def _output(second: Tensor, middle: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The last layer, in two products so that its inputs need not be copied together."""
    logits = product(weight[:, :, :HIDDEN], second).add_(bias)
    return logits.add_(product(weight[:, :, HIDDEN:], middle))
