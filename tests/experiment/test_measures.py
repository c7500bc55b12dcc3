import numpy as np
import pytest

from dipstick.experiment import measures

pytestmark = pytest.mark.filterwarnings("error")


def test_small_cases():
    q = [1, 2, 3, 6]
    assert measures.bias(q, 2) == pytest.approx((1, np.sqrt(14 / 3 / 4)))
    assert measures.relative_bias(q, -2) == pytest.approx((-2.5, np.sqrt(14 / 3 / 4) / 2))
    assert measures.monte_carlo_variance(q) == pytest.approx((14 / 3, 14 / 3 * np.sqrt(2 / 3)))
    assert measures.ratio_bias(q, [7] * 4) == pytest.approx((1.5, 1.5 * np.sqrt(2 / 3)))
    assert measures.coverage([0, 0, 2, 3], [1, 2, 4, 4], 2) == (0.5, 0.25)
    assert measures.bias_eliminated_coverage([0, 0, 2, 3], [1, 2, 4, 4], q) == (0.5, 0.25)


def test_what_cannot_be_known_is_nan():
    assert np.isnan(measures.monte_carlo_variance([1])).all()
    assert np.isnan(measures.ratio_bias([0.1] * 3, [1, 2, 3])).all()
    assert np.isnan(measures.relative_bias([1, 2], 0)).all()
    assert np.isnan([measures.mean([1]).mcse, measures.coverage([0], [2], 1).mcse]).all()


def test_errors_hold_for_heavy_tails():
    rng = np.random.default_rng(0)
    variances = rng.lognormal(0, 0.8, (1000, 1000))
    estimates = rng.normal(0, np.sqrt(variances))
    for results in (
        map(measures.monte_carlo_variance, estimates),
        map(measures.ratio_bias, estimates, variances),
    ):
        value, mcse = np.transpose(list(results))
        assert np.sqrt(np.mean(mcse**2)) == pytest.approx(value.std(), rel=0.08)
        assert value.std() > 1.25 * value.mean() * np.sqrt(2 / 999)  # normal theory would fail


@pytest.mark.parametrize("count", [2, 3, 4, 50])
def test_errors_are_never_below_normal_theory(count):
    for q in np.random.default_rng(count).uniform(size=(50, count)):
        for value, mcse in (measures.monte_carlo_variance(q), measures.ratio_bias(q, q**2)):
            assert mcse >= value * np.sqrt(2 / (count - 1)) * (1 - 1e-12)
