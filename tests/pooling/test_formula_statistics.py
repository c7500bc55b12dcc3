"""A statistic inside a formula keeps, at new rows, the value that it had in each copy's fit."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dipstick

ROWS = {"x": [0, 2], "g": "b"}


def numbers(result):
    return result.table[["estimate", "std_error"]].to_numpy()


@pytest.mark.parametrize(
    "term",
    [
        "I(x - x.mean())",
        "I((x - np.mean(x)) / np.std(x))",
        "I(x - sum(x) / len(x))",
        "I(x / x.max() - x.quantile([0.1, 0.9]).iloc[1])",
        "I(x - x[g == 'a'].median())",
        "I(x / (x @ x))",
        "scale(x - x.min())",
        "I(x - g.map(x.groupby(g).mean()))",
        "np.array([x * 2 + abs(x) * 0 for x in x])",
    ],
)
def test_moving_the_origin_or_the_unit_changes_no_margin_or_prediction(copies, term):
    result, plain = (dipstick.pool(copies, f"y ~ {x} * g") for x in (term, "x"))
    assert_allclose(numbers(result.margins("x", "g")), numbers(plain.margins("x", "g")), rtol=1e-6)
    saved = pickle.loads(pickle.dumps(result))
    assert_allclose(numbers(saved.predict(ROWS)), numbers(plain.predict(ROWS)))


def test_each_copy_has_its_own_statistic(copies):
    copies = [copy.assign(x=copy.x + j) for j, copy in enumerate(copies)]
    result = dipstick.pool(copies, "y ~ I(x > x.median())")
    halves = [copy.y[(copy.x > copy.x.median()) == (copy.x.median() < 2.5)] for copy in copies]
    assert result.predict({"x": 2.5}).table.estimate.item() == pytest.approx(np.mean(halves))


def test_a_centred_switch_and_an_offset(copies):
    result, plain = (
        dipstick.pool(copies, f"visits ~ {ill}", "poisson", offset=f"log({years})")
        for ill, years in (("I(ill - ill.mean())", "years / years.mean()"), ("ill", "years"))
    )
    for ask in (lambda r: r.margins("ill"), lambda r: r.predict({"ill": 1, "years": 3})):
        assert_allclose(numbers(ask(result)), numbers(ask(plain)), rtol=1e-6)


@pytest.mark.parametrize(
    "term",
    ["I(x.rank())", "np.cumsum(x)", "I(x - x.groupby(ill).transform('mean'))"],
)
def test_what_no_statistic_can_carry_to_a_new_row_is_refused(copies, term):
    result = dipstick.pool(copies, f"y ~ years + {term}")
    for ask in (
        lambda: result.margins("x"),
        lambda: result.predict({"x": 1, "years": 1, "ill": 0}),
    ):
        with pytest.raises(ValueError, match="depends on the other rows"):
            ask()
    assert_allclose(numbers(result.margins("years")), numbers(result)[1:2], rtol=1e-6)
