import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dipstick
from dipstick.pooling import display


def test_each_group_is_pooled_as_if_alone(copies):
    table = dipstick.pool_means(copies, "y", ["g", "ill"], n_original=900).table
    groups = [c.groupby(["g", "ill"])["y"] for c in copies]
    expected = dipstick.combine(
        [g.mean() for g in groups], [g.sem() ** 2 for g in groups], n_original=900, n_copy=300
    )
    assert table["term"][1] == "y | g = a, ill = 1"
    assert_allclose(table.iloc[:, 1:], expected.table.iloc[:, 1:])


def test_a_mean_is_a_regression_on_nothing(copies):
    mean, intercept = dipstick.pool_means(copies, "y"), dipstick.pool(copies, "y ~ 1")
    assert_allclose(mean.table.iloc[:, 1:], intercept.table.iloc[:, 1:])


def test_a_level_absent_from_a_copy_has_proportion_zero_there(copies):
    copies[0] = copies[0].replace({"c": "b"})
    table = dipstick.pool_means(copies, "g", "ill", proportions=True).table.set_index("term")
    marked = [c.assign(c=c.g == "c") for c in copies]
    expected = dipstick.pool_means(marked, "c", "ill").table
    assert_allclose(table.loc[["g = c | ill = 0", "g = c | ill = 1"]], expected.iloc[:, 1:])


def test_a_group_absent_from_a_copy_is_not_pooled_over_the_rest(copies):
    copies[1] = copies[1].replace({"a": "b"})
    with pytest.warns(UserWarning, match="g = a in copy 2"):
        table = dipstick.pool_means(copies, "y", "g").table
    assert np.isnan(table["estimate"]).tolist() == [True, False, False]


def test_a_group_inside_one_cluster_has_no_interval(copies):
    placed = [c.assign(village=np.where(c.g == "a", 0, 1 + c.index % 4)) for c in copies]
    with pytest.warns(UserWarning, match="needs two clusters .* g = a in copy 1"):
        table = dipstick.pool_means(placed, "y", "g", cluster="village").table
    assert np.isnan(table["estimate"]).tolist() == [True, False, False]
    assert table["df"][1:].tolist() == [3, 3]


def test_labels_have_no_mean_and_cells_have_a_limit(copies):
    with pytest.raises(ValueError, match="Ask for its proportions"):
        dipstick.pool_means(copies, "g")
    many = pd.DataFrame({"y": 1, "a": range(100), "b": range(100)})
    with pytest.raises(ValueError, match="10,000 cells"):
        dipstick.pool_means([many, many], "y", ["a", "b"])


@pytest.mark.parametrize(
    "analyse",
    [
        lambda copies, y, g, ill: dipstick.pool_means(copies, y, None),
        lambda copies, y, g, ill: dipstick.pool_means(copies, g, ill, proportions=True),
        lambda copies, y, g, ill: dipstick.describe(copies),
        lambda copies, y, g, ill: dipstick.describe(copies, g),
        lambda copies, y, g, ill: dipstick.pool_crosstab(copies, g, ill),
    ],
)
def test_columns_may_be_numbered_as_those_of_an_array_are(copies, analyse):
    named = [copy[["y", "g", "ill"]] for copy in copies]
    numbered = analyse([copy.set_axis(range(3), axis=1) for copy in named], 0, 1, 2)
    expected = analyse(named, "y", "g", "ill").table.loc[:, "estimate":"p_value"]
    assert_allclose(numbered.table[expected.columns], expected)
    assert "Rows used" in repr(numbered) and display.as_csv(numbered._report())
