"""The commands, flags, functions and formulas that the manual of 254ee8d added."""

import io
import json
import subprocess
import sys
from pathlib import Path
from shlex import split

import numpy as np
import pandas as pd
import pytest

import dipstick

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FLAGS = {
    "pool": """formula mean proportion by estimates family quantile event reference levels offset
        weights strata cluster subgroup robust contrast predict margins name test rule level
        n-original n-copy exponentiate format out plot copy-column missing decimal encoding
        sheet""",
    "release": """schema epsilon delta out copies method analysis analyses rows seed dry-run
        encoding sheet""",
    "check": """schema epsilon delta copies method synthesizer analysis analyses family subgroup
        rows rehearsals seed out encoding sheet""",
    "schema": "public out encoding decimal sheet missing",
}
ANALYSES = """
analyses: [y ~ x]
further: [{formula: k ~ x, family: poisson, robust: true, name: counts}]
undeclared: [{formula: y ~ k, subgroup: {x: {minimum: 0, maximum: 2}, g: [b, NA]}}]
"""
MINE = """
def synthesize(table, schema, *, epsilon, delta, rows, seed):
    return table.sample(rows, replace=True, random_state=seed)
"""


@pytest.fixture
def survey(copies):
    rows = np.arange(300)
    return [c.assign(stratum=rows % 3, psu=rows % 30) for c in copies]


def estimates(result):
    return result.table.set_index("term").estimate


@pytest.mark.parametrize("name", FLAGS)
def test_every_flag_is_still_offered(command, name):
    assert {*command(name, "--help").split()} >= {f"--{flag}" for flag in FLAGS[name].split()}


@pytest.mark.parametrize(
    ("formula", "options", "term"),
    [
        ("visits ~ x", {"family": "negative_binomial"}, "x"),
        ("Surv(years, ill) ~ x + strata(g)", {"family": "cox"}, "x"),
        ("y ~ x", {"family": "quantile", "quantile": 0.25}, "x"),
        ("g ~ x", {"family": "multinomial"}, "b: x"),
        ("g ~ x", {"family": "ordinal", "levels": {"g": ["c", "a", "b"]}}, "c|a"),
        ("y ~ x", {"weights": "years", "strata": "stratum", "cluster": "psu"}, "x"),
        ("y ~ x*g", {"subgroup": {"years": {"minimum": 1}}, "name": "mine"}, "x:g[T.b]"),
        ("y ~ scale(x) + poly(years, 2) + C(ill)", {}, "C(ill)[T.1]"),
        ("y ~ bs(x, df=4) + I(years**2)", {}, "bs(x, df=4)[4]"),
        ("y ~ I(x - x.mean())", {}, "I(x - x.mean())"),
    ],
)
def test_the_families_and_their_options(survey, formula, options, term):
    row = dipstick.pool(survey, formula, **options).table.set_index("term").loc[term]
    assert row.lower < row.estimate < row.upper


def test_what_is_derived_from_a_result(copies):
    result = dipstick.pool(copies, "y ~ x + g")
    b = estimates(result)
    gap = result.contrast({"g[T.b]": 1, "g[T.c]": -1})
    assert estimates(gap).item() == pytest.approx(b["g[T.b]"] - b["g[T.c]"])
    at = result.predict({"x": [0, 1], "g": "a"})
    assert estimates(at).tolist() == pytest.approx([b["Intercept"], b["Intercept"] + b["x"]])
    assert estimates(result.margins("x")).item() == pytest.approx(b["x"])


def test_the_flags_of_pool(command, survey):
    files = [f"{j}.csv" for j in range(5)]
    for copy, name in zip(survey, files, strict=True):
        copy.to_csv(name, index=False)
    Path("rows.csv").write_text("x,g\n1,a\n")

    def pooled(flags):
        printed = command("pool", *files, *split(flags), "--format", "csv")
        return pd.read_csv(io.StringIO(printed)).estimate.tolist()

    one, x, b, c = pooled("--formula 'y ~ x + g' --name mine")
    for flags, expected in {
        "--contrast 'g[T.b] - g[T.c]'": b - c,
        "--predict 'x=1, g=b'": one + x + b,
        "--predict rows.csv": one + x,
        "--margins x": x,
    }.items():
        assert pooled(f"--formula 'y ~ x + g' {flags}") == pytest.approx([expected])
    within = [copy[copy.x >= 0] for copy in survey]
    mean = np.mean([np.average(rows.y, weights=rows.years) for rows in within])
    design = "--subgroup 'x>=0' --weights years --strata stratum --cluster psu"
    assert pooled(f"--mean y {design}") == pytest.approx([mean])
    assert pooled("--formula 'y ~ 1' --quantile 0.9") > pooled("--formula 'y ~ 1' --quantile 0.5")
    forwards = pooled("--formula 'g ~ y' --family ordinal --levels g=a,b,c")[0]
    backwards = pooled("--formula 'g ~ y' --family ordinal --levels g=c,b,a")[0]
    assert forwards == pytest.approx(-backwards)


def test_the_steward_s_commands(command, frame):
    frame.to_csv("data.csv", index=False)
    Path("analyses.yaml").write_text(ANALYSES)
    Path("mine.py").write_text(MINE)
    command("schema", "data.csv", "--public", "--out", "schema.json")
    given = split("data.csv --schema schema.json --analyses analyses.yaml --epsilon 2")
    assert "no budget was spent" in command("release", *given, "--delta", "1e-6", "--dry-run")
    mine = "--synthesizer mine.py:synthesize --delta 0 --copies 2 --rehearsals 2 --rows 300"
    command("check", *given, *split(mine), "--out", "check.csv", "--out", "check.json")
    assert any(name.endswith("_mcse") for name in pd.read_csv("check.csv"))
    assert "counts" in Path("check.json").read_text()


def test_check_from_python(frame, schema, tmp_path):
    found = dipstick.check(frame, schema, epsilon=2, copies=2, rows=300, rehearsals=2)
    assert found.table.truth.tolist() == pytest.approx(frame[["y", "x", "k"]].mean().tolist())
    found.write(tmp_path / "check.json")
    assert json.loads((tmp_path / "check.json").read_bytes())


def test_a_release_has_the_manifest_s_keys_and_pools_as_it_is(frame, schema, later):
    analyses = ["y ~ x", {"formula": "y ~ 1", "subgroup": {"g": "b"}}]
    schema |= {"rules": ["y >= x - 1"]}
    made = dipstick.release(frame, schema, epsilon=2, delta=1e-6, analyses=analyses)
    now = made.manifest["dipstick"]
    then = json.loads((later / "tailored/datapackage.json").read_bytes())["dipstick"]
    assert now.keys() >= then.keys() and now["method"] == "tailored"
    for key in "guarantee", "keeps":
        assert now[key].keys() >= then[key].keys()
    assert now["declared"][0].keys() >= then["declared"][0].keys()
    assert all((copy.y >= copy.x - 1).all() for copy in made.copies)
    assert dipstick.pool(made, "y ~ x").support == "declared"
    assert dipstick.pool_means(made, "x").support == "general"


def test_the_command_that_fetches_a_public_table(tmp_path):
    call = [sys.executable, "-m", "dipstick.papers.leaderboard.tables", "nhanes", "nhanes.csv"]
    subprocess.run(call, cwd=tmp_path, check=True)
    assert pd.read_csv(tmp_path / "nhanes.csv").shape == (5265, 18)
