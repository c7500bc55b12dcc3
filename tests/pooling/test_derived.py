"""Contrasts, predictions and marginal effects, against closed forms."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dipstick
from dipstick.pooling.derived import read_contrasts

TERMS = ["x", "g[T.a + b]", "x:g[T.a + b]", "(Intercept)", "1|2"]


def numbers(result):
    return result.table.drop(columns=["term", "std_error_scale"], errors="ignore")


@pytest.mark.parametrize(
    ("given", "name", "weights"),
    [
        ("x-g[T.a + b]", "x-g[T.a + b]", [1, -1, 0, 0, 0]),
        ("-(x + 2*x:g[T.a + b]) / 4", None, [-0.25, 0, -0.5, 0, 0]),
        ("(Intercept) + `x` * 1e1 − 1|2", None, [10, 0, 0, 1, -1]),
        ("x / -2 * 3 + -1e-7 * (Intercept) - -1|2", None, [-1.5, 0, 0, -1e-7, 1]),
        ({"x": -1, "1|2": 0.5}, "- x + 0.5 * 1|2", [-1, 0, 0, 0, 0.5]),
        ({"decade": "10 * x"}, "decade", [10, 0, 0, 0, 0]),
        ([{"one": {"x": 1}}], "one", [1, 0, 0, 0, 0]),
    ],
)
def test_a_contrast_is_read(given, name, weights):
    names, rows = read_contrasts([given], TERMS)
    assert names == [name or given] and rows.tolist() == [weights]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("x - z", "at 'z'"),
        ("xx", "at 'xx'"),
        ("(x", "Cannot read"),
        ("x * x", "sum of multiples"),
        ("x + 1", "sum of multiples"),
        ("x / 0", "sum of multiples"),
        ("x - x", "weight zero"),
        ({"z": 1}, "no term 'z'"),
        ({"x": np.nan}, "must be finite"),
        ([1, -1], "looks like"),
        ([], "Give a contrast"),
        ([{"a": "x"}, {"a": "2 * x"}], "Two contrasts are named 'a'"),
    ],
)
def test_a_bad_contrast_is_explained(given, message):
    with pytest.raises(ValueError, match=message):
        read_contrasts([given], TERMS)


def test_a_contrast_is_a_change_of_reference(copies):
    def fit(**options):
        return dipstick.pool(copies, "ill ~ x + g", "binomial", exponentiate=True, **options)

    contrast = fit(n_original=900).contrast("g[T.b] - g[T.c]")
    expected = fit(n_original=900, reference={"g": "c"})
    assert_allclose(numbers(contrast), numbers(expected)[3:], rtol=1e-5)
    assert "odds ratio" in repr(contrast)


def test_contrasts_of_independent_groups_and_of_bare_numbers(copies):
    means = dipstick.pool_means(copies, "y", "g")
    difference = means.contrast({"y | g = b": 1, "y | g = a": -1}).table
    assert difference["ubar"].item() == pytest.approx(means.table["ubar"][:2].sum())
    shares = dipstick.pool_means(copies, "g", proportions=True)
    assert_allclose(numbers(shares.contrast("g = a + g = b"))["ubar"], shares.table["ubar"][2])
    bare = dipstick.combine([[1, 2], [2, 4]], [[1, 1], [3, 1]], terms=["a", "b"])
    assert bare.contrast("10 * a").table[["estimate", "ubar"]].to_numpy().tolist() == [[15, 200]]
    with pytest.raises(ValueError, match="needs their covariances"):
        bare.contrast("a - b")
    with pytest.raises(ValueError, match="copies and a formula"):
        bare.predict({"x": 1})


def test_predictions_of_a_saturated_model_are_the_groups_rates(copies):
    result = dipstick.pool(copies, "visits ~ g", "poisson", offset="log(years)", exponentiate=True)
    table = result.predict(pd.DataFrame({"g": ["c", "a"], "years": 2.0, "other": 0})).table
    rates = np.mean([c.groupby("g").visits.sum() / c.groupby("g").years.sum() for c in copies], 0)
    assert_allclose(table["estimate"], 2 * rates[[2, 0]])
    assert table["term"].tolist() == ["g = c, years = 2", "g = a, years = 2"]


def test_a_linear_model_s_margins_are_its_coefficients(copies):
    result = dipstick.pool(copies, "y ~ x + ill + g", reference={"g": "b"})
    margins = result.margins()
    assert margins.table["term"].tolist() == result.table["term"][1:].tolist()
    assert_allclose(numbers(margins), numbers(result)[1:], rtol=1e-6)
    assert margins.test("g").statistic == pytest.approx(result.test("g").statistic)
    assert "ill changed from 0 to 1" in repr(margins)


def test_a_margin_follows_a_column_through_every_term(copies):
    result = dipstick.pool(copies, "y ~ log(years) + I(years**2)", subgroup={"g": "a"})
    slopes = []
    for rows in (copy[copy.g == "a"] for copy in copies):
        x = np.column_stack([np.ones(len(rows)), np.log(rows.years), rows.years**2])
        _, log, square = np.linalg.lstsq(x, rows.y)[0]
        slopes.append(np.mean(log / rows.years + 2 * square * rows.years))
    assert result.margins("years").table["estimate"].item() == pytest.approx(np.mean(slopes))


def test_a_date_s_margin_is_for_one_day(copies):
    days = [c.assign(day=pd.Timestamp("2020") + pd.to_timedelta(c.visits, "D")) for c in copies]
    result, expected = dipstick.pool(days, "y ~ day"), dipstick.pool(days, "y ~ visits")
    assert_allclose(numbers(result.margins("day")), numbers(expected)[1:], rtol=1e-4)
    at = result.predict({"day": "2020-01-03"})
    assert_allclose(numbers(at), numbers(expected.predict({"visits": 2})), rtol=1e-4)


def test_what_a_copy_cannot_estimate_stays_empty(copies):
    copies[1] = copies[1].replace({"c": "b"})
    with pytest.warns(UserWarning, match="cannot be estimated"):
        result = dipstick.pool(copies, "y ~ x + g")
    for derived in (
        result.contrast("x + g[T.b]", "x + g[T.c]"),
        result.predict({"x": 1, "g": ["b", "c"]}),
        result.margins("g"),
    ):
        assert derived.table["estimate"].isna().tolist() == [False, True]
        assert derived.warnings == result.warnings


@pytest.mark.parametrize(
    ("formula", "ask", "message"),
    [
        ("y ~ x + g", lambda r: r.predict({"x": 1}), "In the new data, there is no column 'g'"),
        ("y ~ x + g", lambda r: r.predict({"x": 1, "g": "z"}), "In the new data, .*'z'"),
        ("y ~ x", lambda r: r.predict({"x": [1, None]}), "In the new data, .*x"),
        ("y ~ x", lambda r: r.predict({"x": "high"}), "In the new data, .*x"),
        ("y ~ x", lambda r: r.predict({"x": range(2001)}), "limit is 2,000"),
        ("y ~ log(years)", lambda r: r.margins("log(years)"), "The model has years"),
        ("y ~ I(visits > 1)", lambda r: r.margins("visits"), "jumps at some values of visits"),
        ("y ~ 1", lambda r: r.margins(), "no predictor"),
    ],
)
def test_a_bad_request_is_explained(copies, formula, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(dipstick.pool(copies, formula))


def test_margins_need_the_copies_as_they_were(copies):
    result = dipstick.pool(copies, "y ~ bs(x, df=4) + C(g)")
    saved, row = pickle.loads(pickle.dumps(result)), {"x": 0, "g": "b"}
    assert repr(saved) == repr(result) and repr(saved.predict(row)) == repr(result.predict(row))
    with pytest.raises(ValueError, match="Pool again"):
        saved.margins("x")
    copies[2]["x"] *= 2
    with pytest.raises(ValueError, match="In copy 3, the rows have changed"):
        result.margins("x")
