import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from dipstick.papers.ganev.record import scored_fits, unpack_disparity
from dipstick.papers.overview.provenance import record_page
from dipstick.runs.methods import METHODS
from dipstick.runs.record import Record, merging
from dipstick.runs.record.merging import merge
from dipstick.runs.record.reading import replications, replications_of, unpack_inference
from dipstick.runs.record.sampling import sample
from dipstick.runs.schedule import inference_work
from dipstick.runs.storage import load_arrays
from dipstick.runs.summary import (
    COLUMNS,
    KEYS,
    ROW,
    combine_block,
    read_blocks,
    summarise_replications,
)


@pytest.fixture
def publish(small, compute, tmp_path):
    """Run a study in tmp_path/NAME, and merge it into a record with `small`'s settings."""

    def run(name, study, into="parts"):
        compute([block for block, _ in inference_work(study, set())], tmp_path / name / "blocks")
        return merge(tmp_path / name, [small()], tmp_path / into)

    return run


def live(study, folder):
    blocks = read_blocks(folder / "blocks", inference_work(study, set()))
    return pd.concat(map(combine_block, blocks), ignore_index=True)


def assert_same(ours, theirs, keys):
    ours, theirs = (table.sort_values(keys, ignore_index=True) for table in (ours, theirs))
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-4, atol=1e-4)


def test_two_machines_records_join_into_the_result_of_the_larger_run(publish, small, tmp_path):
    assert publish("one", small(4)) == "Added 8 blocks and 0 fits."
    publish("two", small(7, block=5), into="elsewhere")
    shutil.copytree(tmp_path / "elsewhere", tmp_path / "parts", dirs_exist_ok=True)
    unpack_inference(Record(tmp_path / "parts"), tmp_path / "out")

    expected = live(small(7, block=5), tmp_path / "two")
    rows = pd.read_parquet(tmp_path / "out/replications.parquet")
    assert_same(rows, expected.query("variant == 'default'")[COLUMNS], ROW)
    summary = pd.read_csv(tmp_path / "out/summary.csv").fillna({"rule": ""})
    assert_same(summary, summarise_replications(expected), [*KEYS, "rule", "measure"])
    assert (
        pd.read_csv(tmp_path / "out/cells.csv")[["ok", "commit"]].values.tolist()
        == [[7, "abc"]] * 4
    )


def test_a_revised_method_supersedes_its_results_and_changes_no_part(
    publish, small, score, tmp_path, monkeypatch
):
    fit = next(fit for fit in small().disparity.fits().values() if fit.model == "dpwgan")
    publish("old", small(4))
    score(fit, tmp_path / "old")
    merge(tmp_path / "old", [small()], tmp_path / "parts", scored_fits(tmp_path / "old/disparity"))
    before = {path: path.read_bytes() for path in (tmp_path / "parts").iterdir()}

    for name in "datasynthesizer", "dpwgan":
        monkeypatch.setattr(METHODS[name], "revision", 7)
    record = Record(tmp_path / "parts")
    assert not record.split(inference_work(small(), set()))[0]
    assert list(record.fits_of(small())) == [fit.name] and not sample(record, small()).blocks

    assert publish("new", small(2)) == "Added 4 blocks and 0 fits."
    score(small().disparity.fits()[fit.name], tmp_path / "new")
    merge(tmp_path / "new", [small()], tmp_path / "parts", scored_fits(tmp_path / "new/disparity"))
    record = Record(tmp_path / "parts")
    assert [(entry.block.revision, entry.block.size) for entry in record.blocks] == [(7, 2)] * 4
    assert record.fits_of(small())[fit.name].settings["revision"] == 7
    assert before == {path: path.read_bytes() for path in before}


def test_a_revision_supersedes_rows_that_share_a_part_with_current_ones(
    small, compute, tmp_path, monkeypatch
):
    def publish(name, size):
        study = small(size, also=["original"])
        compute([block for block, _ in inference_work(study, set())], tmp_path / name / "blocks")
        merge(tmp_path / name, [study], tmp_path / "parts")

    publish("old", 4)
    monkeypatch.setattr(METHODS["datasynthesizer"], "revision", 7)
    publish("new", 2)
    unpack_inference(Record(tmp_path / "parts"), tmp_path / "out")
    cells = pd.read_csv(tmp_path / "out/cells.csv")
    assert cells.groupby("synthesizer").ok.agg(list).to_dict() == {
        "datasynthesizer": [2] * 4,
        "original": [4, 4],
    }


