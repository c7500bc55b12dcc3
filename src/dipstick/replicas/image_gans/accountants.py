"""What the image GANs spend: DP-SGD on Poisson batches, and PATE's votes under Gaussian noise.

Alzantot and Srivastava's DP-WGAN also has its *original* noise and stop. Their accountant charges
each of the critic's four tensors as a mechanism with its own batch. The tensors share one, so that
accounting is no guarantee.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass

from scipy.optimize import brentq

from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_delta, gaussian_mu

LEAST_MULTIPLIER = 0.2
"""Below it the accountant's grid grows past what is worth computing."""
TENSORS = 4
MOMENTS_ABOVE = 0.7
"""The ε above which they use Abadi and others' moments accountant."""
ORDERS = range(1, 33)


@dataclass(frozen=True)
class PoissonAccountant:
    """For steps that take each row with probability `rate`; neighbours add or remove a row.

    A `multiplier` is the noise's standard deviation over the L2 sensitivity of the whole step.
    """

    budget: Budget
    rate: float

    def spent(self, multiplier: float, steps: int) -> float:
        """An upper bound on ε at the budget's δ, tight on the scale of the budget."""
        from dp_accounting import GaussianDpEvent, PoissonSampledDpEvent, pld  # slow to import

        accountant = pld.PLDAccountant(value_discretization_interval=1e-4 * self.budget.epsilon)
        if steps:
            accountant.compose(PoissonSampledDpEvent(self.rate, GaussianDpEvent(multiplier)), steps)
        return float(accountant.get_epsilon(self.budget.delta))

    def affordable_steps(self, multiplier: float, most: int) -> int:
        """The most steps, up to `most`, that stay within the budget."""
        if self.spent(multiplier, most) <= self.budget.epsilon:
            return most
        steps = range(1, most)
        return bisect_right(steps, self.budget.epsilon, key=lambda n: self.spent(multiplier, n))

    def least_multiplier(self, steps: int) -> float:
        """The least noise, to a part in a thousand, with which `steps` stay within the budget."""
        low, high = LEAST_MULTIPLIER, 2.0
        while self.spent(high, steps) > self.budget.epsilon:
            low, high = high, 2 * high
        while high > 1.001 * low:
            middle = (low * high) ** 0.5
            within = self.spent(middle, steps) <= self.budget.epsilon
            low, high = (low, middle) if within else (middle, high)
        return high


def vote_noise(budget: Budget, queries: int) -> float:
    """The σ at which this many counts spend the budget; 0 if ε is infinite.

    A row reaches one teacher, so it moves each count by one at most, whatever the votes are. N
    counts with noise of standard deviation σ are then one Gaussian mechanism with μ = √N / σ.
    """
    return math.sqrt(queries) / gaussian_mu(budget) if budget.epsilon < math.inf else 0.0


def votes_epsilon(noise: float, queries: int, delta: float) -> float:
    if not noise:
        return math.inf
    mu = math.sqrt(queries) / noise
    if gaussian_delta(mu, 0) <= delta:
        return 0.0
    most = mu * (mu / 2 + math.sqrt(-2 * math.log(delta)))
    return brentq(lambda epsilon: gaussian_delta(mu, epsilon) - delta, 0, most)


def _step_budget(share: Budget, rate: float, steps: int) -> tuple[float, float]:
    """The (ε, δ) of each of `steps` mechanisms on a sample, by strong composition."""
    epsilon = share.epsilon / (rate * math.sqrt(2 * steps * math.log(1 / share.delta)))
    return epsilon, share.delta / (steps * rate)


def original_noise(share: Budget, rate: float, steps: int) -> float:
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


def original_steps(share: Budget, rate: float, steps: int) -> int:
    """How many of the planned `steps` end before their accountant finds the budget exceeded."""
    if share.epsilon > MOMENTS_ABOVE:
        deviation = original_noise(share, rate, steps)
        charges = max(
            (order * share.epsilon + math.log(share.delta)) / _log_moment(order, rate, deviation)
            for order in ORDERS
        )
    else:
        # It adds up the squares of the sampled ε, and the δ, which was divided for one a step.
        sampled = math.log1p(rate * math.expm1(_step_budget(share, rate, steps)[0]))
        charges = min((share.epsilon / sampled) ** 2, steps)
    return int(max(0, min(steps, charges / TENSORS)))
