"""A release gives one answer, however it reaches `pool`."""

import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import dipstick
from dipstick.cli.main import main
from dipstick.pooling.plots import draw_forest

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMULA = "`=y` ~ protein + day + ill"


def zipped(folder, top="", extra=()):
    path = folder.with_name("release.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.write(file, top + file.name)
        for name in extra:
            archive.writestr(name, b"\0")
    return path


WAYS = {
    "folder": str,
    "description": lambda folder: folder / "datapackage.json",
    "pattern": lambda folder: folder / "copy_*.csv",
    "files": lambda folder: sorted(folder.glob("copy_*.csv")),
    "zip": zipped,
    "macOS zip": lambda folder: zipped(
        folder, "my release/", ["__MACOSX/my release/._datapackage.json", "my release/.DS_Store"]
    ),
}


def results(copies):
    return [
        dipstick.pool(copies, FORMULA, reference={"protein": "+"}, n_original=900),
        dipstick.pool_means(copies, "day", "ill", subgroup={"protein": ["+", "++"]}),
    ]


def test_every_way_in_gives_the_same_result(made, folder):
    expected = results(made)
    for way, given in WAYS.items():
        for ours, theirs in zip(results(given(folder)), expected, strict=True):
            assert_frame_equal(ours.table, theirs.table, obj=way)
            assert (repr(ours), ours.support) == (repr(theirs), theirs.support), way


def test_what_was_escaped_is_restored(folder):
    assert "'+" in (folder / "copy_1.csv").read_text()
    result = dipstick.pool(folder, "`=y` ~ protein", reference={"protein": "+"})
    assert list(result.table["term"][1:]) == [f"protein[T.{v}]" for v in ("-", "trace", "++", "NA")]
    assert not any("taken as a level" in warning for warning in result.warnings)
    as_written = dipstick.pool(folder, "`'=y` ~ protein", reference={"protein": "'+"})
    assert_frame_equal(as_written.table, result.table)
    plus = dipstick.pool(folder, "`=y` ~ I(protein == '++')").table
    assert plus["estimate"][1] == pytest.approx(3 - 1.75, abs=0.3)


def test_a_release_of_format_1_is_restored(tmp_path, request):
    shutil.copytree(request.config.rootpath / "docs/examples/rand-release", tmp_path / "old")
    for path in (tmp_path / "old").iterdir():
        text = path.read_text("utf-8").replace('"good"', '"\'+"').replace('"limited"', '"\'@l"')
        path.write_text(text.replace('"format_version": 3', '"format_version": 1'), "utf-8")
    terms = dipstick.pool_means(tmp_path / "old", "health", "@l", proportions=True).table["term"]
    assert "health = + | @l = no" in list(terms)


def test_numbers_that_stand_for_levels_keep_the_schema_s_order(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 4, (600, 2)), columns=["y", "area"])
    fields = [
        {"name": "y", "type": "integer", "constraints": {"enum": [3, 1, 2]}},
        {"name": "area", "type": "integer", "categories": [2, 3, 1]},
    ]
    options = {"epsilon": 50, "delta": 1e-6, "copies": 2, "method": "marginals", "seed": 1}
    made = dipstick.release(table, {"fields": fields}, **options)
    made.write(tmp_path)
    for given in (made, tmp_path):
        terms = dipstick.pool(given, "y ~ area", "ordinal").table["term"].tolist()
        assert terms == ["area[T.3]", "area[T.1]", "3|1", "1|2"]
        assert len(dipstick.pool(given, "area ~ y").table) == 2


def test_a_date_is_a_number_of_days(folder):
    result = dipstick.pool(folder, "`=y` ~ protein + day")
    assert result.table.set_index("term")["estimate"]["day"] == pytest.approx(0.002, abs=3e-4)
    assert "1970-01-01" in repr(result)


