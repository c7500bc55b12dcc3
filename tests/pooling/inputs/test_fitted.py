import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels import formula
from statsmodels.miscmodels.ordinal_model import OrderedModel

import dipstick

MODELS = {
    "ols": ("gaussian", lambda c, **k: smf.ols("ill ~ g + x", c, **k).fit()),
    "logit": ("binomial", lambda c, **k: smf.logit("ill ~ g + x", c, **k).fit(disp=0)),
    "glm": (
        "binomial",
        lambda c, **k: smf.glm("ill ~ g + x", c, family=sm.families.Binomial(), **k).fit(),
    ),
    "poisson": (
        "poisson",
        lambda c, **k: smf.glm("ill ~ g + x", c, family=sm.families.Poisson(), **k).fit(),
    ),
}


@pytest.mark.parametrize("model", MODELS)
def test_fitted_models_pool_like_their_data(copies, model):
    family, fit = MODELS[model]
    results = [fit(copy) for copy in copies]
    ours = dipstick.pool(copies, "ill ~ g + x", family, n_original=500)
    for theirs in (
        dipstick.pool(results, n_original=500),
        dipstick.combine(results, n_original=500),
    ):
        assert list(theirs.table["term"]) == list(ours.table["term"])
        assert_allclose(theirs.table.iloc[:, 1:], ours.table.iloc[:, 1:], rtol=1e-3, atol=1e-8)
        assert theirs.test("g").p_value == pytest.approx(ours.test("g").p_value, rel=1e-3)


def test_models_of_arrays_and_models_with_extra_parameters(copies):
    arrays = [sm.OLS(c.y.to_numpy(), sm.add_constant(c.x.to_numpy())).fit() for c in copies]
    assert list(dipstick.pool(arrays).table["term"]) == ["const", "x1"]
    medians = [smf.quantreg("y ~ x", c).fit() for c in copies]
    expected = np.mean([m.params for m in medians], axis=0)
    assert_allclose(dipstick.pool(medians).table["estimate"], expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", ["logit", "glm", "poisson"])
def test_separation_is_refused_though_statsmodels_may_report_convergence(copies, model):
    copies[1]["ill"] *= copies[1]["g"] != "c"
    with pytest.raises(ValueError, match=r"In copy 2, .*separates"):
        dipstick.pool([MODELS[model][1](copy) for copy in copies])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("declared", [False, True])
def test_an_absent_reference_level_is_refused(copies, declared):
    merged = copies[1]["g"].replace({"a": "b"})
    copies[1]["g"] = pd.Categorical(merged, list("abc")) if declared else merged
    with pytest.raises(ValueError, match=r"In copy 2, .*level"):
        dipstick.pool([MODELS["ols"][1](copy) for copy in copies])


def test_dropped_rows_and_frequency_weights_are_pointed_out(copies):
    with pytest.warns(UserWarning, match="If they are survey weights"):
        dipstick.pool([MODELS["glm"][1](c, freq_weights=np.full(300, 100)) for c in copies])
    copies[1].loc[:2, "x"] = np.nan
    with pytest.warns(UserWarning, match="dropped: 3 in copy 2"):
        dipstick.pool([MODELS["ols"][1](copy) for copy in copies])


@pytest.fixture(params=["patsy", "formulaic"])
def engine(request, monkeypatch):
    monkeypatch.setattr(formula.options, "formula_engine", request.param)


def test_like_names_on_unlike_contrasts_are_refused(copies, engine):
    """Both fits have the one contrast g[T.c], but against b in one and against a in the other."""
    results = [
        smf.ols("y ~ g", c[c.g != lost]).fit() for c, lost in zip(copies, "ab", strict=False)
    ]
    with pytest.raises(ValueError, match=r"In copy 2, the list of levels of g is \['a', 'c'\]"):
        dipstick.pool(results)


def test_unlike_models_are_refused(copies):
    first = smf.ols("ill ~ x", copies[0]).fit()
    with pytest.raises(ValueError, match="In copy 2, the outcome is y"):
        dipstick.pool([first, smf.ols("y ~ x", copies[1]).fit()])
    with pytest.raises(ValueError, match="In copy 2, the model is Logit"):
        dipstick.pool([first, smf.logit("ill ~ x", copies[1]).fit(disp=0)])


def test_the_event_reference_and_rows_are_stated(copies, engine):
    worded = [c.assign(ill=np.where(c.ill, "yes", "no")) for c in copies]
    results = [smf.glm("ill ~ g + x", c, family=sm.families.Binomial()).fit() for c in worded]
    with pytest.warns(UserWarning, match="as the event: ill = no"):
        result = dipstick.pool(results)
    assert result.table["estimate"].iloc[-1] < 0  # x makes "yes" more likely
    assert all(fact in repr(result) for fact in ("Reference  g = a", "300 of 300"))


def test_overdispersion_and_each_copy_s_own_basis_are_pointed_out(copies):
    model = "I(visits ** 3) ~ x"
    glms = [smf.glm(model, c, family=sm.families.Poisson()) for c in copies]
    for models in (glms, [smf.poisson(model, c) for c in copies]):
        with pytest.warns(UserWarning, match="overdispersed"):
            dipstick.pool([m.fit(disp=0) for m in models])
    assert not dipstick.pool([m.fit(cov_type="HC1") for m in glms]).warnings
    with pytest.warns(UserWarning, match=r"own basis for bs\(x, df=4\)"):
        dipstick.pool([smf.ols("y ~ bs(x, df=4)", c).fit() for c in copies])


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.parametrize("by_formula", [True, False])
def test_a_mixed_model_s_scaled_variances_are_left_out(copies, by_formula):
    group, fits = np.arange(300) % 15, []
    for copy in copies[:2]:
        copy["y"] = 10 * copy["y"] + 5 * group
        arrays = copy.y.to_numpy(), sm.add_constant(copy.x.to_numpy()), group
        model = smf.mixedlm("y ~ x", copy, groups=group) if by_formula else sm.MixedLM(*arrays)
        fits.append(model.fit())
    variance = np.mean([np.asarray(fit.cov_re).item() for fit in fits])
    with pytest.warns(UserWarning, match=f"random effects are left out.* {variance:.4g}"):
        table = dipstick.pool(fits).table
    assert table["term"].tolist() == (["Intercept", "x"] if by_formula else ["const", "x1"])
    assert_allclose(table["ubar"], np.mean([fit.bse_fe**2 for fit in fits], axis=0))


def test_models_of_several_levels_pool_like_their_data(copies):
    coded = [copy.assign(k=copy.visits.clip(0, 3)) for copy in copies[:2]]
    nominal = [smf.mnlogit("k ~ x", copy).fit(disp=0) for copy in coded]
    ordinal = [
        OrderedModel(copy.k, copy[["x"]], distr="logit").fit(method="newton", disp=0)
        for copy in coded
    ]
    for family, fits in (("multinomial", nominal), ("ordinal", ordinal)):
        ours, theirs = dipstick.pool(coded, "k ~ x", family), dipstick.pool(fits)
        assert list(theirs.table["term"].str.replace("/", "|")) == list(ours.table["term"])
        assert_allclose(theirs.table.iloc[:, 1:4], ours.table.iloc[:, 1:4], rtol=1e-3)
        assert theirs.test("x").statistic == pytest.approx(ours.test("x").statistic, rel=1e-3)
