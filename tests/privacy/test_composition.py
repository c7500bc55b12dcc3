import dp_accounting
import numpy as np
import pytest
from dp_accounting.pld import PLDAccountant

from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_mu
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable


@pytest.mark.parametrize("epsilon", [0.005, 0.5, 2, 50, 5e6])
@pytest.mark.parametrize("delta", [1e-12, 5e-6, 0.05])
def test_calibration_matches_dp_accounting(epsilon, delta):
    theirs = dp_accounting.get_sigma_gaussian(epsilon, delta)
    assert 1 / gaussian_mu(Budget(epsilon, delta)) == pytest.approx(theirs, rel=1e-6)


def test_a_census_and_five_copies_spend_the_total_by_numerical_composition():
    total = Budget(2, 1e-6)
    accountant = PLDAccountant(value_discretization_interval=1e-3)
    table = PrivateTable(np.zeros(1), total, Noise(np.random.default_rng(0)))
    for share in [0.1, *[0.18] * 5]:
        accountant.compose(dp_accounting.GaussianDpEvent(table.count().noisy(share).noise))
    assert accountant.get_epsilon(1e-6) == pytest.approx(2, rel=1e-3)
