import json
import shlex
import sys
from pathlib import Path

import pytest

from dipstick.cli.main import main
from dipstick.privacy.noise import OpenDPNoise

RELEASE = "release data.csv --schema schema.json --epsilon 5 --delta 1e-6 --copies 2"


@pytest.fixture
def run(capsys, frame, schema, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("data.csv", index=False)
    Path("schema.json").write_text(json.dumps(schema))

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def no_measuring(monkeypatch, tmp_path):
    monkeypatch.setattr(OpenDPNoise, "gaussian", None)
    yield
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "schema.json"}


@pytest.mark.parametrize("flags", ["", "--out new/folder", "--method marginals"])
def test_a_dry_run_reads_and_reports(run, frame, no_measuring, flags):
    frame.loc[:6, "x"], frame.loc[:2, "y"] = 9, None
    frame.to_csv("data.csv", index=False)
    code, printed, warned = run(f"{RELEASE} --dry-run --analysis 'y ~ g' --rows 10 {flags}")
    assert code == 0
    assert "Read 4,000 rows" in printed and "Declared: y ~ g (gaussian)" in printed
    assert ["y", "number", "3"] in [line.split()[:3] for line in printed.splitlines()]
    assert "protected is one row" in printed
    assert "7 outside the bounds" in warned and "10 were declared" in warned


def test_a_dry_run_names_the_analyses_that_would_count_as_undeclared(run, no_measuring):
    analyses = "--analysis 'y ~ I(x - x.mean())' --analysis 'g ~ x' --analysis 'y ~ scale(x)'"
    warned = run(f"{RELEASE} --dry-run {analyses}")[2]
    assert warned.count("counts as undeclared") == 2
    assert "row-wise" in warned and "the outcome g has the levels" in warned


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "with --out"),
        ("--out .", "never overwritten"),
        ("--out . --dry-run", "never overwritten"),
        ("--out data.csv/r", "cannot be written"),
        ("--out data.csv/r --dry-run", "cannot be written"),
        (f"--out {'r' * 250}", "cannot be written"),
        ("--out r --method dpgan", "only private methods"),
        ("--out r --analyses absent.yaml", "absent.yaml"),
        ("--dry-run --analysis 'y ~ x + I(2 * x)'", "collinear"),
        ("--out r --analysis 'y ~ x + I(2 * x)'", "collinear"),
        ("--dry-run --seed -1", "seed must be"),
    ],
)
def test_a_bad_request_is_refused_before_any_budget_is_spent(run, no_measuring, flags, message):
    code, _, error = run(f"{RELEASE} {flags}")
    assert code == 2
    assert message in error


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx", "dta"])
def test_an_identifier_that_the_schema_omits_is_checked(run, frame, ending):
    table = frame[:60].assign(record_id=frame.index[:60] // 2, x=99)
    getattr(table, {"xlsx": "to_excel", "dta": "to_stata"}.get(ending, f"to_{ending}"))(
        f"t.{ending}"
    )
    line = f"{RELEASE.replace('data.csv', f't.{ending}')} --dry-run"
    code, _, error = run(line)
    assert code == 2 and "'record_id' repeats" in error and "60 rows have 99" in error
    assert run(f"{line} --one-row-each --accept x")[0] == 0


def test_analyses_come_from_a_file_and_from_flags(run):
    Path("a.yaml").write_text("- y ~ x\n- {formula: k ~ g, family: poisson}\n")
    code, printed, _ = run(f"{RELEASE} --analysis 'y ~ g' --analyses a.yaml --rows 4000 --out r")
    details = json.loads(Path("r/datapackage.json").read_bytes())["dipstick"]
    assert (code, details["analyses"]) == (0, ["y ~ g", "y ~ x", "k ~ g"])
    assert details["declared"][2]["analysis"] == {"formula": "k ~ g", "family": "poisson"}
    assert "covers replacing a row" in printed


def test_pool_warns_of_what_a_release_did_not_keep(run):
    run(f"{RELEASE} --method marginals --analysis 'k ~ g' --out r")
    assert "did not keep" not in run("pool r --format csv --formula 'k ~ g'")[2]
    assert "between 'g' and 'y'" in run("pool r --format csv --formula 'y ~ g'")[2]


@pytest.mark.parametrize("flags", ["--dry-run", "--out r"])
def test_a_missing_library_shows_before_the_table_is_read(run, monkeypatch, flags):
    monkeypatch.setitem(sys.modules, "opendp", None)
    code, _, error = run(f"{RELEASE.replace('data.csv', 'absent.csv')} {flags}")
    assert code == 2 and "Install dipstick[release]" in error
