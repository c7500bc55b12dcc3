"""Each command, with every flag."""

import io
import json
from pathlib import Path
from shlex import split

import pandas as pd
import pytest

import dipstick


def table(printed):
    return pd.read_csv(io.StringIO(printed))


@pytest.fixture
def files(copies, tmp_path):
    for number, copy in enumerate(copies):
        copy.to_csv(tmp_path / f"copy_{number}.csv", index=False)
    return [f"copy_{number}.csv" for number in range(5)]


def test_help_and_version(command):
    assert command("--version").strip() == f"dipstick {dipstick.__version__}"
    assert all(name in command("-h") for name in ("pool", "release", "check", "study"))
    assert "--formula" in command("pool", "--help")


def test_pool_a_regression(command, files, copies):
    flags = """--formula "ill ~ x + g" --family binomial --event 0 --reference g=b --offset years
        --weights years --robust --test g --test x --rule ts_ppd --level 0.9 --n-original 600
        --exponentiate --format json --out result.txt --plot forest.png"""
    command("pool", *files, *split(flags))
    options = {"event": 0, "reference": {"g": "b"}, "offset": "years", "weights": "years"}
    same = dipstick.pool(
        copies, "ill ~ x + g", "binomial", "ts_ppd", 0.9, 600, exponentiate=True, **options
    )
    result = json.loads(Path("result.txt").read_bytes())
    assert [row["upper"] for row in result["table"]] == pytest.approx(same.table.upper)
    assert result["tests"][0]["statistic"] == pytest.approx(same.test("g").statistic)
    facts = {"rule": "ts_ppd", "level": 0.9, "copies": 5, "n_copy": 300, "n_original": 600}
    assert result.items() >= (facts | {"exponentiated": True}).items()
    assert result.keys() >= {"format_version", "description", "warnings", "methods"}
    assert Path("forest.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("form", "mark"), [("table", "lower 95%"), ("latex", r"\begin{tabular}")])
def test_pool_in_other_formats(command, files, form, mark):
    assert mark in command("pool", *files, "--proportion", "g", "--by", "ill", "--format", form)


def test_pool_a_long_file_as_a_spreadsheet_saved_it(command):
    text = "n;âge\n1;1,5\n1;2,5\n1;-99\n2;3,5\n2;4,5\n"
    Path("long.csv").write_text(text, encoding="cp1252")
    rows = pd.read_csv(io.StringIO(text), sep=";", decimal=",")
    rows.to_excel("long.xlsx", sheet_name="Data", index=False)
    flags = split("--mean âge --copy-column n --missing -99 --format csv")
    for source in "long.csv --encoding cp1252 --decimal ,", "long.xlsx --sheet Data":
        assert table(command("pool", *split(source), *flags)).estimate.tolist() == [3]


def test_pool_estimates(command):
    Path("e.csv").write_text("copy,term,estimate,std_error\n1,dose,1,2\n2,dose,2,2\n3,dose,6,2\n")
    printed = command(*split("pool e.csv --estimates --n-copy 50 --n-original 100 --format csv"))
    assert table(printed).variance.tolist() == pytest.approx([4 / 2 + 7 / 3])


@pytest.fixture
def steward(command, frame, schema):
    frame.to_csv("data.csv", index=False, encoding="utf-16")
    frame[:200].to_excel("data.xlsx", sheet_name="Data", index=False)
    Path("schema.json").write_text(json.dumps(schema))
    return lambda text: command(*split(text), "--schema", "schema.json")


def test_release(steward):
    steward(
        """release data.csv --epsilon 2 --delta 1e-6 --out first --copies 2 --method marginals
        --analysis "y ~ g" --analysis "x ~ k" --rows 4000 --seed 1 --encoding utf-16"""
    )
    details = json.loads(Path("first/datapackage.json").read_bytes())["dipstick"]
    assert (details["method"], details["analyses"]) == ("marginals", ["y ~ g", "x ~ k"])
    assert len(pd.read_csv("first/copy_2.csv")) == 4000
    steward("release data.xlsx --sheet Data --epsilon 2 --delta 1e-6 --out second")
    assert len(list(Path("second").glob("copy_*.csv"))) == 5


def test_check(steward):
    printed = steward(
        """check data.csv --epsilon 2 --epsilon 4 --delta 1e-7 --copies 2 --method moments
        --method marginals --analysis "k ~ x" --family poisson --subgroup g=b --rows 500
        --rehearsals 2 --seed 3 --out page.html --encoding utf-16"""
    )
    assert "marginals" in printed and "k ~ x" in Path("page.html").read_text()
    steward("check data.xlsx --sheet Data --epsilon 2 --copies 2 --rehearsals 2")
    assert Path("check.html").is_file()


def test_study(command):
    command("study", "mine")
    assert Path("mine/Snakefile").is_file() and Path("mine/config.yaml").is_file()
