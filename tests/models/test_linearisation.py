from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from dipstick.formulas.design import Design

ANALYSES = {
    "gaussian": {"formula": "y ~ x + g"},
    "binomial": {"formula": "ill ~ x + g", "family": "binomial"},
    "poisson": {"formula": "visits ~ x + g", "family": "poisson", "offset": "log(years)"},
    "negative_binomial": {"formula": "visits ~ x + g", "family": "negative_binomial"},
    "multinomial": {"formula": "health ~ x + g", "family": "multinomial"},
    "ordinal": {"formula": "health ~ x + g", "family": "ordinal", "offset": "log(years)"},
    "cox": {"formula": "Surv(time, died) ~ x + g"},
    "cox, tied": {"formula": "Surv(month, died) ~ x + g + strata(side)"},
    "quantile": {"formula": "y ~ x + g", "quantile": 0.4},
}
SMOOTH = [name for name in ANALYSES if name != "quantile"]


def prepared(name, table, **options):
    design = Design(ANALYSES[name] | options)
    rows, _ = design.freeze(table)
    return design, rows, np.random.default_rng(0).uniform(0.5, 2, len(rows.y))


def log_likelihoods(name, rows, theta):
    """Each row's, written plainly."""
    width, level, index = rows.x.shape[1], rows.y.astype(int), np.arange(len(rows.y))
    linear = rows.linear(theta[:width])
    match name:
        case "gaussian":
            return stats.norm.logpdf(rows.y, linear)
        case "binomial":
            return stats.bernoulli.logpmf(rows.y, special.expit(linear))
        case "poisson":
            return stats.poisson.logpmf(rows.y, np.exp(linear))
        case "negative_binomial":
            size = np.exp(theta[-1])
            return stats.nbinom.logpmf(rows.y, size, size / (size + np.exp(linear)))
        case "multinomial":
            odds = np.c_[np.zeros(len(level)), rows.x @ theta.reshape(-1, width).T]
            return special.log_softmax(odds, axis=1)[index, level]
        case "ordinal":
            cuts = np.r_[-np.inf, theta[width:], np.inf]
            return np.log(np.diff(special.expit(cuts - linear[:, None]))[index, level])
        case "quantile":
            return -(rows.y - linear) * (0.4 - (rows.y < linear))


def derivative(function, at, step=1e-5):
    moves = step * np.eye(len(at))
    return np.stack([function(at + m) - function(at - m) for m in moves], axis=-1) / (2 * step)


@pytest.mark.parametrize("name", [name for name in ANALYSES if "cox" not in name])
def test_other_rows_scores_are_the_derivatives_of_their_likelihoods(name, table):
    design, rows, weights = prepared(name, table)
    line, others = (
        design.linearise(rows.take(slice(300)), weights[:300]),
        rows.take(slice(300, None)),
    )
    slopes = derivative(lambda theta: log_likelihoods(name, others, theta), line.parameters)
    assert_allclose(line.scores(others), slopes, atol=1e-6)


@pytest.mark.parametrize("name", [name for name in SMOOTH if "cox" not in name])
def test_the_curvature_is_the_second_derivative(name, table):
    design, rows, weights = prepared(name, table)
    line = design.linearise(rows, weights)

    def mean(theta):
        return np.average(log_likelihoods(name, rows, theta), weights=weights)

    second = derivative(lambda theta: derivative(mean, theta, 1e-4), line.parameters, 1e-4)
    assert_allclose(line.curvature, -second, atol=1e-5)


@pytest.mark.parametrize("name", SMOOTH)
def test_a_score_gives_the_change_from_reweighting_or_leaving_out_its_row(name, table):
    design, rows, weights = prepared(name, table, weights="w")
    line = design.linearise(rows, weights)
    scores = line.scores(rows)
    assert_allclose(weights @ scores / weights.sum(), 0, atol=1e-6)
    influences = np.linalg.solve(line.curvature, scores.T * weights).T / weights.sum()
    without = []
    for row in range(12):
        only = np.arange(len(weights)) == row
        more, less = (design.linearise(rows, weights * (1 + h * only)) for h in (0.01, -0.01))
        assert_allclose((more.parameters - less.parameters) / 0.02, influences[row], atol=2e-5)
        without.append(design.linearise(rows.take(~only), weights[~only]).parameters)
    misfit = line.parameters - without - influences[:12]
    assert np.linalg.norm(misfit) < 0.1 * np.linalg.norm(influences[:12])


