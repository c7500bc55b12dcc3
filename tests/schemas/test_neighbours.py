"""What the guarantee needs of the readers: one more row changes one encoded row, or is refused."""

import csv
import gzip
from collections import Counter
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pytest

from dipstick.formats.read import read_table
from dipstick.schemas.arrays import to_array
from dipstick.schemas.confidential import read_data
from dipstick.schemas.schema import load_schema

pytestmark = pytest.mark.filterwarnings("ignore:For the steward")

NUMBER = {"type": "number", "constraints": {"minimum": 0, "maximum": 10**5}}
FIELDS = {
    "x": NUMBER,
    "y": NUMBER,
    "g": {"constraints": {"enum": ["007", "7", "a b c d", "0.1"]}},
    "t": {
        "type": "datetime",
        "format": "%d/%m/%Y %H:%M:%S.%f",
        "constraints": {"minimum": "1500-01-01", "maximum": "2030-01-01"},
    },
}
CELLS = {
    "x": ["1", "2.5", "1.250", "", "NA"],
    "y": ["3", "40", "", "1e2"],
    "g": ["007", "7", "a b c d", ""],
    "t": ["01/02/1600 00:00:00.5", "03/04/2020 10:00:00.25", ""],
    "note": ["ok", '"a, b"', '"5"" nail"', "5' 10\"", ""],
}
ODD = [
    *('"', '"open', 'shut"', '""', '"a""', ' "', "\0", "\r", "\ufeff", "\x1a", "\u2028", "\\"),
    *("1,5", "1.234,5", "1;2", "1\t2", "x", "y", "Total", "Note: of", "TRUE", "1e999", "sep=;"),
    *("01/02/2020 00:00:00.123456789", "2020-01-01T00:00+05:00", "now"),
]


def schema_of(names):
    return load_schema({"fields": [{"name": name, **FIELDS[name]} for name in names]})


def encoded(path, schema):
    """The multiset of coded rows, or None for a refusal."""
    try:
        array = to_array(read_data(path, schema, None, None), schema)
    except ValueError:
        return None
    return Counter(map(tuple, np.nan_to_num(array, nan=-1).tolist()))


def accepted_as_neighbours(before, after, added):
    if before is None or after is None:
        return False
    assert not before - after and (after - before).total() <= 1, added
    return True


def odd_row(rng, header):
    """A header in another order, a record with odd cells, or odd cells alone."""
    if (kind := rng.random()) < 0.15:
        return list(rng.permutation(header)[: rng.integers(1, len(header) + 2)])
    cells = [rng.choice(CELLS[name]) for name in header] + [""] * (rng.random() < 0.2)
    cells[rng.integers(len(cells))] = ODD[rng.integers(len(ODD))]
    return cells if kind < 0.85 else cells[: rng.integers(1, 3)]


