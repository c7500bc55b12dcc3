import json
import warnings

import numpy as np
import pandas as pd
import pytest

import dipstick
from dipstick.releases.manifest import read_manifest
from dipstick.schemas.arrays import to_array
from dipstick.schemas.schema import load_schema

pytestmark = pytest.mark.filterwarnings("ignore:The noise rivals")
METHODS = pytest.mark.parametrize("method", ["moments", "marginals"])


def release(frame, schema, **settings):
    defaults = {"epsilon": 2, "delta": 1e-6, "seed": 1, "method": "moments"}
    return dipstick.release(frame, schema, **defaults | settings)


def add(schema, name, kind, **constraints):
    schema["fields"].append({"name": name, "type": kind, "constraints": constraints})


def test_a_seed_repeats_the_release_marks_it_and_is_not_stored(frame, schema):
    first, second = (release(frame, schema, seed=987654321) for _ in range(2))
    pd.testing.assert_frame_equal(first.copies[4], second.copies[4])
    assert not first.copies[0].equals(first.copies[1])
    assert not first.manifest["dipstick"]["for_publication"]
    assert "987654321" not in json.dumps(first.manifest) + repr(first)


def test_the_row_count_is_noised_unless_declared(frame, schema):
    sizes = [len(release(frame, schema, seed=s, copies=2).copies[0]) for s in range(12)]
    assert 5 < np.std(sizes) < 35
    assert np.mean(sizes) == pytest.approx(4000, abs=20)
    with pytest.warns(UserWarning, match="4,000 rows but 900"):
        assert {len(copy) for copy in release(frame, schema, rows=900).copies} == {900}


@METHODS
def test_only_the_steward_hears_of_values_outside_the_schema(frame, schema, method):
    settings = {"method": method, "analyses": "y ~ g"}
    dirty = frame.assign(name="Ada").iloc[:3000]
    dirty.loc[:6, "x"], dirty.loc[9, "g"] = 123456.0, "secret"
    with pytest.warns(UserWarning, match="For the steward only") as told:
        made = release(dirty, schema, **settings)
    messages = " ".join(str(warning.message) for warning in told)
    for fact in ("'name'", "'x': 7 outside", "'g': 1 not allowed", "left out, because"):
        assert fact in messages
    assert made.manifest == release(frame, schema, **settings).manifest
    assert list(made.copies[0]) == list(frame)
    assert made.copies[0].x.max() < 10


@METHODS
def test_every_kind_of_column_keeps_its_type_and_its_mean(frame, schema, method, tmp_path):
    rng = np.random.default_rng(1)
    frame = frame.assign(
        empty=np.nan,
        same=7,
        flag=frame.x > 1,
        plan=rng.choice([0, 25, 95], 4000),
        pay=pd.array(np.where(frame.g == "b", None, rng.integers(100, 300, 4000)), "Int64"),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(366, size=4000), "D"),
    )
    add(schema, "empty", "integer", minimum=0, maximum=9)
    add(schema, "same", "integer", minimum=7, maximum=7)
    add(schema, "flag", "boolean")
    add(schema, "plan", "integer", enum=[0, 25, 95])
    add(schema, "pay", "integer", minimum=0, maximum=1000)
    add(schema, "day", "date", minimum="2020-01-01", maximum="2020-12-31")
    made = release(frame, schema, epsilon=50, copies=2, method=method, analyses=["pay ~ g"])
    copy = made.copies[0]
    assert list(map(str, copy.dtypes)) == [
        *("float64", "float64", "category", "int64", "Int64", "int64", "bool", "int64", "Int64"),
        "datetime64[s]",
    ]
    assert copy["empty"].isna().all()
    assert (set(copy.same), set(copy.plan)) == ({7}, {0, 25, 95})
    assert (copy.pay.isna() == (copy.g == "b")).mean() > 0.99
    for name in ("y", "k", "flag", "plan", "pay"):
        assert copy[name].mean() == pytest.approx(frame[name].mean(), abs=0.1 * frame[name].std())
    assert abs((copy.day.mean() - frame.day.mean()).days) < 10
    made.write(tmp_path / "out")
    stored = pd.read_csv(tmp_path / "out" / "copy_1.csv", dtype=str)
    assert stored.day.str.fullmatch(r"\d{4}-\d\d-\d\d").all()
    assert stored.pay.dropna().str.fullmatch(r"-?\d+").all()