@pytest.mark.parametrize("name", ["cox", "cox, tied"])
def test_a_new_row_s_cox_score_gives_the_change_from_adding_it(name, table):
    design, rows, _ = prepared(name, table)
    reference = rows.take(slice(480))
    line = design.linearise(reference, np.ones(480))
    influences = np.linalg.solve(line.curvature, line.scores(rows).T).T / 480
    added = [design.linearise(rows.take(np.r_[:480, row]), np.ones(481)) for row in range(480, 501)]
    misfit = [one.parameters - line.parameters for one in added] - influences[480:]
    assert np.linalg.norm(misfit) < 0.1 * np.linalg.norm(influences[480:])


def test_cox_scores_of_rows_beyond_the_reference(table):
    design, rows, weights = prepared("cox, tied", table)
    line = design.linearise(rows, weights * (rows.risk_sets == 0))
    assert not line.scores(rows.take(rows.risk_sets == 1)).any()
    for time in (0.0, 1e6):
        assert np.isfinite(line.scores(replace(rows, y=np.full(len(rows.y), time)))).all()


def test_quantile_scores_predict_the_fit_to_a_sample():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 2, 30_000)
    design = Design({"formula": "y ~ x", "quantile": 0.75})
    rows = design.encode(pd.DataFrame({"x": x, "y": x + (1 + x) * rng.normal(size=len(x))}))
    line = design.linearise(rows, np.ones(len(x)))
    density = stats.norm.pdf(stats.norm.ppf(0.75)) / (1 + x)
    assert_allclose(line.curvature, (rows.x.T * density) @ rows.x / len(x), rtol=0.08)
    samples = [rows.take(slice(j, None, 10)) for j in range(10)]
    moves = [design.fit(sample).estimates - line.parameters for sample in samples]
    predicted = [np.linalg.solve(line.curvature, line.scores(s).mean(axis=0)) for s in samples]
    assert np.linalg.norm(np.subtract(moves, predicted)) < 0.3 * np.linalg.norm(moves)


@pytest.mark.parametrize("name", ANALYSES)
def test_each_row_s_score_is_its_own(name, table):
    design, rows, weights = prepared(name, table, weights="w")
    line = design.linearise(rows.take(slice(400)), weights[:400])
    together = line.scores(rows)
    for some in (slice(0), slice(7, 8), slice(450, 451), slice(None, None, -3)):
        assert_allclose(line.scores(rows.take(some)), together[some], atol=1e-11)


@pytest.mark.parametrize("name", ANALYSES)
def test_wild_weights_and_any_start_give_the_same_fit(name, table):
    design, rows, _ = prepared(name, table)
    rng = np.random.default_rng(2)
    weights = 1e100 * np.where(
        rng.random(501) < 0.5, rng.random(501), 10 ** -rng.uniform(9, 200, 501)
    )
    heavy = weights > 1e92
    cold = design.linearise(rows, weights)
    if name != "cox, tied":  # where Efron counts each tied row, however light
        alone = design.linearise(rows.take(heavy), weights[heavy])
        assert_allclose(cold.parameters, alone.parameters, atol=1e-5)
    for start in (cold.parameters + 0.1, -300 * cold.parameters, cold.parameters * np.nan, [1.0]):
        assert_allclose(
            design.linearise(rows, weights, start).parameters, cold.parameters, atol=1e-5
        )


@pytest.mark.parametrize("name", ANALYSES)
def test_a_term_that_the_subgroup_fixes_is_left_out(name, table):
    formula = ANALYSES[name]["formula"] + " + psu"
    design, rows, weights = prepared(name, table, formula=formula, subgroup={"psu": 2})
    plain, same, _ = prepared(name, table, subgroup={"psu": 2})
    line, expected = design.linearise(rows, weights), plain.linearise(same, weights)
    assert line.terms == expected.terms
    assert_allclose(line.scores(rows), expected.scores(same), atol=1e-8)
