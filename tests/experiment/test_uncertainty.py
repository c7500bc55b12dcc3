import numpy as np
import pytest
from scipy import stats

from dipstick.experiment import measures


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (1, 1), (0, 4), (4, 4), (1, 3), (950, 1000)])
def test_binomial_limits_are_scipys_exact_ones(hits, n):
    expected = stats.binomtest(hits, n).proportion_ci(0.9)
    limits = measures.binomial(100 * hits / n, n, 0.9)
    assert limits == pytest.approx((100 * expected.low, 100 * expected.high))


def test_student_limits():
    assert measures.student(1, 2, 5) == pytest.approx((1 - 5.55289, 1 + 5.55289), abs=1e-5)
    assert np.isnan(measures.student(1, 2, 1)).all()


def test_limits_of_a_variance_are_near_the_chi_square_ones():
    exact = 199 / stats.chi2.ppf([0.975, 0.025], 199)
    assert measures.logarithmic(1, np.sqrt(2 / 199), 200) == pytest.approx(exact, rel=0.015)
    assert measures.logarithmic(0, 0, 200) == (0, 0)
