import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
JOB = """
import os
from dipstick.runs.machine import claim_gpu
claim_gpu()
print(os.environ.get("CUDA_VISIBLE_DEVICES"), flush=True)
input()
"""


@pytest.fixture
def start_job(tmp_path):
    """Start a job that keeps its card, and give the process and the card."""
    with ExitStack() as running:

        def start(**variables):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            variables["PYTHONPATH"] = str(ROOT / "src")
            job = running.enter_context(
                subprocess.Popen([sys.executable, "-c", JOB], cwd=tmp_path, env=variables, **pipes)
            )
            running.callback(job.kill)
            return job, job.stdout.readline().strip()

        yield start


def test_jobs_take_the_cards_in_turn_and_a_killed_job_frees_its_own(start_job):
    jobs, cards = zip(*(start_job(CUDA_VISIBLE_DEVICES="2,5") for _ in range(3)), strict=True)
    assert cards == ("2", "5", "2")
    jobs[1].kill()
    jobs[1].wait()
    assert start_job(CUDA_VISIBLE_DEVICES="2,5")[1] == "5"


def test_the_driver_lists_the_cards_when_nothing_narrows_them(start_job, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a\necho GPU-b\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert [start_job(PATH=str(tmp_path))[1] for _ in range(2)] == ["GPU-a", "GPU-b"]


def test_a_card_that_a_cluster_assigned_is_left_alone(start_job):
    assert [start_job(CUDA_VISIBLE_DEVICES="0")[1] for _ in range(2)] == ["0", "0"]


RATTLER = """
import atexit, os, pathlib
atexit.register(os.abort)  # as its threads may, once the interpreter shuts down

class VirtualPackage:
    detect = list

async def solve(*_, **__):
    if os.environ["FAULT"] == "solve":
        raise RuntimeError("no network")

async def install(packages, prefix, **_):
    conda = pathlib.Path(prefix, "condabin", "conda")
    conda.parent.mkdir()
    conda.write_text(f"#!/bin/sh\\nexit {int(os.environ['FAULT'] == 'conda')}")
    conda.chmod(0o755)
"""


@pytest.mark.parametrize(
    ("fault", "status", "said"), [("", 0, ""), ("solve", 1, "no network"), ("conda", 1, "non-zero")]
)
def test_installing_conda_fails_only_when_conda_does_not_work(fault, status, said, tmp_path):
    (tmp_path / "rattler.py").write_text(RATTLER)
    done = subprocess.run(
        [sys.executable, ROOT / "workflow/scripts/install_conda.py", tmp_path],
        env=os.environ | {"PYTHONPATH": str(tmp_path), "FAULT": fault},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status
    assert said in done.stderr
