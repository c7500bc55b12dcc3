import math

import numpy as np
import pytest
from dp_accounting import GaussianDpEvent, PoissonSampledDpEvent
from dp_accounting.rdp import RdpAccountant

from dipstick.privacy.budget import Budget
from dipstick.replicas.image_gans import DPWGAN, original


@pytest.mark.parametrize(("epsilon", "deviation"), [(1, 3), (5, 3), (6, 1)])
def test_the_moments_accountant_stops_where_renyi_accounting_of_four_tensors_does(
    epsilon, deviation
):
    def spent(steps):
        accountant = RdpAccountant(orders := np.arange(2, 34))
        accountant.compose(PoissonSampledDpEvent(0.02, GaussianDpEvent(deviation)), 4 * steps)
        return min(accountant._rdp + math.log(1e5) / (orders - 1))

    steps = original.allowed_steps(Budget(epsilon, 1e-5), 0.02, 10**6)
    assert spent(steps) <= epsilon < spent(steps + 1)


@pytest.mark.parametrize("rows", [9_500, 16_250, 31_250, 45_500, 46_250, 50_000])
def test_in_the_papers_settings_it_stops_only_at_the_least_budget(rows):
    steps = 10 * DPWGAN().rounds(rows)
    allowed = [original.allowed_steps(Budget(e, 1e-5), 64 / rows, steps) for e in (0.5, 5, 15)]
    assert allowed == [steps // 4, steps, steps]
