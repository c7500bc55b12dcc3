import bz2
import datetime
import gzip
import lzma
import sys
from pathlib import Path

import dateutil.tz
import numpy as np
import pandas as pd
import pytest

import dipstick
from dipstick.formats.read import Dialect, read_table
from dipstick.schemas.arrays import to_array
from dipstick.schemas.confidential import read_data
from dipstick.schemas.schema import load_schema

pyreadstat, rdata = map(pytest.importorskip, ("pyreadstat", "rdata"))

TABLE = pd.DataFrame({"AGE": [40.5, np.nan, 7.0], "G": ["b", "NA", "a"]})
AGE = {"name": "AGE", "type": "number", "constraints": {"minimum": 0, "maximum": 99}}
WRITERS = {
    "csv.gz": lambda path: path.write_bytes(gzip.compress(TABLE.to_csv().encode("utf-16"))),
    "tsv.bz2": lambda path: path.write_bytes(bz2.compress(TABLE.to_csv(sep="\t").encode())),
    "CSV.XZ": lambda path: path.write_bytes(lzma.compress(TABLE.to_csv().encode())),
    "sav": lambda path: pyreadstat.write_sav(TABLE, path),
    "zsav": lambda path: pyreadstat.write_sav(TABLE, path, compress=True),
    "por": lambda path: pyreadstat.write_por(TABLE, path),
    "xpt": lambda path: pyreadstat.write_xport(TABLE, path),
    "rds": lambda path: rdata.write_rds(path, TABLE.astype({"G": "string[python]"})),
    "RData": lambda path: rdata.write_rda(
        path, {"n": 3.0, "d": TABLE.astype({"G": "string[python]"})}
    ),
}


def released(path, *fields, **more):
    schema = load_schema({"fields": list(fields), **more})
    return to_array(read_data(path, schema, None, None), schema).T


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, ending):
    WRITERS[ending](path := tmp_path / f"t.{ending}")
    pd.testing.assert_frame_equal(read_table(path, list(TABLE)), TABLE, check_dtype=False)
    array = released(path, AGE, {"name": "G", "constraints": {"enum": ["a", "b", "NA"]}})
    np.testing.assert_equal(array, [[40.5, np.nan, 7], [1, 2, 0]])
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(ValueError, match=r"Cannot read .*t\."):
        read_table(path)


@pytest.mark.parametrize(("ending", "library"), [("sav", "pyreadstat"), ("rds", "rdata")])
def test_an_absent_library_is_named(tmp_path, monkeypatch, ending, library):
    WRITERS[ending](path := tmp_path / f"t.{ending}")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ValueError, match=r"Install dipstick\[formats\]"):
        read_table(path)


@pytest.mark.parametrize("ending", ["csv.gz", "rds"])
def test_a_file_cannot_unpack_to_any_size(tmp_path, monkeypatch, ending):
    monkeypatch.setattr("dipstick.formats.ALWAYS_UNPACKED", 10**6)
    (path := tmp_path / f"t.{ending}").write_bytes(gzip.compress(b"a\n" * 10**6))
    with pytest.raises(ValueError, match="unpacks to more than 1 MB"):
        read_table(path)


@pytest.mark.filterwarnings("ignore:For the steward")
def test_spss_s_declared_missing_codes_and_dates(tmp_path):
    day = datetime.date(1970, 1, 3)
    frame = pd.DataFrame({"AGE": [30, 98, -1], "g": [1, 9, 2], "s": ["a", "?", "b"], "d": day})
    missing = {"AGE": [{"lo": 97, "hi": 99}, -1], "g": [9], "s": ["?"]}
    labels = {"g": {1: "Yes", 2: "No", 9: "Refused"}}
    pyreadstat.write_sav(
        frame, path := tmp_path / "t.sav", missing_ranges=missing, variable_value_labels=labels
    )
    table = read_table(path)
    assert table.isna().sum().tolist() == [2, 1, 1, 0]
    assert list(table["g"].cat.categories) == ["Yes", "No"]
    assert table["d"].dtype.kind == "M"
    dated = {"name": "d", "type": "date", "constraints": {"enum": ["1970-01-01", "1970-01-03"]}}
    np.testing.assert_equal(released(path, AGE, dated), [[30, np.nan, np.nan], [1, 1, 1]])