def test_a_replication_with_the_battery_replaces_one_without(small, compute, tmp_path):
    first = [block for block, _ in inference_work(small(3), set()) if block.variant == "default"]
    again = [replace(block, size=2, battery="True") for block in first]
    for name, blocks in {"first": first, "again": again}.items():
        compute(blocks, tmp_path / name / "blocks")
        assert merge(tmp_path / name, [small()], tmp_path / "parts").startswith("Added 2 blocks")
    assert merge(tmp_path / "again", [small()], tmp_path / "parts").startswith("Added 0 blocks")
    record = Record(tmp_path / "parts")
    rows = replications(record)
    assert not rows.duplicated(ROW).any()
    assert rows.groupby("replication").order.max().lt(2).tolist() == [True, True, False]


def test_one_sheet_of_images_is_kept_and_comes_back(small, score, tmp_path):
    for fit in small().disparity.fits().values():
        if fit.model == "mixture":
            score(fit, tmp_path)
    for _ in range(2):
        merge(tmp_path, [small()], tmp_path / "parts", scored_fits(tmp_path / "disparity"))
    record = Record(tmp_path / "parts")
    unpack_disparity(record, small(), tmp_path / "out")
    sheets = load_arrays(tmp_path / "out/sheets.npz")
    assert len(record.parts) == 1
    assert {name: sheet.tolist() for name, sheet in sheets.items()} == {
        "minority_10 mixture 5.0": [[255]],
        "minority_10 mixture inf": [[255]],
    }


def test_merging_again_adds_only_what_is_new(publish, small, tmp_path):
    publish("run", small(3))
    assert publish("run", small(3)) == "Added 0 blocks and 0 fits."
    assert len(Record(tmp_path / "parts").parts) == 1
    # One new block in each main cell; each of the experiment's two comes whole.
    assert publish("run", small(6)) == "Added 6 blocks and 0 fits."


def test_other_settings_are_named_and_never_mixed_in(publish, small, tmp_path):
    said = publish("run", small(3, seed=2))
    assert "Left out 4: datasynthesizer was made with seed = 2 instead of 1." in said
    assert "bounds" in publish("public", small(3, settings={"bounds": "public"}))
    assert not (tmp_path / "parts").exists()

    publish("run", small(3))
    record, other = Record(tmp_path / "parts"), small(3, seed=2)
    assert record.split(inference_work(other, set(), record.held))[0] == []
    with pytest.raises(ValueError, match="seed = 1 instead of 2"):
        record.check(other)


def test_a_run_takes_what_the_record_holds_and_computes_the_rest(publish, small, tmp_path):
    publish("run", small(4))
    record = Record(tmp_path / "parts")
    held, computed = record.split(inference_work(small(6), set(), record.held))
    main = [(b.first, b.size) for b, _ in computed if b.variant == "default"]
    assert main == [(4, 2)] * 2
    assert sum(b.size for b, _ in computed if b.variant == "one_fit") == 12
    assert set(replications_of(record, held).replication) == {0, 1, 2, 3}
    fewer, _ = record.split(inference_work(small(2), set(), record.held))
    assert set(replications_of(record, fewer).replication) == {0, 1}


def test_a_gans_block_is_held_only_with_all_its_budgets_from_any_device(configure, tmp_path):
    def work(epsilons, replications, **keys):
        arm = {"pategan": {"block": 2, "gpu_block": 4}}
        inference = {"only": ["pategan"], "epsilons": epsilons, "replications": replications}
        inference |= {"synthesizers": arm, "variants": {"library": None}}
        return inference_work(configure(inference=inference, **keys), set())

    ((block, _),) = work([2.5, 5], 4, device="cuda")
    entry = {"block": json.loads(block.to_json()), "seconds": 1, "run": 0}
    part = {
        "format_version": 1,
        "runs": [{}],
        "blocks": [entry],
        "fits": [],
        "real": {},
        "data": {},
    }
    (tmp_path / "part.json").write_text(json.dumps(part))
    record = Record(tmp_path)
    assert [block.first for block, _ in record.split(work([5], 6))[1]] == [4]
    assert [block.first for block, _ in record.split(work([5, 8], 6))[1]] == [0, 2, 4]

    (tmp_path / "part.json").write_text(json.dumps(part | {"format_version": 2}))
    with pytest.raises(ValueError, match="newer dipstick"):
        Record(tmp_path)


def test_fits_are_recorded_without_their_images(small, score, tmp_path):
    study, run = small(), tmp_path / "run"
    first, second, third = list(study.disparity.fits().values())[:3]
    score(third, run, name="other images")
    score(replace(second, options=second.options | {"width": 3}), run)
    score(first, run)
    said = merge(run, [study], tmp_path / "parts", scored_fits(run / "disparity"))
    assert said.startswith("Added 0 blocks and 1 fit.")
    assert "width = 3 instead of 64" in said and "images = other images instead of mnist" in said

    record = Record(tmp_path / "parts")
    assert list(record.fits_of(study)) == [first.name]
    assert not record.fits_of(small(seed=2))
    assert "examples" not in record.parts[0].read_text()
    assert "numpy==2" in record_page(record)
    unpack_disparity(record, study, tmp_path / "out")
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert summary.value.tolist() == pytest.approx([150, 0.4])
    assert pd.read_csv(tmp_path / "out/models.csv").commit.tolist() == ["abc"]
    about = json.loads((tmp_path / "out/about.json").read_text())["config"]
    assert (about["settings"], about["epsilons"]) == (["balanced"], [5])


