import json

import numpy as np
import pytest

from dipstick.cli.main import main
from dipstick.schemas.arrays import to_array
from dipstick.schemas.confidential import read_data
from dipstick.schemas.schema import load_schema

TABLE = """age;pay;code;town;died;day;seen
41;1.234,5;007;Secretville;TRUE;13/02/2020;2020-01-01 10:30
-9;87,25;12;Ash;FALSE;01/03/2020;2020-01-02 00:00
"""


@pytest.fixture
def draft(tmp_path):
    def draft(*options, text=TABLE):
        (tmp_path / "t.csv").write_text(text)
        with pytest.raises(SystemExit) as end:
            main(["schema", str(tmp_path / "t.csv"), "--missing", "-9", *map(str, options)])
        return end.value.code

    return draft


def test_a_template_holds_no_value_of_the_table_and_says_what_to_fill_in(draft, capsys):
    assert draft() == 0
    text = capsys.readouterr().out
    assert not any(value in text for value in ("41", "87", "007", "Secret", "2020"))
    types = [field["type"] for field in json.loads(text)["fields"]]
    assert types == ["integer", "number", "string", "string", "boolean", "date", "datetime"]
    with pytest.raises(ValueError, match=r"'age'.*'seen': it has no minimum.*\n.*'town': .*enum"):
        load_schema(json.loads(text))


@pytest.mark.filterwarnings("error")
def test_a_public_table_meets_its_own_schema(draft, tmp_path):
    out = tmp_path / "s.json"
    assert draft("--public", "--out", out) == 0
    schema = load_schema(out)
    array = to_array(read_data(tmp_path / "t.csv", schema, None, None), schema)
    np.testing.assert_equal(array[:, :5], [[41, 1234.5, 0, 1, 1], [np.nan, 87.25, 1, 0, 0]])
    assert schema.fields[5].constraints.maximum == "2020-03-01"
    assert draft("--out", out) == 2 and load_schema(out) == schema


def test_the_order_of_day_and_month_is_not_guessed(draft, capsys):
    draft("--public", text="day\n01/02/2020\n")
    with pytest.raises(ValueError, match=r"'day':.*format"):
        load_schema(json.loads(capsys.readouterr().out))
