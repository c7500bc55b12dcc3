"""When smartnoise-synth's GANs stop training: their two accountants, solved ahead of time.

Both count work and never look at the data, so a budget fixes the length of training. The
library compares the budget with what is already spent and then takes one more pass, which is why
every run overspends. Only `math` is used: plans are made while Snakemake builds its DAG.
"""

import math
from bisect import bisect_right
from functools import cache

from dipstick.privacy.budget import Budget

RENYI_ORDERS = (*(1 + tenths / 10 for tenths in range(1, 100)), *range(12, 64))
PATE_MOMENTS = range(1, 101)


@cache
def _renyi_per_step(rate: float, sigma: float, order: float) -> float:
    """Rényi divergence of one step of the subsampled Gaussian mechanism.

    ln E[(1 − q + q·exp(z/σ − 1/2σ²))^α] / (α − 1) for standard normal z (Mironov, Talwar and
    Zhang, 2019). The integrand is smooth, so the trapezoid rule is exact to rounding.
    """
    spacing, reach = 0.25, 10 + order / sigma
    nodes = [i * spacing for i in range(-40, math.ceil(reach / spacing) + 1)]
    excess = math.fsum(
        math.exp(-z * z / 2)
        * math.expm1(order * math.log1p(rate * math.expm1(z / sigma - 0.5 / sigma**2)))
        for z in nodes
    )
    return math.log1p(excess * spacing / math.sqrt(2 * math.pi)) / (order - 1)


def dpsgd_epsilon(steps: int, rate: float, sigma: float, delta: float) -> float:
    """The ε that Opacus 0.14 reports after `steps` noisy steps at this sampling rate."""
    return min(
        steps * _renyi_per_step(rate, sigma, order)
        + math.log1p(-1 / order)
        - math.log(delta * order) / (order - 1)
        for order in RENYI_ORDERS
    )


@cache
def dpsgd_epochs(budget: Budget, rows: int, batch: int, sigma: float, most: int) -> int:
    """Epochs that start within the budget, with two noisy steps (fake, then real) a batch."""

    def spent(epochs: int) -> float:
        return dpsgd_epsilon(2 * epochs * (rows // batch), batch / rows, sigma, budget.delta)

    return bisect_right(range(most), budget.epsilon, key=spent)


@cache
def pate_rounds(budget: Budget, queries_per_round: int, gamma: float) -> int:
    """Rounds that start within the budget.

    After N queries with Laplace(1/γ) noise, ε = min over l of (2γ²·l(l + 1)·N + ln(1/δ)) / l.
    """
    affordable = max(
        (budget.epsilon * moment + math.log(budget.delta)) / (2 * gamma**2 * moment * (moment + 1))
        for moment in PATE_MOMENTS
    )
    return max(0, math.floor(affordable / queries_per_round) + 1)
