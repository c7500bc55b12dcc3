"""A private release rests on each real row being encoded from itself alone, whatever it holds."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dipstick.formulas.design import Design
from dipstick.schemas.schema import load_schema

pytestmark = pytest.mark.filterwarnings("error")

ALLOWED = [
    {"formula": "log(years) ~ x * g + I(x ** 2) + np.sqrt(abs(x))", "weights": "w"},
    {"formula": "y ~ I(scale(x) * scale(x)) + center(log(years)) + standardize(w)"},
    {"formula": "y ~ bs(x, df=5):g + poly(years, 2) + cr(log(w), df=3)"},
    {"formula": "y ~ cc(x, df=3) + cs(years, df=4, constraints='center') + bs(w, 4)"},
    {"formula": "y ~ C(psu) + C(g, Treatment('b')) + C(x > 0, contr.sum) + where(x > 1, 'p', 'q')"},
    {"formula": "y ~ I(2 ** ((x > 2) * -1)) + I(psu ** 40 // (x > -9)) + I(~ill & (g == 'a'))"},
    {"formula": "y ~ clip(x, -1, 1) + minimum(x, years) + np.where(side != g, x % 2, 0)"},
    {"formula": "y ~ clip(x, -years, w) + clip(x, None, 1) + C(where(x > 0, g, 'other'))"},
    {"formula": "y ~ C(day > '2020-03-01') + bs(day, knots=['2020-01-01'], degree=1) + I(g)"},
    {"formula": "side ~ x + day + I(day > '2020-03-01')", "family": "binomial"},
    {"formula": "ill ~ x", "family": "binomial", "subgroup": {"g": ["a", "b"], "psu": [1, 2]}},
    {"formula": "y ~ x", "subgroup": {"day": {"minimum": "2020-01-01"}, "w": {"maximum": 90}}},
    {"formula": "y ~ x", "weights": "w", "strata": "stratum", "cluster": "psu"},
    {"formula": "visits ~ gappy", "family": "negative_binomial", "offset": "log(years)"},
    {"formula": "health ~ x", "family": "ordinal"},
    {"formula": "psu ~ x", "family": "multinomial"},
    {"formula": "Surv(time, died) ~ x + strata(g, psu)"},
    {"formula": "Surv(day - '2017-01-01', psu == 2) ~ x + strata(x > 0)"},
]
JUNK = [None, np.nan, np.inf, -np.inf, -1, 0, 2, 2.5, 1e60, 1e300, 10**400, True, 1j, pd.NA, pd.NaT]
JUNK += ["", "new", "1", "%d", "2020-13-45", "0001-01-01T00:00+05:00", [1], {"a": 1}, b"a"]
JUNK += [datetime.date(9999, 12, 31), datetime.timedelta(days=10**8), np.datetime64("NaT")]


def by_row(design, frame):
    rows, positions = design.encode_rows(frame)
    parts = [rows.x, rows.y, rows.offset, rows.weights, rows.events, rows.risk_sets]
    numbers = np.column_stack([part for part in parts if part is not None])
    assert np.isfinite(numbers).all() and design.model.allows(rows.y).all()
    return dict(zip(positions.tolist(), numbers.tolist(), strict=True))


def frozen(analysis, table):
    design = Design(analysis)
    design.encode(table)
    assert design.row_wise_obstacle is None
    return design


@pytest.mark.parametrize("analysis", ALLOWED, ids=lambda analysis: analysis["formula"])
def test_no_row_changes_how_another_is_encoded(analysis, table):
    design, rng = frozen(analysis, table), np.random.default_rng(0)
    clean = table[design.columns].iloc[:60]
    expected, before = by_row(design, clean), pickle.dumps(design)
    rows = Design(analysis).encode(table)
    assert_array_equal(
        [row[: rows.x.shape[1]] for row in expected.values()], rows.x[: len(expected)]
    )
    assert len(expected) > 5

    for _ in range(4):
        cells, spoiled = clean.to_numpy(dtype=object).tolist(), rng.permutation(60)[: len(JUNK)]
        for row, junk in zip(spoiled, JUNK, strict=True):
            cells[row][rng.integers(len(design.columns))] = junk
        dirty = pd.DataFrame(cells, columns=design.columns, dtype=object)
        found = by_row(design, dirty)
        for row in set(range(60)) - set(spoiled):
            assert found.get(row) == expected.get(row)
        for row in rng.choice(spoiled, 3):
            assert by_row(design, dirty.iloc[[row]]).get(0) == found.get(row)

    with_gap = clean.convert_dtypes().reindex(range(61))
    as_text = clean.astype(str).where(clean.notna())
    for retyped in (with_gap, as_text, clean.astype("category"), clean.set_axis([0] * 60)):
        assert by_row(design, retyped) == expected
    assert by_row(design, clean.iloc[:0]) == by_row(design, with_gap.iloc[60:]) == {}
    assert pickle.dumps(design) == before


@pytest.mark.parametrize(
    "term",
    [
        "I(x - x.mean())",
        "I(x / np.max(x))",
        "I(x[0] + x)",
        "lag(x)",
        "np.cumsum(x)",
        "np.log(x, years)",
        "np.log(x, out=years)",
        "np.where(x > 0)",
        "clip(x, {0: 1}, {0: 2})",
        "np.clip(x, [0, 1], 2)",
        "x.clip(0, 1)",
        "scale(x, [0, 1])",
        "bs(x, df=4, lower_bound=[0, 1])",
        "where(x > 0, 'a', x)",
        "I(x @ x)",
        "I(0 < x < 1)",
        "I(x if years else w)",
        "I(x > 0 and years > 0)",
        "I(g == '%s' % x)",
        "I(where(x > 0, '%d', 'a') % x)",
        "C(g, levels=g)",
        "C(g, Treatment(g))",
        "scale(x, center=years)",
        "bs(x, df=4, extrapolation='raise')",
        "bs(x, 4, None, 3, False, None, None, 'raise')",
        "I(poly(x, 2) * 2)",
        "hashed(g, levels=4)",
        "I([v for v in x])",
    ],
)
def test_anything_else_is_an_obstacle_wherever_it_stands(term):
    for analysis in ({"formula": f"y ~ {term}"}, {"formula": f"{term} ~ y"}):
        assert Design(analysis).row_wise_obstacle
    assert Design({"formula": "y ~ 1", "offset": term}).row_wise_obstacle
    for formula in (f"Surv({term}, died) ~ y", f"Surv(y, {term}) ~ w", f"Surv(y) ~ strata({term})"):
        assert Design(formula).row_wise_obstacle


def test_an_obstacle_is_named_and_enforced(table):
    design = Design("y ~ I(x - x.mean())")
    design.encode(table)
    with pytest.raises(ValueError, match=r"x\.mean\(\) is not on the list"):
        design.encode_rows(table)
    with pytest.raises(RuntimeError, match="no coding"):
        Design("y ~ x").encode_rows(table)


def test_a_schema_tells_which_columns_are_text():
    number = {"name": "y", "type": "number", "constraints": {"minimum": 0, "maximum": 1}}
    schema = load_schema({"fields": [number, {"name": "g", "constraints": {"enum": ["%d", "b"]}}]})
    assert "g is not a number" in Design("y ~ C(g % y)", schema).row_wise_obstacle


def test_levels_and_constants_come_from_the_first_table(table):
    pool, design = table[table.psu < 4], Design("y ~ C(psu) + center(x)")
    design.freeze(pool)
    rows, positions = design.encode_rows(table.assign(x=table.x + 10))
    assert rows.terms == ["Intercept", "C(psu)[T.2]", "C(psu)[T.3]", "center(x)"]
    assert_array_equal(positions, pool.index)
    assert_allclose(rows.x[:, -1].mean(), 10)


def test_freezing_drops_the_rows_that_encoding_refuses(table):
    design = Design({"formula": "psu ~ log(visits)", "family": "poisson", "weights": "x"})
    _, positions = design.freeze(table.assign(psu=table.psu - 2))
    assert_array_equal(positions, table.query("visits > 0 and x > 0 and psu > 1").index)


def test_dates_as_levels(table):
    waves = table.assign(day=pd.to_datetime(np.where(table.ill, "2021-01-01", "2020-01-01")))
    design = frozen("y ~ C(day)", waves)
    rows, positions = design.encode_rows(waves.assign(day=waves.day.where(waves.psu > 1)))
    assert_array_equal(positions, waves.index[waves.psu > 1])
    assert_array_equal(rows.x[:, 1], waves.ill[positions])
