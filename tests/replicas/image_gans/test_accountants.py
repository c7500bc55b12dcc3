import math

import dp_accounting
import numpy as np
import pytest
from dp_accounting import GaussianDpEvent, PoissonSampledDpEvent
from dp_accounting.rdp import RdpAccountant

from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_mu
from dipstick.replicas.image_gans import DPWGAN
from dipstick.replicas.image_gans.accountants import (
    PoissonAccountant,
    original_steps,
    vote_noise,
    votes_epsilon,
)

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


@pytest.mark.parametrize("epsilon", [0.01, 0.5, 15, 100])
def test_votes_spend_their_budget(epsilon):
    noise = vote_noise(Budget(epsilon, 1e-5), 40_000)
    assert noise == pytest.approx(200 * dp_accounting.get_sigma_gaussian(epsilon, 1e-5), rel=1e-6)
    assert votes_epsilon(noise, 40_000, 1e-5) == pytest.approx(epsilon)
    assert votes_epsilon(noise, 10_000, 1e-5) < epsilon / 2


def test_the_extremes_of_noise():
    assert vote_noise(Budget(math.inf, 1e-5), 100) == 0
    assert votes_epsilon(0, 100, 1e-5) == math.inf
    assert votes_epsilon(1e9, 1, 1e-5) == 0


@pytest.mark.parametrize(("epsilon", "deviation"), [(1, 3), (5, 3), (6, 1)])
def test_the_moments_accountant_stops_where_renyi_accounting_of_four_tensors_does(
    epsilon, deviation
):
    def spent(steps):
        accountant = RdpAccountant(orders := np.arange(2, 34))
        accountant.compose(PoissonSampledDpEvent(0.02, GaussianDpEvent(deviation)), 4 * steps)
        return min(accountant._rdp + math.log(1e5) / (orders - 1))

    steps = original_steps(Budget(epsilon, 1e-5), 0.02, 10**6)
    assert spent(steps) <= epsilon < spent(steps + 1)


@pytest.mark.parametrize("rows", [9_500, 16_250, 31_250, 45_500, 46_250, 50_000])
def test_in_the_papers_settings_it_stops_only_at_the_least_budget(rows):
    steps = 10 * DPWGAN().rounds(rows)
    allowed = [original_steps(Budget(e, 1e-5), 64 / rows, steps) for e in (0.5, 5, 15)]
    assert allowed == [steps // 4, steps, steps]
