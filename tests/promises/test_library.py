"""Each public function, with every argument by name and, where it may be, by position."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import dipstick
from dipstick import Pooled, combine, performance, pool, pool_means, release

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

COLUMNS = ["term", "estimate", "ubar", "b", "variance", "std_error", "df", "lower", "upper"]


def same(first, second):
    pd.testing.assert_frame_equal(first.table, second.table)


def stacked(copies):
    return pd.concat([copy.assign(number=j) for j, copy in enumerate(copies)])


def test_the_names():
    assert {"Pooled", "combine", "performance", "pool", "pool_means", "release"} <= {
        *dipstick.__all__
    }
    assert isinstance(dipstick.__version__, str)


def test_pool(copies):
    by_name = pool(
        copies=copies, formula="ill ~ x", family="binomial", rule="ts", level=0.9, n_original=600
    )
    same(pool(copies, "ill ~ x", "binomial", "ts", 0.9, 600), by_name)
    assert by_name.table.variance.tolist() == pytest.approx(by_name.table.ubar * (1 / 2 + 1 / 5))

    plain = pool(copies, "y ~ x + g")
    same(pool(copies, "y ~ x + g", "gaussian", "tp", 0.95, None), plain)
    same(pool(dict(zip("abcde", copies, strict=True)), "y ~ x + g"), plain)
    same(pool(iter(copies), "y ~ x + g"), plain)
    same(pool(stacked(copies), "y ~ x + g", copy_column="number"), plain)
    fits = [smf.ols("y ~ x + g", copy).fit() for copy in copies]
    for fitted in pool(fits), combine(fits):
        assert fitted.table.set_index("term").variance.to_dict() == pytest.approx(
            plain.table.set_index("term").variance.to_dict()
        )


def test_the_options_of_a_fit(copies):
    def estimate(term, *arguments, **options):
        return pool(copies, *arguments, **options).table.set_index("term").estimate[term]

    rate = np.exp(np.mean([np.log(copy.visits.sum() / copy.years.sum()) for copy in copies]))
    assert estimate(
        "Intercept", "visits ~ 1", "poisson", offset="log(years)", exponentiate=True
    ) == pytest.approx(rate)
    mean = np.mean([np.average(copy.y, weights=copy.years) for copy in copies])
    assert estimate("Intercept", "y ~ 1", weights="years") == pytest.approx(mean)
    assert estimate("g[T.a]", "y ~ g", reference={"g": "b"}) == pytest.approx(
        -estimate("g[T.b]", "y ~ g")
    )
    assert estimate("x", "ill ~ x", "binomial", event=0) == pytest.approx(
        -estimate("x", "ill ~ x", "binomial")
    )
    sandwich = np.mean([smf.ols("y ~ x", c).fit(cov_type="HC1").bse ** 2 for c in copies], axis=0)
    assert pool(copies, "y ~ x", robust=True).table.ubar.tolist() == pytest.approx(sandwich)


def test_what_a_result_has(copies, tmp_path):
    result = pool(copies, "y ~ x + g")
    assert isinstance(result, Pooled)
    assert list(result.table)[:10] == [*COLUMNS, "p_value"]
    assert result.table.term.tolist() == ["Intercept", "x", "g[T.b]", "g[T.c]"]
    assert result.warnings == []
    assert "g[T.b]" in str(result) and "g[T.b]" in result._repr_html_()
    assert result.test("g", "x").terms == ("g[T.b]", "g[T.c]", "x")
    one, row = result.test("x"), result.table.iloc[1]
    assert (one.statistic, one.df_numerator, one.df_denominator, one.p_value) == pytest.approx(
        (row.estimate**2 / row.variance, 1, row.df, row.p_value)
    )
    result.plot(path=tmp_path / "forest.svg")
    assert "<svg" in (tmp_path / "forest.svg").read_text()


def test_pool_means(copies):
    means = pool_means(copies, "y", "g")
    same(pool_means(stacked(copies), "y", ["g"], copy_column="number"), means)
    assert means.table.estimate.tolist() == pytest.approx(
        np.mean([copy.groupby("g").y.mean() for copy in copies], axis=0)
    )
    shares = pool_means(
        copies=copies, column="g", by=(), proportions=True, rule="ts", level=0.9, n_original=600
    )
    assert shares.table.estimate.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("rule", "variance"), [("tp", 3), ("ts", 3.5), ("ts_ppd", 4), ("naive", 5), ("tf", 2.5)]
)
def test_combine(rule, variance):
    q, u = [13, 14, 15, 16, 17], [3, 4, 5, 6, 7]
    others = {"n_copy": 50, "terms": ["dose"], "exponentiate": True}
    result = combine(q, u, rule, 0.9, 100, **others)
    same(combine(estimates=q, variances=u, rule=rule, level=0.9, n_original=100, **others), result)
    (row,) = result.table.itertuples()
    assert (row.term, row.std_error_scale) == ("dose", "log")
    assert (row.estimate, row.variance) == pytest.approx((np.exp(15), variance))


def test_performance():
    q, se = [0.4, 0.5, 0.9, 0.6], [0.1, 0.2, 0.1, 0.2]
    scores = performance(q, se, 0.5)
    assert scores.equals(performance(estimates=q, std_errors=se, truth=0.5, level=0.95, df=np.inf))
    assert list(scores)[:3] == ["measure", "value", "mcse"]
    then = {"bias": 0.1, "empirical_se": 0.216, "mse": 0.045, "model_se": 0.158, "coverage": 0.75}
    then |= {"relative_error_model_se": -26.807, "bias_eliminated_coverage": 0.5, "power": 1}
    assert scores.set_index("measure").value.round(3).to_dict().items() >= then.items()


@pytest.mark.parametrize("method", [{}, {"method": "moments"}, {"method": "marginals"}], ids=str)
def test_release(stored, tmp_path, method):
    table = pd.read_csv(stored / "table.csv", dtype=str, keep_default_na=False)
    options = {"epsilon": 1e5, "delta": 1e-6, "copies": 2, "rows": 120, "seed": 1, **method}
    made = release(table, stored / "schema.json", analyses="y ~ g + ill", **options)
    schema = json.loads((stored / "schema.json").read_bytes())
    again = release(frame=table, schema=schema, analyses=["y ~ g + ill"], **options)
    assert all(map(pd.DataFrame.equals, made.copies, again.copies))
    assert [copy.shape for copy in made.copies] == [table.shape] * 2
    assert made.copies[0].g.cat.categories.tolist() == schema["fields"][2]["constraints"]["enum"]
    assert "".join(dtype.kind for dtype in made.copies[0].dtypes) == "ffObifiM"
    assert repr(made).startswith("<Release: 2 copies")

    then = json.loads((stored / "marginals/datapackage.json").read_bytes())
    now, details = made.manifest["dipstick"], then["dipstick"]
    assert made.manifest.keys() >= then.keys() and now.keys() >= details.keys()
    for key in "guarantee", "keeps":
        assert now[key].keys() >= details[key].keys()
    for key in "for_publication", "copies", "rule", "analyses", "bounds":
        assert now[key] == details[key]
    assert now["guarantee"]["epsilon"] == 1e5
    assert any({"y", "g", "ill"} <= set(group) for group in now["keeps"]["groups"])
    assert [r["path"] for r in made.manifest["resources"]][:2] == ["copy_1.csv", "copy_2.csv"]

    made.write(folder=str(tmp_path / "release"))
    assert json.loads((tmp_path / "release/datapackage.json").read_bytes()) == made.manifest
    assert len(pd.read_csv(tmp_path / "release/copy_2.csv")) == 120


def test_release_with_its_defaults(frame, schema):
    made = release(frame, schema, epsilon=2, delta=1e-6)
    assert len(made.copies) == 5 and made.manifest["dipstick"]["for_publication"]
