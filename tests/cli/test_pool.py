import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import dipstick
from dipstick.cli import pool as command
from dipstick.cli.main import main
from dipstick.models import FAMILIES
from dipstick.pooling import display, rules

FILES = ["copy_0.csv", "copy_1.csv", "copy_2.csv"]


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, frames = np.random.default_rng(0), []
    for name in FILES:
        frame = pd.DataFrame(
            {
                "y": rng.poisson(2, 200),
                "my x": rng.uniform(1, 3, 200),
                "g": rng.choice(["None", "some", "a + b"], 200),
                "ill": rng.choice(["no", "yes"], 200),
            }
        )
        frame.to_csv(name, index=False)
        frames.append(frame)
    return frames


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(["pool", *arguments])
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return run


def same(printed, result):
    assert_frame_equal(
        pd.read_csv(io.StringIO(printed.out)), result.table, rtol=1e-10, check_dtype=False
    )


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (
            ["--rule", "ts_ppd", "--level", "0.8", "--n-original", "70"],
            {"rule": "ts_ppd", "level": 0.8, "n_original": 70},
        ),
        (
            ["--family", "poisson", "--offset", "log(`my x`)", "--robust", "--exponentiate"],
            {"family": "poisson", "offset": "log(`my x`)", "robust": True, "exponentiate": True},
        ),
        (
            ["--reference", "g=some", "--weights", "my x"],
            {"reference": {"g": "some"}, "weights": "my x"},
        ),
        (["--family", "binomial", "--event", "2"], {"family": "binomial", "event": 2}),
        (
            ["--strata", "ill", "--cluster", "g", "--subgroup", "`my x`>=1.5"],
            {"strata": "ill", "cluster": "g", "subgroup": {"my x": {"minimum": 1.5}}},
        ),
        (
            ["--subgroup", "g=None", "--subgroup", "g=a + b", "--subgroup", "ill=no"],
            {"subgroup": {"g": ["None", "a + b"], "ill": "no"}},
        ),
    ],
)
def test_the_command_gives_the_library_s_table(run, copies, flags, options):
    printed = run(*FILES, "--formula", "y ~ `my x` + g", "--format", "csv", *flags)
    same(printed, dipstick.pool(copies, "y ~ `my x` + g", **options))
    assert "Warning" not in printed.err


@pytest.mark.parametrize(
    ("flags", "derive"),
    [
        ([], lambda result: result),
        (["--contrast", "g[T.some] - g[T.a + b]"], lambda r: r.contrast("g[T.some] - g[T.a + b]")),
        (["--margins", "my x", "--margins", "g"], lambda r: r.margins("my x", "g")),
        (
            ["--predict", "my x=2, g=a + b", "--predict", "new.csv"],
            lambda r: r.predict({"my x": [2, 1.5], "g": ["a + b", "None"]}),
        ),
    ],
)
def test_an_ordinal_model_and_what_follows_from_it(run, copies, flags, derive):
    Path("new.csv").write_text("g,my x\nNone,1.5\n")
    ordered = [c.assign(ill=pd.Categorical(c.ill, ["yes", "no"], ordered=True)) for c in copies]
    expected = derive(dipstick.pool(ordered, "ill ~ `my x` + g", "ordinal"))
    model = ["--formula", "ill ~ `my x` + g", "--family", "ordinal", "--levels", "ill=yes, no"]
    printed = run(*FILES, *model, *flags, "--format", "csv")
    same(printed, expected)
    assert not printed.err


def test_a_quantile_and_a_survey_s_mean(run, copies):
    printed = run(*FILES, "--formula", "`my x` ~ g", "--quantile", "0.9", "--name", "top")
    assert printed.out == f"{dipstick.pool(copies, '`my x` ~ g', quantile=0.9, name='top')!r}\n"
    design = ["--weights", "my x", "--strata", "ill", "--cluster", "g", "--subgroup", "y<=3"]
    options = {"weights": "my x", "strata": "ill", "cluster": "g"}
    expected = dipstick.pool_means(copies, "y", subgroup={"y": {"maximum": 3}}, **options)
    same(run(*FILES, "--mean", "y", *design, "--format", "csv"), expected)


def test_a_long_file_a_pattern_and_mixed_formats(run, copies):
    expected, flags = dipstick.pool(copies, "y ~ g"), ["--formula", "y ~ g", "--format", "csv"]
    pd.concat(copies, keys=["a", "b", "c"], names=["set"]).to_csv("long.tsv", sep="\t")
    same(run("long.tsv", "--copy-column", "set", *flags), expected)
    same(run("copy_*.csv", *flags), expected)
    copies[0].to_parquet("a.parquet")
    copies[1].to_excel("b.xlsx")
    same(run("a.parquet", "b.xlsx", FILES[2], *flags), expected)


