"""Table 1, two-way tables, survival curves and an analyst's own statistic."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from dipstick import (
    describe,
    pool,
    pool_crosstab,
    pool_means,
    pool_statistic,
    pool_survival,
    release,
)
from dipstick.cli.main import main

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
CURVES, TIMES = "Surv(time, ill) ~ g", [2, 5, 10]


def gini(table, weights):
    gaps = np.abs(np.subtract.outer(*[table["time"].to_numpy()] * 2))
    return weights @ gaps @ weights / (2 * weights.sum() * (weights @ table["time"]))


def median(table, weights):
    order = np.argsort(table["time"].to_numpy())
    return table["time"].iloc[order[weights[order].cumsum().searchsorted(weights.sum() / 2)]]


def said(result):
    return " ".join(result.warnings)


@pytest.fixture(scope="module")
def answers(from_r):
    return pd.read_csv(from_r / "tables.csv", index_col="case")


@pytest.fixture(scope="module")
def copies(rows):
    return [rows[:240], rows[240:]]


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("weighted", [True, False])
def test_against_r(weighted_release, rows, answers, from_r, weighted, weights):
    source, options = weighted_release(), {"weights": weights}
    if not weighted:
        source = [rows[pd.read_csv(from_r / "copies.csv")["copy"] == 1]]
        options["rule"] = "naive"
    case = ("survey" if weights else "plain") + ("" if weighted else " copy")

    def check(name, table, tolerance=1e-3):
        known = answers.loc[[f"{case} {name}"]]
        assert_allclose(table["estimate"], known["estimate"], 1e-6)
        assert_allclose(table["std_error"], known["std_error"], tolerance)
        return known

    first = describe(source, "g", ["y", "health"], **options)
    # Without weights a group's variance has its own n − 1, where R has the whole table's.
    check("means", first.table[:3], 1e-3 if weighted or weights else 1e-2)
    check("missing", first.table[3:6])
    check("shares", first.table[6:])
    crossed = pool_crosstab(source, "health", "g", **options)
    check("cells", crossed.table)
    check("shares", pool_crosstab(source, "g", "health", within="g", **options).table)
    test, (statistic, p) = crossed.test(), answers.loc[f"{case} test", "estimate"]
    assert first.test("health") == test
    curves = pool_survival(source, CURVES, TIMES, **options).table
    known = check("curves", curves)
    if weighted:
        assert_allclose([test.statistic, test.p_value], [statistic, p], 1e-3)
        check("gini", pool_statistic(source, gini, **options).table, 1e-6)
    else:
        df = len(source[0]) - 1
        assert_allclose(test.statistic * (df - 3) / df, statistic, 1e-6)
        assert_allclose(curves[["lower", "upper"]], known[["lower", "upper"]], 1e-6)


def test_means_and_their_test_are_those_of_pool(weighted_release, copies):
    for source in copies, weighted_release():
        options = {"weights": "w", "subgroup": {"x": {"minimum": -1}}}
        ours, theirs = (
            describe(source, "g", "x", **options),
            pool_means(source, "x", "g", **options),
        )
        pd.testing.assert_frame_equal(ours.table.iloc[:, :9], theirs.table.iloc[:, :9])
    assert_allclose(ours.test().p_value, pool(source, "x ~ g", **options).test("g").p_value)


def test_a_survey_s_shares_in_a_subgroup_are_those_of_pool_means(copies):
    options = {"weights": "w", "subgroup": "x>=0"}
    ours = describe(copies, "g", "health", **options).table.set_index("term")
    theirs = pool_means(copies, "health", "g", proportions=True, **options).table.set_index("term")
    assert_allclose(ours.loc[theirs.index, ["estimate", "ubar"]], theirs[["estimate", "ubar"]])


def test_a_share_has_wilson_s_interval_even_at_zero():
    table = pd.DataFrame({"g": ["a"] * 30 + ["b"] * 50, "ill": [0] * 78 + [1] * 2})
    found = describe([table], "g", rule="naive").table.set_index("term")
    for group, count, size in ("a", 0, 30), ("b", 2, 50):
        known = stats.binomtest(count, size).proportion_ci(method="wilson")
        assert_allclose(
            found.loc[f"ill = 1 | g = {group}", ["lower", "upper"]].tolist(), known, 0.02, 1e-12
        )


def test_an_awkward_table():
    def copy(seed):
        rng = np.random.default_rng(seed)
        arm = np.repeat(["a", "b", None], 40)
        return pd.DataFrame(
            {
                "the arm": arm,
                "id": [f"p{i}" for i in range(120)],
                "seen": pd.Timestamp("2020-01-01")
                + pd.to_timedelta(rng.integers(9, size=120), "D"),
                "only in a": np.where(arm == "a", rng.normal(size=120), np.nan),
                "never": np.nan,
                "constant": 3.5,
                "rare": ["x"] * 60 + ["y"] * (59 + seed) + ["z"] * (1 - seed),
                "flag": pd.array(rng.choice([True, False, None], 120), "boolean"),
            }
        )[::-1].assign(rare=lambda t: t["rare"].to_numpy())

    result = describe([copy(0), copy(1)], "the arm")
    table = result.table.set_index("term")["estimate"]
    assert "id" not in set(result.table["column"]) and "id is left out" in said(result)
    assert np.isnan(table["only in a | the arm = b"])
    assert (
        table["only in a is missing | the arm = b"] == table["never is missing | the arm = a"] == 1
    )
    assert (
        "constant" not in result.tests and "no test" in said(result) and "40 of 120" in said(result)
    )
    assert "2020-01-0" in repr(result) and "(n = 40)" in repr(result)
    assert "p\n" not in repr(describe([copy(0), copy(1)], columns="flag"))
    with pytest.raises(ValueError, match="Name one column"):
        result.test()


def test_a_level_that_one_copy_lacks_has_the_share_zero(copies):
    result = pool_crosstab([copies[0], copies[1].query("health != 'poor'")], "health", "g")
    poor = result.table.query("level == 'poor'")["estimate"].sum()
    assert_allclose(poor, (copies[0]["health"] == "poor").mean() / 2)
    assert result.test().p_value > 0


def test_a_level_that_may_be_empty_is_no_group(weighted_release):
    made = weighted_release(g=["c"])
    for result in describe(made, "g"), pool_crosstab(made, "ill", "g"), pool_survival(made, CURVES):
        assert set(result.table["group"]) == {"a", "b"} and "g = c" in said(result)
    assert "c" in set(describe(made, "ill", "g").table["level"])


def test_curves_without_events_and_past_their_end(tmp_path):
    table = pd.DataFrame({"t": [1, 2, 3, 4] * 3, "dead": [0] * 4 + [1] * 4 + [1, 0, 1, 0]})
    table["my arm"] = np.repeat(["$none", "_all$", "some"], 4)
    result = pool_survival([table], "Surv(t, dead) ~ `my arm`", [0, 3.5, 9], rule="naive")
    known = [1, 1, np.nan, 1, 0.25, 0, 1, 0.375, np.nan]
    assert_allclose(result.table["estimate"], known)
    assert result.table["lower"].notna().tolist() == [0 < s < 1 for s in known]
    assert "beyond" in said(result) and "exactly 1 or 0" in said(result)
    result.plot(tmp_path / "curves.svg")
    assert "_all$" in (tmp_path / "curves.svg").read_text("utf-8")


def test_curves_from_dates_labels_and_expressions(copies):
    start = pd.Timestamp("2020-01-01")
    others = [
        c.assign(
            start=start,
            end=start + pd.to_timedelta(c["time"], "D"),
            high=c["y"].gt(0).where(c["y"].notna()),
        ).assign(state=c["ill"].map({0: "well", 1: "dead"}))
        for c in copies
    ]
    ours = pool_survival(others, "Surv(end - start, state) ~ I(y > 0)", TIMES, event="dead")
    plain = pool_survival(others, "Surv(time, ill) ~ high", TIMES)
    assert_allclose(ours.table[["estimate", "lower"]], plain.table[["estimate", "lower"]])
    whole = pool_survival(copies, "Surv(time, ill) ~ 1", 5)
    assert whole.table["term"].tolist() == ["S(5)"]
    gap = pool_survival(copies, CURVES, 5)
    difference = gap.contrast({"S(5) | g = a": 1, "S(5) | g = b": -1}).table
    assert_allclose(difference["ubar"], gap.table["ubar"][:2].sum())


def test_the_bootstrap_agrees_with_a_mean_s_own_variance(copies):
    def means(table, weights):
        return pd.Series({name: np.average(table[name], weights=weights) for name in ("x", "ill")})

    ours = pool_statistic(copies, means, weights="w", subgroup="g=a", resamples=400).table
    known = pool_means(copies, ["x", "ill"], weights="w", subgroup="g=a").table
    assert_allclose(ours[["estimate", "b"]], known[["estimate", "b"]])
    assert_allclose(ours["ubar"], known["ubar"], 0.15)  # three Monte Carlo errors


def test_ties_and_gaps_get_no_interval(weighted_release):
    def several(table, weights):
        unweighted, undefined = table["x"].mean(), weights @ table["y"]
        return {
            "median": median(table, weights),
            "a": unweighted,
            "b": undefined,
            "gini": gini(table, weights),
        }

    result = pool_statistic(weighted_release(), several)
    assert result.table["estimate"].notna().tolist() == [True, True, False, True]
    assert result.table["lower"].notna().tolist() == [False, False, False, True]
    assert "median, a, because" in said(result) and "quantile=0.5" in said(result)
    assert result.contrast("gini - median").table["lower"].isna().all()
    assert result.test("gini").p_value == pytest.approx(result.table["p_value"][3])


def test_a_release_s_copies_cannot_vouch_for_a_function(made):
    result = pool_statistic(made, lambda t, w: np.average(t["ill"], weights=w), resamples=20)
    assert result.support == "unsupported" and result.table["lower"].isna().all()


def test_only_the_weighted_table_supports_missing_values_by_group(weighted_release):
    made = weighted_release()
    made.manifest["dipstick"]["keeps"]["general"] = ["y", "g"]
    assert describe(made, "g", "y").support == "general"
    supports = describe(made, "g", "y", rule="tp").table["support"]
    assert supports.tolist() == ["general"] * 3 + ["unsupported"] * 3


def test_progress_is_shown(weighted_release, monkeypatch, capsys):
    monkeypatch.setattr("dipstick.pooling.copies.QUIET_SECONDS", -1)
    pool_statistic(weighted_release(), lambda table, weights: weights.sum())
    assert "(80 of 80)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: describe(c, "arm"), "no columns named 'arm'"),
        (lambda c: describe([c[0], "b.csv"]), "In copy 2, there is a str where"),
        (lambda c: describe([c[0], c[1].drop(columns="x")]), "In copy 2, .* named 'x'"),
        (lambda c: pool_crosstab(c, "g", "g"), "each column once"),
        (lambda c: pool_crosstab(c, "g", "ill", within="x"), "not within 'x'"),
        (lambda c: pool_survival(c, "time ~ g"), "formula like"),
        (lambda c: pool_survival(c, "Surv(x, ill) ~ g"), "negative"),
        (lambda c: pool_survival(c, CURVES, ["soon"]), "must be numbers"),
        (lambda c: pool_statistic(c, lambda t, w: t), "must return a number"),
        (lambda c: pool_statistic(c, lambda t, w: None), "must return a number"),
    ],
)
def test_refusals(copies, call, message):
    with pytest.raises(ValueError, match=message):
        call(copies)


@pytest.mark.parametrize(
    "asked",
    [
        ["--describe", "--by", "=g", "--levels", "count_%=1,0"],
        ["--crosstab", "count_%", "=g", "--within", "=g"],
        ["--survival", "Surv(time, `count_%`) ~ `=g`", "--times", "2,5"],
    ],
)
def test_the_command_keeps_text_as_text(copies, tmp_path, asked):
    for j, copy in enumerate(copies):
        odd = {"=g": copy["g"].map({"a": "=1+1", "b": "b & c", "c": "@c"}), "count_%": copy["ill"]}
        copy[["time"]].assign(**odd).to_csv(tmp_path / f"{j}.csv", index=False)
    for name in "out.csv", "out.json", "out.tex":
        files = [str(tmp_path / f"{j}.csv") for j in (0, 1)]
        with pytest.raises(SystemExit, match="0"):
            main(["pool", *files, *asked, "--out", str(tmp_path / name)])
    cells = [cell for row in csv.reader((tmp_path / "out.csv").open()) for cell in row]
    assert "'=1+1" in cells and not any(cell.startswith(("=", "@")) for cell in cells)
    assert json.loads((tmp_path / "out.json").read_text())["table"][0]["group"] == "=1+1"
    assert r"b \& c" in (tmp_path / "out.tex").read_text("utf-8")


@pytest.mark.parametrize("times", [None, 365])
@pytest.mark.parametrize("spelt", [False, True])
def test_a_date_is_no_length_of_follow_up(copies, times, spelt):
    ends = [pd.Timestamp("2020-01-01") + pd.to_timedelta(c["time"].round(), "D") for c in copies]
    dated = [c.assign(end=e.astype(str) if spelt else e) for c, e in zip(copies, ends, strict=True)]
    with pytest.raises(ValueError, match=r"end holds dates.*Surv\(end - start"):
        pool_survival(dated, "Surv(end, ill) ~ 1", times)


def test_booleans_are_alike_from_every_part_of_a_release(rows, tmp_path):
    table = pd.DataFrame({"a": rows["ill"] > 0, "b": rows["time"].gt(5).mask(rows.index % 3 == 0)})
    schema = {"fields": [{"name": name, "type": "boolean"} for name in table]}
    made = release(table, schema, epsilon=10, delta=1e-6, copies=2, seed=1)
    made.write(tmp_path)
    for source in made, tmp_path:
        for rule in None, "tp":
            levels = describe(source, rule=rule).table.groupby("column")["level"].agg(list)
            assert levels["a"][:2] == levels["b"][:2] == ["False", "True"]
            assert pool(source, "a ~ b", rule=rule).table["term"].tolist() == ["Intercept", "b"]
