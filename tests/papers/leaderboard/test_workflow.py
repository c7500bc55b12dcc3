"""The preset, and the path of an author who adds a method to it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from dipstick.papers.leaderboard.tables import SOURCES
from dipstick.runs.record import Record

ROOT = Path(__file__).parents[3]
RECORDED = Path("results/record/leaderboard.csv")
SHUFFLE = """
import numpy as np

def synthesize(table, schema, *, epsilon, delta, rows, seed):
    rng = np.random.default_rng(seed)
    return table.apply(lambda column: column.sample(rows, random_state=rng).array)
"""


def test_the_peers_have_the_settings_that_tuning_chose(configure):
    inference = configure(preset="leaderboard").inference
    chosen = pd.read_csv(ROOT / "workflow/tables/tuning.csv").query("chosen")
    assert len(chosen) == 4 * len(SOURCES)
    for row in chosen.itertuples():
        given = inference.synthesizers[row.synthesizer].settings[row.scenario]
        assert {k: given[k] for k in given if k != "skewed"} == yaml.safe_load(
            f"{{{row.settings}}}"
        )


def test_the_record_has_the_presets_settings(configure, monkeypatch):
    monkeypatch.chdir(ROOT)
    record = Record()
    assert {entry.block.simulation for entry in record.blocks} >= set(SOURCES)
    assert not record.conflicts(configure(preset="leaderboard"))


@pytest.mark.workflow
def test_an_authors_cell_alone_is_run_and_stands_beside_the_recorded_ones(tmp_path):
    (tmp_path / RECORDED).parent.mkdir(parents=True)
    shutil.copy(ROOT / RECORDED, tmp_path / RECORDED)
    (tmp_path / "mine.py").write_text(SHUFFLE)
    mine = {"function": "mine.py:synthesize", "simulations": ["nhanes"], "epsilons": [2]}
    keys = {"synthesizers": {"mine": mine}, "only": ["mine"], "replications": 2}
    (tmp_path / "mine.json").write_text(json.dumps({"preset": "leaderboard", "inference": keys}))
    places = ["-s", ROOT / "Snakefile", "-d", tmp_path, "--conda-prefix", ROOT / ".snakemake/conda"]
    options = [*places, "--configfile", tmp_path / "mine.json", "--cores", "1"]
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", "leaderboard", *options], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-5000:]

    folder = tmp_path / "results/leaderboard"
    assert [path.name for path in folder.glob("blocks/*/*")] == ["mine"]
    board, recorded = pd.read_csv(folder / "leaderboard.csv"), pd.read_csv(ROOT / RECORDED)
    others = board[board.synthesizer != "mine"].reset_index(drop=True)
    pd.testing.assert_frame_equal(others, recorded)
    own = board[board.synthesizer == "mine"].set_index(["analyses", "measure"]).value
    # Shuffling each column keeps its distribution exactly, and destroys every association.
    assert own["undeclared", "one_way_error"] == 0
    assert own["undeclared", "classifier_auc"] < 0.65
    assert own["declared", "coverage_pct"] < 30
    page = (folder / "inference/figures/leaderboard.html").read_text()
    assert ">mine<" in page and ">aim<" in page
