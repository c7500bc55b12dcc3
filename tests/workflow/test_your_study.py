"""docs/your-study.md, followed to the letter with the package as pip installs it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.workflow
ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/your-study.md").read_text(encoding="utf-8")
STEPS = re.findall(r"(?:`(\S+)`:\n\n)?```\w+\n(.*?)```", PAGE.split("\n## ")[1], re.S)
OWN_ENV = "inference={synthesizers: {mine: {env: envs/datasynthesizer.yaml}}, replications: 2}"


def test_a_newcomer_gets_from_a_csv_to_a_report(tmp_path):
    site, study = tmp_path / "site", tmp_path / "my-study"
    install = ["pip", "install", "--quiet", "--no-deps", "--target", site, ROOT]
    subprocess.run([sys.executable, "-m", "uv", *install, "--python", sys.executable], check=True)
    variables = os.environ | {
        "PYTHONPATH": str(site),
        "PATH": os.pathsep.join([str(site / "bin"), os.environ["PATH"]]),
        "SNAKEMAKE_CONDA_PREFIX": str(ROOT / ".snakemake/conda"),
    }

    def shell(script, folder):
        command = ["bash", "-ec", script]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-5000:]
        return done.stdout + done.stderr

    script = "".join(f"cat >{name} <<'END'\n{text}END\n" if name else text for name, text in STEPS)
    said = shell(script, tmp_path)
    assert len(set(re.findall(r"Activating conda environment: (\S+)", said))) == 1
    assert (study / "results/quick/report.html").exists()
    assert "not private" in (study / "results/quick/article.html").read_text(encoding="utf-8")
    summary = pd.read_csv(study / "results/quick/inference/summary.csv")
    coverage = summary.query("synthesizer == 'mine' and rule == 'tp' and measure == 'coverage_pct'")
    assert list(coverage.replications) == [200] * 4
    assert coverage.value.mean() > 90

    # From another folder, in an env that lacks dipstick's own libraries.
    (tmp_path / "elsewhere").mkdir()
    target = "results/quick/inference/cells.csv"
    options = f"-s {study}/Snakefile --configfile {study}/mine.yaml --config '{OWN_ENV}'"
    shell(f"snakemake {target} --cores 2 {options}", tmp_path / "elsewhere")
    assert list(pd.read_csv(tmp_path / "elsewhere" / target).ok) == [2, 2]
