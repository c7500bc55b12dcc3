"""What the four fast engines promise, beyond equalling the library step by step."""

from dataclasses import replace

import numpy as np
import pytest

from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.smartnoise import DPCTGAN, DPGAN, PATECTGAN, PATEGAN, gans
from dipstick.replicas.smartnoise.training import Encoding
from dipstick.runs.config.arms import method_settings
from dipstick.synthesizers.protocol import Column, Failure, Plan

ROWS = 1000
NUMBER, BINARY = Column("x", -3, 3), Column.categorical("b", 2)
MIXED = (NUMBER, BINARY, Column.categorical("c", 3))
TOTAL = Budget(5, 5e-6)


def table(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.normal(size=rows), *(rng.integers(k, size=rows) for k in (2, 3))])


def fit(method, tables, lengths=(1,), domain=MIXED, seeds=None):
    """Each model's sample, or its failure, by table and length of training."""
    plans = [Plan(TOTAL, 5, 0, steps) for steps in lengths]
    noise = [Noise(np.random.default_rng(seed)) for seed in seeds or range(len(tables))]
    return {
        (position, plan.steps): model
        if isinstance(model, Failure)
        else model.sample(300, np.random.default_rng(0))
        for position, plan, model in method.fit(tables, domain, plans, noise)
    }


@pytest.fixture(params=[DPGAN, DPCTGAN, PATEGAN, PATECTGAN], ids=lambda method: method.name)
def method(request, device):
    return request.param(device=device.type)


def test_changing_one_models_data_changes_no_other_model(method):
    broken = table(1)
    broken[:, 0] = np.nan
    before = fit(method, [table(0), table(1), table(2)], [4])
    after = fit(method, [table(0), broken, table(2)], [4])
    assert isinstance(after[1, 4], Failure)
    assert "not finite" in after[1, 4].reason
    for position in (0, 2):
        np.testing.assert_array_equal(after[position, 4], before[position, 4])


def test_a_snapshot_does_not_depend_on_the_other_plans(method):
    alone, together = (fit(method, [table(0)] * 3, lengths) for lengths in ([2], [2, 1]))
    assert len(together) == 6
    for position in range(3):
        np.testing.assert_array_equal(together[position, 2], alone[position, 2])
        assert not np.array_equal(together[position, 1], together[position, 2])
    assert not np.array_equal(together[0, 2], together[1, 2])


@pytest.mark.parametrize("method", [DPGAN(), PATEGAN()], ids=lambda method: method.name)
@pytest.mark.parametrize("width", [1, 2])
def test_a_table_too_narrow_for_the_discriminator_still_gives_rows(method, width):
    (sample,) = fit(method, [table(0)[:, :width]], domain=(NUMBER,) * width).values()
    assert sample.shape == (300, width)
    assert (np.abs(sample) <= 3).all()


def test_tables_are_split_among_stacks_by_size_and_by_their_levels(monkeypatch):
    monkeypatch.setattr(gans.DpganRun, "largest", {"cpu": 2})
    monkeypatch.setattr("dipstick.replicas.smartnoise.compiled_gans.fit", gans.fit)
    lacking = table(1)
    lacking[lacking[:, 2] == 1, 2] = 2
    tables = [table(0), lacking, table(2), table(3, rows=1100), table(4)]
    together = fit(DPGAN(), tables, [20])
    for position, alone in enumerate(tables):
        (expected,) = fit(DPGAN(), [alone], [20], seeds=[position]).values()
        np.testing.assert_allclose(together[position, 20], expected, atol=1e-3)
    assert 1 not in together[1, 20][:, 2]


def test_encoding_clips_numbers_and_keeps_categories():
    rows = np.array([[-9, 0, 2], [1.5, 1, 0], [3, 1, 2]])
    encoding = Encoding.of(rows, MIXED)
    features = encoding.encode(rows)
    assert features.T.tolist() == [[-1, 1, 0, 0, 1], [0.5, 0, 1, 1, 0], [1, 0, 1, 0, 1]]
    assert encoding.decode(features * 1.5).tolist() == [[-3, 0, 2], [2.25, 1, 0], [3, 1, 2]]


@pytest.mark.parametrize(
    ("default", "changes"),
    [
        (DPGAN(), [{"noise_factor": 0.5}]),
        (DPCTGAN(), [{"noise_factor": 0.0}, {"reset_seed": False}]),
        (PATEGAN(), [{"latent_mismatch": False}]),
        (PATECTGAN(), [{"reset_seed": False}, {"shared_teachers": False}]),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_setting_changes_the_fast_engine_and_is_refused_by_the_library(default, changes):
    (usual,) = fit(default, [table(0)], [2]).values()
    for change in changes:
        (changed,) = fit(replace(default, **change), [table(0)], [2]).values()
        assert np.isfinite(changed).all()
        assert not np.array_equal(changed, usual)
        with pytest.raises(ValueError, match=f"{next(iter(change))} = .*engine: fast"):
            replace(default, engine="library", **change)


@pytest.mark.parametrize(
    "method", [PATECTGAN(seed_each_copy=False), DPCTGAN(release="0.2.5")], ids=lambda m: m.name
)
def test_runs_that_cannot_be_shared_do_not_depend_on_the_other_plans(method):
    tables = [table(0)[:, 1:]] * 2
    alone, together = (fit(method, tables, lengths, MIXED[1:]) for lengths in ([1], [2, 1]))
    assert len(together) == 4
    for key, sample in alone.items():
        np.testing.assert_array_equal(together[key], sample)


def test_the_old_release_favours_a_level_by_its_place_in_the_first_row():
    """Swapping two levels' names swaps them in the copy, since nothing else tells them apart."""
    tables = [table(0)[:, 1:2], 1 - table(0)[:, 1:2]]
    old, new = (
        fit(DPCTGAN(release=release), tables, [2], (BINARY,), seeds=[0, 0])
        for release in ("0.2.5", "1.0.8")
    )
    np.testing.assert_array_equal(old[0, 2], 1 - old[1, 2])
    assert not np.array_equal(new[0, 2], 1 - new[1, 2])


def test_the_old_release_trains_on_nine_tenths_of_epsilon_and_refuses_numbers():
    old, total = DPCTGAN(release="0.2.5"), Budget(2.5, 5e-6)
    # The release itself stops after 3 epochs of 20 steps.
    assert old.plan(MIXED[1:], 10_000, total, 5).steps == 60
    assert "refuses continuous columns" in old.plan(MIXED, 10_000, total, 5).reason


def test_only_the_pate_factor_moves_the_stopping_step():
    def steps(method):
        return method.plan(MIXED, 10_000, TOTAL, 5).steps

    assert steps(PATEGAN(rounds_factor=2)) == 2 * steps(PATEGAN()) == 56
    assert steps(DPGAN(noise_factor=2)) == steps(DPGAN()) == 45 * 156


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "gpu"}, "'cpu' or 'cuda'"),
        ({"noise_factor": -1}, "must be a number, 0 or more"),
        ({"noise_factor": float("nan")}, "must be a number"),
        ({"noise_factor": "two"}, "valid number"),
        ({"reset_seed": "maybe"}, "valid boolean"),
        ({"release": "0.2"}, "'1.0.8' or '0.2.5'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        method_settings("dpctgan", settings)
