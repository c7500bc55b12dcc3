import numpy as np
import pandas as pd
import pytest

from dipstick.schemas.arrays import to_array
from dipstick.schemas.confidential import read_data
from dipstick.schemas.schema import load_schema

BOUNDS = {"minimum": 0, "maximum": 5000}


def one_field(**field):
    return load_schema({"fields": [{"name": "pay", **field}]})


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"type": "number", "constraints": {"minimum": 0}}, "no maximum"),
        ({"type": "integer"}, "no minimum and no maximum"),
        ({"type": "string"}, "identifier"),
        ({"type": "geopoint"}, "'number'"),
        ({"type": "number", "constraints": {"minimum": 2, "maximum": 1}}, "above its maximum"),
        ({"type": "number", "constraints": {"minimum": 0, "maximum": float("inf")}}, "inf"),
        ({"type": "integer", "constraints": {"minimum": 0.5, "maximum": 3}}, "0.5"),
        ({"type": "date", "constraints": {"minimum": "1/2/20", "maximum": 3}}, "YYYY-MM-DD"),
        ({"constraints": {"enum": ["a", "a "]}}, "repeats"),
        ({"constraints": {"enum": list(range(501))}}, "limit is 500"),
    ],
)
def test_a_faulty_field_is_named(field, message):
    with pytest.raises(ValueError, match=f"column 'pay'.*{message}"):
        one_field(**field)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"fields": []}', '{"fields": [3]}', "[" * 10**5])
def test_a_file_that_is_no_schema_is_named(tmp_path, text):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(ValueError, match=r"s\.json"):
        load_schema(tmp_path / "s.json")


