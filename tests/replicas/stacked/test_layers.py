"""Hand-written passes against torch's own layers and autograd."""

from itertools import pairwise

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from dipstick.replicas.stacked.layers import LeakyRelu, Perceptron, Tanh, normalise

MODELS = 3
# Narrow layers take the broadcast product and wide ones the BLAS product.
SHAPES = [((3, 2, 1, 1), 16), ((6, 4, 2, 1), 64), ((20, 30, 25, 2), 40)]
DROPPED = [((3, 2, 2, 1), 16), ((20, 30, 30, 2), 40)]


@pytest.fixture
def normal():
    source = torch.Generator().manual_seed(1)
    return lambda *shape: torch.randn(MODELS, *shape, generator=source, dtype=torch.float64)


def perceptron(normal, widths, activation):
    shapes = [(o, i) for n, o in pairwise(widths) for i in (n, 1)]
    return Perceptron([normal(*shape) / 2 for shape in shapes], activation)


def reference(tensors, batch, activation, keep=None):
    for layer in range(len(tensors) // 2 - 1):
        batch = activation(tensors[2 * layer] @ batch + tensors[2 * layer + 1])
        batch = batch * 2 * keep[:, layer] if keep is not None else batch
    return tensors[-2] @ batch + tensors[-1]


def masks(normal, widths, rows):
    """Dropout needs hidden layers of one width."""
    return (normal(2, widths[1], rows) > 0).byte() if widths[1] == widths[2] else None


def leaky(values):
    return functional.leaky_relu(values, 0.2)


def leaves(tensors):
    return [tensor.clone().requires_grad_() for tensor in tensors]


@pytest.mark.parametrize(("widths", "rows"), SHAPES + DROPPED)
@pytest.mark.parametrize(
    ("activation", "function", "dropout"),
    [
        (LeakyRelu(0.2), leaky, False),
        (LeakyRelu(0.2), leaky, True),
        (LeakyRelu(0), torch.relu, False),
        (Tanh(), torch.tanh, False),
    ],
)
def test_perceptron_equals_autograd(normal, widths, rows, activation, function, dropout):
    network = perceptron(normal, widths, activation)
    batch, slope = normal(widths[0], rows), normal(widths[-1], rows)
    keep = masks(normal, widths, rows) if dropout else None
    *tensors, leaf = leaves([*network.unpack(), batch])
    output = reference(tensors, leaf, function, keep)
    *gradients, at_input = torch.autograd.grad(output, [*tensors, leaf], slope)

    trace = network.forward(batch, keep)

    assert_close(trace.output, output)
    assert_close(network.unpack(network.gradient(trace, slope)), gradients)
    assert_close(network.input_slope(trace, slope), at_input)


@pytest.mark.parametrize("axis", [1, 2])
def test_normalisation_equals_torchs(normal, axis):
    values, gain, shift = leaves([normal(5, 12), normal(5, 1), normal(5, 1)])
    slope = normal(5, 12)
    if axis == 1:
        standard = functional.layer_norm(values.mT, [5]).mT
    else:
        standard = torch.stack(
            [functional.batch_norm(model.T, None, None, training=True).T for model in values]
        )
    output = leaky(standard * gain + shift)
    at_values, by_gain, by_shift = torch.autograd.grad(output, [values, gain, shift], slope)

    with torch.no_grad():
        layer = normalise(values.clone(), gain, shift, axis, LeakyRelu(0.2))
        assert_close(layer.output, output)
        assert_close(layer.backward(slope), (at_values, by_gain[..., 0], by_shift[..., 0]))


@pytest.mark.parametrize(("widths", "rows"), SHAPES + DROPPED)
def test_clipped_gradients_equal_brute_force(normal, widths, rows):
    network = perceptron(normal, widths, LeakyRelu(0.2))
    batch = normal(widths[0], rows)
    slope = normal(widths[-1], rows) * torch.logspace(-3, 1, rows)
    slope[..., 5] = 0
    keep = masks(normal, widths, rows)
    tensors = leaves(network.unpack())
    expected, clipped = [torch.zeros_like(tensor) for tensor in tensors], []
    for row in range(rows):
        own = None if keep is None else keep[..., [row]]
        output = reference(tensors, batch[..., [row]], leaky, own)
        gradients = torch.autograd.grad(output, tensors, slope[..., [row]])
        norm = torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1)
        clipped.append(norm > 1)
        for total, gradient in zip(expected, gradients, strict=True):
            total += gradient * (1 / norm).clamp(max=1)[:, None, None]

    total = network.gradient(network.forward(batch, keep), slope, clip=True)

    assert 0.05 < torch.stack(clipped).double().mean() < 0.95
    assert_close(network.unpack(total), expected, rtol=1e-5, atol=1e-5)
