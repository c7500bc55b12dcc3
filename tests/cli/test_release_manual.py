"""The commands of docs/release.md, run on NHANES and nlswork as its reader would run them."""

import doctest
import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import dipstick
from dipstick.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "release.md"
PEOPLE = "## Several rows a person"
MODEL = "diabetes ~ age + bmi + poverty_ratio"


def without_figures(text):
    """The release has no seed, so the pooled figures vary."""
    return re.sub(r"[<\d][\d.,–%e-]*", "#", text)


def run_commands(section, capsys):
    """The names of the commands that followed the download, each of which printed as shown."""
    download, *blocks = re.findall(
        r"```console\n\$ ((?:[^\n]*\\\n)*[^\n]*\n)(.*?)```", section, re.S
    )
    subprocess.run([sys.executable, *shlex.split(download[0])[1:]], check=True)
    for line, expected in blocks:
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line.replace("\\\n", ""))[1:])
        printed, warned = capsys.readouterr()
        assert stop.value.code == 0, warned
        if line.startswith("dipstick pool"):
            printed, expected = without_figures(printed), without_figures(expected)
        pieces = (re.escape(" ".join(piece.split())) for piece in expected.split("...\n"))
        assert re.fullmatch(".*".join(pieces), " ".join(printed.split())), printed
    return [line.split()[1] for line, _ in blocks]


@pytest.mark.filterwarnings("ignore:Rows with missing values")
def test_from_the_file_to_a_pooled_logistic_model(tmp_path, monkeypatch, capsys, has_r, rscript):
    monkeypatch.chdir(shutil.copytree(DOCS / "examples", tmp_path / "examples"))
    page = PAGE.read_text("utf-8")
    assert Path("nhanes.analyses.yaml").read_text() in page
    commands = run_commands(page.split(PEOPLE)[0], capsys)
    assert commands == ["schema", "release", "release", "pool", "pool"]

    rows = pd.read_csv("nhanes.csv").assign(diabetes=lambda t: t.diabetes.map({"no": 0, "yes": 1}))
    original = smf.logit(MODEL, rows).fit(disp=0)
    pooled = dipstick.pool("published", MODEL, family="binomial").table.set_index("term")
    assert (abs(pooled.estimate - original.params) < 6 * pooled.std_error).all()
    assert (pooled.std_error < 4 * original.bse).all()

    failed, attempted = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert (failed, attempted) == (0, 6)

    if not has_r("survey", "jsonlite"):
        return
    options = {"formula": "systolic ~ age + sex + bmi", "subgroup": "insured=no"}
    ours = dipstick.pool("published", **options).table[["estimate", "std_error", "lower", "upper"]]
    code = "print <- write.csv\n" + re.search(r"```r\n(.*?)```", page, re.S)[1]
    theirs = pd.read_csv(io.StringIO(rscript(code)), index_col=0)
    assert np.abs((ours - theirs.to_numpy()).div(ours.std_error, axis=0)).max(axis=None) < 0.02


@pytest.mark.filterwarnings("ignore:Rows with missing values")
def test_from_a_panel_to_a_clustered_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(DOCS / "examples", tmp_path / "examples"))
    assert run_commands(PAGE.read_text("utf-8").split(PEOPLE)[1], capsys) == ["release", "pool"]
    model = "ln_wage ~ grade + ttl_exp + tenure + south + union"
    rows = pd.read_csv("nlswork.csv").dropna(subset=re.findall(r"\w+", model))
    original = smf.ols(model, rows).fit(cov_type="cluster", cov_kwds={"groups": rows.idcode})
    pooled = dipstick.pool("women", model).table.set_index("term")
    assert (abs(pooled.estimate - original.params) < 6 * pooled.std_error).all()
    assert (pooled.std_error / original.bse).between(0.7, 10).all()
