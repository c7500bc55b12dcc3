"""Properties of Frictionless Table Schema, version 2."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dipstick.tables.schema import load_schema
from dipstick.tables.values import read_data, to_array, to_frame

NUMBER = {"name": "x", "type": "number", "constraints": {"minimum": -5000, "maximum": 5000}}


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
    assert schema_of(some).fields[0].levels == ("c", "a")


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
        (NUMBER, {"primaryKey": "x"}, "primaryKey"),
        (NUMBER, {"foreignKeys": [{"fields": ["x"]}]}, "foreignKeys"),
        (NUMBER, {"Rules": ["x > 0"]}, "Rules"),
        ({"constraints": {"enum": ["a"], "unique": True}}, {}, "unique"),
        ({"constraints": {"enum": ["a"], "jsonSchema": {}}}, {}, "jsonSchema"),
        ({"constraints": {"enum": ["a", "B"], "pattern": "[a-z]"}}, {}, "rule out its level 'B'"),
        ({"type": "integer", "constraints": {"enum": [1, 9], "maximum": 5}}, {}, "level 9"),
        ({"categories": ["a"], "constraints": {"enum": ["b"]}}, {}, "not among its categories"),
        ({"type": "date", "format": "any"}, {}, 'format "any"'),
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
