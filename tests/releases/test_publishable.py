"""With the default method, awkward tables give copies that a steward would publish."""

import numpy as np
import pandas as pd
import pytest

import dipstick

ROWS = 5000


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def field(name, kind, required=True, **constraints):
    return {"name": name, "type": kind, "constraints": {"required": required, **constraints}}


def release(table, *fields, rules=(), **settings):
    schema = {"fields": fields, "rules": rules}
    settings = {"epsilon": 5, "delta": 1e-6, "seed": 1} | settings
    return dipstick.release(pd.DataFrame(table), schema, **settings)


def assert_near(pooled, truth):
    """Within three standard errors, of an interval that is narrow enough to mean something."""
    table = pooled.table
    assert (abs(table.estimate - truth) < 3 * table.std_error).all(), table
    assert (table.std_error < 0.15 * np.abs(truth)).all(), table


@pytest.mark.filterwarnings("ignore:This")
@pytest.mark.parametrize("analyses", [None, {"formula": "y ~ 1", "weights": "w"}], ids=str)
def test_survey_weights_stay_positive_and_keep_the_weighted_mean(rng, analyses):
    oversampled = rng.random(ROWS) < 0.4
    w = (np.where(oversampled, 30, 300) * rng.lognormal(0, 0.5, ROWS)).clip(1, 1500).round(1)
    y = rng.normal(5 + 2 * oversampled).round(2)
    bounds = (
        field("w", "number", minimum=1, maximum=1500),
        field("y", "number", minimum=0, maximum=12),
    )
    made = release({"w": w, "y": y}, *bounds, analyses=analyses)
    assert min(copy.w.min() for copy in made.copies) >= 1
    assert_near(dipstick.pool(made.copies, "y ~ 1", weights="w"), np.average(y, weights=w))


def test_rows_of_weight_zero_count_for_nothing(rng):
    counted = rng.random(ROWS) < 0.8
    w, y = counted * rng.uniform(1, 4, ROWS).round(1), rng.normal(9 - 4 * counted).round(2)
    fields = field("w", "number", minimum=0, maximum=9), field("y", "number", minimum=0, maximum=15)
    made = release({"w": w, "y": y}, *fields, analyses={"formula": "y ~ 1", "weights": "w"})
    for copy in made.copies:
        assert (copy.w == 0).mean() == pytest.approx(0.2, abs=0.03)
        assert np.average(copy.y, weights=copy.w) == pytest.approx(5, abs=0.1)


def test_counts_stay_within_their_bounds_so_a_poisson_model_fits(rng):
    treated = rng.random(ROWS) < 0.5
    table = {"g": np.where(treated, "b", "a"), "visits": rng.poisson(2 + 2 * treated)}
    fields = (
        field("g", "string", enum=["a", "b"]),
        field("visits", "integer", minimum=0, maximum=20),
    )
    made = release(table, *fields)
    assert all(copy.visits.between(0, 20).all() for copy in made.copies)
    assert_near(dipstick.pool(made.copies, "visits ~ g", "poisson"), np.log([2, 2]))


def test_a_point_mass_and_the_mean_both_survive(rng):
    cost = np.where(rng.random(ROWS) < 0.85, 0, rng.lognormal(4, 1, ROWS)).round(2).clip(0, 2000)
    made = release({"cost": cost}, field("cost", "number", minimum=0, maximum=2000))
    for copy in made.copies:
        assert (copy.cost == 0).mean() == pytest.approx(0.85, abs=0.03)
    assert_near(dipstick.pool_means(made.copies, "cost"), cost.mean())


def test_rules_keep_a_skip_pattern_and_towns_in_their_regions(rng):
    employed, town = rng.random(ROWS) < 0.6, rng.integers(12, size=ROWS)
    hours = np.where(employed, rng.normal(38, 8, ROWS).round(), np.nan)
    made = release(
        {
            "employed": np.where(employed, "yes", "no"),
            "hours": hours,
            "town": town,
            "region": town // 3,
        },
        field("employed", "string", enum=["no", "yes"]),
        field("hours", "number", required=False, minimum=0, maximum=80),
        field("town", "integer", enum=list(range(12))),
        field("region", "integer", enum=list(range(4))),
        rules=[
            "missing(hours) == (employed == 'no')",
            {"columns": ["region", "town"], "allowed": [[t // 3, t] for t in range(12)]},
        ],
    )
    for copy in made.copies:
        assert (copy.hours.isna() == (copy.employed == "no")).all()
        assert (copy.region == copy.town // 3).all() and copy.town.nunique() == 12
        assert copy.hours.isna().mean() == pytest.approx(0.4, abs=0.03)
    assert len(made.manifest["dipstick"]["rules"]) == 2


def test_a_formula_that_is_not_row_wise_counts_as_undeclared(frame, schema):
    analyses = ["y ~ I(x - x.mean())", "y ~ scale(x) * g"]
    with pytest.warns(UserWarning, match="counts as undeclared") as told:
        made = release(frame, *schema["fields"], analyses=analyses, copies=2)
    assert len(told) == 1
    details = made.manifest["dipstick"]
    assert [bool(declared["obstacle"]) for declared in details["declared"]] == [True, False]
    assert details["analyses"] == analyses
    assert details["keeps"]["groups"] == [details["keeps"]["general"]] == [list(frame)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (1, {}),
        (12, {"epsilon": 0.001, "delta": 1e-30, "rows": 1}),
        (500, {"epsilon": 1e7, "delta": 0.1}),
        (500, {"analyses": ["g ~ x", "y ~ unknown(x)", "y ~ same + empty", "log(y) ~ C(x)"]}),
    ],
)
def test_what_the_first_default_took_is_still_released(frame, schema, rows, settings):
    table = frame[:rows].assign(same=7, empty=np.nan)
    others = field("same", "integer", minimum=7, maximum=7), field("empty", "year", False, enum=[1])
    made = release(table, *schema["fields"], *others, copies=2, **settings)
    assert [list(copy) for copy in made.copies] == [list(table)] * 2
    assert made.copies[0].y.dropna().between(-3, 4).all()
