import pandas as pd
import pytest

import dipstick


def test_a_sorted_copy_is_still_the_same_copy(copies):
    again = copies[0].sort_values("x").astype({"g": "category", "ill": float})
    with pytest.warns(UserWarning, match="identical in what the analysis uses: copy 1, copy 3"):
        dipstick.pool([*copies[:2], again], "ill ~ x + g")


def test_equal_margins_and_equal_counts_are_not_the_same_copy(copies):
    shuffled = copies[0].assign(x=copies[0].x.to_numpy()[::-1])
    assert not dipstick.pool([copies[0], shuffled], "y ~ x").warnings
    assert not dipstick.pool_means([copies[0], copies[0][::-1]], "ill").warnings


def test_a_long_table_taken_as_one_copy_is_pointed_out(copies):
    stacked = pd.concat(copies, keys=range(5), names=["copy"]).reset_index("copy")
    with pytest.warns(UserWarning, match="has a column 'copy'"):
        dipstick.pool([stacked], "y ~ x", rule="ts")


def test_numbers_with_units_are_pointed_out(copies):
    def percents(count):
        return [c.assign(x=[f"{i % count}%" for i in c.index]) for c in copies]

    with pytest.warns(UserWarning, match="x is taken as a factor of 20 levels, such as '0%'"):
        dipstick.pool(percents(20), "y ~ x")
    assert not dipstick.pool(percents(4), "y ~ x").warnings


def test_a_poisson_outcome_that_is_no_count_is_pointed_out(copies):
    with pytest.warns(UserWarning, match="not a count in copy 1"):
        dipstick.pool(copies, "years ~ x", "poisson")
    assert not dipstick.pool(copies, "years ~ x", "poisson", robust=True).warnings
