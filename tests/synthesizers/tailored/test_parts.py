import numpy as np
import pytest

from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.schemas.schema import load_schema
from dipstick.synthesizers.tailored.features.bins import Lattice, _roundest
from dipstick.synthesizers.tailored.generate.copies import deviations
from dipstick.synthesizers.tailored.generate.drawing.chain import stratified
from dipstick.synthesizers.tailored.generate.weights import Tilt, select
from dipstick.synthesizers.tailored.measure.columns import measure_margins


def redrawn(values, low, high, kind="number", seed=0):
    """Evenly spread draws from the column's noisy margin."""
    field = {"name": "x", "type": kind, "constraints": {"minimum": low, "maximum": high}}
    rng = np.random.default_rng(seed)
    table = PrivateTable(values[:, None], Budget(1, 1e-6), Noise(rng))
    fields = load_schema({"fields": [field]}).fields
    (margin,), _ = measure_margins(table, fields, len(values))
    bins = np.searchsorted(np.cumsum(margin.shares), (np.arange(10_000) + 0.5) / 10_000)
    return margin.bins.values(bins, rng.random(10_000))


def distance(a, b):
    grid = np.sort(np.append(a, b))
    return np.abs(np.subtract(*(np.searchsorted(np.sort(x), grid) / len(x) for x in (a, b)))).max()


@pytest.mark.parametrize(
    ("centre", "low", "high"), [(0, -5, 5), (1000, 0, 1e9), (-3e6, -1e7, 1e7), (2020, 0, 3000)]
)
def test_a_column_is_found_within_bounds_however_loose(centre, low, high):
    values = centre + np.random.default_rng(1).normal(size=10_000)
    assert distance(values, redrawn(values, low, high)) < 0.03


def test_heaps_and_missing_values_keep_their_shares():
    rng = np.random.default_rng(2)
    special = rng.choice([0, 3.258096, np.nan, -1], 10_000, p=[0.4, 0.1, 0.2, 0.3])
    drawn = redrawn(np.where(special == -1, rng.lognormal(size=10_000), special), 0, 100)
    found = [np.mean(drawn == 0), np.mean(drawn == 3.258096), np.isnan(drawn).mean()]
    np.testing.assert_allclose(found, [0.4, 0.1, 0.2], atol=0.02)


@pytest.mark.parametrize("unit", [0.1, 0.25, 500])
def test_values_keep_the_unit_that_they_were_recorded_in(unit):
    values = np.random.default_rng(3).normal(200, 30, 10_000).round() * unit
    steps = redrawn(values, 0, 1000 * unit) / unit
    np.testing.assert_allclose(steps, steps.round(), atol=1e-9)
    assert len(set(steps.round())) > 100


@pytest.mark.parametrize("bounds", [(0.05, 45), (-1e15, 1e15), (1e9, 1e9 + 1), (0, 1e-7), (-3, -2)])
def test_the_lattice_holds_both_bounds_exactly(bounds):
    lattice, ends = Lattice.finest(*bounds, whole=False), np.array(bounds, dtype=float)
    assert lattice.values(lattice.points(ends)).tolist() == ends.tolist()
    assert lattice.size > 10**4


def test_the_roundest_point_of_a_range():
    assert [_roundest(*ends) for ends in [(1234, 1301), (-7, 3), (-129, -101), (5, 6)]] == [
        1300,
        0,
        -120,
        5,
    ]


def test_tilting_a_normal_shifts_its_mean_by_lambda():
    features = np.random.default_rng(4).normal(size=(50_000, 1)).astype(np.float32)
    even, target = np.full(50_000, 1 / 50_000), features.mean(axis=0) + 0.1
    weights, (_, slope) = Tilt(np.zeros(1), 10**8).weights(features, even, target)
    assert weights @ features == pytest.approx(target, abs=1e-3)
    assert slope == pytest.approx(0.1, abs=0.003)


def test_a_target_out_of_reach_leaves_each_row_its_least_weight():
    features = np.tile(np.float32([[0], [1]]), (500, 1))
    tilt = Tilt(np.full(1, 1e-3), 1000, floor=0.2)
    weights, _ = tilt.weights(features, np.full(1000, 1e-3), np.array([-0.5]))
    assert weights[1::2].sum() == pytest.approx(0.1, abs=0.005)


def test_selection_takes_no_row_twice_and_adds_little_error():
    rng = np.random.default_rng(5)
    balance = np.column_stack([np.ones(9000), rng.normal(size=(9000, 4))])
    weights = rng.uniform(0.2, 1.8, 9000)
    weights /= weights.sum()
    draws = [select(weights, balance, 3000, rng) for _ in range(20)]
    assert all(len(drawn) == 3000 and len(set(drawn)) > 2990 for drawn in draws)
    errors = [balance[drawn].mean(axis=0) - weights @ balance for drawn in draws]
    assert 3000 * np.mean(np.square(errors)[:, 1:]) < 0.06  # independent draws would give 1


def test_deviations_give_each_feature_exactly_its_variance_and_keep_their_correlation():
    rng = np.random.default_rng(6)
    errors = rng.normal(size=(80, 3)) @ [[1, 1, 0], [0, 0.5, 0], [0, 0, 3]]
    draws = np.array([deviations(5, errors, rng) for _ in range(2000)])
    np.testing.assert_allclose(draws.sum(axis=1), 0, atol=1e-12)
    np.testing.assert_allclose(draws.var(axis=1, ddof=1) / np.mean(errors**2, axis=0), 5)
    between = (draws @ [1, 2, -1]).var(axis=1, ddof=1).mean()
    assert between == pytest.approx(5 * np.mean((errors @ [1, 2, -1]) ** 2), rel=0.05)


@pytest.mark.parametrize("groups", [255, 256, 257, 70_000])
def test_each_group_gets_one_number_from_each_of_its_strata(groups):
    numbers = stratified(np.tile(np.arange(groups), 3), np.random.default_rng(0))
    assert (np.sort(3 * numbers.reshape(3, groups), axis=0).astype(int).T == [0, 1, 2]).all()
