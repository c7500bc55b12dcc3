import math

import dp_accounting
import pytest

from dipstick.privacy.budget import Budget
from dipstick.replicas.accountants import vote_noise, votes_epsilon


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
