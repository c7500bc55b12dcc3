import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dipstick


def test_against_rsimsum(shared):
    folder = shared / "oracles" / "performance"
    expected = pd.read_csv(folder / "expected.csv").set_index(["method", "measure"])
    for method, rows in pd.read_csv(folder / "misim.csv").groupby("method"):
        table = dipstick.performance(rows["estimate"], rows["std_error"], 0.5).set_index("measure")
        assert list(table.index) == list(expected.loc[method].index)
        assert_allclose(table, expected.loc[method], rtol=1e-9)


def test_degrees_of_freedom_may_differ_and_failures_are_counted():
    with pytest.warns(UserWarning, match="1 of 3 replications"):
        table = dipstick.performance([3, -3, np.nan], [1, 1, 1], 0, df=[2, 100, 5])
    values = table.set_index("measure")["value"]
    assert values[["coverage", "power", "mse", "model_se"]].tolist() == [0.5, 0.5, 9, 1]


@pytest.mark.parametrize(
    "arguments",
    [
        ([1, 2], [1], 0),
        ([1, 2], [1, -1], 0),
        ([1], [1], 0),
        ([1, 2], [1, 1], np.nan),
        ([1, 2], [1, 1], None),
        ([1, 2], [1, 1], "half"),
    ],
)
def test_bad_input_is_refused(arguments):
    with pytest.raises(ValueError, match=r"replication|negative|finite"):
        dipstick.performance(*arguments)
