"""A weighted table, made by hand so that no synthesizer stands between it and the answers."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

from dipstick import pool, pool_means, pool_statistic
from dipstick.cli.main import main
from dipstick.formulas.design import Design
from dipstick.formulas.sample import WeightedTable
from dipstick.models.sampling import Replicates

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FOLDER = Path(__file__).with_name("from_r")
ANSWERS = pd.read_csv(FOLDER / "replicates.csv", index_col="case")
LEVELS = {"g": ["a", "b", "c"], "health": ["poor", "fair", "good"]}
ROWS = pd.read_csv(FOLDER / "copies.csv").drop(columns="copy")
ROWS = ROWS.astype({name: pd.CategoricalDtype(levels) for name, levels in LEVELS.items()})
NUMBER = np.arange(1, len(ROWS) + 1)
WEIGHTS = 0.2 + NUMBER % 7 / 10


@pytest.fixture(scope="module")
def made(weighted_release):
    return weighted_release()


@pytest.fixture
def folder(made, tmp_path):
    (path := tmp_path / "release").mkdir()
    for number, table in enumerate(made.copies, 1):
        table.to_csv(path / f"copy_{number}.csv", index=False)
    made.weighted.to_csv(path / "weighted.csv", index=False)
    (path / "datapackage.json").write_text(json.dumps(made.manifest))
    return path


def logistic(made):
    return pool(made, "ill ~ x * g", "binomial")


CASES = {
    "linear": lambda r: pool(r, "y ~ x + g"),
    "logistic": logistic,
    "poisson": lambda r: pool(r, "count ~ x + g", "poisson"),
    "cox": lambda r: pool(r, "Surv(time, ill) ~ x + g"),
    "negative binomial": lambda r: pool(r, "count ~ x + g", "negative_binomial"),
    "ordinal": lambda r: pool(r, "health ~ x + g", "ordinal"),
    "multinomial": lambda r: pool(r, "health ~ x + g", "multinomial"),
    "subgroup": lambda r: pool(r, "y ~ x", subgroup={"g": "b"}),
    "survey weights": lambda r: pool(r, "y ~ x + g", weights="w"),
    "means": lambda r: pool_means(r, "y", "g"),
    "weighted mean": lambda r: pool_means(r, "x", weights="w"),
    "proportions": lambda r: pool_means(r, "health", "ill", proportions=True),
    "contrast of means": lambda r: pool_means(r, "y", "g").contrast("y | g = b - y | g = c"),
    "contrast": lambda r: logistic(r).contrast("g[T.b] - g[T.c]"),
    "prediction": lambda r: logistic(r).predict({"x": [0, 1], "g": ["a", "c"]}),
    "margins": lambda r: logistic(r).margins("x", "g"),
}


@pytest.mark.parametrize("case", CASES)
def test_against_r(case, made):
    table, expected = CASES[case](made).table, ANSWERS.loc[[case]]
    assert_allclose(table["estimate"], expected["estimate"], atol=1e-5)
    assert_allclose(table["std_error"], expected["std_error"], rtol=1e-3)
    assert_allclose(table["ubar"] + table["b"], table["std_error"] ** 2)
    assert_allclose(table["upper"] - table["estimate"], stats.t.ppf(0.975, 79) * table["std_error"])
    assert (table["b"] >= 0).all() and set(table["support"]) == {"general"}


def test_a_joint_test_is_hotelling_s(weighted_release, made):
    test = logistic(made).test("g + x:g")
    wald = ANSWERS.loc["Wald statistic", "estimate"]
    assert test.statistic == pytest.approx(wald * 76 / 79, rel=1e-3)
    assert test.p_value == pytest.approx(stats.f.sf(test.statistic, 4, 76))
    many = pool(weighted_release(ROWS.assign(time=NUMBER % 62)), "x ~ C(time)")
    with pytest.raises(ValueError, match=r"61 terms are too many .* 80 replicates"):
        many.test("time")


@pytest.mark.parametrize("case", ["logistic", "survey weights", "proportions", "weighted mean"])
def test_ubar_is_the_variance_of_the_rows_that_the_weights_stand_for(case, weighted_release):
    counts = 20 + NUMBER % 30
    whole = weighted_release(weights=counts * 1.0)
    repeated = ROWS.loc[ROWS.index.repeat(counts)]
    options = {"family": "binomial", "robust": True}
    expected = pool([repeated] * 2, "ill ~ x * g", **options) if case == "logistic" else None
    expected = expected or CASES[case]([repeated] * 2)
    assert_allclose(CASES[case](whole).table["ubar"], expected.table["ubar"], rtol=1e-3)


@pytest.mark.parametrize("term", ["center(x)", "I(x - x.mean())"])
def test_a_formula_s_own_statistics_use_the_weights(term, weighted_release):
    tilted = weighted_release(weights=np.exp(ROWS["x"].to_numpy()))
    mean = pool_means(tilted, "ill").table["estimate"][0]
    result = pool(tilted, f"ill ~ {term}")
    assert result.table["estimate"][0] == pytest.approx(mean, abs=1e-3)
    assert result.margins().table["estimate"][0] == pytest.approx(result.table["estimate"][1])
    assert len(pool(tilted, "y ~ bs(x, df=4)").table) == 5
    assert any("no account" in text for text in pool(tilted, "y ~ I(x.rank())").warnings)


def test_a_level_that_may_be_empty_gets_no_estimate(weighted_release):
    made = weighted_release(g=["a"], health=["poor", "fair"])
    result = pool(made, "y ~ x + g")
    assert list(result.table["term"]) == ["Intercept", "x", "g[T.c]"]
    assert any("whether anyone has g = a" in text for text in result.warnings)
    assert list(pool_means(made, "y", "g").table["term"]) == ["y | g = b", "y | g = c"]
    assert pool_means(made, "g", proportions=True).table["upper"].count() == 3
    for options in {"subgroup": "g=a"}, {"reference": {"g": "a"}}:
        with pytest.raises(ValueError, match="whether anyone has g = a"):
            pool(made, "y ~ x + g", **options)
    with pytest.raises(ValueError, match="whether anyone has health = poor"):
        pool(made, "health ~ x", "binomial", event="good")

    replicates = Replicates(WEIGHTS, made.weighted.filter(like="dp_rep").to_numpy(), 5000)
    design = Design("y ~ x + C(g, levels=['a', 'b', 'c'])")
    table = WeightedTable(ROWS, replicates, {"g": ["a"]}).sure(design.compared)
    fit = design.fit(design.encode(table.frame), True, table.replicates)
    assert np.isnan(fit.estimates).tolist() == [True, False, True, True]
    assert sum(fit.spread.split(fit.variances))[1] == pytest.approx(result.table["variance"][1])


def test_a_statistic_of_a_level_that_may_be_empty_gets_no_estimate(weighted_release):
    def means(table, weights):
        sums = pd.DataFrame({"y": table["y"] * weights, "w": weights}).dropna()
        sums = sums.groupby(table["g"]).sum()
        return sums["y"] / sums["w"]

    made = weighted_release(g=["a"])
    result = pool_statistic(made, means)
    assert result.table.loc[0, ["estimate", "lower"]].isna().all()
    assert_allclose(result.table["estimate"][1:], pool_means(made, "y", "g").table["estimate"])
    assert any("no estimate for a," in text for text in result.warnings)
    assert pool_statistic(made, lambda t, w: means(t, w)["a"]).table["estimate"].isna().all()
    assert pool_statistic(made, lambda t, w: w @ t["y"].fillna(0)).table["lower"].notna().all()


def test_a_statistic_gets_dates_as_dates_from_a_folder(folder):
    manifest = json.loads((folder / "datapackage.json").read_text())
    for resource in manifest["resources"]:
        resource["schema"]["fields"].append({"name": "seen", "type": "date"})
    (folder / "datapackage.json").write_text(json.dumps(manifest))
    table = pd.read_csv(folder / "weighted.csv")
    table.assign(seen=[f"2020-01-{1 + n % 28:02}" for n in NUMBER]).to_csv(
        folder / "weighted.csv", index=False
    )
    result = pool_statistic(folder, lambda t, w: np.average(t["seen"].dt.day, weights=w))
    assert_allclose(result.table["estimate"], np.average(1 + NUMBER % 28, weights=WEIGHTS))


def test_a_term_is_tested_as_the_formula_spells_it(made):
    assert pool(made, "y ~ bs(x,df=4)").test("bs(x,df=4)").df_numerator == 4


def test_every_way_to_a_release_gives_one_answer(made, folder):
    zipped = shutil.make_archive(folder.with_name("packed"), "zip", folder)
    expected = pool(made, "y ~ x + health", subgroup={"g": ["a", "b"]})
    for given in folder, zipped, *(folder / n for n in ("weighted.csv", "*.csv", "copy_*.csv")):
        result = pool(given, "y ~ x + health", subgroup={"g": ["a", "b"]})
        assert_frame_equal(result.table, expected.table)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(expected)


def test_what_still_uses_the_copies(made, folder):
    copies = pool(made.copies, "y ~ x").table
    assert_frame_equal(pool(folder, "y ~ x", rule="tp").table[copies.columns], copies)
    clustered = pool(folder, "y ~ x", cluster="psu")
    assert clustered.support == "unsupported" and clustered.table["lower"].isna().all()
    (folder / "datapackage.json").unlink()
    assert_frame_equal(pool(folder / "copy_*.csv", "y ~ x").table, copies)


def test_bad_input_is_explained(made, folder):
    with pytest.raises(ValueError, match="own weights are always used"):
        pool(folder, "y ~ x", weights="dp_weight")
    with pytest.raises(ValueError, match="no column 'z'"):
        pool(folder, "y ~ z")
    assert any("size is not used" in text for text in pool(made, "y ~ x", n_original=9).warnings)
    path = folder / "weighted.csv"
    made.weighted.assign(dp_rep7=np.nan).to_csv(path, index=False)
    with pytest.raises(ValueError, match="lacks some of its weights"):
        pool(folder, "y ~ x")
    made.weighted.to_csv(path, index=False, sep=";")
    with pytest.raises(ValueError, match="not as the release wrote it"):
        pool(folder, "y ~ x")
    (folder / "datapackage.json").unlink()
    for given in path, folder / "*.csv", made.weighted, [made.weighted]:
        with pytest.raises(ValueError, match=r"needs its release's datapackage\.json"):
            pool(given, "y ~ x")


def test_the_command_line(folder, tmp_path, capsys):
    plot = tmp_path / "forest.png"
    options = ["--mean=y", "--mean=x", "--by=g", "--format=json", f"--plot={plot}"]
    with pytest.raises(SystemExit, match="0"):
        main(["pool", str(folder), *options])
    document = json.loads(capsys.readouterr().out)
    errors = [row["std_error"] for row in document["table"]]
    assert_allclose(errors[:3], ANSWERS.loc["means", "std_error"], rtol=1e-3)
    assert (document["rule"], len(errors)) == ("replicates", 6) and plot.exists()


@pytest.mark.parametrize("formula", ["age ~ 1", "age ~ g"])
def test_a_median_of_whole_numbers_covers(formula):
    """The true medians are 45, but in group 1 only just, so that the estimate is often 46."""
    rng, rows, held, widths = np.random.default_rng(0), 2000, [], []
    design = Design({"formula": formula, "quantile": 0.5})
    for _ in range(60):
        g = rng.integers(2, size=rows)
        frame = pd.DataFrame({"g": g, "age": rng.normal(45.3 + g / 8, 6).round()})
        columns = 1 + 0.01 * rng.choice([-1, 1], (rows, 80))
        fit = design.fit(design.encode(frame), True, Replicates(np.ones(rows), columns, 125))
        half = stats.t.ppf(0.975, 79) * np.sqrt(sum(fit.spread.split(fit.variances)))
        held.append(np.abs(fit.estimates - [45, 0][: len(half)])[-1] <= half[-1])
        widths.append(half[-1])
    assert np.mean(held) >= 0.9
    assert min(widths) > 0 and max(widths) < 1.01 * len(half)  # a step for each median at most
