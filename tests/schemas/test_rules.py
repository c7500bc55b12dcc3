import itertools
import sqlite3
import sys

import numpy as np
import pandas as pd
import pytest

from dipstick.schemas.arrays import to_array
from dipstick.schemas.contradictions import check_satisfiable
from dipstick.schemas.rules import compile_rules
from dipstick.schemas.schema import Schema, load_schema


def bounded(name, kind, low, high, **more):
    return {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high, **more}}


FIELDS = [
    *(bounded(name, "number", 0, 100) for name in ("a", "b", "total", "weekly hours")),
    *(bounded(name, "integer", 0, 10**6) for name in "ij"),
    bounded("k", "integer", 0, 9, required=True),
    *(bounded(name, "date", "2020-01-01", "2021-01-01") for name in ("start", "end")),
    {"name": "job", "constraints": {"enum": ["no", "yes", "won't say"]}},
    {"name": "was", "constraints": {"enum": ["yes", "no"]}},
    {"name": "size", "categories": ["small", "middling", "large"], "categoriesOrdered": True},
    {"name": "sex", "type": "integer", "categories": [{"value": 2, "label": "f"}, {"value": 1}]},
    {"name": "dose", "type": "number", "constraints": {"enum": [0.5, 0.1]}},
    {"name": "died", "type": "boolean"},
]
PAIRS = {"columns": ["job", "sex"], "allowed": [["no", 1], ["yes", "f"], ["won't say", None]]}


def schema_with(*rules):
    return load_schema({"fields": FIELDS, "rules": list(rules)})


@pytest.mark.filterwarnings("ignore:For the steward")
@pytest.mark.parametrize(
    ("rule", "columns", "expected"),
    [
        ("a + b == total", {"a": [0.1, 1, None], "b": [0.2, 1, 1], "total": [0.3, 3, 9]}, "101"),
        ("a + b - total < 0", {"a": [0.1, 0], "b": [0.7, 0], "total": [0.8, 1]}, "01"),
        ("1 < a <= 2 * b", {"a": [1, 2, 3], "b": [1, 1, 1]}, "010"),
        ("abs(a - b) <= 1 and -a > -5", {"a": [1, 1, 6], "b": [2, 3, 6]}, "100"),
        ("a / b < 1", {"a": [1, 1, 1], "b": [2, 1, 0]}, "101"),
        (
            "missing(`weekly hours`) == (job == 'no')",
            {"weekly hours": [None, 3, None, 3, 3], "job": ["no", "no", "yes", "yes", None]},
            "10011",
        ),
        ("job not in ['no', 'won''t say']", {"job": ["no", "yes", "won't say", None]}, "0101"),
        ("job == was", {"job": ["no", "yes", "won't say"], "was": ["no", "no", "yes"]}, "100"),
        ("size >= 'middling'", {"size": ["small", "middling", "large"]}, "011"),
        ("if sex == 'f' then dose > 0.1", {"sex": [2, 2, 1], "dose": [0.5, 0.1, 0.1]}, "101"),
        ("NOT died OR k == 1", {"died": [True, True, False], "k": [1, 2, 2]}, "101"),
        (
            "end - start >= 7 and start > '2020-01-01' and end < 2020-03-01",
            {"start": ["2020-01-02"] * 3, "end": ["2020-01-09", "2020-01-08", "2020-03-01"]},
            "100",
        ),
        (
            PAIRS,
            {"job": ["no", "no", "won't say", "won't say", None], "sex": [1, 2, 1, None, 2]},
            "10011",
        ),
    ],
)
def test_which_rows_meet_a_rule(rule, columns, expected):
    schema = schema_with(rule)
    (compiled,) = compile_rules(schema)
    assert {schema.names[j] for j in compiled.columns} == set(columns)
    array = to_array(pd.DataFrame(columns).reindex(columns=schema.names), schema)
    assert "".join(str(int(met)) for met in compiled.holds(array)) == expected


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("totl > 1", "Did you mean `total`"),
        ("job == no", "A level goes in quotes"),
        ("job == 'No'", "'No' is not a level of `job`"),
        ("sex in [1, 3]", "3 is not a level of `sex`"),
        ("job > 'no'", "categoriesOrdered"),
        ("job + 1 > 2", "arithmetic on a label"),
        ("a == 'x'", "compares a number with a text"),
        ("start > 3", "compares a date with a number"),
        ("start + end > start", "subtracted"),
        ("start > '1/2/20'", "YYYY-MM-DD"),
        ("a = 1", "Write =="),
        ("a + 1", "not a condition"),
        ("a and b", "needs a condition"),
        ("a >", "it ends where"),
        ("job == 'no", "never closed"),
        ("missing(a + 1)", "one column"),
        ("1 > 0", "names no column"),
        ("__import__('os')", "no function __import__"),
        pytest.param("(" * 5000 + "a", "nested", id="deep"),
        pytest.param("a" + "*a" * 5000 + ">0", "nested", id="long"),
        (PAIRS | {"allowed": [["no"]]}, "does not have 2 values"),
        (PAIRS | {"allowed": [["no", 3]]}, "3 is not a level of `sex`"),
    ],
)
def test_a_faulty_rule_is_refused_on_loading(rule, message):
    with pytest.raises(ValueError, match=f"in the rule .*{message}"):
        schema_with(rule)


def test_rules_survive_a_dump():
    schema = schema_with("a < b", PAIRS)
    for by_alias in (False, True):
        assert Schema.model_validate_json(schema.model_dump_json(by_alias=by_alias)) == schema


