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
BLOCKS = re.findall(r"```console\n(.*?)```", PAGE, re.S)


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    for path in (DOCS / "examples").glob("*.*"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)


def run(block):
    """What the page shows, and what its commands print."""
    command = re.compile(r"^\$ ((?:.*\\\n)*.*\n)", re.M)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", "".join(command.findall(block))],
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    return command.sub("", block), done.stdout


def words(text):
    return re.sub(" +", " ", re.sub(r" *([=<] ?)?\d[\d.,]*", " #", text))


def test_new_releases_from_the_shell_and_from_python():
    """Their noise is new each time, so only the words must match."""
    for block in BLOCKS[:2]:
        shown, printed = map(words, run(block))
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
    assert Path("survival.png").stat().st_size and "placebo" in Path("table1.tex").read_text(
        "utf-8"
    )
    failed, attempted = doctest.testfile(
        str(DOCS / "pool.md"), module_relative=False, encoding="utf-8"
    )
    assert not failed and attempted


def test_the_copies():
    for shown, printed in map(run, BLOCKS[2:]):
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def test_the_original_s_estimate():
    runpy.run_path(str(DOCS / "examples" / "rand_table.py"))
    rows = pd.read_csv("rand.csv").assign(visit=lambda table: (table.any_visit == "yes") * 1)
    fit = smf.logit("visit ~ deductible + limited + health", rows).fit(disp=0)
    ratio, error = np.exp(fit.params.iloc[1]), fit.bse.iloc[1]
    assert f"odds ratio of {ratio:.2f}, with a standard error of {error:.3f}" in PAGE
