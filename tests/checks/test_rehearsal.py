"""`dipstick.check`, from its arguments to its table."""

import os
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import dipstick
import dipstick.checks.check  # before a test replaces anything that it imports
from dipstick.releases import synthesis
from dipstick.releases.folder import Release
from dipstick.releases.package import describe, tables


@pytest.fixture
def check(frame, schema, one_core):
    def check(*analyses, table=frame, **options):
        defaults = {"epsilon": 4, "copies": 3, "methods": "moments", "rehearsals": 2, "battery": 0}
        return dipstick.check(table, schema, analyses=analyses, **defaults | options)

    return check


def resample(table, schema, *, epsilon, delta, rows, seed):
    return table.sample(rows, replace=True, random_state=seed)


def test_a_kept_slope_covers_and_a_clipped_one_is_called_biased(check, frame, schema):
    honest = check("y ~ x", rehearsals=80)
    table = honest.table
    assert table.truth.tolist() == pytest.approx(smf.ols("y ~ x", frame).fit().params.tolist())
    assert table.coverage.between(0.88, 1).all()
    assert table.original_coverage.between(0.88, 1).all()
    assert set(table.verdict) <= {"covers", "unclear"}

    schema["fields"][1]["constraints"] = {"minimum": -1, "maximum": 1}
    with pytest.warns(UserWarning, match="clipped"):
        clipped = check("y ~ x", rehearsals=10)
    slope = clipped.table.iloc[1]
    # For uniform x cut to half its range, cov(x, cut x) / var(cut x) is 11/8.
    assert (slope.verdict, slope.bias) == ("biased", pytest.approx(3 / 8, abs=0.04))
    assert "Biased: x in “y ~ x”" in repr(clipped)


@pytest.mark.filterwarnings("ignore:In g, 'NA'")
def test_a_rehearsals_interval_is_the_one_that_pool_gives(check, tmp_path):
    def spy(table, schema, **budget):
        copy = resample(table, schema, **budget)
        copy.to_parquet(tmp_path / f"{len(list(tmp_path.iterdir())):02}")
        return copy

    analysis = {"formula": "k ~ x", "family": "poisson", "subgroup": {"g": ["NA", "b"]}}
    analysis |= {"cluster": "g", "name": "counts"}
    for options in (analysis, {"formula": "y ~ g + x", "robust": True}):
        table = check(options, methods=spy, rows=300).table
        made = [pd.read_parquet(path) for path in sorted(tmp_path.iterdir())[-6:]]
        pooled = pd.concat(dipstick.pool(made[j : j + 3], **options).table for j in (0, 3))
        mean = pooled.groupby("term", sort=False)[["estimate", "lower", "upper"]].mean()
        assert table.term.tolist() == mean.index.tolist()
        np.testing.assert_allclose(table.truth + table.bias, mean.estimate)
        np.testing.assert_allclose(table.width, mean.upper - mean.lower)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("rule", [None, "tp"])
def test_a_rehearsal_of_tailored_gives_what_pool_gives(check, schema, monkeypatch, rule):
    made, synthesise = [], synthesis.synthesise
    schema["fields"][2]["constraints"]["enum"].append("nobody")

    def spy(*given):
        contents, copies = synthesise(*given)
        copies = list(copies(np.random.default_rng(0)))
        *frames, weighted = tables(contents, copies)
        made.append(Release(frames, describe(contents, seeded=False), weighted))
        return contents, lambda _: iter(copies)

    monkeypatch.setattr(synthesis, "synthesise", spy)
    analysis = {"formula": "y ~ g + I(x - x.mean())", "family": "gaussian"}
    table = check(analysis, methods="tailored", rule=rule, rows=1000).table
    pooled = pd.concat(dipstick.pool(release, **analysis, rule=rule).table for release in made)
    mean = pooled.groupby("term")[["estimate", "lower", "upper"]].mean().loc[table.term]
    assert (len(made), set(table.rule)) == (2, {rule or "replicates"})
    # A release rounds its weights, which can swap one of the 48,000 rows that give `x.mean()`.
    np.testing.assert_allclose(table.truth + table.bias, mean.estimate, atol=1e-4)
    np.testing.assert_allclose(table.width, mean.upper - mean.lower, rtol=1e-3)