def test_means_by_group(run, copies):
    printed = run(*FILES, "--mean", "my x", "--by", "g", "--by", "ill", "--format", "csv")
    same(printed, dipstick.pool_means(copies, "my x", ["g", "ill"]))


@pytest.mark.parametrize(
    ("flag", "names"), [("--mean", ["y", "my x"]), ("--proportion", ["ill", "some"])]
)
def test_several_columns_each_give_their_own_table(run, copies, flag, names):
    for name, copy in zip(FILES, copies, strict=True):
        copy["some"] = np.where(copy.y > 1, "yes", "no")
        copy.loc[:20, names[0]] = np.nan
        copy.to_csv(name, index=False)
    options = {"by": "g", "proportions": flag == "--proportion"}
    with pytest.warns(UserWarning, match="missing values"):
        both, *each = (dipstick.pool_means(copies, n, **options) for n in (names, *names))
    assert_frame_equal(both.table, pd.concat([one.table for one in each], ignore_index=True))
    same(run(*FILES, flag, names[0], flag, names[1], "--by", "g", "--format", "csv"), both)


def test_means_of_two_columns_are_not_taken_as_independent(copies):
    both = dipstick.pool_means(copies, ["y", "my x"])
    for result, terms in (both, ["y", "my x"]), (both.contrast({"a": "y", "b": "my x"}), "ab"):
        with pytest.raises(ValueError, match="estimated separately"):
            result.contrast(dict.fromkeys(terms, 1))
        with pytest.raises(ValueError, match="estimated separately"):
            result.test(*terms)


@pytest.mark.parametrize("column", [".imp", "_mi_m", "Imputation_", "imp"])
def test_the_original_in_a_long_file_is_no_copy(run, copies, column):
    long = pd.concat([copy.assign(**{column: j}) for j, copy in enumerate(copies)])
    long.to_csv("long.csv", index=False)
    printed = run("long.csv", "--copy-column", column, "--formula", "y ~ g", "--format", "csv")
    same(printed, dipstick.pool(copies[1:], "y ~ g"))
    assert f"{column} = 0 are left out" in printed.err
    with pytest.warns(UserWarning, match="left out"):
        same(printed, dipstick.pool(long, "y ~ g", copy_column=column))


def test_rows_of_weight_zero_count_for_nothing(copies):
    kept = [copy.assign(w=copy["my x"]) for copy in copies]
    padded = [pd.concat([copy, copy[:50].assign(w=0, y=np.inf, g="A")]) for copy in kept]
    for ask, what in (dipstick.pool, ["y ~ g"]), (dipstick.pool_means, ["y", "g"]):
        ours, theirs = (ask(given, *what, weights="w") for given in (padded, kept))
        assert ours.table.estimate.tolist() == pytest.approx(theirs.table.estimate.tolist())
        assert ours.table.ubar.tolist() == pytest.approx(theirs.table.ubar.tolist(), rel=2e-3)
        assert not ours.warnings


@pytest.mark.parametrize("asked", [["--mean", "y"], ["--formula", "y ~ 1"]])
def test_a_lonely_cluster_is_centred_on_the_mean_of_all(run, asked):
    Path("one.csv").write_text("y,s,psu\n1,a,1\n3,a,2\n4,a,2\n12,b,1\n")
    design = ["one.csv", *asked, "--strata", "s", "--cluster", "psu", "--rule", "naive"]
    assert "--lonely-cluster adjust" in run(*design, status=2).err
    [row] = json.loads(run(*design, "--lonely-cluster", "adjust", "--format", "json").out)["table"]
    # The clusters' totals of (y - 5)/4 are -4/4 and -3/4 in one stratum, and 7/4 in the other.
    assert (row["variance"], row["df"]) == pytest.approx(((1 / 4) ** 2 + (7 / 4) ** 2, 1))


def test_codes_agree_between_files_whatever_else_a_file_holds(run, copies):
    """Only some files hold the label 10+, so the others hold nothing but numbers."""
    for name, copy, top in zip(FILES, copies, ["10+", "2", "10+"], strict=True):
        copy["n"] = np.resize(["10", "2", "1", top], 200)
        copy["icd"] = np.resize(["250.1", "250.10", "99", "NA"], 200)
        copy["area"] = np.resize(["01", "02"], 200)
        copy.to_csv(name, index=False)

    def table(*flags):
        return pd.read_csv(io.StringIO(run(*FILES, *flags, "--format", "csv").out), index_col=0)

    means = [np.mean([c.y[c.n == n].mean() for c in copies]) for n in ("1", "2", "10")]
    for flags in (["--formula", "y ~ 0 + C(n)"], ["--mean", "y", "--by", "`n`"]):
        assert table(*flags)["estimate"].tolist() == pytest.approx([*means, np.nan], nan_ok=True)
    assert list(table("--proportion", "icd").index) == ["icd = 99", "icd = 250.1", "icd = 250.10"]
    assert table("--formula", "y ~ C(area)", "--reference", "area=02").index[1] == "C(area)[T.1]"