@pytest.mark.parametrize("method", ["tailored", "marginals"])
def test_the_files_meet_the_schema_that_the_manifest_gives_them(method, tmp_path):
    moment = {"minimum": "01/01/2020 00:00", "exclusiveMaximum": "02/01/2020 00:00"}
    labelled = [{"value": 2, "label": "Much"}, {"value": 1, "label": "Little"}]
    fields = [
        {"name": "at", "type": "datetime", "format": "%d/%m/%Y %H:%M", "constraints": moment},
        {"name": "pain", "type": "integer", "categories": labelled},
        {"name": "sign", "categories": [{"value": "+", "label": "Plus"}, "'+"]},
        {"name": "w", "type": "number", "constraints": {"exclusiveMinimum": 0, "maximum": 1}},
    ]
    rows = [("01/01/2020 23:59", "1", "+", "0"), ("01/01/2020 09:30", "2", "'+", "1")] * 500
    table = pd.DataFrame(rows, columns=["at", "pain", "sign", "w"])
    with pytest.warns(UserWarning, match="clipped"):
        made = release(table, {"fields": fields}, method=method, epsilon=50, copies=2, accept="w")
    made.write(tmp_path)

    stored = pd.read_csv(tmp_path / "copy_1.csv", dtype=str)
    assert stored["at"].str.fullmatch(r"2020-01-01T\d\d:\d\d:\d\d").all()
    with warnings.catch_warnings(action="error"):  # as for any value that breaks a schema
        to_array(stored, load_schema(made.manifest["resources"][0]["schema"]))
    assert list(read_manifest(tmp_path).fields["sign"].levels.values()) == ["+", "'+"]
    assert read_manifest(tmp_path).fields["pain"].categorical
    # Without it, `frictionless validate` rejects a row whose every value is missing.
    assert all(copy["dialect"]["skipBlankRows"] for copy in made.manifest["resources"])


def test_a_table_with_nothing_to_model_is_released():
    schema = {"fields": [{"name": "c", "constraints": {"enum": ["a"], "required": True}}]}
    assert set(release(pd.DataFrame({"c": ["a"] * 500}), schema).copies[0].c) == {"a"}


def test_a_hopeless_release_comes_with_a_warning(frame, schema):
    with pytest.warns(UserWarning, match="mostly noise"):
        made = release(frame[:60], schema, epsilon=0.5)
    assert made.manifest["dipstick"]["mostly_noise"] is True
    assert release(frame, schema, epsilon=20).manifest["dipstick"]["mostly_noise"] is False
    add(schema, "z", "number", minimum=-2, maximum=2)
    with pytest.warns(UserWarning, match="keep no dependence"):
        release(frame.assign(z=0), schema, method="marginals")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "copula_shirley"}, "only private methods"),
        ({"epsilon": float("nan")}, "epsilon"),
        ({"epsilon": float("inf")}, "epsilon"),
        ({"delta": 0}, "delta"),
        ({"copies": 1}, "copies"),
        ({"copies": 2.5}, "whole number"),
        ({"rows": 0}, "rows"),
        ({"seed": -1}, "seed"),
        ({"analyses": ["y ~ age"]}, "'age', which is not in the schema"),
        ({"analyses": {"formula": "y ~ x", "strata": "g"}}, "has strata 'g'. A release cannot"),
        ({"analyses": [{"formula": "y ~ x", "cluster": "k"}]}, "has cluster 'k'. A release cannot"),
    ],
)
def test_bad_settings_are_named(frame, schema, settings, message):
    with pytest.raises(ValueError, match=message):
        release(frame, schema, **settings)


@pytest.mark.parametrize(
    ("rules", "method", "message"),
    [(["x > 1", "x < 0"], "moments", "No row"), (["y >= x"], "marginals", "cannot keep")],
)
def test_rules_that_cannot_be_kept_are_refused_before_a_row_is_read(schema, rules, method, message):
    with pytest.raises(ValueError, match=message):
        release("no table", schema | {"rules": rules}, method=method)


def test_names_and_levels_stay_text_in_a_spreadsheet(tmp_path):
    schema = {"fields": [{"name": "@g", "constraints": {"enum": ["=1+1", "-1"]}}]}
    release(pd.DataFrame({"@g": ["=1+1", "-1"] * 500}), schema).write(tmp_path)
    stored = pd.read_csv(tmp_path / "copy_1.csv", dtype=str)
    package = json.loads((tmp_path / "datapackage.json").read_text())
    (described,) = package["resources"][0]["schema"]["fields"]
    assert set(stored["'@g"]) == set(described["constraints"]["enum"]) == {"'=1+1", "-1"}


@pytest.mark.filterwarnings("ignore:The full table")
def test_the_copies_are_no_larger_than_the_rows_that_were_kept():
    rng = np.random.default_rng(0)
    survey = pd.DataFrame(rng.choice(["a", "b"], (4000, 20))).add_prefix("q")
    survey = survey.mask(rng.random(survey.shape) < 0.01)
    schema = {"fields": [{"name": name, "constraints": {"enum": ["a", "b"]}} for name in survey]}
    with pytest.warns(UserWarning, match="rows are left out"):
        made = release(survey, schema, method="marginals", copies=2)
    assert len(made.copies[0]) == pytest.approx(len(survey.dropna()), abs=100)
    with pytest.warns(UserWarning, match="left out|but 4,000 were declared") as told:
        release(survey, schema, method="marginals", copies=2, rows=4000)
    assert any("wrong width" in str(warning.message) for warning in told)


def test_a_level_that_pandas_took_for_missing_is_mentioned(frame, schema):
    with pytest.warns(UserWarning, match="'g'.*'None', 'NA'.*keep_default_na"):
        release(frame.assign(g=frame.g.where(frame.g == "b")), schema, copies=2)
