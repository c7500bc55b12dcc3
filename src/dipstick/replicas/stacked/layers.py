"""Stacked layers, forwards and backwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from dipstick.replicas.stacked.weights import Weights, product, weight_gradient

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

    def forward(self, batch: Tensor, keep: Sequence[Tensor] = ()) -> Trace:
        """`keep` drops half of a rectifier's units: one mask of 0 and 1 for each hidden layer."""
        tensors = self.unpack()
        weights, biases = tensors[::2], tensors[1::2]
        inputs, gates = [batch], []
        for layer in range(len(weights) - 1):
            linear = product(weights[layer], inputs[-1]).add_(biases[layer])
            if keep:
                gates.append(self.activation.backward((keep[layer] * 2).to(linear.dtype), linear))
            inputs.append(linear.mul_(gates[-1]) if keep else self.activation.overwrite(linear))
        return Trace(weights, inputs, gates, product(weights[-1], inputs[-1]).add_(biases[-1]))

    def backward(self, trace: Trace, slope: Tensor) -> list[Tensor]:
        """Each layer's deltas, first layer first, from the slope at the output."""
        deltas = [slope]
        for layer in range(len(trace.weights) - 1, 0, -1):
            slope = product(trace.weights[layer].mT, deltas[0])
            if trace.gates:
                deltas.insert(0, slope.mul_(trace.gates[layer - 1]))
            else:
                deltas.insert(0, self.activation.backward(slope, trace.inputs[layer]))
        return deltas

    def gradient(self, trace: Trace, deltas: Sequence[Tensor]) -> Tensor:
        """The gradient summed over rows, laid out like `flat`."""
        tensors = []
        for delta, batch in zip(deltas, trace.inputs, strict=True):
            tensors += [weight_gradient(delta, batch), delta.sum(2)]
        return self.pack(tensors)

    def input_slope(self, trace: Trace, deltas: Sequence[Tensor]) -> Tensor:
        return product(trace.weights[0].mT, deltas[0])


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