def test_a_release_s_dates_are_days_however_few(folder):
    january = {"day": {"minimum": "2021-01-01", "maximum": "2021-02-15"}}
    assert list(dipstick.pool(folder, "`=y` ~ day", subgroup=january).table["term"])[1:] == ["day"]


def test_the_analyst_is_told_how_the_analysis_is_supported(made, folder, capsys):
    declared = dipstick.pool(made, "`=y` ~ day + protein", robust=True)
    assert declared.support == declared.contrast("10 * day").support == "declared"
    assert "was declared" in repr(declared) and "was declared" in declared._repr_html_()
    assert any("made with a seed" in warning for warning in declared.warnings)
    assert dipstick.pool(made, "`=y` ~ protein").support == "general"
    assert dipstick.pool(made, "`=y` ~ I(day**2)").support == "unsupported"
    assert dipstick.pool(made.copies, "`=y` ~ day").support is None
    for form in ("json", "csv"):
        with pytest.raises(SystemExit):
            main(["pool", str(folder), "--formula", "`=y` ~ protein + day", "--format", form])
    printed = capsys.readouterr()
    assert json.JSONDecoder().raw_decode(printed.out)[0]["support"] == "declared"
    assert "Release: This analysis was declared" in printed.err


def test_what_is_unsupported_has_no_limits_unless_a_rule_is_named(made):
    formula, row = "`=y` ~ protein + I(day**2)", {"protein": "+", "day": "2021-01-01"}
    ways = [
        lambda r: r,
        lambda r: r.contrast("2 * protein[T.+]"),
        lambda r: r.margins("protein"),
        lambda r: r.predict(row),
    ]
    default, named = dipstick.pool(made, formula), dipstick.pool(made, formula, rule="tp")
    limits = ["lower", "upper", "p_value"]
    for derive in ways:
        empty, full = derive(default).table, derive(named).table
        assert empty[limits].isna().all(axis=None) and full[limits].notna().all(axis=None)
        assert empty.estimate.equals(full.estimate)
        assert {*empty.support, *full.support} == {"unsupported"}
    assert np.isnan(default.test("protein").p_value) and named.test("protein").p_value < 0.05
    assert "--rule tp" in default.warnings[-1]


def test_every_output_carries_the_support_and_the_reason(folder, tmp_path, capsys):
    asked = ["pool", str(folder), "--formula", "`=y` ~ protein + I(day**2)", "--test", "protein"]
    for ending in ("csv", "json", "tex", "txt"):
        path = tmp_path / f"result.{ending}"
        with pytest.raises(SystemExit):
            main([*asked, "--out", str(path)])
        text = " ".join(path.read_text("utf-8").split())
        assert "unsupported" in text and "only means, variances" in text and "nan" not in text
    assert "{Support: unsupported}" in (tmp_path / "result.tex").read_text("utf-8")
    figure = draw_forest(dipstick.pool(folder, "`=y` ~ protein + I(day**2)")._report())
    assert "Support: unsupported" in figure.get_suptitle()
    assert not figure.axes[0].collections[0].get_segments()


def test_a_column_of_zeros_and_ones_is_binary_however_it_is_asked_for():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"y": rng.random(900), "z": rng.random(900), "b": rng.integers(2, size=900)}
    )
    fields = [
        {"name": name, "type": kind, "constraints": {"minimum": 0, "maximum": 1}}
        for name, kind in {"y": "number", "z": "number", "b": "integer"}.items()
    ]
    high = {"z": {"minimum": 0.5}}
    analyses = ["y ~ b", "b ~ z", "log1p(y) ~ b + z", {"formula": "y ~ 1", "subgroup": high}]
    options = {"epsilon": 20, "delta": 1e-6, "copies": 2, "seed": 1}
    made = dipstick.release(table, {"fields": fields}, analyses=analyses, **options)
    weighted = dipstick.pool_means(made, ["y", "z"], subgroup=high).table
    assert weighted.support.tolist() == ["declared", "general"] and weighted.lower.notna().all()

    made = replace(made, weighted=None)
    assert dipstick.pool_means(made, "y", "b").support == "declared"
    assert dipstick.pool(made, "log1p(y) ~ b").support == "general"
    bare = dipstick.pool(made, "b ~ z")
    assert_frame_equal(bare.table, dipstick.pool(made, "b ~ z", "binomial").table)
    assert "was logistic" in " ".join(dipstick.pool(made, "b ~ y + z").warnings)

    mixed = dipstick.pool_means(made, ["y", "z"], subgroup=high)
    assert mixed.table.support.tolist() == ["declared", "unsupported"]
    assert mixed.table.lower.isna().tolist() == [False, True]
    assert (mixed.support, mixed.contrast("2 * y").support) == ("unsupported", "declared")


