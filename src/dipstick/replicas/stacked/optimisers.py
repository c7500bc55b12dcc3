"""Optimisers over a stack's flat parameters. All state is in tensors, so steps can be replayed."""

import math

import torch
from torch import Tensor

from dipstick.replicas.stacked import Weights


class Adam:
    """torch.optim.Adam, whose weight decay is added to the gradient."""

    def __init__(
        self,
        weights: Weights,
        rate: float,
        betas: tuple[float, float] = (0.9, 0.999),
        decay: float = 0.0,
    ) -> None:
        self.weights, self.rate, self.betas, self.decay = weights, rate, betas, decay
        self.mean, self.square = torch.zeros_like(weights.flat), torch.zeros_like(weights.flat)
        self.steps = weights.flat.new_zeros(())
        self._log_betas = weights.flat.new_tensor([math.log(beta) for beta in betas])

    def step(self, gradient: Tensor) -> None:
        """Move against `gradient`, which is overwritten."""
        first, second = self.betas
        if self.decay:
            gradient.add_(self.weights.flat, alpha=self.decay)
        self.mean.lerp_(gradient, 1 - first)
        self.square.lerp_(gradient.square_(), 1 - second)
        # 1 − βᵗ, the weight that each average has gathered so far.
        of_mean, of_square = (self.steps.add_(1) * self._log_betas).expm1_().neg_().unbind()
        divisor = self.square.sqrt().mul_(of_mean * of_square.rsqrt()).add_(1e-8 * of_mean)
        self.weights.flat.addcdiv_(self.mean, divisor, value=-self.rate)


class RMSProp:
    """TensorFlow 1's RMSProp: the mean square starts at one, and its floor is under the root."""

    memory = 0.9

    def __init__(self, weights: Weights, rate: float) -> None:
        self.weights, self.rate = weights, rate
        self.square = torch.ones_like(weights.flat)

    def step(self, gradient: Tensor) -> None:
        self.square.mul_(self.memory).addcmul_(gradient, gradient, value=1 - self.memory)
        self.weights.flat.addcmul_(gradient, (self.square + 1e-10).rsqrt_(), value=-self.rate)
