import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

from dipstick.formulas.analysis import read_analyses
from dipstick.formulas.design import Design
from dipstick.models import FAMILIES
from dipstick.models.base import FitError
from dipstick.models.quantile import minimise
from dipstick.schemas.schema import load_schema

pytestmark = pytest.mark.filterwarnings("error")

OUTCOMES = dict.fromkeys(FAMILIES, "visits") | {"binomial": "ill", "cox": "Surv(month, died)"}
OUTCOMES |= {"multinomial": "health", "ordinal": "health", "quantile": "y"}


def fitted(frame, formula, **options):
    design = Design({"formula": formula, **options})
    return design.fit(design.encode(frame))


def test_every_shared_analysis_fits(shared):
    paths = sorted(shared.glob("tables/*.analyses.json"))
    assert paths
    for path in paths:
        name = path.name.partition(".")[0]
        schema = load_schema(path.with_name(f"{name}.schema.json"))
        frame = pd.read_csv(path.with_name(f"{name}.csv.gz"))
        for analysis in read_analyses(path) + read_analyses(path, "undeclared"):
            design = Design(analysis, schema)
            assert (design.fit(design.encode(frame)).variances > 0).all()
            assert design.row_wise_obstacle is None


@pytest.mark.parametrize("family", FAMILIES)
def test_the_gradients_of_predictions(family, table):
    design = Design({"formula": f"{OUTCOMES[family]} ~ scale(x) + g", "family": family})
    rows = design.encode(table)
    estimates, new = design.fit(rows).estimates, design.encode_new(table[["x", "g"]][3:6])
    assert_allclose(new.x, rows.x[3:6])
    prediction = design.model.predict(estimates, new)
    assert prediction.values.shape == (3, len(prediction.labels))
    for j, move in enumerate(1e-6 * np.eye(len(estimates))):
        up, down = (design.model.predict(estimates + m, new).values for m in (move, -move))
        assert_allclose(prediction.gradient[..., j], (up - down) / 2e-6, atol=1e-7)


@pytest.mark.parametrize(("family", "terms"), [("multinomial", "g"), ("ordinal", "1")])
def test_a_saturated_model_predicts_the_shares(family, terms, table):
    rows = table if terms == "g" else table[table.g == "b"]
    design = Design({"formula": f"health ~ {terms}", "family": family})
    estimates = design.fit(design.encode(rows)).estimates
    prediction = design.model.predict(estimates, design.encode_new(pd.DataFrame({"g": ["b"]})))
    shares = table.health[table.g == "b"].value_counts(normalize=True)
    assert_allclose(prediction.values[0], shares[prediction.labels])


def test_new_rows_may_be_typed_as_text(table):
    design = Design("y ~ x + C(psu) + ill + day")
    design.encode(table)
    typed = pd.DataFrame({"x": "1.5", "psu": "2", "ill": "true", "day": ["1970-01-03", "2.5"]})
    assert design.encode_new(typed).x.tolist() == [[1, 1.5, 1, 0, 0, 1, day] for day in (2, 2.5)]
    for change, message in [({"psu": 9}, "level 9"), ({"x": "a"}, "needs a number")]:
        with pytest.raises(ValueError, match=message):
            design.encode_new(typed.assign(**change))


def test_terms_blocks_and_facts_of_outcomes_with_levels(table):
    design = Design(
        {"formula": "health ~ side", "family": "multinomial", "reference": {"health": "good"}}
    )
    fit = design.fit(design.encode(table))
    design.check_choices()
    assert fit.terms[:3] == ["poor: Intercept", "poor: side[T.west]", "fair: Intercept"]
    assert fit.blocks["side"] == [1, 3, 5]
    assert design.facts["Reference"] == "health = good, side = east"

    ordinal = {"formula": "health ~ 0 + side", "family": "ordinal"}
    text = table.astype({"health": str})
    told, untold = (
        Design(ordinal, levels={"health": table.health.cat.categories}),
        Design(ordinal),
    )
    fit = told.fit(told.encode(text))
    assert fit.terms == ["side[T.west]", "poor|fair", "fair|good", "good|best"]
    assert fit.blocks == {"side": [0]} and not told.warnings
    untold.encode(text)
    assert "best < fair < good < poor" in untold.warnings[0]


@pytest.mark.parametrize(
    ("outcome", "status", "event"),
    [
        ("Surv(time, s)", [False, True], None),
        ("Surv(time, s)", [1, 2], None),
        ("Surv(time, s)", ["alive", "dead"], None),
        ("Surv(time, s)", ["living", "dead"], "dead"),
        ("Surv(time, s)", [1, 0], "0"),
        ("Surv(event=s == 7, time=I(2 * time))", [9, 7], None),
    ],
)
def test_ways_to_write_an_event(outcome, status, event, table):
    recoded = table.assign(s=np.array(status)[table.died])
    expected = fitted(table, "Surv(time, died) ~ x").estimates
    assert_allclose(fitted(recoded, f"{outcome} ~ x", event=event).estimates, expected)


