"""`dipstick check`, and the commands of docs/check.md."""

import doctest
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import dipstick
from dipstick.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "check.md"
QUICK = "--rehearsals 2 --rows 1000 --battery 0"
TABLE = f"check rand.csv --schema rand-schema.json --epsilon 2 --copies 2 {QUICK}"


@pytest.fixture(autouse=True)
def _rand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    shutil.copy(DOCS / "examples" / "rand-schema.json", tmp_path)
    runpy.run_path(str(DOCS / "examples" / "rand_table.py"))


@pytest.fixture
def run(capsys):
    def run(line):
        with pytest.raises(SystemExit) as exit_:
            main(shlex.split(line))
        return exit_.value.code, *capsys.readouterr()

    return run


def test_the_manuals_examples(run):
    text = PAGE.read_text("utf-8")
    Path("mine.py").write_text(re.search(r"```python\n(.*?)```", text, re.S)[1])
    commands = re.findall(r"^\$ dipstick ((?:.*\\\n)*.*)", text, re.M)
    assert len(commands) == 3
    made = "release rand.csv --schema rand-schema.json --epsilon 2 --delta 1e-6 --copies 2 --seed 1"
    assert run(f"{made} --out first-release")[0] == 0
    more = "--rehearsals 2 --battery 0 --rows 4000"
    for command in commands:
        # In 1,000 rows, a rare level can drown at the smaller ε.
        code, printed, warned = run(command.replace("\\\n", "") + f" {more}")
        assert (code, "Warning" in warned, "failed" in printed) == (0, False, False), warned
        assert "The stand-in beside one copy" in printed
    assert Path("check.html").is_file()
    failed, attempted = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert not failed and attempted


def test_analyses_come_from_flags_and_a_file_and_go_to_several_files(run):
    listed = {"declared": [{"formula": "log_visits ~ 1", "name": "mean", "family": "gaussian"}]}
    Path("analyses.json").write_text(json.dumps(listed))
    asked = "--analyses analyses.json --analysis 'diseases ~ 1' --subgroup health=good"
    assert run(f"{TABLE} {asked} --family poisson --out a.csv --out b.json")[0] == 0
    table = pd.read_csv("a.csv")
    assert table.family.tolist() == ["poisson", "gaussian"] * 2
    assert table.declared.tolist() == [True, True, False, False]
    assert table.analysis.iloc[-1] == "mean, where health=good"
    assert Path("b.json").is_file() and not Path("check.html").exists()


def test_python_keeps_the_schema_that_it_read():
    table, schema = pd.read_csv("rand.csv"), "rand-schema.json"
    found = dipstick.check(table, schema, epsilon=2, copies=2, rows=300, rehearsals=2, battery=0)
    with pytest.raises(ValueError, match="is an input"):
        found.write(schema)


def test_a_release_whose_fits_all_failed_is_not_recommended(run):
    Path("mine.py").write_text("import sys\nf = lambda table, schema, **_: sys.exit('no \\x1b')")
    code, printed, _ = run(f"{TABLE} --synthesizer mine.py:f")
    assert code == 0
    assert "2 of 2 rehearsals failed (SystemExit: no \\x1b" in printed
    assert not re.search(
        "recommend|Use |dipstick release", printed + Path("check.html").read_text("utf-8")
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out rand.txt", "such as check.html"),
        ("--out rand.csv", "is an input"),
        ("--out old/check.html", "holds a release"),
        ("--out linked.csv", "is an input"),
        ("--out old/notes/check.html", "holds a release"),
        ("--out rand.csv/check.html", "Cannot write rand.csv/check.html"),
        ("--seed -1", "seed must be"),
        ("--seed 1 --seed 2", "--seed is given 2 times"),
        ("--family probit", "probit"),
        ("--synthesizer moments", "FILE.py:FUNCTION"),
        ("--subgroup health=fine", "fair_or_poor"),
        ("--analysis 'health ~ limited'", "cannot be fitted to the stand-in"),
        ("--analysis 'log_visits ~ offset(diseases)'", "`offset`"),
    ],
)
def test_bad_requests_are_refused_in_words_of_its_own(run, flags, message):
    Path("old").mkdir()
    Path("old/datapackage.json").touch()
    Path("linked.csv").hardlink_to("rand.csv")
    code, printed, error = run(f"{TABLE} {flags}")
    assert (code, printed) == (2, "")
    assert message in error
    assert set(re.findall(r"--\w+", error)) <= set(re.findall(r"--\w+", run("check -h")[1]))


def test_the_next_check_has_the_rehearsals_that_the_advice_asks_for(run, monkeypatch):
    monkeypatch.setattr("dipstick.checks.decision.WIDER", 0)  # so the subgroup is worth declaring
    _, printed, _ = run(f"{TABLE} --analysis 'log_visits ~ 1' --subgroup health=good")
    advised, typed = re.findall(r"--rehearsals (\d+)", printed)
    assert advised == typed != "2"


def test_a_zipped_release_must_be_unzipped(run):
    Path("release.zip").touch()
    code, _, said = run("check release.zip")
    assert code == 2 and "Unzip it" in said
