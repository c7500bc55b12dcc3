import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from dipstick.formats.read import Dialect, read_table

CLEAN = pd.DataFrame(
    {"my age": [40.5, -3.25, 1200.0], "g": ["None", "NA", "é, b"], "n": [1.0, 2, 3]}
)
ROWS = '40.5,None,1\n-3.25,NA,2\n1200,"é, b",3\n'
TEXT = "my age,g,n\n" + ROWS
SEMICOLONS = "my age;g;n\n40,5;None;1\n-3,25;NA;2\n1200;é, b;3\n"
TABS = SEMICOLONS.replace(";", "\t")


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None, text=(), codes=(), **dialect):
        path = tmp_path / "copy.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(
            path, columns, text=text, codes=codes, find_dates=True, dialect=Dialect(**dialect)
        )

    return read


@pytest.mark.parametrize("columns", [None, list(CLEAN)], ids=["all", "named"])
@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("é", "e\u0301"),
        TABS.encode("utf-16"),
        SEMICOLONS,
        SEMICOLONS.replace("1200", "1.200,0"),
        TEXT.replace("1200", '"1,200.0"').replace("-", "−"),
        "sep=;\n" + SEMICOLONS,
        ("Survey, wave 2\n\n" + SEMICOLONS + ";;\n\n").replace("\n", "\r\n").encode("utf-8-sig"),
        '"Survey\nwave 2",,\n,,\n' + TEXT.replace("\n-3", "\n,,\n  \n\n-3"),
        TEXT.replace("\n", ",\n"),
        "my age,g,n\n" + ROWS.replace("\n", ",\n"),
        TEXT.replace(",N", ", N").replace(",g", " , g"),
        '"","my age","g","n"\n"1",40.5,"None",1\n"2",-3.25,"NA",2\n"3",1200,"é, b",3\n',
        '"my age","g","n"\n"1",40.5,"None",1\n"2",-3.25,"NA",2\n"3",1200,"é, b",3\n',
    ],
)
def test_a_file_as_people_save_it_is_the_clean_table(read, content, columns):
    assert_frame_equal(read(content, columns), CLEAN)


@pytest.mark.parametrize("ending", ["parquet", "xlsx", "dta"])
def test_other_formats(tmp_path, ending):
    clean, path = CLEAN.rename(columns={"my age": "age"}), tmp_path / f"copy.{ending.upper()}"
    if ending == "xlsx":
        with pd.ExcelWriter(path, engine="openpyxl") as book:
            pd.DataFrame({"Read me": ["Synthetic"]}).to_excel(book, sheet_name="Notes")
            clean.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
            book.sheets["Data"]["A1"] = "Survey"
    else:
        getattr(clean.set_axis([7, 3, 5]), "to_stata" if ending == "dta" else "to_parquet")(path)
    assert_frame_equal(read_table(path, list(clean)), clean)
    assert read_table(path, ["n"], text=["n"])["n"].tolist() == ["1", "2", "3"]
    marked = read_table(path, ["g", "n"], dialect=Dialect(missing=("NA", "3")))
    assert marked.isna().to_numpy().tolist() == [[0, 0], [1, 0], [0, 1]]
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="Cannot read"):
        read_table(path)


def test_two_likely_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "copies.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="one")
        CLEAN[:2].to_excel(book, sheet_name="two")
    with pytest.raises(ValueError, match=r"'one', 'two'. Choose one with --sheet"):
        read_table(path, ["n"])
    assert len(read_table(path, ["n"], dialect=Dialect(sheet="two"))) == 2


def test_stata_s_value_labels_keep_their_order(tmp_path):
    health = pd.Categorical(["bad", "good"], ["good", "bad"])
    pd.DataFrame({"health": health}).to_stata(tmp_path / "copy.dta")
    assert list(read_table(tmp_path / "copy.dta")["health"].cat.categories) == ["good", "bad"]


def test_stata_s_numbers_with_one_labelled_code_stay_numbers(tmp_path):
    path = tmp_path / "copy.dta"
    pd.DataFrame({"age": [30, 99, 41]}).to_stata(path, value_labels={"age": {99: "refused"}})
    ages = read_table(path, dialect=Dialect(missing=("refused",)))["age"].infer_objects()
    np.testing.assert_equal(ages.to_numpy(), [30, np.nan, 41])


def test_what_cells_become(read):
    frame = read(
        "a,b,c,d\nNA,007,TRUE,null\n1e3,8,false,\n-99.0,9,,x\n", text=["b"], missing=("-99",)
    )
    np.testing.assert_equal(
        frame[["a", "c"]].to_numpy().T, [[np.nan, 1000, np.nan], [1, 0, np.nan]]
    )
    assert frame["b"][0] == "007"
    assert frame["d"].isna().tolist() == [False, True, False]


def test_a_row_with_only_unread_cells_is_kept(read):
    assert read("a,b\n1,2\n,3\n,\n", ["a"])["a"].isna().tolist() == [False, True]


def test_one_column_of_decimal_commas(read):
    assert read("age\n40,1\n35,5\n", ["age"])["age"].tolist() == [40.1, 35.5]


@pytest.mark.parametrize("content", ["a\tb\n1,234\t1\n5\t2\n", 'a,b\n"1,234",1\n5,2\n'])
def test_a_doubtful_mark_is_asked_for(read, content):
    with pytest.raises(ValueError, match=r"'1,234' in column 'a'.*--decimal"):
        read(content)
    assert [read(content, decimal=mark)["a"][0] for mark in ".,"] == [1234, 1.234]