def test_matched_pairs_have_a_closed_form():
    """Among pairs that differ, the hazard ratio is the odds that the treated one fails first."""
    first = np.arange(900) < 600
    pairs = pd.DataFrame({"pair": np.tile(range(900), 2), "treated": np.repeat([1, 0], 900)})
    fit = fitted(pairs.assign(time=np.r_[~first, first]), "Surv(time) ~ treated + strata(pair)")
    assert_allclose([fit.estimates[0], fit.variances[0]], [np.log(2), 1 / 600 + 1 / 300], rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "options", "change", "message"),
    [
        (
            "Surv(time, died) ~ x + g",
            {},
            "died = died * (g != 'c')",
            r"monotone in g\[T.c\]: a group",
        ),
        ("Surv(time, died) ~ y + x", {}, "x = -time", "monotone in x"),
        ("Surv(time, died) ~ x", {}, "died = 0", "no events"),
        ("Surv(time, died) ~ x", {}, "time = time - 1", "below zero"),
        ("Surv(time, died) ~ x + psu + strata(psu)", {}, "x = x", "psu cannot be estimated"),
        ("Surv(time, died) ~ x + y", {}, "y = 0.1", "y cannot be estimated"),
        (
            "psu ~ x + g",
            {"family": "multinomial"},
            "psu = psu + (psu == 2) * (g == 'c')",
            r"2: g\[T.c",
        ),
        ("psu ~ x + g", {"family": "ordinal"}, "psu = psu ** (g != 'c')", r"separates.* g\[T.c"),
        ("psu ~ x", {"family": "ordinal"}, "x = psu + x / 100", "separates.* x"),
        ("psu ~ x", {"family": "ordinal"}, "psu = 1", "the same level"),
        ("C(psu, levels=[1, 2, 3, 4, 5]) ~ x", {"family": "ordinal"}, "x = x", "level 5 is empty"),
        ("C(psu, levels=[0, 1, 2, 3, 4]) ~ x", {"family": "multinomial"}, "x = x", "0 is empty"),
        (
            "visits ~ g",
            {"family": "negative_binomial"},
            "visits = visits * (g != 'c')",
            r"zero.*T.c",
        ),
        ("y ~ x", {"family": "negative_binomial"}, "x = x", "cannot be negative"),
        (
            "y ~ x",
            {"strata": "stratum", "cluster": "psu"},
            "psu = psu * (stratum != 3)",
            "one cluster.*: 3",
        ),
        ("y ~ x", {"cluster": "psu", "subgroup": {"psu": 1}}, "x = x", "all in one cluster"),
    ],
)
def test_an_unidentified_fit_names_its_cause(formula, options, change, message, table):
    with pytest.raises(FitError, match=message):
        fitted(table.eval(change, engine="python"), formula, **options)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("time ~ x", {"family": "cox"}, "needs an outcome such as"),
        ("Surv(time, died) ~ x", {"family": "poisson"}, "needs the family cox"),
        ("Surv(time, died) ~ strata(g)", {}, "nothing to estimate"),
        ("Surv(time, psu) ~ x", {}, "status == 2"),
        ("Surv(time, g) ~ x", {}, "Name the event"),
        ("Surv(years, time, died) ~ x", {}, "Late entry"),
        ("Surv(time, died) ~ x:strata(g)", {}, "interaction"),
        ("Surv(time, died) ~ x + cluster(g)", {}, "--cluster"),
        ("y ~ x + strata(g)", {}, "belongs in a Cox model"),
        ("y ~ x", {"family": "multinomial"}, "too few for 994 terms"),
        ("y ~ x", {"subgroup": {"g": "d"}}, "no row is in the subgroup g=d.*'a'"),
        ("y ~ x", {"subgroup": {"x": {"minimum": "high"}}}, "numbers or dates"),
        ("y ~ x", {"cluster": "school"}, "no columns named 'school'"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(formula, options, message, table):
    with pytest.raises(ValueError, match=message):
        fitted(table, formula, **options)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_absent_level_loses_only_its_own_terms(family, table):
    analysis = {"formula": f"{OUTCOMES[family]} ~ x + g", "family": family, "robust": True}
    design = Design(analysis, levels={"g": ["a", "b", "never", "c"]})
    fit, plain = design.fit(design.encode(table), allow_aliased=True), fitted(table, **analysis)
    kept = np.array(["never" not in term for term in fit.terms])
    assert np.isnan(fit.estimates[~kept]).all()
    assert_allclose(fit.variances[kept], plain.variances, rtol=1e-5)


def test_counts_without_overdispersion_get_the_poisson_fit(table):
    fit = fitted(table, "ill ~ x", family="negative_binomial")
    assert_allclose(fit.covariance, fitted(table, "ill ~ x", family="poisson").covariance, 1e-6)
    assert "no more than Poisson" in fit.notes[0]


@pytest.mark.parametrize("kind", ["smooth", "heaped", "heavy", "weighted"])
def test_the_quantile_s_loss_is_a_linear_programme_s(kind):
    rng, rows, tau = np.random.default_rng(0), 1500, 0.3
    x = np.column_stack([np.ones(rows), rng.normal(size=rows), np.arange(rows) < 3])
    y = x[:, 1] + rng.standard_t(0.7 if kind == "heavy" else 5, rows)
    y = np.maximum(y, 0).round() if kind == "heaped" else y
    weights = rng.lognormal(0, 3, rows) if kind == "weighted" else np.ones(rows)
    best = optimize.linprog(
        -y, A_eq=sparse.csr_array(x.T), b_eq=np.zeros(3), bounds=np.outer(weights, [tau - 1, tau])
    )
    residuals = y - x @ minimise(x, y, weights, tau, None)
    assert_allclose(weights * residuals @ (tau - (residuals < 0)), -best.fun, rtol=1e-8)


def test_quantile_errors_stay_honest_where_nearby_fits_cross():
    """The spread grows as x², which no pair of lines can follow."""
    rng, design = np.random.default_rng(0), Design({"formula": "y ~ x", "quantile": 0.5})
    fits = []
    for x in rng.exponential(size=(40, 1500)):
        frame = pd.DataFrame({"x": x, "y": x**2 + (0.3 + x**2) * rng.normal(size=len(x))})
        fits.append(design.fit(design.encode(frame)))
    spread = np.std([fit.estimates for fit in fits], axis=0)
    assert_allclose(np.median(np.sqrt([fit.variances for fit in fits]), axis=0), spread, rtol=0.3)
    assert "kernel" in fits[0].notes[0]


def test_fits_that_cross_in_a_few_rows_keep_the_nid_errors_with_a_warning():
    rng, size, notes = np.random.default_rng(0), 61, []
    h = (1.959964**2 * 1.5 / (2 * np.pi) / size) ** (1 / 3)
    for x in rng.exponential(size=(15, size)):
        frame = pd.DataFrame({"x": x, "y": x**2 + (0.3 + x**2) * rng.normal(size=size)})
        low, fit, high = (fitted(frame, "y ~ x", quantile=0.5 + step) for step in (-h, 0, h))
        z = np.column_stack([np.ones(size), x])
        rise = z @ (high.estimates - low.estimates)
        if np.sum(rise < -1e-9) <= 10:
            bread = np.linalg.inv(z.T * 2 * h / np.where(rise > 1e-9, rise, np.inf) @ z)
            assert_allclose(fit.covariance, bread @ z.T @ z @ bread / 4, rtol=1e-4)
            notes += fit.notes
    assert notes and all("may be too small" in note for note in notes)


def test_conditions_and_integers_keep_numpy_s_arithmetic(table):
    design = Design("y ~ I((x > 0) + (y > 1)) + I(1 * (x > 0) + (y > 1))")
    either, count = design.encode(table).x[:, 1:].T
    assert_allclose(count, 1 * (table.x > 0) + (table.y > 1))
    assert_allclose(either, count > 0)
    [warning] = design.warnings
    assert "In I((x > 0) + (y > 1))," in warning
    terms = fitted(table, "y ~ C((x > 0) * (w > 50)) + C((psu.astype(int) // 3).astype(str))").terms
    assert [term.partition("[")[2] for term in terms[1:]] == ["T.True]", "T.1]"]


def test_a_median_on_a_heap_is_exact_and_noted(table):
    fit = fitted(table, "visits ~ 1", quantile=0.1)
    assert fit.estimates[0] == 0 and fit.variances[0] > 0 and "ties" in fit.notes[0]
    assert fitted(table.assign(y=3), "y ~ x", quantile=0.5).estimates == pytest.approx([3, 0])


def test_a_weight_of_zero_is_outside_a_survey_s_domain(table):
    survey = {"weights": "w", "strata": "stratum", "cluster": "psu"}
    zeroed = fitted(table.assign(w=table.w * (table.side == "east")), "y ~ x", **survey)
    domain = fitted(table, "y ~ x", subgroup={"side": "east"}, **survey)
    assert_allclose(zeroed.covariance, domain.covariance)
    assert zeroed.df == domain.df


def test_a_schema_settles_the_family_and_checks_the_subgroup():
    fields = [
        {"name": "smokes", "constraints": {"enum": ["no", "yes"]}},
        {"name": "dose", "type": "number", "constraints": {"enum": [5, 0.5]}},
    ]
    schema = load_schema({"fields": fields})
    assert Design("smokes ~ dose", schema).family == "binomial"
    assert Design("smokes ~ dose").family == "gaussian"
    frame = pd.DataFrame({"smokes": ["yes", "no", "yes"], "dose": [0.5, 5, 5]})
    assert Design("smokes ~ C(dose)", schema).encode(frame).terms[1] == "C(dose)[T.0.5]"
    # YAML reads an unquoted yes as true.
    smokers = Design({"formula": "dose ~ 1", "subgroup": {"smokes": True}}, schema)
    assert smokers.encode(frame).positions.tolist() == [0, 2]
    for subgroup, message in [("smokes=maybe", "no, yes"), ("age=3", "not in the schema")]:
        with pytest.raises(ValueError, match=message):
            Design({"formula": "dose ~ 1", "subgroup": subgroup}, schema)