def test_python_takes_the_release_s_rule(folder):
    path = folder / "datapackage.json"
    path.write_text(path.read_text("utf-8").replace('"tp"', '"ts"'), "utf-8")
    assert "T_s (" in repr(dipstick.pool_means(folder, "=y"))
    assert "asks for the rule ts" in repr(dipstick.pool_means(folder, "=y", rule="tp"))


def test_some_of_the_copies(folder):
    (folder / "copy_3.csv").unlink()
    with pytest.warns(UserWarning, match="Only 2 of the release's 3 copies .* copy_3.csv"):
        result = dipstick.pool_means(folder / "copy_[12].csv", "=y")
    assert result.support
    with pytest.raises(ValueError, match="not a whole release"):
        dipstick.pool_means(folder, "=y")
    with pytest.raises(ValueError, match=r"release\.zip lacks 'copy_3\.csv'"):
        dipstick.pool_means(zipped(folder), "=y")


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (lambda f: shutil.copy(f / "copy_1.csv", f / "copy_9.csv"), "does not list .*copy_9"),
        (lambda f: (f / "datapackage.json").write_text("{"), "read as plain tables"),
        (lambda f: (f / "datapackage.json").write_text('{"resources": []}'), "taken as a level"),
    ],
)
def test_files_that_the_description_does_not_fit_are_plain_tables(folder, spoil, warning):
    spoil(folder)
    with pytest.warns(UserWarning, match=warning):
        assert dipstick.pool_means(folder / "copy_*.csv", "ill", "protein").support is None


def test_a_bad_zip_is_explained(folder, monkeypatch):
    def refused(path, message):
        with pytest.raises(ValueError, match=message):
            dipstick.pool_means(path, "=y")

    refused(zipped(folder, "a/", ["b/datapackage.json"]), "several releases")
    path = zipped(folder)
    with pytest.raises(ValueError, match=r"release\.zip/copy_1\.csv: it has no column 'z'"):
        dipstick.pool_means(path, "z")
    monkeypatch.setattr("dipstick.pooling.inputs.files.MAX_BYTES", 1000)
    refused(path, r"release\.zip/copy_1\.csv: it unpacks to more than")
    path.write_bytes(path.read_bytes()[:-100])
    refused(path, "Cannot unpack")
    (folder / "datapackage.json").unlink()
    refused(zipped(folder), "has no datapackage.json")


@pytest.mark.parametrize("columns", ["x", "xz"])
def test_a_row_without_any_value_is_still_a_row(columns, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.random(600) for name in columns}).where(lambda t: t > 0.4)
    bounds = {"type": "number", "constraints": {"minimum": 0, "maximum": 1}}
    schema = {"fields": [{"name": name, **bounds} for name in columns]}
    made = dipstick.release(table, schema, epsilon=50, delta=1e-6, copies=3, seed=1)
    assert len({copy.isna().all(axis=1).sum() for copy in made.copies}) > 1
    made.write(tmp_path / "release")
    stored, held = (dipstick.pool_means(c, "x", rule="tp") for c in (tmp_path / "release", made))
    assert not any("differ in size" in text for text in stored.warnings)
    assert repr(stored).splitlines()[:4] == repr(held).splitlines()[:4]