@pytest.mark.parametrize(
    ("cells", "marks"),
    [
        (["1234.5", "2", "NA"], {}),
        (["1234,5", " 2", ""], {}),
        (["1 234,5", "2e0", None], {}),
        (["1,234.5", "2", "."], {"groupChar": ","}),
        (["1.234,5", "2", "-99"], {"groupChar": ".", "decimalChar": ",", "missingValues": ["-99"]}),
        ([1234.5, 2, -99], {"missingValues": ["-99"]}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_numbers_as_people_write_them(cells, marks):
    schema = one_field(type="number", constraints=BOUNDS, **marks)
    values = to_array(pd.DataFrame({"pay": cells}), schema)
    np.testing.assert_array_equal(values[:, 0], [1234.5, 2, np.nan])


@pytest.mark.parametrize("cell", ["1,234", "1.234,5"])
def test_a_mark_in_doubt_is_not_guessed(cell):
    with pytest.raises(ValueError, match=r"'pay'.*decimalChar"):
        to_array(pd.DataFrame({"pay": [cell, "2"]}), one_field(type="number", constraints=BOUNDS))


@pytest.mark.parametrize(
    ("text", "pay", "other"),
    [
        ("pay;other\n41.935;42,5\n950;3\n", {}, {}),
        ("pay;other\n41.935;42,5\n950;3\n", {"decimalChar": ","}, {"decimalChar": ","}),
        ("pay\tother\n41.935\t42,5\n", {}, {}),
        ("pay;other\n41.935;4\n", {}, {}),
        ("pay,other\n41.935,4\n", {"type": "integer"}, {}),
    ],
)
def test_a_point_that_may_group_thousands_needs_its_group_char(tmp_path, text, pay, other):
    def read(**marks):
        number = {"type": "number", "constraints": {"minimum": 0, "maximum": 10**5}}
        fields = [number | pay | marks | {"name": "pay"}, number | other | {"name": "other"}]
        schema = load_schema({"fields": fields})
        return to_array(read_data(tmp_path / "t.csv", schema, None, None), schema)

    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ValueError, match=r"'pay'.*'41\.935'.*groupChar"):
        read()
    assert read(groupChar=".")[0, 0] == 41_935


def test_three_decimals_are_decimals_where_nothing_says_otherwise():
    schema = one_field(type="number", constraints=BOUNDS)
    assert to_array(pd.DataFrame({"pay": ["41.935"]}), schema).item() == 41.935


@pytest.mark.parametrize(
    ("field", "remedy"),
    [
        ({"type": "boolean"}, "trueValues"),
        ({"constraints": {"enum": ["a"]}}, "List its levels"),
        ({"type": "integer", "constraints": BOUNDS}, "bareNumber"),
    ],
)
def test_a_column_with_no_readable_value_is_refused(field, remedy):
    with pytest.raises(ValueError, match=f"No value in column 'pay', such as '€5'.*{remedy}"):
        to_array(pd.DataFrame({"pay": [None, "€5", "€6"]}), one_field(**field))
    assert np.isnan(to_array(pd.DataFrame({"pay": [None, "NA"]}), one_field(**field))).all()


def test_the_steward_is_told_of_rows_that_break_a_rule():
    field = {"name": "pay", "type": "number", "constraints": BOUNDS}
    with pytest.warns(UserWarning, match='2 rows break the rule "pay != 3"'):
        to_array(
            pd.DataFrame({"pay": [3, 4, 3]}),
            load_schema({"fields": [field], "rules": ["pay != 3"]}),
        )


def test_dates_in_another_form_need_their_format():
    dated = {"type": "date", "constraints": {"minimum": "1970-01-01", "maximum": "1971-01-01"}}
    table = pd.DataFrame({"pay": ["01/02/1970"]})
    assert to_array(table, one_field(**dated, format="%d/%m/%Y")).item() == 31
    with pytest.raises(ValueError, match=r"'pay'.*format"):
        to_array(table, one_field(**dated))


def test_an_accent_matches_in_either_unicode_form():
    schema = one_field(constraints={"enum": ["tea", "caf\u00e9"]})
    assert to_array(pd.DataFrame({"pay": ["cafe\u0301"]}), schema).item() == 1


@pytest.mark.filterwarnings("ignore:For the steward")
@pytest.mark.parametrize(
    ("field", "codes"),
    [
        ({"categories": ["no", "non smoker"]}, {"No": 0, "NON\u00a0 Smoker": 1, "nonsmoker": 1}),
        ({"categories": ["a", "A", "Straße"]}, {"a": 0, "A": 1, "STRASSE": 2}),
        ({"categories": ["ab", "AB"]}, {"AB": 1, "Ab": np.nan}),
        ({"categories": ["Na", "N/A"]}, {"nA": 0, "NA": np.nan, "n/a": 1}),
        ({"categories": ["Lost"], "missingValues": ["lost"]}, {"Lost": 0, "lost": np.nan}),
        ({"type": "boolean", "trueValues": ["Yes"]}, {"YES": 1, "fAlse": 0}),
        ({"type": "integer", "categories": [{"value": 4, "label": "Much"}]}, {"much": 0, "4": 0}),
    ],
)
def test_case_and_spaces_make_no_other_level_unless_the_schema_has_both(field, codes):
    values = to_array(pd.DataFrame({"pay": list(codes)}), one_field(**field))
    np.testing.assert_array_equal(values[:, 0], list(codes.values()))


def test_too_many_fields_are_counted():
    with pytest.raises(ValueError, match="fields: there are 201, and the limit is 200"):
        load_schema({"fields": [{"name": f"x{j}", "type": "boolean"} for j in range(201)]})


def test_an_absent_column_is_named(frame, schema):
    with pytest.raises(ValueError, match="no column 'x'"):
        to_array(frame.drop(columns="x"), load_schema(schema))


@pytest.mark.filterwarnings("ignore:For the steward")
@pytest.mark.parametrize(
    ("field", "cells"),
    [
        ({"type": "integer", "constraints": BOUNDS}, [True, False]),
        ({"type": "number", "groupChar": ".", "constraints": BOUNDS}, [1.125, 2.5]),
        ({"type": "boolean", "trueValues": ["y"], "falseValues": ["n"]}, [True, False]),
        ({"constraints": {"enum": ["1", str(2**60 + 1)]}}, [1, 2**60 + 1]),
    ],
)
def test_one_row_cannot_change_the_others_through_the_columns_dtype(field, cells):
    def read(cells):
        return to_array(pd.DataFrame({"pay": cells}), one_field(**field))[:2, 0]

    assert np.isfinite(read(cells)[0])
    for extra in (None, "oops"):
        np.testing.assert_array_equal(read([*cells, extra]), read(cells))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("field", "cells", "expected"),
    [
        ({"type": "boolean"}, ["1.0", "0.0", "NA"], [1, 0, np.nan]),
        ({"constraints": {"enum": [1, " 2", "NA"]}}, ["1.0", "2", "NA"], [0, 1, 2]),
        ({"type": "integer", "missingValues": ["-99"]}, ["-99.0", "1.0"], [np.nan, 1]),
        ({"type": "date", "constraints": {"enum": ["1970-01-02"]}}, ["NA"], [np.nan]),
        (
            {"type": "date", "format": "%d/%m/%Y %z", "constraints": {"enum": ["1970-01-02"]}},
            ["02/01/1970 +0000", "02/01/1970 -0100"],
            [0, 0],
        ),
    ],
)
def test_cells_as_other_programs_write_them(field, cells, expected):
    values = to_array(pd.DataFrame({"pay": cells}), one_field(**{"constraints": BOUNDS} | field))
    np.testing.assert_array_equal(values[:, 0], expected)


@pytest.mark.parametrize(
    ("cell", "marks"), [("1 2", {}), ("1,5", {"decimalChar": "."}), ("1,5", {"groupChar": ","})]
)
def test_digits_that_are_not_in_groups_are_not_run_together(cell, marks):
    schema = one_field(type="number", constraints=BOUNDS, **marks)
    with pytest.warns(UserWarning, match=f"such as '{cell}'"):
        assert np.isnan(to_array(pd.DataFrame({"pay": [cell, "1"]}), schema)[0])


def test_a_workbooks_numbers_ignore_the_schemas_marks(tmp_path):
    schema = one_field(type="number", constraints=BOUNDS, groupChar=".", decimalChar=",")
    pd.DataFrame({"pay": [1.125, 2.5, "1.234,5"]}).to_excel(tmp_path / "t.xlsx", index=False)
    array = to_array(read_data(tmp_path / "t.xlsx", schema, None, None), schema)
    assert array[:, 0].tolist() == [1.125, 2.5, 1234.5]


def test_a_level_cannot_also_mean_missing():
    field = {"name": "land", "constraints": {"enum": ["NA", "ZA"]}}
    with pytest.raises(ValueError, match="'land', 'NA' is both"):
        load_schema({"fields": [field], "missingValues": ["NA"]})
    load_schema({"fields": [field | {"missingValues": [""]}], "missingValues": ["NA"]})
