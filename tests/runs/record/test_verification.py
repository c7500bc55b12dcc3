from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dipstick.papers.ganev.record import scored_fits, verify_fit
from dipstick.papers.study import configure
from dipstick.runs.record import FOLDER, Record
from dipstick.runs.record.merging import merge
from dipstick.runs.record.sampling import sample
from dipstick.runs.record.verification import CONSISTENT, DIFFERS, IDENTICAL, TOO_FEW, judge, verify
from dipstick.runs.schedule import inference_work
from dipstick.runs.storage import load_arrays, save_arrays
from dipstick.runs.summary import ROW

ROOT = Path(__file__).resolve().parents[3]


def test_recomputed_blocks_are_identical_until_the_record_is_edited(small, compute, tmp_path):
    study = small(25, block=25)
    compute([block for block, _ in inference_work(study, set())], tmp_path / "run/blocks")
    merge(tmp_path / "run", [study], tmp_path / "parts")
    record = Record(tmp_path / "parts")
    sampled = sample(record, study)
    sizes = [(block.variant, block.size) for block in sampled.to_compute]
    assert sizes == [("default", 20), ("default", 20), ("one_fit", 25)]
    compute(sampled.to_compute, tmp_path / "again")
    assert verify(record, sampled, tmp_path / "again").verdict.tolist() == [IDENTICAL] * 3

    (path,) = (tmp_path / "parts").glob("*.replications.parquet")
    rows = pd.read_parquet(path)
    rows.loc[rows.query("epsilon == 5 and replication == 10").index[0], "qbar"] *= 1.001
    rows.to_parquet(path)
    (path,) = (tmp_path / "parts").glob("*.summary.parquet")
    summary = pd.read_parquet(path)
    summary.assign(value=summary.value.mask(summary.measure == "ubar", 0)).to_parquet(path)
    verdicts = verify(record, sampled, tmp_path / "again")
    assert verdicts[:2].set_index("epsilon").verdict.to_dict() == {0.5: IDENTICAL, 5: DIFFERS}
    assert verdicts.verdict[2] == DIFFERS


def test_a_merge_while_blocks_are_recomputed_leaves_the_sample_as_it_was(small, compute, tmp_path):
    def extend(study):
        compute([block for block, _ in inference_work(study, set())], tmp_path / "run/blocks")
        merge(tmp_path / "run", [study], tmp_path / "parts")
        return Record(tmp_path / "parts")

    study = small(5, block=5)
    before, after = extend(study), extend(small(15, block=5))
    assert sample(after, study) != sample(before, study)
    assert sample(Record(before.parts), study) == sample(before, study)


def test_no_seed_picks_a_block_that_takes_a_quarter_of_an_hour():
    study = configure(ROOT, {"preset": "extend", "record": {"verify_blocks": 1000}})
    record = Record(ROOT / FOLDER)

    def minutes(block):
        return block.cost(study.inference.known[block.simulation]).seconds / 60

    dear = [e.block for e in record.blocks if e.block.synthesizer == "patectgan"]
    assert max(minutes(block) for block in dear if min(block.epsilons) == 50) > 15
    checks = [block for _, block in sample(record, study).blocks]
    assert "patectgan" in {block.synthesizer for block in checks}
    assert max(map(minutes, checks)) <= 5


@pytest.mark.parametrize(
    ("change", "verdict"),
    [({}, IDENTICAL), ({"sizes": [[400] * 10]}, TOO_FEW), ({"noise": 2.0}, DIFFERS)],
)
def test_an_image_gan_must_repeat_what_its_budget_decides(small, score, tmp_path, change, verdict):
    study = small()
    score(next(iter(study.disparity.fits().values())), tmp_path)
    merge(tmp_path, [study], tmp_path / "parts", scored_fits(tmp_path / "disparity"))
    record = Record(tmp_path / "parts")
    (name,) = sample(record, study).fits
    path = tmp_path / f"disparity/fits/{name}.npz"
    save_arrays(path, **load_arrays(path) | change)
    assert verify_fit(record.fits[name], path, record)["verdict"] == verdict
    assert verify_fit(record.fits[name], None, record)["verdict"].startswith("not run")


def draw(size, seed):
    """A cell's replications, on the same originals whatever the seed."""
    values = np.random.default_rng(seed).normal(size=(size, 3))
    return pd.DataFrame(values, columns=["qbar", "ubar", "b"]).assign(
        **dict.fromkeys(set(ROW) - {"replication"}, "x"),
        replication=range(size),
        truth=0,
        q_obs=range(size),
        u_obs=1,
        status="ok",
    )


@pytest.mark.parametrize(
    ("sizes", "change", "verdict"),
    [
        ((10, 200), {}, CONSISTENT),
        ((10, 10), {}, CONSISTENT),
        ((10, 200), {"b": lambda rows: rows.b + 3}, DIFFERS),
        ((10, 10), {"b": lambda rows: rows.b + 100}, DIFFERS),
        ((4, 10), {"b": lambda rows: rows.b + 100}, TOO_FEW),
        ((10, 10), {"status": "failed"}, DIFFERS),
        ((1, 4), {"q_obs": -1}, DIFFERS),
    ],
)
def test_unrepeatable_blocks_are_compared_by_rank_and_failures(sizes, change, verdict):
    again, cell = draw(sizes[0], 0).assign(**change), draw(sizes[1], 1)
    assert judge(again, cell, exactly=False)[0] == verdict


def test_a_recorded_block_that_strays_from_its_cell_differs():
    cell = draw(200, 1)
    cell.loc[:19, "qbar"] += 5
    assert judge(draw(20, 0), cell, exactly=False)[0] == DIFFERS


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"qbar": lambda rows: rows.qbar + 5e-4, "b": lambda rows: rows.b * 1.0005}, CONSISTENT),
        ({"qbar": lambda rows: rows.qbar + 0.03}, DIFFERS),
        ({"ubar": lambda rows: rows.ubar * 1.02}, DIFFERS),
        ({"b": lambda rows: rows.b * 1.02}, DIFFERS),
        ({"status": "failed"}, DIFFERS),
    ],
)
def test_a_closed_form_may_differ_only_by_magnified_rounding(change, verdict):
    cell = draw(20, 0).assign(ubar=0.5, b=0.5)
    assert judge(cell.assign(**change), cell, exactly=True)[0] == verdict