@pytest.mark.parametrize("seed", range(12))
def test_one_more_line_of_text(tmp_path, seed):
    rng = np.random.default_rng(seed)
    names = [["x", "y", "g", "t"], ["x", "y"], ["y"]][seed % 3]
    header = [*names, "note"] if seed % 2 else names
    separator, end = ",;\t,"[seed % 4], ["\n", "\r\n"][seed // 6]
    rows = [[cells[i % len(cells)] for cells in map(CELLS.get, header)] for i in range(7)]
    if seed in (1, 6):
        rows = [[f"r{i}", *row[:-1], row[-1] or "NA"] for i, row in enumerate(rows)]
    if seed in (3, 4):
        rows = [[*row, ""] for row in rows]
    lines = ["A title"] * (seed % 5 == 0) + [separator.join(row) for row in [header, *rows]]
    path, schema = tmp_path / ("t.csv.gz" if seed == 7 else "t.csv"), schema_of(names)

    def read(lines):
        content = "".join(line + end for line in lines).encode()
        path.write_bytes(gzip.compress(content) if seed == 7 else content)
        return encoded(path, schema)

    before, accepted = read(lines), 0
    for _ in range(30):
        added = (separator if rng.random() < 0.8 else ";").join(odd_row(rng, header))
        at = rng.choice([0, 1, 2, len(lines) // 2, len(lines)])
        accepted += accepted_as_neighbours(before, read([*lines[:at], added, *lines[at:]]), added)
    assert accepted >= 3


def test_one_more_row_of_a_workbook(tmp_path):
    rng, header, path = np.random.default_rng(0), ["x", "y", "g"], tmp_path / "t.xlsx"
    rows = [["A title"], header, [1.25, 3, "007"], ["2.5", None, 7], [None, None, "a b c d"]]

    def read(rows):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([c.strip("\0\x1a") if isinstance(c, str) else c for c in row])
        book.save(path)
        return encoded(path, schema_of(header))

    before, accepted = read(rows), 0
    assert before.total() == 3
    for at in rng.integers(len(rows) + 1, size=30):
        added = list(map(str, odd_row(rng, header)))
        accepted += accepted_as_neighbours(before, read([*rows[:at], added, *rows[at:]]), added)
    assert accepted >= 15


@pytest.mark.parametrize("ending", ["dta", "sav", "parquet"])
@pytest.mark.parametrize("added", [np.nan, 3, 0.1, 1e300])
def test_one_more_row_where_types_and_labels_are_stored(tmp_path, ending, added):
    """The new row takes away the columns' single precision, and has no label."""
    path, labels = tmp_path / f"t.{ending}", {"x": {1: "one", 7: "7"}, "g": {1: "007"}}

    def read(values):
        frame = pd.DataFrame({"x": values, "g": values})
        if ending == "sav":
            pytest.importorskip("pyreadstat").write_sav(frame, path, variable_value_labels=labels)
        elif ending == "dta":
            frame.to_stata(path, value_labels=labels)
        else:
            frame.to_parquet(path)
        return encoded(path, schema_of("xg"))

    for values in (np.float32([1, 7, 0.1]), np.int8([1, 7])):
        assert accepted_as_neighbours(read(values), read(np.append(values, [added])), added)


def test_a_last_row_does_not_bring_back_the_blank_rows_of_a_sas_transport_file(tmp_path):
    def read(cells):
        pytest.importorskip("pyreadstat").write_xport(
            pd.DataFrame({"g": cells}), tmp_path / "t.xpt"
        )
        return encoded(tmp_path / "t.xpt", schema_of("g"))

    assert accepted_as_neighbours(read(["7", "", ""]), read(["7", "", "", "7"]), "7")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["1,ok", "", '3,"he said', "4,ok", '5,"fine"'], "starts on line 4"),
        (['1,"two', 'lines"', '2,5" nail'], "starts on line 2 .* line 4 has a stray"),
        (['1,"two', 'lines"', '2,"open', "end"], "line 4 has a stray"),
        (['1,"5', "2,ok", '3,7"'], "starts on line 2 runs on to line 3"),
        (['1,"5', '3,7"'], "runs on to line 3"),
        (['1,"', '3,"'], "runs on to line 3"),
        (["1,ok\r2,ok"], "line 2 ends with another line break"),
        (["1,ok", "note,x"], "rows 1 and 3 could both be its header"),
        (["1,ok,", "2,ok,a"], "one more cell than its header"),
        (["1,ok", "", "2"], "row 4 has 1 cells"),
    ],
)
def test_a_refusal_says_where(tmp_path, lines, message):
    (tmp_path / "t.csv").write_bytes("\n".join(["x,note", *lines, ""]).encode())
    with pytest.raises(ValueError, match=message):
        read_data(tmp_path / "t.csv", schema_of("x"), None, None)


NOTES = ['Said "fine".\nCall again.', "a\r\nb, c", "a\rb", "ends\n", "\n\nstarts", "plain", ""]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("place", range(5))
def test_a_quoted_line_break_is_part_of_one_record(tmp_path, place, end):
    table = pd.DataFrame({name: range(len(NOTES)) for name in "xyab"})
    table.insert(place, "note", NOTES)
    quoting = csv.QUOTE_NONNUMERIC
    table.to_csv(path := tmp_path / "t.csv", index=False, lineterminator=end, quoting=quoting)
    assert encoded(path, schema_of("xy")) == Counter((i, i) for i in range(len(NOTES)))
    assert read_table(path)["note"][0] == NOTES[0]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("place", range(3))