@pytest.mark.parametrize("flags", [["--formula", "y ~ g"], ["--mean", "y", "--by", "g"]])
def test_a_note_under_the_table_is_named(run, flags):
    Path(FILES[1]).write_text(Path(FILES[1]).read_text() + "Source: a survey,,,\n")
    [warning] = json.loads(run(*FILES, *flags, "--format", "json").out)["warnings"]
    assert warning.startswith("In copy_1.csv") and "'Source: a survey'" in warning


def test_a_column_of_lists_is_refused(run, copies):
    copies[0]["g"] = [[1]] * 200
    copies[0].to_parquet("a.parquet")
    assert "holds lists" in run("a.parquet", FILES[1], "--formula", "y ~ g", status=2).err
    with pytest.raises(ValueError, match="In copy 1, column 'g' holds lists"):
        dipstick.pool(copies, "y ~ g")


@pytest.mark.parametrize(("ending", "form"), command.ENDINGS.items())
def test_a_file_s_ending_chooses_its_format(run, ending, form):
    run(*FILES, "--mean", "y", "--out", f"r{ending}")
    assert Path(f"r{ending}").read_text() == run(*FILES, "--mean", "y", "--format", form).out


def test_one_copy_saved_in_two_formats_is_noticed(run, copies):
    copies[0].to_parquet("a.parquet")
    printed = run("a.parquet", *FILES, "--formula", "ill ~ C(y)", "--event", "yes")
    assert "identical in what the analysis uses: a.parquet, copy_0.csv" in printed.err


def test_joint_tests(run, copies):
    tests = ["--test", "g + `my x`:g", "--test", "g[T.a + b]"]
    document = json.loads(
        run(*FILES, "--formula", "y ~ `my x` * g", *tests, "--format", "json").out
    )
    result = dipstick.pool(copies, "y ~ `my x` * g")
    expected = [result.test("g", "my x:g").p_value, result.table["p_value"][2]]
    assert [test["p_value"] for test in document["tests"]] == pytest.approx(expected)


def test_estimates_from_r(run):
    Path("r.csv").write_text(
        '"";".imp";"term";"estimate";"std.error"\n"1";1;"x";1,5;2\n"2";1;"z";0;1\n'
        '"3";2;"z";1;1\n"4";2;"x";2,5;3\n'
    )
    printed = run("--estimates", "r.csv", "--n-original", "20", "--n-copy", "10", "--format", "csv")
    q, u = [[1.5, 0], [2.5, 1]], [[4, 1], [9, 1]]
    same(printed, dipstick.combine(q, u, n_original=20, n_copy=10, terms=["x", "z"]))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,x,1,1\n1,z,1,1\n2,x,1,1", "In copy 2, the estimate of z is missing"),
        ("1,x,1,1\n1,x,1,1\n2,x,1,1", "In copy 1, 'x' occurs twice"),
        ("1,x,1,1\n2,x,1,-1", "In copy 2, the variance of x is negative"),
        ("1,x,1,1\n2,x,1**,1", "In copy 2, the estimate of x is '1**'"),
    ],
)
def test_bad_estimates(run, rows, message):
    Path("e.csv").write_text("copy,term,estimate,std_error\n" + rows)
    assert message in run("--estimates", "e.csv", status=2).err


