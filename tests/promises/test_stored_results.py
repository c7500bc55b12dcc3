import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from dipstick.runs.record import Record
from dipstick.runs.record.reading import unpack_inference

ROOT = Path(__file__).parents[2]
KEYS = {
    "replications.parquet": ["synthesizer", "variant", "replication", "estimand"],
    "cells.csv": ["synthesizer", "variant", "simulation"],
    "summary.csv": ["synthesizer", "variant", "estimand", "rule", "measure"],
}


@pytest.fixture
def make_record(stored, tmp_path):
    """The merge of `make record`, in a checkout that holds the stored run."""
    shutil.copytree(stored / "run", tmp_path / "results/extend")
    shutil.copy(ROOT / "config.yaml", tmp_path)
    (tmp_path / "results/record/parts").mkdir(parents=True)
    call = [sys.executable, ROOT / "workflow/scripts/merge_record.py", "extend"]
    return lambda: subprocess.check_output(call, cwd=tmp_path, text=True).strip()


def assert_holds_the_run(parts, run, scratch):
    record = Record(parts)
    unpack_inference(record, scratch)
    for name, keys in KEYS.items():
        read = pd.read_csv if name.endswith(".csv") else pd.read_parquet
        now, then = (read(folder / name) for folder in (scratch, run / "inference"))
        if name.endswith(".parquet"):  # the record keeps only summaries of the added experiments
            then = then[then.variant == "default"]
        now, then = (table.sort_values(keys, ignore_index=True) for table in (now, then))
        pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-3, atol=1e-3)
    (index,) = (run.parent / "parts").glob("*.json")
    (fit,) = json.loads(index.read_bytes())["fits"]
    assert record.fits[fit["settings"]["name"]].scores.items() >= fit["scores"].items()


def test_result_files_merge_whole(make_record, stored, tmp_path):
    assert make_record() == "Added 4 blocks and 1 fit."
    assert_holds_the_run(tmp_path / "results/record/parts", stored / "run", tmp_path / "unpacked")


def test_a_record_part_opens_whole_and_spares_its_work(make_record, stored, tmp_path):
    parts = shutil.copytree(stored / "parts", tmp_path / "results/record/parts", dirs_exist_ok=True)
    assert make_record() == "Added 0 blocks and 0 fits."
    assert_holds_the_run(parts, stored / "run", tmp_path / "unpacked")
