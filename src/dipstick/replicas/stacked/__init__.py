"""Train many small, independent networks at once, in batched matrix products.

Every tensor's first axis runs over the models of a stack, and no operation mixes them. A batch is
(models, features, rows): with rows innermost, even a layer of two units fills the vector lanes.
Gradients are written out by hand, because clipping needs each layer's inputs and deltas anyway.
A *slope* is the derivative of the loss with respect to a batch of values; a *delta* is the slope
at a linear layer's output.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from dipstick.replicas.stacked.streams import Streams

ALIGNMENT = 4
"""cuBLAS keeps its fast kernels for matrices that start on a multiple of 16 bytes."""
SMALL_PRODUCT = 2048
"""Up to this many multiplications a model, broadcasting beats one BLAS call for each model."""


class Weights:
    """All the parameters of a network as one (models, parameters) tensor, `flat`.

    Gradients, noise and optimiser states have the same layout, so each is a single operation.
    """

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        """`tensors` are (models, outputs, inputs); a bias is a matrix of one column."""
        self.shapes = [tuple(tensor.shape[1:]) for tensor in tensors]
        self.sizes = [math.prod(shape) for shape in self.shapes]
        self.padding = -sum(self.sizes) % ALIGNMENT
        self.flat = self.pack(tensors)

    def pack(self, tensors: Sequence[Tensor]) -> Tensor:
        """Lay out one tensor for each parameter tensor, such as its gradient, like `flat`."""
        padding = tensors[0].new_zeros(len(tensors[0]), self.padding)
        return torch.cat([*(tensor.flatten(1) for tensor in tensors), padding], 1)

    def finite(self, models: int) -> Tensor:
        """For each of these many models, whether its share of the weights is finite."""
        return self.flat.view(models, -1).isfinite().all(1)

    def unpack(self, flat: Tensor | None = None) -> list[Tensor]:
        """Views of the parameter tensors, or of anything laid out like them."""
        flat = self.flat if flat is None else flat
        parts = flat.split_with_sizes([*self.sizes, self.padding], 1)
        return [parts[i].view(flat.shape[0], *shape) for i, shape in enumerate(self.shapes)]


def uniform_weight(streams: Streams, outputs: int, inputs: int, *, xavier: bool = False) -> Tensor:
    """Uniform within ±1/√inputs, as in torch.nn.Linear, or Xavier's ±√(6/(inputs + outputs))."""
    bound = math.sqrt(6 / max(inputs + outputs, 1) if xavier else 1 / max(inputs, 1))
    return (2 * streams.uniform(outputs, inputs) - 1) * bound


def uniform_layers(
    streams: Streams, widths: Sequence[int], *, xavier: bool = False
) -> list[Tensor]:
    """Weight, bias, weight, bias, … between these widths. Biases start as in torch.nn.Linear."""
    tensors = []
    for inputs, outputs in pairwise(widths):
        tensors.append(uniform_weight(streams, outputs, inputs, xavier=xavier))
        tensors.append((2 * streams.uniform(outputs, 1) - 1) * (inputs**-0.5 if inputs else 0))
    return tensors


def _broadcasts(outputs: int, inner: int, columns: int) -> bool:
    # A compiler fuses a thin product with its neighbours, which it cannot do with a BLAS call.
    thin = torch.compiler.is_compiling() and (inner < 8 or outputs == 1)
    return thin or outputs * inner * columns <= SMALL_PRODUCT


def product(weight: Tensor, batch: Tensor) -> Tensor:
    """weight @ batch for each model."""
    models, outputs, inputs = weight.shape
    if inputs == 1:
        return weight * batch
    if _broadcasts(outputs, inputs, batch.shape[2]):
        return (weight.unsqueeze(3) * batch.unsqueeze(1)).sum(2)
    if models == outputs == 1:
        return torch.mv(batch[0].T, weight[0, 0])[None, None]
    return torch.bmm(weight, batch)


def weight_gradient(delta: Tensor, batch: Tensor) -> Tensor:
    """delta @ batchᵀ for each model: the sum over rows of their outer products."""
    _, outputs, rows = delta.shape
    if _broadcasts(outputs, rows, batch.shape[1]):
        return (delta.unsqueeze(2) * batch.unsqueeze(1)).sum(3)
    return product(delta, batch.mT)