def test_one_column_shows_another_s_mark(read):
    assert read("a\tb\n1,234\t0,5\n")["a"][0] == 1.234
    assert read("a;b\n1.234;0.5\n")["a"][0] == 1.234
    with pytest.raises(ValueError, match="--decimal"):
        read("a\tb\n1.234\t0,5\n")


@pytest.mark.parametrize(
    "form",
    ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d%b%Y", "%B %d, %Y", "%m/%d/%Y %I:%M %p"],
)
def test_dates_are_read_however_they_are_spelt(read, form):
    days = pd.Series(pd.to_datetime(["2021-10-28 13:30", None, "2021-02-01 00:00"]))
    table = read(pd.DataFrame({"t": days.dt.strftime(form), "n": 1}).to_csv(index=False))
    iso = "%Y-%m-%d %H:%M:%S" if "%M" in form else "%Y-%m-%d"
    assert table["t"].equals(days.dt.strftime(iso))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2021", "03/04/2021"], "if the day comes first"),
        (["28/10/21", "29/10/21"], "lack a century"),
        (["28/10/2021", "10/29/2021", "30/10/2021"], "one style"),
        (["44497", "44498.5"], "lost their format"),
    ],
)
def test_doubtful_dates_are_refused_unless_they_are_levels(read, cells, message):
    content = "visitDate,n\n" + "".join(f"{cell},1\n" for cell in cells)
    with pytest.raises(ValueError, match=f"'visitDate'.*{message}"):
        read(content)
    assert read(content, codes=["visitDate"])["visitDate"].nunique() == len(cells)


def test_codes_and_amounts_are_no_dates(read):
    table = read("code,update_cost,day\n1.20.300,44497,3\n2.30.400,44498,4\n")
    assert table.iloc[0].tolist() == ["1.20.300", 44497, 3]


@pytest.mark.parametrize("ids", ['"{""ImportId"":""startDate""}","{""ImportId"":""Q""}"\n', ""])
def test_the_questions_of_a_qualtrics_export_are_no_records(read, ids):
    content = f'StartDate,Q1\nStart Date,"Your age,\nin years"\n{ids}2021-01-01,30\n2021-01-02,41\n'
    assert read(content, ["Q1"])["Q1"].tolist() == [30, 41]


def test_a_row_of_questions_is_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="left out: 'Age\\?'"):
        assert read("Q1,Q2\nAge?,Do you cycle?\n24,Yes\n32,No\n")["Q1"].tolist() == [24, 32]
    for rows in "24,Why not?\n32,No\n", "Ann,Why not?\nAnn,No\n":
        assert len(read("Q1,Q2\n" + rows)) == 2


def test_an_amount_to_date_is_no_date(read):
    assert read("income_to_date\n41000\n45000\n")["income_to_date"].sum() == 86000


def test_a_named_encoding(read):
    assert_frame_equal(read(TEXT.encode("cp1252"), encoding="cp1252"), CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("my age,g,n\n", "no rows"),
        (TEXT.encode("cp1252"), "--encoding cp1252"),
        (TEXT.replace("my age", "My Age"), "Did you mean 'My Age'"),
        ("my age,g,g\n" + ROWS, "2 columns named 'g'"),
        (TEXT + "1,5,a,4\n", "row 5 has 4 cells"),
        (TEXT + "Total,,6\n", "starts with 'Total'"),
        (TEXT + '1,a,"4\n' + ROWS.replace('"é, b"', "c"), "never closed"),
        ("a;my age;g\nx;1.234;y\nx;5;y\n", "--decimal"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(read, content, message):
    with pytest.raises(ValueError, match=f"Cannot read .*copy.csv: .*{message}"):
        read(content, ["my age", "g"])


def test_limits(read, monkeypatch):
    with pytest.raises(ValueError, match="10,001 columns"):
        read("\n".join([",".join(f"c{j}" for j in range(10_001))] * 2))
    monkeypatch.setattr("dipstick.formats.MAX_ROWS", 2)
    with pytest.raises(ValueError, match="more than 2 rows"):
        read(TEXT)


@pytest.mark.parametrize("seed", range(20))
def test_what_pandas_writes_is_read_back(read, seed):
    rng = np.random.default_rng(seed)
    labels = ["a;b", "c,d", 'e"f', "g\th", "i\nj", "k|l", "None", "日本"]
    frame = pd.DataFrame({"x": rng.normal(0, 1e4, 30), "g h": rng.choice(labels, 30), "z": 1.0})
    separator, mark = [",.", ";,", "\t.", "\t,", ";."][seed % 5]
    content = frame.to_csv(sep=separator, decimal=mark, index=seed % 2 == 0)
    assert_frame_equal(read(content, list(frame) if seed < 10 else None), frame, check_exact=True)


@pytest.mark.parametrize("notes", ["Source:,ONS", "\nSource: ONS, 2020\n1. Provisional,"])
def test_a_note_in_several_cells_is_no_record(tmp_path, notes):
    (tmp_path / "t.csv").write_text(f"g,x\na,1\nb,2\n{notes}\n")
    with pytest.warns(UserWarning, match="notes and not records"):
        assert read_table(tmp_path / "t.csv").to_dict("list") == {"g": ["a", "b"], "x": [1, 2]}


def test_free_text_that_starts_as_a_note_does_is_a_record(tmp_path):
    (tmp_path / "t.csv").write_text("g,x\nNote: late,1\nb,2\nNote: early,3\n")
    assert read_table(tmp_path / "t.csv")["x"].tolist() == [1, 2, 3]
