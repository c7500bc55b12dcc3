import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from numpy.testing import assert_allclose

from dipstick.formulas.design import Design


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x * g",
        "y ~ 0 + g + x:g",
        "log(years) ~ C(visits) + I(x ** 2) + np.abs(x)",
        "y ~ C(g, Treatment('b')) + scale(x)",
        "y ~ C(g, contr.sum) + poly(x, 2) + bs(years, df=4)",
        "y ~ 0 + poly(x, 2):g:C(ill) + 2:years",
        "y ~ bs(x, df=4, include_intercept=True) * C(g, contr.helmert) + cr(years, df=3):x",
        "y ~ C(g, contr.poly) / poly(years, 2, raw=True)",
        "y ~ C(g, contr.SAS()) + C(ill, levels=[1, 0])",
    ],
)
def test_against_formulaic(copies, formula):
    arrays, (y, x) = Design(formula).encode(copies[0]), model_matrix(formula, copies[0])
    assert arrays.terms == list(x.columns)
    assert_allclose(arrays.x, x, atol=1e-12)
    assert_allclose(arrays.y, y.squeeze())


def test_a_transform_keeps_the_first_copy_s_centre(copies):
    design = Design("y ~ center(x)")
    design.encode(copies[0])
    assert_allclose(design.encode(copies[1]).x[:, 1], copies[1].x - copies[0].x.mean())


def test_a_spline_reaches_past_the_first_copy_s_range():
    design, x = Design("y ~ bs(x, df=4)"), np.linspace(0, 1, 20)
    inside = design.encode(pd.DataFrame({"x": x, "y": x**3}))
    outside = design.encode(pd.DataFrame({"x": [-0.5, 2], "y": 0}))
    assert_allclose(outside.x @ np.linalg.lstsq(inside.x, inside.y)[0], [-0.125, 8])


def test_names_and_levels_are_only_text():
    frame = pd.DataFrame(
        {"my y": [1, 2, 3], "log": [1, 2, 4], "1/0": ["{0}", "__other__", "1/0"], "np": 0}
    )
    arrays = Design("`my y` ~ log(log) + C(`1/0`)").encode(frame)
    assert arrays.terms == ["Intercept", "log(log)", "C(`1/0`)[T.__other__]", "C(`1/0`)[T.{0}]"]
    assert_allclose(arrays.x[:, 1:], [[0, 0, 1], [np.log(2), 1, 0], [np.log(4), 0, 0]])


def test_small_integers_do_not_overflow():
    frame = pd.DataFrame({"y": [1, 2], "age": np.array([20, 90], dtype="int8")})
    assert Design("y ~ 0 + I(age ** 2)").encode(frame).x.ravel().tolist() == [400, 8100]


def test_declared_orders_choose_the_reference(copies):
    ordered = copies[0].assign(g=pd.Categorical(copies[0].g, ["unused", "c", "a", "b"]))
    assert Design("y ~ g").encode(ordered).terms[1:] == ["g[T.a]", "g[T.b]"]
    declared = Design("y ~ g", levels={"g": ["b", "a", "c", "d"]}).encode(copies[0])
    assert declared.terms[1:] == ["g[T.a]", "g[T.c]", "g[T.d]"]
    assert declared.absent == ["g = 'd'"]
    with pytest.raises(ValueError, match="'c', which is not declared"):
        Design("y ~ g", levels={"g": ["a", "b"]}).encode(copies[0])


def test_a_reference_typed_as_text_finds_a_number(copies):
    arrays = Design({"formula": "y ~ C(ill)", "reference": {"ill": "1"}}).encode(copies[0])
    assert arrays.terms[1:] == ["C(ill)[T.0]"]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + x^2", {}, r"I\(x\*\*2\)"),
        ("y ~ log(x)**2", {}, r"I\(log\(x\)\*\*2\)"),
        ("y - x ~ g", {}, "The outcome must be one column"),
        ("y - 1 ~ g", {}, "The outcome must be one column"),
        ("y ~ g", {"offset": "log(years) - log(x)"}, "The offset must be one column"),
        ("y ~ x + y", {}, "cannot also be a predictor"),
        ("y ~ x + (1 | g)", {}, "random effects"),
        ("y ~ C(g, levels=3)", {}, "must be a list"),
        ("y ~ g", {"weights": np.ones(300)}, "a column's name"),
        ("y ~ g", {"offset": np.ones(300)}, "a column's name"),
        ("y ~ g", {"reference": "b"}, "by column"),
    ],
)
def test_a_model_that_would_not_mean_what_it_says_is_refused(copies, formula, options, message):
    with pytest.raises(ValueError, match=message):
        Design({"formula": formula, **options}).encode(copies[0])


@pytest.mark.parametrize("formula", ["y ~ (x + g)^2", "y ~-1 + x", "I(y - x) ~ g", "`a-b` ~ x"])
def test_operators_that_mean_what_they_say_pass(copies, formula):
    frame = copies[0].assign(**{"a-b": 1.0})
    assert_allclose(Design(formula).encode(frame).x, model_matrix(formula, frame).rhs)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("exp10(x)", [0.1, 1, 1000]),
        ("exp10(x.astype(int))", [0.1, 1, 1000]),
        ("np.clip(x, a_min=2, a_max=1)", [1, 1, 1]),  # as without the keywords
    ],
)
def test_functions_outside_the_interpreter_keep_their_meaning(term, expected):
    frame = pd.DataFrame({"y": [1, 2, 4], "x": [-1, 0, 3]})
    assert_allclose(Design(f"y ~ 0 + {term}").encode(frame).x.ravel(), expected)