def test_warnings_name_the_file_and_stay_out_of_the_csv(run, copies):
    copies[1].drop(columns="ill").replace({"some": "NA"}).to_csv(FILES[1], index=False)
    printed = run(*FILES, "--formula", "y ~ g", "--reference", "g=None", "--format", "csv")
    assert "copy_1.csv lacks 'ill'" in printed.err and "'NA' is taken as a level" in printed.err
    assert len(pd.read_csv(io.StringIO(printed.out))) == 4
    assert "in copy_1.csv (g)" in run(*FILES, "--formula", "y ~ g", "--missing", "NA").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*FILES], "exactly one of"),
        ([*FILES, "--mean", "y", "--robust"], "--robust does not go with --mean"),
        ([FILES[0], "--mean", "y"], "only copy_0.csv"),
        ([FILES[0], "./copy_0.csv", "--mean", "y"], "given twice"),
        (["none.csv", "--mean", "y"], "no file none.csv"),
        ([".", "--mean", "y"], "has no datapackage.json"),
        ([*FILES, "--mean", "Y"], "copy_0.csv: it has no column 'Y'. Did you mean 'y'?"),
        ([*FILES, "--mean", "y", "--out", FILES[0]], "Choose another name"),
        ([*FILES, "--mean", "y", "--plot", "plot.txt"], "must end in"),
        ([*FILES, "--formula", "y ~ g", "--reference", "some"], "COLUMN=LEVEL"),
        ([*FILES, "--formula", "y ~ g", "--quantile", "0"], "between 0 and 1"),
        ([*FILES, "--formula", "y ~ g", "--margins", "g", "--predict", "g=some"], "one at a time"),
        ([*FILES, "--formula", "y ~ g", "--margins", "g", "--exponentiate"], "does not go with"),
        ([*FILES, "--formula", "y ~ g", "--predict", "new.csv"], "Cannot read new.csv"),
        ([*FILES, "--mean", "y", "--subgroup", "y>2"], "age>=65"),
        ([*FILES, "--mean", "y", "--subgroup", "g=all"], "In copy_0.csv, no row is in the"),
        ([*FILES, "--mean", "y", "--strata", "g", "--cluster", "g"], "copy_0.csv, a stratum has"),
        ([*FILES, "--proportion", "ill", "--levels", "ill=no,Yes"], "ill has 'yes', which its"),
        ([*FILES, "--mean", "y", "--levels", "ill=no,yes"], "does not use"),
        ([*FILES, "--formula", "y ~ g", "--formula=y ~ ill"], "--formula is given 2 times"),
        ([*FILES, "--proportion", "g", "--levels", "g=a,b", "--levels", "g=b,a"], "'g' 2 times"),
        ([*FILES, "--mean", "y", "--subgroup", "y>=1", "--subgroup", "y>=2"], "y>= twice"),
        ([*FILES, "--formula", "y ~ g", "--predict", "g=None, g=some"], "'g' 2 times"),
        ([*FILES, "--mean", "y", "--out", "p.svg", "--plot", "./p.svg"], "both write"),
        ([*FILES, "--estimates"], "needs the columns"),
    ],
)
def test_a_mistake_is_explained(run, arguments, message):
    printed = run(*arguments, status=2)
    assert message in printed.err and not printed.out


def test_files_are_written(run):
    assert not run(*FILES, "--mean", "y", "--out", "out/t.txt", "--plot", "out/p.pdf").out
    assert Path("out/t.txt").read_text() == run(*FILES, "--mean", "y").out
    assert Path("out/p.pdf").read_bytes().startswith(b"%PDF")


def test_long_work_shows_progress(run, monkeypatch):
    monkeypatch.setattr("dipstick.pooling.copies.QUIET_SECONDS", -1)
    assert "copy_2.csv (3 of 3)" in run(*FILES, "--mean", "y").err


def test_a_release_gives_its_rule_levels_and_cautions(run, copies):
    fields = [
        {"name": "y", "type": "integer", "constraints": {"minimum": 0, "maximum": 6}},
        {"name": "g", "type": "string", "constraints": {"enum": ["some", "None", "a + b"]}},
        {"name": "ill", "type": "string", "constraints": {"enum": ["no", "yes"]}},
    ]
    table = copies[0][["y", "g", "ill"]].assign(y=copies[0].y.clip(0, 6))
    dipstick.release(
        table,
        {"fields": fields},
        epsilon=50,
        delta=1e-6,
        method="marginals",
        analyses="y ~ g",
        seed=1,
    ).write("release")
    manifest = Path("release/datapackage.json")
    manifest.write_text(manifest.read_text(encoding="utf-8").replace('"tp"', '"ts"'), "utf-8")
    kept = run("release", "--formula", "y ~ g")
    assert "T_s (" in kept.out and "g = some" in kept.out and "did not keep" not in kept.err
    assert "did not keep" in run("release", "--formula", "y ~ ill").err
    assert "did not keep" in run("release", "--mean", "y", "--by", "ill").err
    assert "asks for the rule ts" in run("release", "--mean", "y", "--rule", "tp").err


def test_the_choices_are_the_library_s():
    assert tuple(command.Rule) == rules.RULES == tuple(display.RULES)
    assert tuple(command.Family) == FAMILIES
    assert tuple(command.Format) == tuple(display.FORMATS)


@pytest.mark.parametrize(
    ("module", "allowed"),
    [
        ("dipstick", set()),
        (
            "dipstick.cli.main",
            {"typer", "annotated_doc", "click", "shellingham", "typing_extensions"},
        ),
    ],
)
def test_starting_up_imports_no_heavy_library(module, allowed):
    code = f"import sys; old = set(sys.modules); import {module}; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names - allowed == {
        "dipstick"
    }
