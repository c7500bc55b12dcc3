import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from dipstick.experiment.estimator import Estimator
from dipstick.papers.nombo_charest.populations import POPULATIONS, Binary
from dipstick.papers.nombo_charest.simulations import SIMULATIONS


def estimate(design, table):
    return Estimator(design).estimate(table)


def draw(name, rows):
    return SIMULATIONS[name].population.draw(rows, np.random.default_rng(1))


@pytest.mark.parametrize("name", SIMULATIONS)
def test_a_large_sample_recovers_every_true_value_within_its_bounds(name):
    table, truth = draw(name, 300_000), Estimator(SIMULATIONS[name]).truth
    for estimand, (q, u, *_) in estimate(SIMULATIONS[name], table).items():
        assert abs(q - truth[estimand]) < 4 * np.sqrt(u), estimand
    for values, column in zip(table.T, SIMULATIONS[name].domain, strict=True):
        assert np.mean((values < column.lower) | (values > column.upper)) < 1.5e-4


def test_slopes_follow_from_the_correlations():
    truth = POPULATIONS["normal"].truth
    assert (truth["slope_y2"], truth["slope_y3"]) == pytest.approx((52 / 75, 32 / 75))
    assert POPULATIONS["null_slope"].truth["slope_y3"] == 0


def test_the_binary_law_has_the_papers_means_and_correlations():
    covariance = np.cov(Binary.CELLS.T, aweights=Binary.PROBABILITIES, ddof=0)
    np.testing.assert_allclose(Binary.PROBABILITIES @ Binary.CELLS, 0.6)
    np.testing.assert_allclose((covariance / 0.24)[np.triu_indices(3, 1)], [0.6, 0.6, 0.2])


def test_the_skewed_column_is_exponential_with_latent_correlation_a_quarter():
    _, y2, y3 = draw("skewed", 200_000).T
    assert stats.kstest(y3, "expon").pvalue > 0.001
    assert np.corrcoef(y2, stats.norm.isf(np.exp(-y3)))[0, 1] == pytest.approx(0.25, abs=0.01)


def test_estimates_equal_those_of_statsmodels():
    table = draw("skewed", 500)
    estimates = estimate(SIMULATIONS["skewed"], table)
    theirs = sm.OLS(table[:, 0], sm.add_constant(table[:, 1:])).fit()
    ours = np.array([estimates[name][:2] for name in ("intercept", "slope_y2", "slope_y3")])
    np.testing.assert_allclose(ours, np.column_stack([theirs.params, theirs.bse**2]))
    assert estimates["mean_y3"][:2] == pytest.approx(
        (table[:, 2].mean(), stats.sem(table[:, 2]) ** 2)
    )


@pytest.mark.parametrize(("value", "cause"), [(4.0, "constant"), (np.nan, "not finite")])
def test_a_bad_column_fails_only_the_analyses_that_it_spoils(value, cause):
    table = draw("normal", 100)
    table[:, 1] = value
    estimates = estimate(SIMULATIONS["normal"], table)
    assert cause in estimates["slope_y2"].problem
    assert not estimates["mean_y1"].problem


def test_a_subgroup_that_vanished_is_a_failure():
    assert (
        "fewer than two"
        in estimate(SIMULATIONS["subgroup_1"], np.zeros((9, 2)))["subgroup_mean"].problem
    )
