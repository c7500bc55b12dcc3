import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from dipstick.models import model_for
from dipstick.models.arrays import Arrays
from dipstick.models.base import FitError
from dipstick.models.fits import fit_model


def fit(x, y, family="gaussian", robust=False, allow_aliased=False, **rest):
    rest.setdefault("terms", [f"column {j}" for j in range(x.shape[1])])
    rows = Arrays(x.astype(float), y.astype(float), **rest)
    return fit_model(model_for(family), rows, None, robust, allow_aliased)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("errors", ["model", "robust", "weighted"])
def test_against_statsmodels(family, errors):
    rng = np.random.default_rng(0)
    rows = 5000
    x = np.column_stack([np.ones(rows), rng.normal(size=(rows, 3)) * [1, 100, 0.01]])
    y = rng.poisson(np.exp(0.5 * x[:, 1])).clip(0, 1 if family == "binomial" else None)
    offset = rng.normal(0, 0.2, rows)
    weights = rng.uniform(50, 500, rows) if errors == "weighted" else None
    model = sm.GLM(y, x, getattr(sm.families, family.title())(), offset, var_weights=weights)
    theirs = model.fit(tol=1e-12, cov_type="nonrobust" if errors == "model" else "HC0")
    ours = fit(x, y, family, offset=offset, weights=weights, robust=errors == "robust")
    correction = 1 if errors == "model" else rows / (rows - 4)
    assert_allclose(ours.estimates, theirs.params, rtol=1e-8)
    assert_allclose(ours.covariance, theirs.cov_params() * correction, rtol=1e-5)


def test_a_cubic_in_calendar_years_stays_accurate():
    year = np.tile(np.arange(1990.0, 2020), 10)
    y = np.random.default_rng(0).normal(size=300)
    raw, centred = (fit(np.vander(t, 4), y) for t in (year, year - 2005))
    assert_allclose(raw.estimates[0], centred.estimates[0], rtol=1e-5)
    assert_allclose(raw.variances[0], centred.variances[0], rtol=1e-5)


def test_separation_is_reported_exactly_when_a_linear_programme_finds_it():
    rng = np.random.default_rng(1)
    outcomes = []
    for _ in range(200):
        x = np.column_stack([np.ones(25), rng.normal(size=(25, 2)), np.arange(25) < 4])
        y = (rng.logistic(size=25) < 2 * x[:, 1]).astype(float)
        signed = x * (2 * y - 1)[:, None]
        separated = linprog(-signed.sum(axis=0), -signed, np.zeros(25), bounds=(-1, 1)).fun < -1e-7
        outcomes.append(separated)
        if separated:
            with pytest.raises(FitError, match="separates"):
                fit(x, y, "binomial")
        else:
            assert np.isfinite(fit(x, y, "binomial").variances).all()
    assert 20 < sum(outcomes) < 180


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_one_separated_row_among_many_is_named(family):
    rng = np.random.default_rng(2)
    x = np.column_stack([np.ones(100_000), rng.normal(size=100_000), np.arange(100_000) == 0])
    y = rng.integers(2, size=100_000) * (1 - x[:, 2])
    with pytest.raises(FitError, match=r"separates: the outcome is .* by rare,"):
        fit(x, y, family, terms=["Intercept", "x", "rare"])


def test_only_the_undetermined_coefficients_are_lost():
    rng = np.random.default_rng(3)
    a, b, y = rng.normal(size=(3, 50))
    x = np.column_stack([a, b, 2 * b, np.zeros(50)])
    with pytest.raises(FitError, match="column 1, column 2, column 3 cannot"):
        fit(x, y)
    partial, reduced = fit(x, y, allow_aliased=True), fit(x[:, :2], y)
    assert_allclose(partial.estimates, [reduced.estimates[0], *[np.nan] * 3])
    assert_allclose(partial.variances, [reduced.variances[0], *[np.nan] * 3])


def test_a_fit_that_runs_out_of_steps_is_refused(monkeypatch):
    monkeypatch.setattr("dipstick.models.base.MAX_ITERATIONS", 1)
    with pytest.raises(FitError, match="does not converge"):
        fit(np.ones((4, 1)), np.array([0, 1, 5, 20]), "poisson")
