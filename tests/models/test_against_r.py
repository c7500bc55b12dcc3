"""The answers in r/answers.csv are R's, from r/answers.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from dipstick.formulas.design import Design

ANSWERS = pd.read_csv(Path(__file__).parent / "r" / "answers.csv").groupby("case")
SURVEY = {"weights": "w", "strata": "stratum", "cluster": "psu"}
CASES = {
    "cox": ("Surv(time, died) ~ x + g", {}),
    "cox, ties": ("Surv(month, died) ~ x * g", {}),
    "cox, strata": ("Surv(month, died) ~ x + strata(g, side)", {}),
    "cox, offset": ("Surv(month, died) ~ x", {"offset": "log(years)"}),
    "cox, uncensored": ("Surv(month) ~ x", {}),
    "cox, robust": ("Surv(month, died) ~ x + strata(g)", {"robust": True}),
    "cox, weights": ("Surv(month, died) ~ x + g", {"weights": "w"}),
    "quantile 0.5": ("y ~ x + g", {"family": "quantile"}),
    "quantile 0.9": ("y ~ x + g", {"quantile": 0.9}),
    "quantile, plain": ("y ~ 1", {"quantile": 0.25}),
    "quantile, weights": ("y ~ x + g", {"quantile": 0.5, "weights": "w"}),
    "multinomial": ("health ~ x + g", {"family": "multinomial"}),
    "ordinal": ("health ~ x + g", {"family": "ordinal"}),
    "ordinal, offset": ("health ~ x", {"family": "ordinal", "offset": "log(years)"}),
    "negative binomial": (
        "visits ~ x + g",
        {"family": "negative_binomial", "offset": "log(years)"},
    ),
    "date": ("y ~ day", {}),
    "date outcome": ("day ~ x", {}),
    "survey": ("y ~ x + g", SURVEY),
    "survey, binomial": ("ill ~ x + g", SURVEY | {"family": "binomial"}),
    "survey, poisson": ("visits ~ x", SURVEY | {"family": "poisson", "offset": "log(years)"}),
    "survey, domain": ("y ~ x", SURVEY | {"subgroup": {"side": "east"}}),
    "survey, missing": ("y ~ x + gappy", SURVEY),
    "survey, strata": ("y ~ x", {"weights": "w", "strata": "stratum"}),
    "survey, clusters": ("y ~ x", {"cluster": "stratum"}),
    "survey, cox": ("Surv(month, died) ~ x + g", SURVEY),
    "survey, ordinal": ("health ~ x + g", SURVEY | {"family": "ordinal"}),
    "survey, mean": ("y ~ 1", SURVEY),
}


def fitted(case, table):
    formula, options = CASES[case]
    design = Design({"formula": formula, **options})
    return design.fit(design.encode(table))


def as_in_r(term):
    return term.replace("Intercept", "(Intercept)").replace("[T.", "").replace("]", "")


@pytest.mark.parametrize("case", CASES)
def test_estimates_errors_and_degrees_of_freedom(case, table):
    ours, theirs = fitted(case, table), ANSWERS.get_group(case)
    order = np.arange(len(ours.terms))
    if len(order) > 1:
        order = pd.Index([as_in_r(t).replace(": ", ":") for t in ours.terms]).get_indexer(
            theirs.term
        )
    assert sorted(order) == list(range(len(ours.terms)))
    assert_allclose(ours.estimates[order], theirs.estimate, rtol=1e-5, atol=1e-6)
    assert ours.df == theirs.df.iloc[0]
    if theirs.error.notna().all():
        # coxph leaves out the factor n/(n − 1) that its survey version has.
        factor = 500 / 501 if case in ("cox, robust", "cox, weights") else 1
        assert_allclose(np.sqrt(factor * ours.variances[order]), theirs.error, rtol=1e-4)


def test_the_negative_binomial_s_theta(table):
    theta = ANSWERS.get_group("theta").estimate.item()
    assert fitted("negative binomial", table).nuisance == {"theta": pytest.approx(theta, rel=1e-6)}