@pytest.mark.filterwarnings("ignore:For the steward")
def test_r_s_own_classes():
    path = Path(__file__).with_name("classes.RData")  # made by classes.R
    with pytest.raises(ValueError, match=r"'first', 'second'. Choose one with --sheet"):
        read_table(path)
    table = read_table(path, dialect=Dialect(sheet="first"))
    assert table.iloc[1].isna().all()
    assert table.iloc[0].astype(str).tolist() == [
        *("1.0", "é", "1.0", "z", "1600-01-02 00:00:00", "2020-01-02 00:30:00+01:00", "No", "-1.0")
    ]
    assert list(table["factor"].cat.categories) == ["z", "a"]
    with pytest.raises(ValueError, match="'list' holds lists"):
        read_table(path, ["list"])
    day = {"name": "moment", "type": "date", "constraints": {"enum": ["2020-01-02"]}}
    array = released(path, day, {"name": "logical", "type": "boolean"})
    np.testing.assert_equal(array, [[0, np.nan, 0], [1, np.nan, 0]])


def test_r_s_labelled_text_and_text_in_another_encoding():
    path = Path(__file__).with_name("classes.RData")
    assert read_table(path, ["sex"])["sex"].tolist() == ["Male", "Female"]
    with pytest.raises(ValueError, match="--encoding cp1252"):
        read_table(path, ["foreign"])
    assert read_table(path, ["foreign"], dialect=Dialect("cp1252"))["foreign"][0] == "café"


@pytest.mark.filterwarnings("ignore:For the steward")
def test_r_s_times_with_no_zone_keep_their_day_or_are_refused(monkeypatch):
    path = Path(__file__).with_name("classes.RData")
    days = {"name": "local", "type": "date", "constraints": {"enum": ["2020-01-02", "2020-07-01"]}}

    def read_in(zone):
        monkeypatch.setenv("TZ", zone)
        dateutil.tz.gettz.cache_clear()
        return released(path, days)

    np.testing.assert_equal(read_in("Asia/Tokyo"), [[0, 1]])
    with pytest.raises(ValueError, match="'local' has times with no time zone"):
        read_in("UTC")


@pytest.mark.filterwarnings("ignore:In .* is read as numbers")
def test_a_mean_or_a_linear_model_takes_a_labelled_scale_as_numbers(tmp_path):
    labels = {"score": {1: "Never", 2: "2", 6: "Always"}, "year": {1: "2005", 2: "2006", 6: "2010"}}
    paths = [tmp_path / f"{k}.dta" for k in range(2)]
    for k, path in enumerate(paths):
        codes = [1, 2, 6, 1, 2, 6][:: (-1) ** k]
        pd.DataFrame({"score": codes, "year": codes}).to_stata(path, value_labels=labels)
    mean = dipstick.pool_means(paths, "score")
    assert any("1 is 'Never', 6 is 'Always'" in warning for warning in mean.warnings)
    others = dipstick.pool(paths, "score ~ 1"), dipstick.pool_means(paths, "year")
    estimates = [pooled.table["estimate"].item() for pooled in (mean, *others)]
    assert estimates == pytest.approx([3, 3, 2007])


@pytest.fixture
def stata(tmp_path):
    columns = {
        "smoke": ([1, -9, 0, 1], {-9: "Refused", 0: "No", 1: "Yes"}),
        "age": ([30, 90, 41, 90], {90: "90 or older"}),
        "wave": ([1, 2, 1, 2], {1: "10", 2: "20"}),
        "region": ([3, 1, 2, 1], {1: "West", 2: "Other", 3: "Other"}),
    }
    frame = pd.DataFrame({name: values for name, (values, _) in columns.items()})
    frame["dose"] = np.float32([0.1, 0.2, 0.1, -9.9])
    frame.to_stata(tmp_path / "t.dta", value_labels={n: c[1] for n, c in columns.items()})
    return tmp_path / "t.dta"


@pytest.mark.parametrize("mark", ["-9", "Refused"])
def test_a_code_is_made_missing_by_its_number_or_its_label(stata, mark):
    smoke = read_table(stata, ["smoke"], dialect=Dialect(missing=(mark,)))["smoke"]
    assert list(smoke.cat.categories) == ["No", "Yes"] and smoke.isna().tolist() == [0, 1, 0, 0]


def test_partly_labelled_codes_are_numbers_and_codes_may_share_a_label(stata):
    with pytest.warns(UserWarning, match="90 is '90 or older'"):
        table = read_table(stata)
    assert table["age"].mean() == 62.75
    assert table["region"].tolist() == ["Other", "West", "Other", "West"]
    assert table["dose"].tolist() == [0.1, 0.2, 0.1, -9.9]
    ages = read_table(stata, ["age"], codes=["age"])["age"]
    assert list(ages.cat.categories) == ["30", "41", "90 or older"]


