"""docs/pool.md prints what the product prints."""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "pool.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    shutil.copytree(DOCS / "examples" / "rand-release", tmp_path / "rand-release")
    shutil.copy(DOCS / "examples" / "survey_copies.py", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "block", re.findall(r"```console\n(.*?)```", PAGE, re.S), ids=lambda b: b[:50]
)
def test_commands(block):
    if "survey_*" in block and "survey_copies" not in block:  # an earlier block made them
        runpy.run_path("survey_copies.py")
    command = re.compile(r"^\$ ((?:.*\\\n)*.*\n)", re.M)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", "".join(command.findall(block))],
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    assert doctest.OutputChecker().check_output(
        command.sub("", block), done.stdout, doctest.ELLIPSIS
    ), done.stdout


def test_python():
    failed, attempted = doctest.testfile(
        str(DOCS / "pool.md"), module_relative=False, encoding="utf-8"
    )
    assert not failed and attempted


def test_the_original_s_estimate():
    runpy.run_path(str(DOCS / "examples" / "rand_table.py"))
    rows = pd.read_csv("rand.csv")[::4].assign(visit=lambda table: (table.any_visit == "yes") * 1)
    fit = smf.logit("visit ~ deductible + limited + health", rows).fit(disp=0)
    ratio, error = np.exp(fit.params.iloc[1]), fit.bse.iloc[1]
    assert f"odds ratio of {ratio:.2f}, with a standard error of {error:.3f}" in PAGE
