"""Stacked layers, forwards and backwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from dipstick.replicas.stacked import Weights, product, weight_gradient

VARIANCE_FLOOR = 1e-5
"""What torch's normalisation layers add to a variance."""


@dataclass(frozen=True)
class LeakyRelu:
    leak: float
    """0 gives the plain rectifier."""

    def overwrite(self, values: Tensor) -> Tensor:
        return torch.nn.functional.leaky_relu_(values, self.leak)

    def backward(self, slope: Tensor, output: Tensor) -> Tensor:
        return torch.ops.aten.leaky_relu_backward.default(slope, output, self.leak, True)


@dataclass(frozen=True)
class Tanh:
    def overwrite(self, values: Tensor) -> Tensor:
        return values.tanh_()

    def backward(self, slope: Tensor, output: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward.default(slope, output)


class Trace(NamedTuple):
    """What a perceptron's forward pass leaves for the backward pass, layer by layer."""

    weights: list[Tensor]
    inputs: list[Tensor]
    gates: list[Tensor]
    """With dropout, the factor by which mask and rectifier together multiplied each value."""
    output: Tensor


class Perceptron(Weights):
    """Linear layers with an activation between them, and none after the last."""

    def __init__(self, tensors: Sequence[Tensor], activation: LeakyRelu | Tanh) -> None:
        """`tensors` are weight, bias, weight, bias, …"""
        super().__init__(tensors)
        self.activation = activation

    def forward(self, batch: Tensor, keep: Tensor | None = None) -> Trace:
        """`keep` drops half of a rectifier's units: 0 or 1, by (models, layers, units, rows)."""
        tensors = self.unpack()
        weights, biases = tensors[::2], tensors[1::2]
        inputs, gates = [batch], []
        for layer in range(len(weights) - 1):
            linear = product(weights[layer], inputs[-1]).add_(biases[layer])
            if keep is not None:
                doubled = (keep[:, layer] * 2).to(linear.dtype)
                gates.append(self.activation.backward(doubled, linear))
            inputs.append(linear.mul_(gates[-1]) if gates else self.activation.overwrite(linear))
        return Trace(weights, inputs, gates, product(weights[-1], inputs[-1]).add_(biases[-1]))

    def _deltas(self, trace: Trace, slope: Tensor) -> list[Tensor]:
        """Each layer's, first layer first."""
        deltas = [slope]
        for layer in range(len(trace.weights) - 1, 0, -1):
            slope = product(trace.weights[layer].mT, deltas[0])
            if trace.gates:
                deltas.insert(0, slope.mul_(trace.gates[layer - 1]))
            else:
                deltas.insert(0, self.activation.backward(slope, trace.inputs[layer]))
        return deltas

    def gradient(self, trace: Trace, slope: Tensor, *, clip: bool = False) -> Tensor:
        """From the slope at the output, the sum of the rows' gradients, laid out like `flat`.

        `clip` first cuts each to norm 1, as DP-SGD does, without ever forming it. In a layer, it is
        the outer product of the row's delta and input, so its norm is the product of their norms
        ("ghost clipping"). Scaling the deltas then clips the rows.
        """
        layers = list(zip(self._deltas(trace, slope), trace.inputs, strict=True))
        if clip:
            first, *others = (d.square().sum(1) * (x.square().sum(1) + 1) for d, x in layers)
            factors = shrinkage(sum(others, first).sqrt())[:, None]
            layers = [(delta * factors, batch) for delta, batch in layers]
        return self.pack([t for d, x in layers for t in (weight_gradient(d, x), d.sum(2))])

    def input_slope(self, trace: Trace, slope: Tensor) -> Tensor:
        return product(trace.weights[0].mT, self._deltas(trace, slope)[0])


def shrinkage(norms: Tensor) -> Tensor:
    """min(1, 1 / norm), with Opacus's guard against a norm of zero. Overwrites `norms`."""
    return norms.add_(1e-6).reciprocal_().clamp_(max=1)


class Normalised(NamedTuple):
    """activation(gain · standardised values + shift), with what its backward pass needs."""

    output: Tensor
    standard: Tensor
    mean: Tensor
    variance: Tensor
    gain: Tensor
    axis: int
    activation: LeakyRelu

    def backward(self, slope: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The slope at the values that were normalised, and the gradients of gain and shift."""
        slope = self.activation.backward(slope, self.output)
        aligned = slope * self.standard
        by_gain, by_shift = aligned.sum(2), slope.sum(2)
        along = aligned.mul_(self.gain).mean(self.axis, keepdim=True)
        slope.mul_(self.gain)
        slope.sub_(slope.mean(self.axis, keepdim=True)).addcmul_(self.standard, along, value=-1)
        return slope.mul_((self.variance + VARIANCE_FLOOR).rsqrt_()), by_gain, by_shift


def normalise(
    values: Tensor, gain: Tensor, shift: Tensor, axis: int, activation: LeakyRelu
) -> Normalised:
    """Layer normalisation (axis 1) or batch normalisation (axis 2). Overwrites `values`."""
    mean = values.mean(axis, keepdim=True)
    variance = values.sub_(mean).square().mean(axis, keepdim=True)
    standard = values.mul_((variance + VARIANCE_FLOOR).rsqrt_())
    output = activation.overwrite((standard * gain).add_(shift))
    return Normalised(output, standard, mean, variance, gain, axis, activation)
