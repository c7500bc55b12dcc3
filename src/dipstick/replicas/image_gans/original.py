"""The noise of Alzantot and Srivastava's DP-WGAN, and where their own accountant stops it.

It charges each of the critic's four tensors as a mechanism with its own batch. They share one, so
this accounting is no guarantee.
"""

import math

from dipstick.privacy.budget import Budget

TENSORS = 4
MOMENTS_ABOVE = 0.7
"""The ε above which they use Abadi and others' moments accountant."""
ORDERS = range(1, 33)


def _step_budget(share: Budget, rate: float, steps: int) -> tuple[float, float]:
    """The (ε, δ) of each of `steps` mechanisms on a sample, by strong composition."""
    epsilon = share.epsilon / (rate * math.sqrt(2 * steps * math.log(1 / share.delta)))
    return epsilon, share.delta / (steps * rate)


def noise(share: Budget, rate: float, steps: int) -> float:
    """The standard deviation on each tensor's sum, when each step samples rows at this rate."""
    if share.epsilon > MOMENTS_ABOVE:
        return 1.0 if share.epsilon > 5 else 3.0
    epsilon, delta = _step_budget(share, rate, steps)
    return math.sqrt(2 * math.log(1.25 / delta)) / epsilon


def _log_moment(order: int, rate: float, deviation: float) -> float:
    """Of the sampled Gaussian mechanism's privacy loss, by the binomial theorem."""
    n = order + 1
    chances = (math.comb(n, k) * rate**k * (1 - rate) ** (n - k) for k in range(n + 1))
    terms = (chance * math.exp(math.comb(k, 2) / deviation**2) for k, chance in enumerate(chances))
    return math.log(sum(terms))


def allowed_steps(share: Budget, rate: float, steps: int) -> int:
    """How many of the planned `steps` end before their accountant finds the budget exceeded."""
    if share.epsilon > MOMENTS_ABOVE:
        deviation = noise(share, rate, steps)
        charges = max(
            (order * share.epsilon + math.log(share.delta)) / _log_moment(order, rate, deviation)
            for order in ORDERS
        )
    else:
        # It adds up the squares of the sampled ε, and the δ, which was divided for one a step.
        sampled = math.log1p(rate * math.expm1(_step_budget(share, rate, steps)[0]))
        charges = min((share.epsilon / sampled) ** 2, steps)
    return int(max(0, min(steps, charges / TENSORS)))