@pytest.mark.parametrize(
    "rules",
    [
        ["a > 100"],
        ["a > b", "b >= a"],
        ["a < b", "b < total", "total <= a"],
        ["total == a + b", "a > 60", "b > 40"],
        ["i < j", "j < i + 1"],
        ["2 * i == 2 * j + 1"],
        ["a * b > 10000"],
        ["a * b > 26", "a + b <= 10"],
        ["a * a + b * b < 2 * a * b"],
        ["a / b > 2", "a < b"],
        ["k * k == 2"],
        ["abs(a - b) < 1", "a > b + 2"],
        ["missing(k)"],
        [{"columns": ["i", "a"], "allowed": [[1, 0.5], [7, 2]]}, "a > i"],
        ["missing(a) == (job == 'no')", "job == 'no'", "not missing(a)"],
        ["end > start + 366"],
        ["if died then a > 5", "died", "a < 5"],
        [PAIRS, "job == 'no'", "sex == 2 and not missing(sex)"],
    ],
)
def test_a_contradiction_is_refused_and_only_its_rules_are_named(rules):
    with pytest.raises(ValueError, match="No row") as refusal:
        check_satisfiable(schema_with("a + b + i + k >= 0", *rules))
    assert all(rule in str(refusal.value) for rule in rules if isinstance(rule, str))
    assert "i + k" not in str(refusal.value)


@pytest.mark.parametrize(
    "rules",
    [
        ["total == a + b", "a == 0.1", "b == 0.2", "total == 0.3"],
        ["a < b", "b < a + 1e-9"],
        ["a >= 100"],
        ["a * b == 17", "a / b > 3"],
        ["a * a == 2"],
        ["a / b > 2", "a / b < 1"],
        [{"columns": ["i", "end"], "allowed": [[1, "2020-01-05"], [7, "2020-02-01"]]}, "i > 1"],
        ["i == 999983 * k", "k > 0"],
        ["abs(a - b - 30) <= 0.001", "dose * 10 == k", "end == start + 30"],
        ["a > 100", "missing(a) == died"],
        [PAIRS, "job != 'no'"],
    ],
)
def test_a_row_is_found_for_rules_that_few_rows_meet(rules):
    schema = schema_with(*rules)
    row = check_satisfiable(schema)
    assert all(rule.holds(row[None]) for rule in compile_rules(schema))
    assert not any(
        x < f.bounds[0] or x > f.bounds[1] for x, f in zip(row, schema.fields, strict=True)
    )


def test_rules_that_are_not_decided_in_time_are_not_refused(monkeypatch):
    monkeypatch.setattr("dipstick.schemas.contradictions.MOST_SECONDS", 0.1)
    # The smallest solution of this equation of Pell has 30 digits.
    assert check_satisfiable(schema_with("i * i == 991 * j * j + 1", "j > 0")) is None


def test_only_a_search_among_rules_needs_z3(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    check_satisfiable(schema_with())
    ruled = schema_with("a < b")
    with pytest.raises(ValueError, match=r"Install dipstick\[release\]"):
        check_satisfiable(ruled)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("total == a + b", [7]), ("abs(a - b) < 1 and b > 0", [2, 4]), ("total / a <= 4", [2.5])],
)
def test_the_values_at_which_a_rule_turns(rule, expected):
    (compiled,) = compile_rules(schema_with(rule))
    found = compiled.boundaries(np.array([[np.nan, 3, 10]]), 0)
    assert sorted(np.ravel(found)) == pytest.approx(expected, abs=1e-14)


def random_condition(rng, depth=2):
    def term():
        x, y = rng.choice(["x", "y", "z", "1", "3"], 2)
        return rng.choice([x, f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"abs({x} - {y})"])

    if not depth:
        column, sign = rng.choice(list("xyz")), rng.choice(["<", "<=", "==", "!=", ">", ">="])
        return f"missing({column})" if rng.random() < 0.15 else f"{column} {sign} {term()}"
    left, right = (random_condition(rng, rng.integers(depth)) for _ in range(2))
    return f"{rng.choice(['', 'not '])}(({left}) {rng.choice(['and', 'or', '=='])} ({right}))"


def test_random_rules_agree_with_sqlite_and_with_trying_every_row():
    rng, refused = np.random.default_rng(0), 0
    rows = list(itertools.product([0, 1, 2, 3, None], repeat=3))
    array = np.array(rows, float)
    base = sqlite3.connect(":memory:")
    base.create_function("missing", 1, lambda value: value is None)
    base.execute("create table t (x, y, z)")
    base.executemany("insert into t values (?, ?, ?)", rows)
    for _ in range(100):
        texts = [random_condition(rng) for _ in range(3)]
        schema = load_schema(
            {"fields": [bounded(n, "integer", 0, 3) for n in "xyz"], "rules": texts}
        )
        met = [rule.holds(array) for rule in compile_rules(schema)]
        for text, mine in zip(texts, met, strict=True):
            assert list(mine) == [it != 0 for (it,) in base.execute(f"select {text} from t")], text
        needed = [f"missing({name})" not in "".join(texts) for name in "xyz"]
        possible = (np.all(met, axis=0) & ~np.isnan(array[:, needed]).any(axis=1)).any()
        try:
            assert check_satisfiable(schema) is not None and possible, texts
        except ValueError:
            assert not possible, texts
            refused += 1
    base.close()
    assert refused > 5
