import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from dipstick.pooling.rules import RULES, apply_rule, summarise


@pytest.mark.parametrize(
    ("rule", "variance", "df"),
    [
        ("tp", 2 * 3 + 10 / 5, 4 * (1 + 6 / 2) ** 2),
        ("ts", 3 * (2 + 1 / 5), np.inf),
        ("ts_ppd", 3 * (2 + 3 / 5), np.inf),
        ("naive", 3, np.inf),
        ("tf", 12 - 3, 4 * (1 - 3 / 12) ** 2),
    ],
)
def test_copies_twice_the_size_of_the_original(rule, variance, df):
    result = apply_rule(rule, 1.5, 3, 10, 5, level=0.9, size_ratio=2)
    assert_allclose([result.variance, result.df], [variance, df])
    reference = stats.t(df, 1.5, np.sqrt(variance))
    assert_allclose([result.lower, result.upper], reference.interval(0.9))
    assert_allclose(result.p_value, 2 * reference.cdf(0))


def test_equal_estimates_give_the_normal_interval():
    qbar, ubar, b = summarise([0.1] * 3, [4.0] * 3)
    result = apply_rule("tp", qbar, ubar, b, 3)
    assert (b, result.df) == (0, np.inf)
    assert_allclose(result.upper, 0.1 + 2 * 1.959963984540054)


def test_a_negative_tf_is_replaced_and_marked():
    result = apply_rule("tf", 0, 3, [1, 10], 5, size_ratio=2)
    assert result.substituted.tolist() == [True, False]
    assert result.variance.tolist() == [6, 9]


@pytest.mark.parametrize("rule", RULES)
def test_intervals_and_p_values_agree(rule):
    rng = np.random.default_rng(1)
    result = apply_rule(rule, rng.normal(0, 3, 500), *rng.exponential(size=(2, 500)), 4)
    assert ((result.p_value < 0.05) == (result.lower * result.upper > 0)).all()


@pytest.mark.parametrize("ratio", [0.5, 1, 10])
def test_tp_covers_at_any_size_of_copy(ratio):
    rng = np.random.default_rng(2)
    q = rng.normal(size=20_000) + rng.normal(0, np.sqrt(1 / ratio + 2), (5, 20_000))
    result = apply_rule("tp", *summarise(q, np.full(q.shape, 1 / ratio)), 5, size_ratio=ratio)
    assert np.mean(result.p_value > 0.05) == pytest.approx(0.95, abs=0.006)


def test_tf_is_unbiased_for_posterior_copies_of_another_size():
    rng = np.random.default_rng(3)
    posterior, m, ubar = 3.0, 200, 0.5
    q = rng.normal(0, np.sqrt(posterior), 4000) + rng.normal(
        0, np.sqrt(posterior + ubar), (m, 4000)
    )
    result = apply_rule("tf", *summarise(q, np.full(q.shape, ubar)), m, size_ratio=2)
    assert result.variance.mean() == pytest.approx(posterior + (posterior + ubar) / m, rel=0.01)
