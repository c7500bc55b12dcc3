"""The networks of DPGAN and PATE-GAN."""

from typing import NamedTuple

import torch
from torch import Tensor

from dipstick.replicas.stacked.layers import LeakyRelu, Normalised, Perceptron, normalise
from dipstick.replicas.stacked.streams import Streams
from dipstick.replicas.stacked.weights import (
    Weights,
    product,
    uniform_layers,
    uniform_weight,
    weight_gradient,
)

LATENT = 64
ACTIVATION = LeakyRelu(0.2)


def discriminators(
    streams: Streams, width: int, each: int = 1, *, xavier: bool = False
) -> Perceptron:
    """`each` discriminators for each model. Three columns give layers of two units and one."""
    widths = [width, 2 * width // 3, width // 3, 1]
    networks = [uniform_layers(streams, widths, xavier=xavier) for _ in range(each)]
    tensors = [torch.stack(same, 1).flatten(0, 1) for same in zip(*networks, strict=True)]
    return Perceptron(tensors, ACTIVATION)


class Stage(NamedTuple):
    """What one stage of the generator leaves for the backward pass."""

    weight: Tensor
    batch: Tensor
    layer: Normalised


class Generator(Weights):
    """Three stages of product, layer normalisation and rectifier; the first two add their input."""

    def __init__(self, streams: Streams, width: int, *, xavier: bool = False) -> None:
        tensors = []
        for outputs in (LATENT, LATENT, width):
            weight = uniform_weight(streams, outputs, LATENT, xavier=xavier)
            shift = weight.new_zeros(streams.models, outputs, 1)
            tensors += [weight, shift + 1, shift]
        super().__init__(tensors)

    def forward(self, latent: Tensor, flat: Tensor | None = None) -> tuple[Tensor, list[Stage]]:
        """Fake rows and the stages' traces. `flat` picks out some models' weights."""
        tensors = self.unpack(flat)
        batch, stages = latent, []
        for first in (0, 3, 6):
            weight, gain, shift = tensors[first : first + 3]
            layer = normalise(product(weight, batch), gain, shift, 1, ACTIVATION)
            stages.append(Stage(weight, batch, layer))
            batch = layer.output + batch if first < 6 else layer.output
        return batch, stages

    def gradient(self, stages: list[Stage], slope: Tensor) -> Tensor:
        tensors: list[Tensor] = []
        for depth in (2, 1, 0):
            weight, batch, layer = stages[depth]
            delta, by_gain, by_shift = layer.backward(slope)
            tensors[:0] = [weight_gradient(delta, batch), by_gain, by_shift]
            if depth:
                through_stage = product(weight.mT, delta)
                slope = through_stage if depth == 2 else through_stage.add_(slope)
        return self.pack(tensors)

    def generate(self, model: int, latent: Tensor) -> Tensor:
        return self.forward(latent, self.flat[model : model + 1])[0][0]
