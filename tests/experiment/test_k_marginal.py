import numpy as np
import pandas as pd
import pytest

from dipstick.experiment.k_marginal import KMarginal
from dipstick.papers.leaderboard import nist
from dipstick.schemas.arrays import to_array
from dipstick.schemas.schema import load_schema
from dipstick.synthesizers.protocol import Weighted


def test_two_columns_that_lose_their_link_score_half():
    schema = load_schema({"fields": [{"name": name, "type": "boolean"} for name in "ab"]})
    score = KMarginal(schema, np.array([[0.0, 0], [1, 1]]))
    assert score.of(np.array([[1.0, 1], [0, 0]] * 3)) == 1000
    assert score.of(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])) == 500


def shifted(original):
    """A copy in which each column is moved down by a row more than the one before."""
    return np.column_stack([np.roll(column, j) for j, column in enumerate(original.T)])[::3]


# SDNist 2.4 gave these for the same rows, with NIST's own file as its target.
@pytest.mark.parametrize(("demographic", "expected"), [(False, 887.1892557), (True, 959.4861014)])
def test_the_score_is_sdnists(demographic, expected, shared):
    schema = load_schema(shared / "tables/hard/acs.schema.json")
    if demographic:
        kept = [field for field in schema.fields if field.name in nist.DEMOGRAPHIC.split()]
        schema = schema.model_validate({"fields": kept})
    frame = pd.read_csv(shared / "tables/hard/acs.csv.gz", dtype=str)
    original = to_array(frame[schema.names], schema)
    assert nist.k_marginal(schema, original, shifted(original)) == pytest.approx(expected, abs=1e-6)


def test_rows_are_drawn_within_one_of_their_expected_count():
    weights = np.array([0.2, 3.5, 1.0, 5.3])
    table = Weighted(np.arange(4.0)[:, None], weights, weights[:, None], 1, {})
    draws = [table.drawn(20, np.random.default_rng(seed))[:, 0] for seed in range(400)]
    counts = np.array([np.bincount(drawn.astype(int)) for drawn in draws])
    assert (abs(counts - 2 * weights) < 1).all() and (counts.sum(axis=1) == 20).all()
    assert counts.mean(axis=0) == pytest.approx(2 * weights, abs=0.1)