def test_the_battery_is_scored_by_kind_and_changes_nothing_else(check, tmp_path):
    def shuffle(table, schema, *, seed, **_):
        rng = np.random.default_rng(seed)
        return table.assign(y=rng.permutation(table.y))

    options = {"methods": [resample, shuffle], "copies": [2, 3], "rehearsals": 3, "rows": 1000}
    found = check("y ~ x", battery=2, **options)
    pd.testing.assert_frame_equal(found.table, check("y ~ x", **options).table)
    assert (set(found.battery.m), set(found.battery.rehearsals)) == ({3}, {2})
    sound, broken = (rows.set_index("kind") for _, rows in found.battery.groupby("method"))
    assert sound.terms["all"] == sound.terms.drop("all").sum() and len(sound) == 6
    assert sound.coverage["all"] > 0.85 > 0.8 > broken.coverage["all"]
    assert sound.width_ratio["all"] == pytest.approx((1 + 1 / 3) ** 0.5, rel=0.15)
    found.write(tmp_path / "check.html")
    assert "thresholds and bands" in (tmp_path / "check.html").read_text("utf-8")


def test_a_subgroup_that_no_analysis_declares_is_caught(frame, schema, one_core):
    analyses = {"declared": ["y ~ 1"], "undeclared": [{"formula": "y ~ 1", "subgroup": {"g": "b"}}]}
    options = {"epsilon": 4, "copies": 3, "rehearsals": 10, "battery": 0}
    found = dipstick.check(frame, schema, methods="marginals", analyses=analyses, **options)
    everyone, subgroup = found.table.itertuples()
    assert subgroup.truth == pytest.approx(frame.y[frame.g == "b"].mean())
    assert (everyone.verdict, subgroup.verdict, subgroup.declared) == ("unclear", "biased", False)
    assert "between 'g' and 'y'" in found.cautions[0]
    assert "Not declared. Biased: Intercept" in repr(found)


def test_every_family_runs(check, frame, schema):
    schema["fields"].append({"name": "died", "type": "boolean"})
    table = frame.assign(died=frame.index % 3 > 0)
    analyses = [
        "died ~ x",
        "Surv(k, died) ~ x",
        {"formula": "y ~ x", "family": "quantile", "quantile": 0.25},
        {"formula": "g ~ x", "family": "multinomial"},
        {"formula": "g ~ x", "family": "ordinal"},
        {"formula": "I(k**2) ~ x", "family": "negative_binomial"},
        {"formula": "k ~ x", "family": "poisson", "offset": "y"},
    ]
    found = check(*analyses, table=table, methods=resample, rows=400, copies=2).table
    assert (found.family.nunique(), found.analysis.nunique()) == (7, 7)
    assert (found.fitted == 2).all()


def test_a_date_predictor_has_its_slope_in_days(check, frame, schema):
    bounds = {"minimum": "2020-01-01", "maximum": "2021-01-01"}
    schema["fields"].append({"name": "day", "type": "date", "constraints": bounds})
    days = np.arange(len(frame)) % 300
    table = frame.assign(y=days / 1000, day=np.datetime64("2020-01-01") + days)
    slope = check("y ~ day", table=table, methods=resample, rows=100).table.iloc[1]
    assert (slope.truth, slope.fitted) == (pytest.approx(0.001), 2)


def test_failed_fits_are_counted_and_explained_and_never_recommended(check):
    found = check("y ~ C(k)", "y ~ x", rehearsals=3)
    spoiled = found.table[found.table.analysis == "y ~ C(k)"]
    assert (set(spoiled.verdict), set(spoiled.failed)) == ({"fits fail"}, {3})
    assert spoiled.original_width.notna().all()
    assert found.table.fitted.tolist()[-2:] == [3, 3]
    assert "3 of 3 rehearsals failed (a factor has levels" in found.cautions[0]
    assert not found.decision.covers


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ I(2 * x) + g"])  # plain, and by its formula
@pytest.mark.parametrize(("absent", "lost"), [("b", [0, 0, 0, 2]), ("None", [2, 0, 2, 2])])
def test_an_absent_level_spoils_only_the_terms_that_need_it(check, formula, absent, lost):
    def without(table, schema, **budget):
        return resample(table[table.g != absent], schema, **budget)

    table = check(formula, methods=without, rows=200).table
    assert table.failed.tolist() == lost
    assert table.reason.iloc[-1].startswith("g[T.b] cannot be estimated")


@pytest.mark.parametrize(("formula", "terms"), [("y ~ g", ["g[T.NA]", "g[T.b]"]), ("y ~ k", ["k"])])
def test_a_level_that_the_whole_table_lacks_is_left_out(check, frame, schema, formula, terms):
    schema["fields"][2]["constraints"]["enum"].append("unused")
    schema["fields"][3]["constraints"] = {"enum": list(range(8))}
    table = check(formula, methods=resample, rows=200).table
    assert (table.term.tolist(), set(table.fitted)) == (["Intercept", *terms], {2})


