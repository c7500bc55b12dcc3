"""A release as the stand-in."""

import json

import numpy as np
import pandas as pd
import pytest

import dipstick
from dipstick.checks.stand_in import from_release
from dipstick.schemas.schema import load_schema

SCHEMA = {
    "fields": [
        {"name": "y", "type": "number", "constraints": {"minimum": -4, "maximum": 6}},
        {"name": "=g", "constraints": {"required": True, "enum": ["+", "NA"]}},
    ],
    "rules": ["y >= -3"],
}
QUICK = {"rehearsals": 2, "battery": 0}


@pytest.fixture(scope="module")
def table():
    g = np.arange(1500) % 3 == 0
    y = np.random.default_rng(0).normal(g).clip(-3)
    return pd.DataFrame({"y": y, "=g": np.where(g, "+", "NA")})


@pytest.fixture(scope="module")
def release(table):
    return dipstick.release(
        table, SCHEMA, epsilon=3, delta=1e-7, copies=2, analyses=["y ~ `=g`"], seed=0
    )


def test_a_release_brings_its_schema_budget_rows_and_analyses(release, tmp_path, one_core, browse):
    found = dipstick.check(release, **QUICK)
    assert (found.decision.candidate[:2], found.delta) == (("tailored", 3), 1e-7)
    assert found.rows == round(release.weighted.dp_weight.sum())
    schema, own = found.scenario.schema, load_schema(SCHEMA)
    assert [f.plain() for f in schema.fields] == [f.plain() for f in own.fields]
    assert schema.rules == own.rules
    with pytest.warns(UserWarning, match="seed"):
        pooled = dipstick.pool(release, "y ~ `=g`").table
    assert (found.table.term.tolist(), found.table.declared.all()) == (pooled.term.tolist(), True)
    np.testing.assert_allclose(found.table.truth, pooled.estimate, atol=0.03)

    release.write(tmp_path / "made")
    stored = dipstick.check(tmp_path / "made", **QUICK)
    np.testing.assert_allclose(stored.table.truth, found.table.truth)
    stored.write(tmp_path / "check.html")
    tab = browse(tmp_path / "check.html")
    assert "cannot show what the release has already lost" in tab.inner_text("#privacy")
    assert "neither it nor this output is private" in tab.inner_text("#privacy")
    assert "spends ε and δ again" in tab.inner_text("#release")
    assert "y ~ `=g`" in tab.text_content("#release")


def test_the_weights_decide_how_often_a_row_stands_in(release):
    weighted = release.weighted.copy()
    weighted.loc[weighted["=g"] == "+", "dp_weight"] *= 6
    frame = from_release(
        type(release)(release.copies, release.manifest, weighted), None, None
    ).frame
    share = np.average(weighted["=g"] == "+", weights=weighted.dp_weight)
    assert share > 0.7 and np.mean(frame["=g"] == "+") == pytest.approx(share, abs=0.01)


def test_a_releases_formula_is_never_run_as_python(release, tmp_path, one_core):
    release.write(tmp_path / "made")
    path = tmp_path / "made" / "datapackage.json"
    package = json.loads(path.read_bytes())
    formula = f"y ~ I(open({str(tmp_path / 'ran')!r}, 'w').tell() + y)"
    package["dipstick"]["declared"][0]["analysis"]["formula"] = formula
    path.write_text(json.dumps(package))
    with pytest.warns(UserWarning, match="is left out"):
        found = dipstick.check(path.parent, **QUICK)
    assert not (tmp_path / "ran").exists() and not found.table.declared.any()


def test_what_cannot_stand_in_is_refused(table, tmp_path):
    fields = {"fields": SCHEMA["fields"]}
    plain = dipstick.release(table, fields, epsilon=3, delta=1e-7, method="moments", seed=0)
    for given, message in [
        ((plain,), "with a weighted table"),
        ((tmp_path / "table.csv",), "as a DataFrame"),
        ((table,), "needs its schema"),
        ((table, SCHEMA), "Name an ε"),
    ]:
        with pytest.raises(ValueError, match=message):
            dipstick.check(*given)
