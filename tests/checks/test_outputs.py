"""The page, the CSV and the JSON of a check, and its comparison of columns."""

import json

import numpy as np
import pandas as pd
import pytest

import dipstick
from dipstick.checks.side_by_side import compare
from dipstick.experiment.scenario import Scenario, Table
from dipstick.schemas.arrays import to_array
from dipstick.schemas.schema import load_schema

NAME, LEVEL = "<img src=x onerror=console.log(1)>" + "w" * 60, "<script>console.log(2)</script>$x$"


@pytest.fixture
def found(frame, schema, one_core):
    schema["fields"][3]["name"] = NAME
    schema["fields"][2]["constraints"]["enum"][2] = LEVEL
    frame = frame.rename(columns={"k": NAME}).replace({"g": {"b": LEVEL}})
    analysis = {"formula": f"y ~ g + `{NAME}`", "name": "=1+1"}
    methods = ["moments", lambda table, schema, **_: 1 / 0]
    options = {"epsilon": 4, "copies": 2, "rehearsals": 3, "rows": 500, "battery": 1}
    return dipstick.check(frame, schema, analyses=[analysis], methods=methods, **options)


def test_the_page_opens_with_the_decision_and_keeps_text_as_text(found, browse, tmp_path):
    found.write(tmp_path / "check.html")
    tab = browse(tmp_path / "check.html")
    assert tab.inner_text("#decision").startswith(found.decision.headline)
    tab.emulate_media(media="print")
    for text in (NAME, LEVEL, "not private", "significantly below 92%", "ZeroDivisionError"):
        assert text in tab.inner_text("body")
    assert LEVEL in repr(found)
    assert (tab.locator("script").count(), tab.locator("img").count()) == (0, 1)


def test_csv_and_json_hold_the_table(found, tmp_path):
    for name in ("check.csv", "check.JSON"):
        found.write(tmp_path / name)
    written = pd.read_csv(tmp_path / "check.csv")
    assert set(written.analysis) == {"'=1+1"}
    np.testing.assert_allclose(written.bias, found.table.bias)
    content = json.loads((tmp_path / "check.JSON").read_bytes(), parse_constant=pytest.fail)
    assert content["format_version"] == 1
    assert content["decision"]["candidate"] == {"method": "moments", "epsilon": 4, "m": 2}
    assert [row["failed"] for row in content["table"]] == found.table.failed.tolist()
    assert content["table"][-1]["coverage"] is None


def test_a_term_cannot_start_a_second_cell(found, tmp_path):
    found.table["term"] = "g[T.a;=1+1]"
    found.write(tmp_path / "check.csv")
    assert '"g[T.a;=1+1]"' in (tmp_path / "check.csv").read_text("utf-8")


def test_columns_are_compared(schema):
    rng = np.random.default_rng(0)
    y = np.where(np.arange(400) < 200, 0, rng.uniform(0, 3, 400))
    stand_in = np.column_stack([y, rng.uniform(-2, 2, 400), np.arange(400) % 2, np.full(400, 3)])
    copy = np.column_stack([rng.normal(size=100), [np.nan] * 100, [0, 1, 2, 2] * 25, [3, 9] * 50])
    scenario = Scenario.of(load_schema(schema), [], lambda: Table(stand_in))
    y, x, g, k = (column.shares for column in compare(scenario, copy))
    assert y[0][:3] == ("≤ 0", 0.5, np.mean(copy[:, 0] <= 0))
    assert x[-1][:3] == ("(missing)", 0, 1)
    assert g[2] == ("b", 0, 0.5, pytest.approx(3 * (2 * 0.25 * 0.75 / 100) ** 0.5))
    assert k[-1][:3] == ("(out of bounds)", 0, 0.5)
    for shares in (y, x, g):
        np.testing.assert_allclose(np.sum([share[1:3] for share in shares], axis=0), 1)


@pytest.mark.parametrize("rows", [50, 1000, 20_000])
def test_sampling_alone_seldom_makes_a_column_poor(frame, schema, rows):
    rng, public = np.random.default_rng(0), load_schema(schema)
    table = Table(to_array(frame, public))
    copies = (rng.choice(table.draw(rows, rng), rows) for _ in range(25))
    columns = [c for copy in copies for c in compare(Scenario.of(public, [], lambda: table), copy)]
    assert np.mean([any(share.poor for share in c.shares) for c in columns]) <= 0.05