def test_a_record_that_would_be_too_large_is_left_as_it_was(publish, small, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="past its limit"):
        publish("run", small())
    assert not (tmp_path / "parts").exists()


def test_a_preset_that_has_not_run_is_refused(small, tmp_path):
    with pytest.raises(ValueError, match="holds no finished blocks"):
        merge(tmp_path / "papre", [small()], tmp_path / "parts")


def test_a_weighted_tables_results_survive_the_record(configure, compute, frame, schema, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    own = {"table": f"{tmp_path}/t.csv", "schema": schema, "analyses": "y ~ x"}
    inference = {"rows": 500, "epsilons": 2, "replications": 2, "only": ["tailored", "moments"]}
    study = configure(inference=inference | {"scenarios": {"own": own}, "simulations": "own"})
    blocks = [block for block, _ in inference_work(study, set())]
    compute(blocks, tmp_path / "run/blocks", study)
    merge(tmp_path / "run", [study], tmp_path / "parts")
    unpack_inference(Record(tmp_path / "parts"), tmp_path / "out")
    cells = pd.read_csv(tmp_path / "out/cells.csv").set_index("synthesizer")
    assert cells.rule.to_dict() == {"moments": "tp", "tailored": "replicates"}
    made = pd.concat(pd.read_parquet(tmp_path / f"run/blocks/{b.name}.parquet") for b in blocks)
    kept = pd.read_parquet(tmp_path / "out/replications.parquet").u_weighted.dropna()
    assert sorted(kept) == pytest.approx(sorted(made.u[made["copy"] == -1]), rel=1e-6)


def test_another_presets_tables_and_functions_are_held_without_their_files(
    small, configure, compute, frame, schema, tmp_path
):
    frame.to_csv(tmp_path / "t.csv", index=False)
    code = "def f(table, schema, seed, **_): return table.sample(frac=1, replace=True)"
    (tmp_path / "mine.py").write_text(code)

    def board(**table):
        own = {"table": f"{tmp_path}/t.csv", "schema": schema, "undeclared": "y ~ x"} | table
        mine = {"function": f"{tmp_path}/mine.py:f", "rule": "tf", "simulations": "own"}
        inference = {"rows": 200, "epsilons": 1, "replications": 3, "only": "mine"}
        inference |= {"scenarios": {"own": own}, "synthesizers": {"mine": mine}}
        return configure(inference=inference)

    study, parts = board(), tmp_path / "parts"
    compute([block for block, _ in inference_work(study, set())], tmp_path / "run/blocks", study)
    assert "Left out 1" in merge(tmp_path / "run", [small()], parts)
    assert merge(tmp_path / "run", [small(), study], parts) == "Added 1 block and 0 fits."

    (tmp_path / "t.csv").unlink()
    (tmp_path / "mine.py").write_text(f"{code}  # tidied")
    later, record = board(sha256=study.inference.scenarios["own"].sha256), Record(parts)
    assert record.split(inference_work(later, set(), record.held))[1] == []
    assert [block.simulation for _, block in sample(record, later).blocks] == ["own"]
    assert not sample(record, small()).blocks
    unpack_inference(record, tmp_path / "out", later.inference.rules())
    assert set(pd.read_csv(tmp_path / "out/estimands.csv").role) == {"undeclared"}
    assert "tf" in set(pd.read_csv(tmp_path / "out/summary.csv").rule)
    with pytest.raises(ValueError, match="made with table = "):
        record.check(board(sha256="0" * 64))


def test_a_hypothesis_on_an_image_gan_is_recorded_beside_the_default(configure, score, tmp_path):
    tried = {"method": "dpwgan", "changes": {"width": 99}, "models": 1}
    tried |= {"settings": ["balanced"], "epsilons": [5]}
    study = configure(disparity={"images": "mnist", "likely_authors": {"wide": tried}})
    ((_, cell, _, fit),) = study.disparity.likely_fits()
    for each in fit, study.disparity.fits()[cell.fit_name(0)]:
        score(each, tmp_path)
    merge(tmp_path, [study], tmp_path / "parts", scored_fits(tmp_path / "disparity"))
    unpack_disparity(Record(tmp_path / "parts"), study, tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/likely_authors.csv").hypothesis.tolist() == ["wide"]
    assert len(pd.read_csv(tmp_path / "out/models.csv")) == 1
