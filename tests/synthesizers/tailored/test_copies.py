import gc
from types import FunctionType, ModuleType

import numpy as np
import pandas as pd
import pytest

import dipstick
from dipstick.formulas.analysis import Analysis
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.schemas.arrays import to_array, to_frame
from dipstick.schemas.rules import compile_rules
from dipstick.schemas.schema import load_schema
from dipstick.synthesizers.tailored import Tailored


def number(name, low, high, kind="number"):
    return {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}}


def levels(name, *enum):
    return {"name": name, "constraints": {"enum": list(enum)}}


def fitted(frame, fields, analyses=(), epsilon=2, copies=2, **more):
    schema = load_schema({"fields": fields, **more})
    method = Tailored().told(schema, [Analysis.of(one) for one in analyses])
    plan = method.plan((), 0, Budget(epsilon, 1e-6), copies)
    noise = [Noise(np.random.default_rng(0))]
    ((_, _, model),) = method.fit([to_array(frame, schema)], (), [plan], noise)
    return model, schema


def copies_of(model, schema, rows, copies=2):
    rng = np.random.default_rng(1)
    return [to_frame(model.sample(rows, rng), schema) for _ in range(copies)]


@pytest.fixture(scope="module")
def wages():
    rng = np.random.default_rng(0)
    x, g = rng.gamma(4, size=6000), rng.choice(list("abc"), 6000, p=[0.6, 0.35, 0.05])
    wage = np.exp(3 + np.sin(x) + 0.3 * (g == "c") * x / 4 + rng.normal(size=6000) / 2)
    frame = pd.DataFrame({"wage": wage, "x": np.where(rng.random(6000) < 0.1, np.nan, x), "g": g})
    return frame, [number("wage", 0, 1e5), number("x", 0, 50), levels("g", "a", "b", "c")]


@pytest.mark.filterwarnings("ignore:Rows with missing values")
def test_with_little_noise_every_declared_fit_is_the_originals(wages):
    frame, fields = wages
    analyses = [
        {"formula": "log(wage) ~ bs(x, df=4) + g"},
        {"formula": "log(wage) ~ x", "subgroup": {"g": "c"}},
        {"formula": "I(wage > 30) ~ x + g", "family": "binomial"},
        {"formula": "g ~ x", "family": "multinomial"},
        {"formula": "log(wage) ~ g", "weights": "x"},
    ]
    model, schema = fitted(frame, fields, analyses, epsilon=1000)
    assert model.findings.obstacles == (None,) * 5
    copies = copies_of(model, schema, 6000)
    errors = []
    for analysis in analyses[1:]:
        ours, theirs = (dipstick.pool(c, **analysis, rule="naive").table for c in (copies, [frame]))
        errors += list((ours.estimate - theirs.estimate) / theirs.std_error)
        np.testing.assert_allclose(ours.ubar, theirs.ubar, rtol=0.3)
    assert np.mean(np.square(errors)) < 0.1  # of the sampling variance


def test_a_large_copy_is_made_of_fresh_rows(wages):
    (copy,) = copies_of(*fitted(*wages), rows=100_000, copies=1)
    assert len(copy.dropna().drop_duplicates()) > 0.97 * len(copy.dropna())
    assert copy.x.isna().mean() == pytest.approx(0.1, abs=0.02)


def test_an_analysis_that_cannot_be_honoured_is_named_and_spoils_no_other(wages):
    analyses = ["wage ~ I(x - x.max())", "log(-wage) ~ x", "wage ~ x"]
    first, second, third = fitted(*wages, analyses)[0].findings.obstacles
    assert first and second and third is None


def test_a_number_with_too_few_values_supports_no_analysis():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(rng.normal(size=(5000, 3)), columns=["y", "rare", "some"])
    frame.loc[150:, "rare"] = frame.loc[1500:, "some"] = np.nan
    model, _ = fitted(frame, [number(name, -10, 10) for name in frame], ["y ~ rare", "y ~ some"])
    first, second = model.findings.obstacles
    assert "'rare' has too few values" in first and second is None
    assert model.findings.groups == (("y", "some"), ("rare",))


def test_the_model_holds_nothing_with_an_entry_for_each_real_row(wages):
    frame, fields = wages
    model, _ = fitted(frame[:5003], fields, ["log(wage) ~ g"])
    seen, waiting, sizes = {}, [model], set()
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, np.ndarray):
            sizes.update(thing.shape)
        elif id(thing) not in seen and not isinstance(thing, type | ModuleType | FunctionType):
            seen[id(thing)] = thing
            waiting += gc.get_referents(thing)
    assert 12_000 in sizes and 5003 not in sizes  # the pool's rows are found, and the table's not


