import numpy as np
import pandas as pd
import pytest

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import Design
from dipstick.formulas.sample import WeightedTable
from dipstick.models.sampling import Replicates
from dipstick.privacy.budget import Answer, Budget
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.schemas.arrays import to_array, to_frame
from dipstick.schemas.schema import load_schema
from dipstick.synthesizers.tailored import Tailored
from dipstick.synthesizers.tailored.generate.calibration import Calibration, mean_doubt
from dipstick.synthesizers.tailored.measure.steps import models


def schema_of(**columns):
    """A list is a column's levels, and a pair its bounds."""
    fields = [
        {"name": name, "constraints": {"enum": given}}
        if isinstance(given, list)
        else {
            "name": name,
            "type": "number",
            "constraints": {"minimum": given[0], "maximum": given[1]},
        }
        for name, given in columns.items()
    ]
    return load_schema({"fields": fields})


def fitted(frame, schema, declared=(), epsilon=2, seed=0):
    rng = np.random.default_rng(seed)
    table = PrivateTable(to_array(frame, schema), Budget(epsilon, 1e-6), Noise(rng))
    (model,) = models(Tailored().told(schema, list(map(Analysis.of, declared))), table, (), 5, rng)
    assert table.left == pytest.approx(0, abs=1e-9)
    return model


def estimates(model, schema, formula):
    """Each term's estimate and standard error."""
    weighted, design = model.weighted, Design(formula, schema)
    frame = to_frame(weighted.values, schema)
    replicates = Replicates(weighted.weights, weighted.replicates, weighted.scale)
    table = WeightedTable(frame, replicates, weighted.maybe_empty).sure(design.compared)
    fit = design.fit(design.encode(table.frame), True, table.replicates)
    return fit.estimates, np.sqrt(fit.spread.covariance().diagonal())


def yes(chance, rng):
    return np.where(rng.random(len(chance)) < chance, "yes", "no")


def test_with_no_noise_a_measured_mean_has_its_sampling_variance():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 8)), columns=list("abcdefgh"))
    weighted = fitted(frame, schema_of(**dict.fromkeys(frame, (-6, 6))), epsilon=1000).weighted
    assert weighted.replicates.shape == (12_000, 80)
    assert weighted.replicates.min() > 0 and weighted.weights.sum() == pytest.approx(4000, abs=1)
    means = weighted.weights @ weighted.values / weighted.weights.sum()
    np.testing.assert_allclose(means, frame.mean(), atol=0.4 / 4000**0.5)
    others = (weighted.replicates / weighted.replicates.sum(axis=0)).T @ weighted.values
    variances = weighted.scale * ((others - means) ** 2).sum(axis=0)
    assert 4000 * variances.mean() == pytest.approx(1, abs=0.2)


def test_the_response_is_what_calibrating_again_would_do():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(5000, 6)).astype(np.float32)
    even, answer = np.full(5000, 1 / 5000), Answer(np.full(6, 0.02), 0.02)
    calibrated = Calibration(features, [6], even, answer, rows=10**8)
    before, errors = calibrated.weights, 0.05 * (features[:, :1] + features[:, 1:2] ** 2 - 1)
    predicted = calibrated.response(errors, np.zeros((6, 1)))[:, 0]
    calibrated.apply(features, even * (1 + errors[:, 0]))
    assert np.std(np.log(calibrated.weights / before) - predicted) < 0.2 * np.std(predicted)
    assert np.std(predicted) < 0.9 * np.std(errors)


def test_the_doubt_is_the_squared_gap_beyond_the_noise():
    rng = np.random.default_rng(2)
    unit = rng.uniform(0.5, 2, 20_000)
    gap = rng.normal(0, np.sqrt(7 * unit)) + rng.normal(0, 2, 20_000)
    assert mean_doubt(gap, unit, 2) == pytest.approx(7, abs=0.3)


