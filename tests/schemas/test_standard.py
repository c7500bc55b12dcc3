"""Properties of Frictionless Table Schema, version 2."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dipstick.schemas.arrays import to_array, to_frame
from dipstick.schemas.confidential import read_data
from dipstick.schemas.schema import load_schema

NUMBER = {"name": "x", "type": "number", "constraints": {"minimum": -5000, "maximum": 5000}}
DATE = {"type": "date", "constraints": {"minimum": "1970-01-01", "maximum": "1971-01-01"}}


def schema_of(field, **more):
    return load_schema({"fields": [{"name": "x"} | field], **more})


def read(cells, field, **more):
    return to_array(pd.DataFrame({"x": cells}), schema_of(field, **more))[:, 0]


@pytest.mark.filterwarnings("error")
def test_categories_and_labelled_missing_values():
    fruit = [{"value": 5, "label": "pear"}, {"value": 0, "label": "fig"}, {"value": 2}]
    field = {"type": "integer", "categories": fruit, "categoriesOrdered": True}
    missing = [{"value": "-99", "label": "Refused"}]
    np.testing.assert_equal(
        read(["0", "pear", "2", "-99"], field, missingValues=missing), [1, 0, 2, np.nan]
    )
    assert schema_of(field).fields[0].plain()["categories"] == fruit
    some = {"categories": ["c", "b", "a"], "constraints": {"enum": ["a", "c"]}}
    assert schema_of(some).fields[0].levels == ("a", "c")
    assert schema_of(some | {"categoriesOrdered": True}).fields[0].levels == ("c", "a")


@pytest.mark.filterwarnings("error")
def test_a_codebook_may_repeat_a_label_and_list_its_missing_codes():
    codes = [{"value": 1, "label": "Other"}, {"value": 2, "label": "Other"}]
    field = {"type": "integer", "categories": [*codes, {"value": -9, "label": "Refused"}]}
    assert schema_of(field, missingValues=["-9"]).fields[0].plain()["categories"] == codes
    listed = {"type": "integer", "constraints": {"enum": [9, 1, 2]}, "missingValues": ["9"]}
    np.testing.assert_equal(read(["1", "9", "2"], listed), [0, np.nan, 1])


@pytest.mark.parametrize(
    ("field", "bounds"),
    [
        (
            {"groupChar": ".", "constraints": {"minimum": "0.5", "maximum": "1.000,5"}},
            (0.5, 1000.5),
        ),
        ({"constraints": {"minimum": 0, "maximum": 1, "exclusiveMinimum": True}}, (1e-9, 1)),
        ({"constraints": {"minimum": 0, "maximum": 5, "exclusiveMaximum": False}}, (0, 5)),
    ],
)
def test_other_spellings_of_bounds(field, bounds):
    assert schema_of({"type": "number", "decimalChar": ","} | field).fields[0].bounds == bounds


def test_a_given_spelling_of_false_beats_a_default_one_of_true():
    assert read(["1", "true"], {"type": "boolean", "falseValues": ["1"]}).tolist() == [0, 1]


def test_a_decimal_is_a_number_whatever_the_marks():
    assert read([Decimal("1.234")], NUMBER | {"groupChar": "."}).item() == 1.234


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("any", "1970-01-03"),
        ("YYYY-MM-DD", "1970-01-03"),
        ("%d/%m/%Y %H:%M %Z", "03/01/1970 00:30 CET"),
        ("%d/%m/%Y %S.%f", "03/01/1970 01.123456789"),
    ],
)
@pytest.mark.filterwarnings("ignore:For the steward")
def test_formats_of_dates(form, cell):
    np.testing.assert_equal(read([cell, "now"], DATE | {"format": form}), [2, np.nan])


def test_the_format_any_is_refused_where_it_would_take_a_guess():
    with pytest.raises(ValueError, match=r'format "any" .* not supported for .02/01/1970'):
        read(["1970-01-03", "02/01/1970"], DATE | {"format": "any"})


@pytest.mark.filterwarnings("ignore:For the steward")
def test_numbers_that_are_not_bare():
    cells = {"95%": 95, "€95": 95, "EUR 1,234.5": 1234.5, "-$5": -5, "$ -.5": -0.5, "Rs.95": 95}
    cells |= {"1e3 kg": 1000, "(5)": np.nan, "5-": np.nan, "1 to 2": np.nan}
    field = NUMBER | {"bareNumber": False, "groupChar": ","}
    np.testing.assert_equal(read(list(cells), field), list(cells.values()))


@pytest.mark.parametrize(
    ("field", "low", "high", "bounds"),
    [
        ({"type": "integer"}, 0, "10", (1, 9)),
        ({"type": "number"}, 0, 1, (1e-9, 0.999999999)),
        ({"type": "number"}, 1e15 - 1, 1e15, (1e15 - 0.875, 1e15 - 0.125)),
        ({"type": "date", "format": "fmt:%d/%m/%Y"}, "01/02/1970", "1970-03-01", (32, 58)),
        ({"type": "datetime"}, "1970-01-01T00:00:00", "1970-01-01T00:00:00-01:00", (1, 3599)),
    ],
)
def test_exclusive_bounds_become_valid_ends(field, low, high, bounds):
    ends = {"exclusiveMinimum": low, "exclusiveMaximum": high}
    (field,) = schema_of(field | {"constraints": ends}).fields
    assert field.bounds == schema_of(field.plain()).fields[0].bounds == bounds


def test_datetimes_are_whole_seconds_in_utc():
    field = {"type": "datetime", "constraints": {"minimum": "2024-01-01", "maximum": "2025-01-01"}}
    cells = ["2024-01-26T15:00:00.300-05:00", "2024-01-26 20:00", pd.Timestamp("2024-01-26 20:00")]
    frame = to_frame(read([*cells, None], field)[:, None], schema_of(field))
    assert frame["x"].tolist() == [cells[2]] * 3 + [pd.NaT]


@pytest.mark.parametrize(
    ("field", "more", "name"),
    [
        (NUMBER, {"primaryKey": "x", "storage": "on tape"}, "primaryKey"),
        (NUMBER, {"foreignKeys": [{"fields": ["x"]}]}, "foreignKeys"),
        (NUMBER, {"constraints": ["x > 0"]}, "constraints"),
        ({"constraints": {"enum": [0, 1], "unique": True}}, {}, "unique"),
        ({"constraints": {"enum": [0, 1], "requird": True}}, {}, "requird"),
        ({"constraints": {"enum": [0, 1], "pattern": "0"}}, {}, "level '1'"),
        ({"constraints": {"enum": [0, 1], "pattern": r"\p{N}"}}, {}, "not checked"),
        ({"type": "integer", "constraints": {"enum": [0, 1], "minimum": 1}}, {}, "level 0"),
        ({"type": "boolean", "constraints": {"enum": [True]}}, {}, "level False"),
        ({"categories": {"0": "no"}, "constraints": {"enum": [0, 1]}}, {}, "categories"),
    ],
)
def test_what_changes_no_reading_is_named_in_a_warning(field, more, name):
    with pytest.warns(UserWarning, match=name):
        assert read(["0", "1"], field, **more).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("field", "more", "name"),
    [
        (NUMBER, {"Rules": ["x > 0"]}, "Rules"),
        ({"categories": ["a"], "constraints": {"enum": ["b"]}}, {}, "not among its categories"),
        ({"type": "boolean", "trueValues": ["1"], "falseValues": ["1"]}, {}, "overlap"),
        ({"type": "date", "format": "%Q"}, {}, "format is faulty"),
        ({"type": "yearmonth"}, {}, "'yearmonth' is not supported"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(field, more, name):
    with pytest.raises(ValueError, match=name):
        schema_of(field, **more)


def test_a_resource_or_a_package_serves_as_the_schema(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps({"fields": [NUMBER | {"name": "é"}]}))
    mine = {"path": "data/t.csv", "schema": "s.json", "encoding": "cp1252"}
    mine["dialect"] = {"delimiter": ":", "header": True}
    other = {"path": "u.csv", "schema": {"fields": [NUMBER]}}
    (package := tmp_path / "p.json").write_text(json.dumps({"resources": [other, mine]}))
    (table := tmp_path / "t.csv").write_bytes("é:b\n1:2\n".encode("cp1252"))
    schema = load_schema(package, table)
    with pytest.warns(UserWarning, match="left out: 'b'"):
        assert to_array(read_data(table, schema, None, None), schema).item() == 1
    assert load_schema(other).names == ["x"]
    with pytest.raises(ValueError, match="different schemas"):
        load_schema(package, Path("v.csv"))
    with pytest.raises(ValueError, match='"header": False'):
        load_schema(other | {"dialect": {"header": False}})
    with pytest.raises(ValueError, match="descriptor's folder"):
        load_schema({"schema": "../s.json"})