def test_only_a_function_may_have_no_delta(check, tmp_path):
    def pure(table, schema, **budget):
        assert budget["delta"] == 0
        return resample(table, schema, **budget)

    found = check("y ~ 1", methods=pure, delta=0, rows=50)
    assert found.table.fitted.item() == 2
    found.write(tmp_path / "check.html")
    with pytest.raises(ValueError, match="delta must be"):
        check("y ~ 1", methods=[pure, "moments"], delta=0)


def test_a_release_that_cannot_be_made_is_refused_and_not_counted(check, frame, schema):
    levels = list(map(str, range(200)))
    wide = {name: (frame.index // 2**j % 2).astype(str) for j, name in enumerate("abc")}
    schema["fields"] += [{"name": name, "constraints": {"enum": levels}} for name in wide]
    with pytest.raises(ValueError, match=r"This release cannot be made: .* the limit is"):
        check("y ~ a + b + c", table=frame.assign(**wide), methods="marginals")


def test_a_functions_failures_spoil_only_their_own_rehearsals(check):
    def flaky(table, schema, **budget):
        if table.y.iloc[0] > 1:
            raise RuntimeError("no luck")
        return resample(table, schema, **budget)

    found = check("y ~ 1", methods=[flaky, resample], rehearsals=16, rows=50)
    sometimes, always = found.table.itertuples()
    assert 0 < sometimes.failed == 16 - sometimes.fitted < 16
    assert (sometimes.verdict, always.failed) == ("fits fail", 0)
    assert "RuntimeError: no luck" in sometimes.reason


def test_a_candidate_does_not_depend_on_the_others_and_means_are_the_default(check, frame):
    alone = check().table
    among = check(copies=[2, 3], methods=[resample, "moments"]).table
    pd.testing.assert_frame_equal(alone, among.tail(3).reset_index(drop=True))
    assert alone.truth.tolist() == pytest.approx(frame[["y", "x", "k"]].mean().tolist())


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="there is one core")
def test_workers_take_lambdas_and_give_the_results_of_one_core(
    frame, schema, monkeypatch, tmp_path
):
    def run():
        methods = [
            lambda table, schema, **budget: resample(table, schema, **budget),
            lambda table, schema, **_: open(str(os.getpid()), "w").close() or table,  # noqa: PTH123
            resample,
            "moments",
        ]
        options = {"epsilon": 2, "copies": 2, "analyses": "y ~ bs(x, df=4)", "rehearsals": 4}
        options["battery"] = 0
        with pytest.warns(UserWarning, match=r"<lambda> \(2\): .* identical copies"):
            return dipstick.check(frame, schema, methods=methods, rows=500, **options).table

    monkeypatch.chdir(tmp_path)
    spread = run()
    assert {int(path.name) for path in tmp_path.iterdir()} - {os.getpid()}
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    pd.testing.assert_frame_equal(spread, run(), check_exact=True)


def test_a_functions_own_generator_does_not_repeat_itself(check):
    rng = np.random.default_rng(0)

    def noise(table, schema, **_):
        return table.assign(y=rng.normal(size=len(table)))

    assert check("y ~ 1", methods=noise, rows=50).table.bias_mcse.item() > 1e-9


def test_a_function_that_cannot_travel_runs_on_one_core(check):
    lock = threading.Lock()

    def locked(table, schema, **budget):
        with lock:
            return resample(table, schema, **budget)

    with pytest.warns(UserWarning, match="Only one core"):
        assert check("y ~ 1", methods=locked).table.fitted.item() == 2


def test_a_constant_column_does_not_spoil_the_width_ratio(check, frame):
    assert check(table=frame.assign(k=3)).table.analysis.nunique() == 2
    ratios = check("k ~ 1", "y ~ 1", table=frame.assign(k=3)).table.width_ratio
    assert ratios.isna().tolist() == [True, False]


def test_a_columns_name_is_never_run_as_a_formula(check, frame, schema, tmp_path):
    name = f"y` ~ I(open({str(tmp_path / 'ran')!r}, 'w').tell() + x) + `x"
    schema["fields"][3]["name"] = name
    check(table=frame.rename(columns={"k": name}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "dpgan"}, "only private methods"),
        ({"methods": []}, "methods is empty"),
        ({"methods": lambda table: table}, "It must take"),
        ({"methods": resample, "epsilon": -1}, "epsilon must be"),
        ({"methods": resample, "copies": 1}, "copies"),
        ({"rows": 5}, "rows must be"),
        ({"rule": "rubin"}, "no rule"),
        ({"battery": -1}, "battery must be"),
    ],
)
def test_bad_requests_are_refused(check, options, message):
    with pytest.raises(ValueError, match=message):
        check("y ~ x", **options)