@pytest.mark.filterwarnings("error", "ignore:For the steward only. columns that")
@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ({"type": "boolean"}, [1, np.nan, 0, 1]),
        ({"type": "boolean", "trueValues": ["No"], "falseValues": ["Yes"]}, [0, np.nan, 1, 0]),
        ({"constraints": {"enum": ["Yes", "No"]}}, [0, np.nan, 1, 0]),
        ({"constraints": {"enum": ["0", "1"]}, "missingValues": ["Refused"]}, [1, np.nan, 0, 1]),
        (AGE | {"name": "wave"}, [10, 20, 10, 20]),
        (AGE | {"name": "age", "type": "integer"}, [30, 90, 41, 90]),
        (
            {"name": "dose", "type": "number", "constraints": {"enum": [0.1, 0.2]}},
            [0, 1, 0, np.nan],
        ),
        ({"name": "dose", "constraints": {"enum": ["0.1", "0.2"]}}, [0, 1, 0, np.nan]),
        (
            AGE | {"name": "dose", "constraints": {"minimum": 0.1, "maximum": 0.2}},
            [0.1, 0.2, 0.1, np.nan],
        ),
    ],
)
def test_the_schema_picks_the_code_or_the_label(stata, field, expected):
    array = released(stata, {"name": "smoke"} | field, missingValues=["-9", "-9.9"])
    np.testing.assert_equal(array[0], expected)


@pytest.mark.parametrize("ending", ["xlsx", "csv", "ragged.csv"])
def test_notes_under_a_table_are_not_records(tmp_path, ending):
    rows = [["North", 1], ["South East Coast", 2], ["South East Coast", None], [None, None]]
    frame = pd.DataFrame([*rows, ["Source: a survey, 2020", None]], columns=["region", "AGE"])
    path = tmp_path / f"t.{ending}"
    getattr(frame, "to_excel" if ending == "xlsx" else "to_csv")(path, index=False)
    if ending == "ragged.csv":
        path.write_text(path.read_text().replace('2020",', '2020"') + "Note: a, b, c, d\n")
    with pytest.warns(UserWarning, match="left out: 'Source: a survey"):
        assert read_table(path)["region"].tolist() == [row[0] for row in rows[:3]]
    region = {"name": "region", "constraints": {"enum": ["North", "South East Coast"]}}
    with pytest.warns(UserWarning, match="steward.*left out: 'Source: a survey"):
        np.testing.assert_equal(released(path, region, AGE), [[0, 1, 1], [1, 2, np.nan]])


CHILDREN = {1: "0", 2: "1", 3: "2 or more"}
COUNT = {"type": "integer", "constraints": {"minimum": 0, "maximum": 3000}}


def read_labelled(folder, labels, field):
    pd.DataFrame({"x": list(labels)}).to_stata(
        folder / "t.dta", value_labels={"x": labels}, write_index=False
    )
    schema = load_schema({"fields": [{"name": "x"} | field]})
    return to_array(read_data(folder / "t.dta", schema, None, None), schema)[:, 0]


@pytest.mark.parametrize(
    ("labels", "field"),
    [
        (CHILDREN, COUNT),
        (CHILDREN, {"constraints": {"enum": ["1", "2", "3"]}}),
        ({1: "No", 2: "Yes"}, {"type": "boolean"}),
    ],
)
def test_a_column_is_not_read_partly_by_labels_and_partly_by_codes(tmp_path, labels, field):
    with pytest.raises(ValueError, match="neither its codes nor its labels"):
        read_labelled(tmp_path, labels, field)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("labels", "field", "expected"),
    [
        (CHILDREN, COUNT | {"missingValues": ["2 or more"]}, [0, 1, np.nan]),
        (
            CHILDREN,
            COUNT | {"categories": [{"value": k, "label": v} for k, v in CHILDREN.items()]},
            [0, 1, 2],
        ),
        (
            {1: "No", 2: "Yes"},
            {"type": "boolean", "trueValues": ["2"], "falseValues": ["1"]},
            [0, 1],
        ),
        ({0: "No", 1: "Yes"}, {"type": "boolean", "trueValues": ["Yes"]}, [0, 1]),
        ({1: "2005", 2: "2006", 3: "NA"}, COUNT, [2005, 2006, np.nan]),
        ({1: "1,5", 2: "2,5"}, COUNT | {"type": "number", "decimalChar": ","}, [1.5, 2.5]),
        (
            {1: "1970-01-03"},
            {"type": "date", "constraints": {"minimum": "1970-01-01", "maximum": "1971-01-01"}},
            [2],
        ),
    ],
)
def test_labels_that_are_values(tmp_path, labels, field, expected):
    np.testing.assert_equal(read_labelled(tmp_path, labels, field), expected)