def test_a_very_heavy_tail_is_reported():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"a": rng.pareto(1.2, 10_000).clip(0, 1e4), "b": rng.normal(size=10_000)})
    model, _ = fitted(frame, [number("a", 0, 1e4), number("b", -9, 9)], ["a ~ 1", "b ~ 1"])
    assert model.findings.tail_terms == (("Intercept",), ())


def test_a_small_budget_crosses_the_declared_columns_first():
    frame = pd.DataFrame(np.random.default_rng(3).random((300, 12)), columns=list("abcdefghijkl"))
    model, _ = fitted(frame, [number(name, 0, 1) for name in frame], ["l ~ k"], epsilon=0.5)
    crossed, *alone = model.findings.groups
    assert {"k", "l"} <= set(crossed) and len(alone) == 12 - len(crossed) > 5
    assert model.findings.mostly_noise


def test_every_row_keeps_the_rules_and_the_columns_keep_their_means():
    rng = np.random.default_rng(4)
    start, a, b = rng.uniform(0, 50, 5000), rng.poisson(20, 5000), rng.poisson(5, 5000)
    job = rng.random(5000) < 0.6
    frame = pd.DataFrame(
        {
            "end": start + rng.uniform(0, 0.5, 5000),
            "start": start,
            "total": a + b,
            "a": a,
            "b": b,
            "hours": np.where(job, rng.normal(38, 5, 5000), np.nan),
            "job": np.where(job, "yes", "no"),
        }
    )
    whole = [number(name, 0, 100, "integer") for name in ("total", "a", "b")]
    times = [number(name, 0, 80) for name in ("end", "start", "hours")]
    rules = [
        "end >= start and end <= start + 0.5",
        "total == a + b",
        "missing(hours) == (job == 'no')",
    ]
    model, schema = fitted(frame, [*times, *whole, levels("job", "no", "yes")], rules=rules)
    array = model.sample(5000, rng)
    assert all(rule.holds(array).all() for rule in compile_rules(schema))
    copy, numbers = to_frame(array, schema), frame.drop(columns="job")
    assert not copy.drop(columns="hours").isna().any(axis=None)
    assert ((copy[numbers.columns].mean() - numbers.mean()).abs() < 0.1 * numbers.std()).all()
    assert len(copy.drop_duplicates()) > 4000


def test_a_rule_is_solved_for_an_earlier_column_if_not_for_its_last():
    side = np.random.default_rng(6).uniform(2, 9, 4000)
    frame = pd.DataFrame({"area": side * side, "side": side})
    fields = [number("area", 1, 100), number("side", 1, 10)]
    model, schema = fitted(frame, fields, ["side ~ 1"], rules=["area == side * side"])
    copy = copies_of(model, schema, 4000)[0]
    np.testing.assert_allclose(copy.area, copy.side**2)
    assert copy.side.nunique() > 3000 and model.findings.obstacles == (None,)
    assert copy.side.mean() == pytest.approx(side.mean(), abs=0.1)


def test_rules_that_few_drawn_rows_meet_are_reported():
    a = np.random.default_rng(7).uniform(1, 2, 500)
    frame = pd.DataFrame({"a": a, "b": a})
    fields, rules = [number(name, 1, 2) for name in frame], ["a * a == b * b"]
    findings = fitted(frame, fields, ["a ~ 1"], rules=rules)[0].findings
    assert "rules" in findings.obstacles[0] and findings.groups[0] == ()


@pytest.mark.parametrize("seed", range(6))
def test_any_table_gives_rows_within_the_schema(seed):
    rng = np.random.default_rng(seed)
    rows, scale = rng.choice([0, 3, 40, 2000]), 10.0 ** rng.integers(-6, 9)
    frame = pd.DataFrame(
        {
            "x": rng.standard_cauchy(rows).clip(-2, 7) * scale,
            "k": rng.choice([0, 1, 999, np.nan], rows),
            "same": np.ones(rows),
            "g": rng.choice(["a", "b"], rows, p=[0.99, 0.01]),
        }
    )
    fields = [
        number("x", -2 * scale, 7 * scale),
        number("k", 0, 1000, "integer"),
        number("same", 1, 1),
        levels("g", "a", "b", "c"),
    ]
    epsilon = 10.0 ** rng.integers(-3, 7)
    model, schema = fitted(frame, fields, ["x ~ k + g", "same ~ x"], epsilon)
    array = model.sample(50, rng)
    low, high = np.array([field.bounds for field in schema.fields]).T
    assert array.shape == (50, 4)
    assert not ((array < low) | (array > high)).any()
    assert not (array[:, 1:] % 1 > 0).any()
