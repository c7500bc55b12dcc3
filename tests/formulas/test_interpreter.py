"""Generated formulas mean what they say, and read each confidential row from itself alone."""

import builtins
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dipstick.formulas.design import Design

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = ["y", "x", "w", "psu", "ill", "g"]
EXTREMES = [0, -0.0, -1, 1, 100, 1e-320, 1e18, -1e18, 1e300, np.inf, np.nan]
LEAVES = ["x", "x", "w", "psu", "ill", "(g == 'a')", "(x == 100)", "2", "0", "-1", "0.5"]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "&", "|", "<", "<=", ">", ">=", "==", "!="]
UNARY = "log log2 np.log10 log1p exp exp2 expm1 sqrt abs floor ceil scale center standardize I - ~"
OTHERS = ["minimum({}, {})", "np.maximum({}, {})", "where({}, {}, {})", "clip({}, {}, {})"]
OTHERS += ["clip({}, 0, 0)", "(~np.clip({} > 50, 0, 0) == 1)", "(where({}, g, 'z') != 'b')"]
FACTORS = ["I({})"] * 4 + ["C({})", "bs({}, df=4)", "cr({}, df=3)", "cc({}, df=3)", "poly({}, 2)"]


def generated(rng, depth):
    if not depth:
        return rng.choice(LEAVES)
    a, b, c = (generated(rng, d) for d in (depth - 1, *rng.integers(depth, size=2)))
    forms = [f"({a} {rng.choice(OPERATORS)} {b})", f"({rng.choice(UNARY.split())}({a}))"]
    return rng.choice([*forms, rng.choice(OTHERS).format(a, b, c)])


def vectors(design, frame):
    rows, positions = design.encode_rows(frame)
    return dict(zip(positions.tolist(), rows.x.tolist(), strict=True))


@pytest.fixture
def rows(table):
    return table[COLUMNS].iloc[:40].astype(dict.fromkeys(COLUMNS[:-1], float))


def test_adding_a_row_changes_no_other_row_s_vector(rows):
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(200):
        design = Design("y ~ " + rng.choice(FACTORS).format(generated(rng, rng.integers(1, 4))))
        try:
            design.freeze(rows)
        except (ValueError, Warning) as error:  # which depends on the public table alone
            assert "confidential" not in str(error)
            continue
        accepted += 1
        before = vectors(design, rows)
        added = pd.DataFrame(rng.choice(EXTREMES, (6, 5)), columns=COLUMNS[:-1]).assign(y=0, g="b")
        together = vectors(design, pd.concat([rows, added]))
        assert {j: together[j] for j in together if j < len(rows)} == before, design.formula
        alone = vectors(design, added[:1])
        assert alone.get(0) == together.get(len(rows)), design.formula
    assert accepted > 100


def test_a_formula_means_the_same_to_a_release_and_to_an_analyst(rows):
    """Also where a statistic beside it has the whole factor run as Python."""
    rng, compared = np.random.default_rng(1), 0
    for _ in range(100):
        code = f"x * 0 + {generated(rng, rng.integers(1, 3))}"
        declared, as_python = Design(f"y ~ I({code})"), Design(f"y ~ I({code} + 0*len(x))")
        try:
            pooled, expected = declared.encode(rows).x, as_python.encode(rows).x
        except ValueError:  # undefined in some row
            continue
        compared += 1
        assert_array_equal(declared.encode_rows(rows)[0].x, pooled, code)
        assert_allclose(pooled, expected, err_msg=code)
    assert compared > 60


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("~x", [0, 1, 0]),
        ("~where(x > 0, 1, 0)", [1, 1, 0]),
        ("~~x", [1, 0, 1]),
        ("x & 1", [1, 0, 1]),
        ("(x > 0) | (g == 'a')", [1, 0, 1]),
        ("-(x > 0)", [0, 0, -1]),
        ("(x > 0) - (x < 0)", [-1, 0, 1]),
        ("exp(x > 0)", [1, 1, np.e]),
        ("x // 2", [-2, 0, 1]),
        ("x % 2", [1, 0, 0]),
        ("2 ** x", [1 / 8, 1, 4]),
        ("clip(x, -1, None)", [-1, 0, 2]),
        ("clip(x > 0, 0, 0.5)", [0, 0, 0.5]),
        ("g == h", [0, 1, 0]),
        ("g != 'absent'", [1, 1, 1]),
        ("g == 1", [0, 0, 0]),
        ("where(x, g, 'a') == 'a'", [1, 1, 0]),
        ("day - '2020-01-01'", [0, 1, 31]),
        ("(day > '2020-01-01') & (h == '2020-01-01')", [0, 0, 1]),
    ],
)
def test_what_each_operation_means(code, expected):
    days = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-02-01"])
    texts = {"g": ["a", "b", "1"], "h": ["c", "b", "2020-01-01"]}
    frame = pd.DataFrame({"y": 0, "x": [-3, 0, 2], "day": days, **texts})
    design = Design(f"y ~ 0 + I({code})")
    assert_allclose(design.encode(frame).x[:, 0], expected)
    assert_allclose(design.encode_rows(frame)[0].x[:, 0], expected)


@pytest.mark.parametrize("clip", ["clip", "np.clip"])
def test_one_clipped_row_changes_no_other(clip, rows):
    """In pandas it changes the column's type, and with that the meaning of ~."""
    design = Design(f"y ~ 0 + I(x * (~{clip}(x == 100, 0, 0) == 1))")
    design.freeze(rows)
    for frame in rows, pd.concat([rows, rows[:1].assign(x=100)]):
        assert_array_equal(design.encode_rows(frame)[0].x[:, 0], frame.x)
        assert_array_equal(design.encode(frame).x[:, 0], frame.x)


def test_neither_eval_nor_pandas_runs_once_the_cells_are_read(table, monkeypatch):
    terms = "C(psu) + g + C(x > 0) + clip(x, 0, 1) + bs(w, df=4) + scale(y) + strata(side, ill)"
    design, called = Design(f"Surv(day - '2017-01-01', died) ~ {terms}"), set()
    design.freeze(table)
    arrays = design._arrays

    def watched(reading):
        sys.setprofile(lambda frame, *_: called.add(frame.f_globals["__name__"].split(".")[0]))
        try:
            return arrays(reading)
        finally:
            sys.setprofile(None)

    monkeypatch.setattr(design, "_arrays", watched)
    with monkeypatch.context() as patch:
        patch.delattr(builtins, "eval")
        design.encode_rows(table)
    assert "dipstick" in called and "pandas" not in called
