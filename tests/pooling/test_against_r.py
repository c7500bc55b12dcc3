"""Every kind of result, beside R's estimates for each copy (from_r/answers.R) pooled by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from dipstick import pool, pool_means

FOLDER = Path(__file__).with_name("from_r")
COPIES = [copy for _, copy in pd.read_csv(FOLDER / "copies.csv").groupby("copy")]
ANSWERS = pd.read_csv(FOLDER / "answers.csv")
SURVEY = {"weights": "w", "strata": "stratum", "cluster": "psu"}
GRADES = {"levels": {"health": ["poor", "fair", "good"]}}

pytestmark = pytest.mark.filterwarnings("ignore:Rows with missing values")


def cox():
    return pool(COPIES, "Surv(time, ill) ~ x + g")


def graded(family):
    return pool(COPIES, "health ~ x + g", family, **GRADES)


def logistic():
    return pool(COPIES, "ill ~ x * g", "binomial", **SURVEY)


def means():
    return pool_means(COPIES, "y", "g", **SURVEY)


CASES = {
    "cox": cox,
    "negative binomial": lambda: pool(COPIES, "count ~ x + g", "negative_binomial"),
    "ordinal": lambda: graded("ordinal"),
    "multinomial": lambda: graded("multinomial"),
    "quantile": lambda: pool(COPIES, "y ~ x + g", "quantile", quantile=0.25),
    "survey logistic": logistic,
    "survey domain": lambda: pool(COPIES, "y ~ x", subgroup={"g": "b"}, **SURVEY),
    "survey mean": lambda: pool_means(COPIES, "y", **SURVEY),
    "weighted mean": lambda: pool_means(COPIES, "x", weights="w"),
    "domain mean": lambda: pool_means(
        COPIES, "y", subgroup={"g": "b", "x": {"minimum": 0.5}}, **SURVEY
    ),
    "survey means": means,
    "survey proportions": lambda: pool_means(
        COPIES, "health", "ill", proportions=True, **SURVEY, **GRADES
    ),
    "contrast of means": lambda: means().contrast("y | g = b - y | g = c"),
    "contrast": lambda: cox().contrast("g[T.b] - g[T.c]", {"x": 10}),
    "prediction": lambda: logistic().predict({"x": [0, 1], "g": ["a", "c"]}),
    "margins": lambda: logistic().margins("x", "g"),
    "ordinal prediction": lambda: graded("ordinal").predict({"x": 1, "g": "b"}),
    "multinomial margins": lambda: graded("multinomial").margins("x"),
}


@pytest.mark.parametrize("case", ANSWERS["case"].unique())
def test_against_r(case):
    rows = ANSWERS[ANSWERS["case"] == case]
    q, errors = (rows[name].to_numpy().reshape(2, -1) for name in ("estimate", "std_error"))
    ubar, b = (errors**2).mean(axis=0), q.var(axis=0, ddof=1)
    table = CASES[case]().table
    assert_allclose(table["estimate"], q.mean(axis=0), atol=1e-5)
    assert_allclose(table["b"], b, rtol=1e-3, atol=1e-7)
    assert_allclose(np.sqrt(table["ubar"]), np.sqrt(ubar), rtol=1e-3)
    df = np.minimum((1 + 2 * table["ubar"] / table["b"]) ** 2, rows["df"].min())
    assert_allclose(table["df"], df)
    assert_allclose(table["upper"] - table["estimate"], stats.t.ppf(0.975, df) * table["std_error"])


@pytest.mark.parametrize("rule", ["tp", "ts"])
def test_the_design_bounds_a_joint_test(rule):
    result = pool(COPIES, "ill ~ x * g", "binomial", rule, **SURVEY)
    assert result.test("x").p_value == pytest.approx(result.table["p_value"][1])
    assert result.test("g", "x:g").df_denominator <= 8 - 4 + 1
    assert "design limits the degrees of freedom" in repr(result)
    with pytest.raises(ValueError, match=r"9 terms .* on a design with \d degrees"):
        pool_means(COPIES, "x", ["g", "health"], **SURVEY).test(
            *(f"x | g = {g}, health = {h}" for g in "abc" for h in GRADES["levels"]["health"])
        )


@pytest.mark.filterwarnings("ignore:The counts are overdispersed")
def test_against_mice():
    rows = pd.concat(COPIES)
    halves = [rows[start : start + 120] for start in range(0, 480, 120)]
    expected = pd.read_csv(FOLDER / "mice.csv", index_col=["formula", "family"])
    table = pd.concat(pool(halves, *model).table for model in expected.index.unique())
    assert_allclose(table[expected.columns], expected, rtol=1e-5)
