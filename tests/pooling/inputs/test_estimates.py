import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dipstick


def test_each_column_is_combined_by_itself():
    q, u = np.random.default_rng(0).uniform(1, 2, (2, 5, 3))
    alone = pd.concat(dipstick.combine(q[:, j], u[:, j]).table for j in range(3))
    assert_allclose(dipstick.combine(q, u).table.iloc[:, 1:], alone.iloc[:, 1:])


def test_labelled_terms_are_matched_by_name():
    q = [pd.Series({"a": 1, "b": 10}), pd.Series({"b": 12, "a": 3})]
    table = dipstick.combine(q, pd.DataFrame({"b": [5, 5], "a": [1, 1]})).table
    assert table[["term", "estimate", "ubar"]].to_numpy().tolist() == [["a", 2, 1], ["b", 11, 5]]


@pytest.mark.parametrize(
    ("estimates", "variances", "message"),
    [
        ([1, 2], [1, 1, 1], "shape"),
        ([1, np.nan], [1, 1], "In copy 2, the estimate"),
        ([1, 2], [-1, 1], "In copy 1, the variance of 0 is negative"),
        ([], [], "no copies"),
        ([1], [1], "at least two"),
        ([1, 2], None, "numbers need variances"),
        ([{"a": 1, "b": 1}, {"a": 1}], np.ones((2, 2)), "In copy 2, the estimate of b is missing"),
    ],
)
def test_bad_numbers_are_refused(estimates, variances, message):
    with pytest.raises(ValueError, match=message):
        dipstick.combine(estimates, variances)


def test_the_original_s_size_needs_the_copy_s():
    with pytest.raises(ValueError, match="n_copy"):
        dipstick.combine([1, 2], [1, 1], n_original=100)


@pytest.mark.parametrize(("variance", "cause"), [(0, "level absent"), (17_730**2, "separate")])
def test_a_failed_fit_s_standard_error_is_pointed_out(variance, cause):
    with pytest.warns(UserWarning, match=f"In copy 2, .*{cause}"):
        dipstick.combine([1, 0, 2], [1, variance, 1])


def test_unlabelled_variances_need_one_order_of_terms():
    with pytest.raises(ValueError, match="different orders"):
        dipstick.combine([{"a": 1, "b": 5}, {"b": 6, "a": 2}], [[1, 9], [9, 1]])


def test_one_term_may_be_named_by_a_string():
    assert dipstick.combine([1, 2], [1, 1], terms="dose").table["term"].tolist() == ["dose"]


@pytest.mark.parametrize("option", ["level", "n_original", "n_copy"])
def test_a_number_given_as_text_is_refused(option):
    with pytest.raises(ValueError, match="'5'"):
        dipstick.combine([1, 2], [1, 1], **{option: "5"})
