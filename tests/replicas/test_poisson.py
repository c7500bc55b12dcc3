import math

from dp_accounting import GaussianDpEvent, PoissonSampledDpEvent
from dp_accounting.rdp import RdpAccountant

from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_mu
from dipstick.replicas.accountants import PoissonAccountant

BUDGET = Budget(2, 1e-5)


def test_full_batches_are_the_gaussian_mechanism():
    exact = math.sqrt(25) / gaussian_mu(BUDGET)
    accountant = PoissonAccountant(BUDGET, rate=1)
    assert exact <= accountant.least_multiplier(25) < 1.002 * exact
    assert accountant.affordable_steps(1.01 * exact, most=100) == 25
    assert accountant.affordable_steps(exact / 6, most=100) == 0
    assert accountant.spent(exact, 0) == 0


def test_sampled_batches_cost_a_little_less_than_their_renyi_bound():
    step = PoissonSampledDpEvent(0.01, GaussianDpEvent(1.5))
    renyi = RdpAccountant().compose(step, 2000).get_epsilon(BUDGET.delta)
    assert 0.85 * renyi < PoissonAccountant(BUDGET, rate=0.01).spent(1.5, 2000) < renyi
