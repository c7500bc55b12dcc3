import numpy as np
import pytest
from scipy.stats import binomtest

from dipstick.papers.audit.bounds import audit, epsilon_bound


def test_the_bound_uses_clopper_pearson_limits():
    lowest = binomtest(300, 1000).proportion_ci(method="exact").low
    highest = binomtest(20, 1000).proportion_ci(method="exact").high
    assert epsilon_bound(300, 20, 1000, 0.01) == pytest.approx(np.log((lowest - 0.01) / highest))
    assert epsilon_bound([0, 50], [0, 50], 50, 0).tolist() == [0, 0]


def test_choosing_among_many_useless_scores_finds_no_leak():
    rng = np.random.default_rng(0)
    bounds = [audit(*rng.normal(size=(2, 300, 10)), 0).epsilon for _ in range(60)]
    assert np.mean(np.array(bounds) > 0) <= 0.05


@pytest.mark.parametrize("sign", [1, -1])
def test_the_laplace_mechanism_is_bounded_closely_from_below(sign):
    first, second = np.random.default_rng(1).laplace(size=(2, 20_000, 2))
    second[:, 1] += sign
    evidence = audit(first, second, 0)
    assert evidence.score == 1
    assert 0.85 < evidence.epsilon <= 1