def hidden_interaction(rng):
    a, b, c, d = rng.uniform(-1, 1, (4, 5000))
    frame = pd.DataFrame(
        {"y": 2 * a * b + c * d + rng.normal(size=5000), "a": a, "b": b, "c": c, "d": d}
    )
    return frame, schema_of(y=(-9, 9), **dict.fromkeys("abcd", (-1, 1))), "y ~ a * b + c * d", 2


def groups_on_other_scales(rng):
    group = rng.integers(4, size=8000)
    y = rng.normal(np.take([1, 4, 100, 250], group), np.take([0.2, 0.4, 15, 50], group))
    frame = pd.DataFrame({"g": np.take(list("abcd"), group), "y": y.clip(0).round(1)})
    return frame, schema_of(g=list("abcd"), y=(0, 1200)), "y ~ 0 + g", 2


def nearly_determined(rng):
    x = rng.normal(size=8000)
    frame = pd.DataFrame({"x": x, "y": yes(1 / (1 + np.exp(-8 * x)), rng)})
    return frame, schema_of(x=(-6, 6), y=["no", "yes"]), "y ~ x", 2


def loose_bounds(rng):
    x = rng.uniform(0, 28, 5000)
    frame = pd.DataFrame({"x": x, "y": 0.4 * x + rng.normal(0, 12, 5000)})
    return frame, schema_of(x=(-44_000, 3000), y=(-99, 99)), "y ~ x", 2


def rare_costs(rng):
    frame = pd.DataFrame({"cost": rng.lognormal(8, 1.5, 5000) * (rng.random(5000) < 0.03)})
    return frame.round(), schema_of(cost=(0, 1e7)), "cost ~ 1", 2


def fifty_rows(rng):
    frame, schema, _, epsilon = hidden_interaction(rng)
    return frame[:50], schema, "y ~ a + b", epsilon


def hardly_any_budget(rng):
    return *nearly_determined(rng)[:2], "x ~ y", 0.005


@pytest.mark.parametrize(
    "case",
    [
        hidden_interaction,
        groups_on_other_scales,
        nearly_determined,
        loose_bounds,
        rare_costs,
        fifty_rows,
        hardly_any_budget,
    ],
)
def test_an_undeclared_analysis_of_a_hard_table_misses_by_about_its_standard_error(case):
    frame, schema, formula, epsilon = case(np.random.default_rng(3))
    design = Design(formula, schema)
    real = design.fit(design.encode(frame)).estimates
    fits = [fitted(frame, schema, epsilon=epsilon, seed=seed) for seed in range(3)]
    found, errors = np.transpose([estimates(fit, schema, formula) for fit in fits], (1, 0, 2))
    assert np.sqrt(np.mean(((found - real) / errors) ** 2, axis=0)).max() < 2


def test_a_level_that_nobody_has_gets_no_estimate_and_the_others_are_compared():
    rng = np.random.default_rng(4)
    g = rng.choice(["b", "c"], 5000)
    frame = pd.DataFrame({"g": g, "event": yes(0.2 + 0.2 * (g == "c"), rng)})
    schema = schema_of(g=list("abcd"), event=["no", "yes"])
    model = fitted(frame, schema, ["event ~ g"])
    assert model.weighted.maybe_empty == {"g": ("a", "d")}
    assert model.findings.unanswered == model.findings.obstacles == (None,)
    slopes = estimates(model, schema, {"formula": "event ~ g", "reference": {"g": "b"}})[0][1:]
    np.testing.assert_allclose(slopes, [np.nan, np.log(0.4 / 0.6 / 0.25), np.nan], atol=0.2)


def test_a_declared_analysis_whose_outcome_the_noise_hides_has_no_answer():
    x = np.random.default_rng(5).normal(size=2000)
    frame = pd.DataFrame({"x": x, "event": ["yes"] + ["no"] * 1999})
    model = fitted(frame, schema_of(x=(-6, 6), event=["no", "yes"]), ["event ~ x", "x ~ 1"])
    first, second = model.findings.unanswered
    assert "event = 'yes'" in first and second is None
