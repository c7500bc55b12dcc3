"""DP-SGD's gradient, without ever forming the gradient of a single row.

In a linear layer, a row's weight gradient is the outer product of its delta and its input, so its
norm is the product of their norms ("ghost clipping"). Scaling the deltas then clips the rows.
"""

from torch import Tensor

from dipstick.replicas.stacked.layers import Perceptron, Trace


def _squared_norms(batch: Tensor) -> Tensor:
    return batch.square() if batch.shape[1] == 1 else batch.square().sum(1, keepdim=True)


def shrinkage(norms: Tensor, bound: float) -> Tensor:
    """min(1, bound / norm), with Opacus's guard against a norm of zero. Overwrites `norms`."""
    return norms.add_(1e-6).reciprocal_().mul_(bound).clamp_(max=1)


def clipped_sum(network: Perceptron, trace: Trace, slope: Tensor, bound: float) -> Tensor:
    """The sum over rows of their gradients, each clipped to norm `bound`, laid out like `flat`.

    `slope` is that of each row's own loss, not of their mean; a slope of zero leaves a row out.
    """
    deltas = network.backward(trace, slope)
    of_biases = [_squared_norms(delta) for delta in deltas]
    of_weights = [of_biases[i] * _squared_norms(batch) for i, batch in enumerate(trace.inputs)]
    first, *others = of_weights + of_biases
    factors = shrinkage(sum(others, first).sqrt(), bound)
    return network.gradient(trace, [delta * factors for delta in deltas])


def noisy_mean(clipped: Tensor, noise: Tensor, deviation: float, batch: float) -> Tensor:
    """(clipped sum + deviation · standard normal noise) / batch size. Overwrites `clipped`."""
    return clipped.add_(noise, alpha=deviation).div_(batch)
