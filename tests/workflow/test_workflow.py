"""Snakemake itself, run as users run it, in the real envs."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

from dipstick.papers.audit import SUBJECTS

pytestmark = pytest.mark.workflow
ROOT = Path(__file__).parents[2]
SUMMARY = "results/test/inference/summary.csv"
SIX = {"datasynthesizer", "copula_shirley", "dpgan", "dpctgan", "pategan", "patectgan"}
SMALL = {"only": ["datasynthesizer"], "simulations": ["binary"], "variants": {"library": None}}


def command(folder, *arguments, **inference):
    (folder / "own.json").write_text(json.dumps({"preset": "test", "inference": inference}))
    places = ["-s", ROOT / "Snakefile", "-d", folder, "--conda-prefix", ROOT / ".snakemake/conda"]
    options = [*places, "--configfile", folder / "own.json", "--cores", "2"]
    return [sys.executable, "-m", "snakemake", *options, *arguments]


def snakemake(folder, *arguments, succeeds=True, **inference):
    done = subprocess.run(command(folder, *arguments, **inference), capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stderr[-5000:]
    return done.stdout + done.stderr


def blocks(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("results/*/blocks/*/*/*/[!.]*")}


def replications(folder):
    return pd.read_parquet(folder / "results/test/inference/replications.parquet")


def test_the_test_preset_runs_every_engine_and_builds_its_reports(tmp_path):
    said = snakemake(tmp_path, "all", "equivalence")
    assert said.index(" fits, roughly") < said.index("rule synthesize_copies")
    rows = replications(tmp_path)
    assert " ".join(rows.columns) == (
        "simulation synthesizer variant engine epsilon m replication estimand truth q_obs u_obs "
        "qbar ubar b status reason"
    )
    assert " ".join(pd.read_csv(tmp_path / SUMMARY).columns) == (
        "simulation synthesizer variant epsilon m estimand rule measure value mcse replications"
    )
    for engine in ("fast", "library"):
        assert set(rows[(rows.engine == engine) & (rows.status == "ok")].synthesizer) >= SIX
    assert set(rows[rows.status == "skipped"].epsilon) == {0.005}
    assert not list(tmp_path.glob("results/test/scratch/**/*.rows"))
    assert "Ganev" in (tmp_path / "results/test/report.html").read_text()
    assert (
        "DataSynthesizer"
        in (tmp_path / "results/test/equivalence/figures/margins.html").read_text()
    )
    again = snakemake(tmp_path, "--dry-run")
    assert "Nothing to be done" in again
    assert re.findall(r"(\w+): 0 fits", again) == ["inference", "equivalence", "disparity"]


def test_a_misspelt_key_stops_the_run_before_any_job(tmp_path):
    said = snakemake(tmp_path, succeeds=False, replicatons=3)
    assert "inference.replicatons: there is no such key" in said
    assert "Traceback" not in said
    assert not (tmp_path / "results").exists()


def test_jobs_import_nothing_from_the_users_site_packages(tmp_path, monkeypatch):
    site = tmp_path / "user/lib/python3.11/site-packages"
    site.mkdir(parents=True)
    (site / "numpy.py").write_text("raise ImportError('from the user')")
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "user"))
    snakemake(tmp_path, "results/test/originals/seed1_n1000/binary/0.npy", **SMALL)


def test_a_job_enters_its_env_without_starting_conda(tmp_path, monkeypatch):
    (tmp_path / "trace.sh").write_text("set -x")
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "trace.sh"))
    said = snakemake(tmp_path, "results/envs/core")
    assert "+ ln -s " in said
    assert "shell.posix" not in said
    linked = (tmp_path / "results/envs/core/bin").resolve()
    assert linked == (ROOT / "results/envs/core/bin").resolve()


def test_a_killed_run_resumes_and_more_replications_add_to_it(tmp_path):
    small = SMALL | {"epsilons": [0.1, 1, 10]}
    arguments = command(tmp_path, "--cores=1", SUMMARY, **small)
    with subprocess.Popen(
        arguments, start_new_session=True, stderr=subprocess.PIPE, text=True
    ) as run:
        next(line for line in run.stderr if "Finished" in line and "estimate_copies" in line)
        os.killpg(run.pid, signal.SIGSTOP)
        refusal = snakemake(tmp_path, SUMMARY, succeeds=False, **small)
        os.killpg(run.pid, signal.SIGKILL)
    time.sleep(1)
    assert "Another run is using this directory" in refusal
    finished = blocks(tmp_path)
    assert 0 < len(finished) < 3

    said = snakemake(tmp_path, SUMMARY, "--verbose", **small)
    assert set(re.findall(r"'_job_count': (\d+)", said)) == {str(sys.maxsize)}  # no rate limit
    first, resumed = replications(tmp_path), blocks(tmp_path)
    assert finished.items() <= resumed.items()

    snakemake(tmp_path, SUMMARY, **small, replications=5)
    added = blocks(tmp_path).items() - resumed.items()
    assert [path.stem.rpartition("_")[2] for path, _ in added] == ["2-4"] * 3
    again = replications(tmp_path).query("replication < 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(again, first)

    public = {"datasynthesizer": {"settings": {"bounds": "public"}}}
    planned = snakemake(
        tmp_path, "--dry-run", SUMMARY, **small, replications=5, synthesizers=public
    )
    assert planned.count("rule synthesize_copies") == 3


def test_the_committed_record_redraws_its_claims_and_passes_verification(tmp_path):
    shutil.copytree(ROOT / "results/record/parts", tmp_path / "results/record/parts")
    said = snakemake(tmp_path, "--config", "preset=record")
    assert "synthesize_copies" not in said
    assert "Reproducing Ganev" in (tmp_path / "results/record/article.html").read_text()
    claims = (tmp_path / "results/record/claims.md").read_text()
    assert claims == (ROOT / "docs/results.md").read_text(), "`make record` rewrites the page"

    snakemake(tmp_path, "verify", "--config", "preset=extend", "record={verify_blocks: 2}")
    verdicts = pd.read_csv(tmp_path / "results/extend/verification.csv").verdict
    assert len(verdicts) == 2
    assert set(verdicts) <= {"identical", "consistent"}


def test_the_audits_and_the_benchmarks_rules_run(tmp_path):
    """On their cheapest subject, whose result then stands in for those of the others."""
    scores, timings = tmp_path / "results/test/audit/scores", tmp_path / "results/benchmark/timings"
    score, timing = scores / "marginals_data_bounds.npy", timings / "datasynthesizer.fast.1.json"
    snakemake(tmp_path, *(path.relative_to(tmp_path) for path in (score, timing)))
    for subject in SUBJECTS.keys() - {score.stem}:
        shutil.copy(score, scores / f"{subject}.npy")
    measured = json.loads(timing.read_text()) | {"gflop_per_copy": 1, "peak_gflops": 1}
    kinds, now = ["library", "fast", "block", "ten_blocks"], time.time()
    for name, kind, turn in product(SIX, kinds, [1, 2, 3]):
        if not (path := timings / f"{name}.{kind}.{turn}.json").exists():
            seconds = [8, 9, 30][turn - 1] if kind == "library" else turn**2
            made_up = {"synthesizer": name, "kind": kind, "seconds_per_copy": seconds}
            path.write_text(json.dumps(measured | made_up))
            os.utime(path, (now, now))
    snakemake(tmp_path, "results/test/audit/bounds.csv", "benchmark")
    assert len(pd.read_csv(tmp_path / "results/test/audit/bounds.csv")) == len(SUBJECTS)
    ratios = pd.read_csv(tmp_path / "results/benchmark/engines.csv").filter(like="ratio")
    assert ratios[1:].to_numpy().tolist() == [[3.333, 2.25, 8]] * 5
