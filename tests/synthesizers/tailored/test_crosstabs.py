"""Tables that no smooth model fits, and that privately chosen cross-tabulations should."""

import numpy as np
import pandas as pd
import pytest

from dipstick.privacy.budget import Answer, Budget
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.schemas.arrays import to_array, to_frame
from dipstick.schemas.schema import load_schema
from dipstick.synthesizers.tailored import Tailored, constants
from dipstick.synthesizers.tailored.features.bins import Bins, Lattice, Margin
from dipstick.synthesizers.tailored.features.crosstabs import Grouping
from dipstick.synthesizers.tailored.generate.drawing.crosstabs import Target, _groupings
from dipstick.synthesizers.tailored.generate.drawing.dependence import Classes
from dipstick.synthesizers.tailored.measure import steps

ROWS = 20_000
RATES = np.array([7, 2, 9, 0, 5, 11, 3, 8, 1, 10, 4, 6])


def survey(rules=()):
    """A question that is skipped under 18, and a tax rate that each town sets."""
    rng = np.random.default_rng(0)
    age, town = rng.integers(90, size=ROWS), rng.integers(12, size=ROWS)
    job = np.where(age < 18, "skipped", rng.choice(["none", "part", "full"], ROWS))
    frame = pd.DataFrame({"age": age, "job": job, "town": town.astype(str), "rate": RATES[town]})
    frame["due"] = frame.age + frame.rate
    bounds = {"age": 99, "rate": 11, "due": 110}
    fields = [
        {"name": name, "type": "integer", "constraints": {"minimum": 0, "maximum": bounds[name]}}
        if name in bounds
        else {"name": name, "constraints": {"enum": sorted(set(frame[name]))}}
        for name in frame
    ]
    return frame, load_schema({"fields": fields, "rules": list(rules)})


def released(frame, schema, monkeypatch):
    """The weighted rows, a copy that is too large to come from them, and the share of the budget
    that the cross-tabulations took."""
    rng, spent, measure = np.random.default_rng(1), [], steps.measure_crosstabs

    def watched(table, *others):
        before, network = table.left, measure(table, *others)
        spent.append(before - table.left)
        return network

    monkeypatch.setattr(steps, "measure_crosstabs", watched)
    table = PrivateTable(to_array(frame, schema), Budget(2, 1e-6), Noise(rng))
    (model,) = steps.models(Tailored().told(schema, []), table, (), 2, rng)
    assert table.left == pytest.approx(0, abs=1e-9)
    rows = to_frame(model.weighted.values, schema).assign(weight=model.weighted.weights)
    return rows, to_frame(model.sample(2 * len(frame), rng), schema).assign(weight=1), spent[0]


def share(rows, test):
    return np.average(test, weights=rows.weight)


def test_a_skipped_question_and_a_lookup_are_learned_without_rules(monkeypatch):
    *made, _ = released(*survey(), monkeypatch)
    for rows in made:
        assert share(rows, (rows.age < 18) != (rows.job == "skipped")) < 0.01
        assert share(rows, rows.rate != RATES[rows.town.astype(int)]) < 0.02
        assert share(rows, rows.age < 18) == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize(
    "rule", ["age >= 18 or job == 'skipped'", "due >= age", "due == age + rate"]
)
def test_every_row_still_meets_the_rules(rule, monkeypatch):
    frame, schema = survey([rule])
    for rows in released(frame[:6000], schema, monkeypatch)[:2]:
        assert rows.astype({"job": str}).eval(rule, engine="python").all()


def test_smooth_data_pay_for_one_choice_alone(monkeypatch):
    values = np.random.default_rng(0).multivariate_normal([0] * 3, 0.5 + np.eye(3) / 2, 10_000)
    bounds = {"type": "number", "constraints": {"minimum": -6, "maximum": 6}}
    schema = load_schema({"fields": [{"name": name} | bounds for name in "abc"]})
    assert 0 < released(pd.DataFrame(values, columns=list("abc")), schema, monkeypatch)[2] < 0.005


def test_cells_are_emptied_where_many_are_empty_and_not_where_they_are_merely_small():
    rng, crosstab = np.random.default_rng(0), [Grouping(j, None, 15, False) for j in (0, 1)]

    def empty(counts):
        answer = Answer(counts.ravel() + rng.normal(0, 30, counts.size), 30)
        return Target(tuple(crosstab), answer, 0 * answer.values, counts.sum(), edge=True).empty

    found = empty(1500 * np.eye(15))
    assert not found.diagonal().any() and found.sum() > 0.8 * 15 * 14
    assert not empty(np.full((15, 15), 40.0)).any()


def test_a_class_of_next_to_no_rows_makes_no_further_group():
    bins = Bins(Lattice(0, 9, 0), np.arange(11), np.zeros(10, bool))
    shares = np.append(np.full(9, 1 / 9), [1e-18, 0])
    column = Classes(Margin(bins, shares, True, 1), np.arange(11).clip(max=9), shares[:-1], 0)
    assert [one.size for one in _groupings(0, column)] == [10, 8, 3]


def test_the_main_sum_is_left_some_budget_whatever_is_spent_before_it():
    shares = [value for name, value in vars(constants).items() if name.endswith("_SHARE")]
    others = constants.MOST_TAIL_SHARE + constants.UNREST_SHARE + constants.SIZES_SHARE
    assert sum(shares) - others + max(constants.CROSSTABS_SHARES) < 0.995