def test_a_heading_may_be_wrapped(tmp_path, place, end):
    table = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
    table.insert(place, "Notes\n(free text)", "ok")
    table.to_csv(tmp_path / "t.csv", index=False, lineterminator=end)
    assert encoded(tmp_path / "t.csv", schema_of("xy")) == Counter([(1, 3), (2, 4)])


@pytest.mark.parametrize("heading", ['"note', ' "note'])
def test_a_stray_mark_in_the_header_encloses_no_row(tmp_path, heading):
    (tmp_path / "t.csv").write_text(f'x,{heading}\n1,ok\n2,5"\n3,ok\n4,ok\n')
    assert encoded(tmp_path / "t.csv", schema_of("x")) is None


@pytest.mark.parametrize("note", ["a\nb, c, d, e", "a, b, c\n"])
def test_commas_in_the_last_note_are_no_row(tmp_path, note):
    (path := tmp_path / "t.csv").write_text(f'x,y,note\n1,2,ok\n3,4,"{note}"\n')
    assert encoded(path, schema_of("xy")) == Counter([(1, 2), (3, 4)])
    assert read_table(path)["note"][1] == note.strip()


def test_one_more_row_cannot_enclose_all_the_rows_that_have_names(tmp_path):
    (tmp_path / "t.csv").write_text('x,note\n7,"open\na,1,ok\nb,2,5"\n')
    assert encoded(tmp_path / "t.csv", schema_of("x")) is None


@pytest.mark.parametrize(
    ("place", "heading"), [*product(range(3), ["note"]), *product([1, 2], ['"a\nnote"'])]
)
def test_one_more_row_among_quotations(tmp_path, place, heading):
    """Notes are saved properly or just as they were typed, so stray marks often pair up."""
    rng, path, schema = np.random.default_rng(place), tmp_path / "t.csv", schema_of("xy")
    typed = ['"open', '5"', '"', '"a\nb']
    saved = [*typed, "ok", "a\nb", "a\n\nb", "a\n7,8,9\nb"]

    def line(number, note, names=()):
        cells = list(names) or [str(number), str(number + 10)]
        return ",".join([*cells[:place], note, *cells[place:]])

    def row(number):
        quoted = rng.choice(saved).replace('"', '""')
        return line(number, rng.choice(typed) if rng.random() < 0.3 else f'"{quoted}"')

    def read(rows):
        path.write_bytes("\n".join([line(0, heading, "xy"), *rows, ""]).encode())
        return encoded(path, schema)

    accepted = 0
    for rows in [[row(1), row(2)] for _ in range(12)] + [[line(1, "ok"), line(2, '5"')]]:
        if before := read(rows):
            for added, at in product([row(3), line(3, '"open'), line(3, '"a\nb"')], range(3)):
                after = read([*rows[:at], added, *rows[at:]])
                accepted += accepted_as_neighbours(before, after, (rows, added))
    assert accepted >= 10


def test_a_mark_that_groups_digits_is_not_also_a_decimal_one():
    schema = load_schema({"fields": [{"name": "x", "groupChar": ",", **NUMBER}]})
    array = to_array(pd.DataFrame({"x": ["1,234.5", "1,234,5"]}), schema)
    np.testing.assert_equal(array[:, 0], [1234.5, np.nan])


def test_a_wider_first_row_cannot_turn_the_others_into_notes(tmp_path):
    (tmp_path / "t.csv").write_text("note,x\na,1,\nNote: b,2\nNote: c,3\n")
    assert encoded(tmp_path / "t.csv", schema_of("x")) is None


def test_row_names_stay_apart_from_a_last_separator_by_two_rows(tmp_path):
    def read(filled):
        rows = (f"{i + 1},{i + 5},{'1' * (i < filled)}\n" for i in range(4))
        (tmp_path / "t.csv").write_text("x,y\n" + "".join(rows))
        found = encoded(tmp_path / "t.csv", schema_of("xy"))
        return found and min(found)

    assert list(map(read, range(5))) == [(1, 5), None, (5, 1), (5, 1), (5, 1)]


def test_nanoseconds_in_one_row_leave_early_dates_readable():
    cells = ["01/02/1600 00:00:00.5", "01/02/2020 00:00:00.123456789"]
    array = to_array(pd.DataFrame({"t": cells}), schema_of("t"))
    assert array[0, 0] == np.datetime64("1600-02-01", "s").astype(float)
