import numpy as np
import pandas as pd
import pytest

from dipstick.replicas.peers import Grids, grid

FIELDS = [
    {"name": "age", "type": "integer", "constraints": {"minimum": -5, "maximum": 65}},
    {"name": "wage", "type": "number", "constraints": {"minimum": 50, "maximum": 20_000}},
    {"name": "bit", "type": "integer", "constraints": {"required": True, "enum": [1, 0]}},
]


@pytest.mark.parametrize("spread", [False, True])
@pytest.mark.parametrize(("bins", "skewed"), [(5, ()), (32, ("age", "wage")), (100, ())])
def test_every_code_decodes_to_a_value_in_its_own_bin_and_the_schema(bins, skewed, spread):
    grids, rng = Grids({"fields": FIELDS}, bins, skewed), np.random.default_rng(0)
    codes = rng.integers(grids.sizes, size=(3000, 3))
    table = grids.decode(codes, rng, spread)
    np.testing.assert_array_equal(grids.encode(table), codes)
    assert table.age.dropna().isin(range(-5, 66)).all()
    assert table.wage.dropna().between(50, 20_000).all()
    assert pd.isna(table).any().tolist() == [True, True, False]


def test_a_workload_joins_only_the_columns_that_an_analysis_names():
    grids = Grids({"fields": FIELDS}, 8, ())
    analyses = [{"formula": "log(wage) ~ 1", "subgroup": {"bit": 1}}]
    assert grids.workload(analyses, 3) == [(0,), (1,), (2,), (1, 2)]


def test_the_control_moves_each_row_to_the_middle_of_its_bin():
    table = pd.DataFrame({"wage": [60, 19_000, np.nan], "bit": [0, 1, 1]})
    made = grid(table, {"fields": FIELDS[1:]}, seed=0, bins=2, epsilon=1)
    np.testing.assert_array_equal(made.astype(float), [[5037.5, 0], [15_012.5, 1], [np.nan, 1]])
