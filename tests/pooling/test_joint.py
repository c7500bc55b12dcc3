import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import dipstick
from dipstick.pooling.rules import joint_test

REPLICATIONS = 4000


@pytest.mark.parametrize(
    "noise", [(1, 1, 1), (20, 20, 20), (1, 1, 50), (1,) * 9 + (50,)], ids=lambda n: str(n[-3:])
)
@pytest.mark.parametrize("m", [2, 5, 20])
def test_size(noise, m):
    """`noise` is each coefficient's variance between copies, over its sampling variance."""
    rng, p = np.random.default_rng(0), len(noise)
    mixing = rng.normal(size=(p, p))
    original = rng.normal(size=(REPLICATIONS, 1, p))
    draws = (original + rng.normal(size=(REPLICATIONS, m, p)) * np.sqrt(noise)) @ mixing
    within = mixing.T @ mixing
    size = np.mean([joint_test((), q, within, "tp", 1).p_value < 0.05 for q in draws])
    print(f"m = {m}, noise = {noise}: {size:.1%}")
    if len(set(noise)) == 1 or m == 20:
        assert size == pytest.approx(0.05, abs=0.02 if m == 2 else 0.01)
    else:  # docs/pool.md states this excess: few copies cannot show where the noise lies
        assert 0.04 < size < {2: 0.12, 5: 0.10}[m]


@pytest.mark.parametrize("rule", ["tp", "ts", "ts_ppd", "naive"])
def test_one_term_gives_the_table_s_p_value(copies, rule):
    result = dipstick.pool(copies, "y ~ x + years", rule=rule, n_original=1000)
    assert result.test("years").p_value == pytest.approx(result.table["p_value"].iloc[-1])


def test_one_copy_gives_wald_s_test(copies):
    ours = dipstick.pool(copies[:1], "ill ~ g", "binomial", rule="naive").test("g")
    theirs = smf.logit("ill ~ g", copies[0]).fit(disp=0).wald_test(np.eye(3)[1:], scalar=True)
    assert ours.terms == ("g[T.b]", "g[T.c]")
    assert ours.p_value == pytest.approx(theirs.pvalue)


def test_the_reference_level_does_not_matter(copies):
    a, b = (dipstick.pool(copies, "x ~ g", reference={"g": r}).test("g") for r in "ac")
    assert a.p_value == pytest.approx(b.p_value)


def test_what_cannot_be_tested_is_refused(copies):
    with pytest.raises(ValueError, match="no term 'h'"):
        dipstick.pool(copies, "y ~ g").test("h")
    with pytest.raises(ValueError, match="needs covariances"):
        dipstick.combine(pd.DataFrame({"a": [1, 2]}), [[1], [1]]).test("a")
    with pytest.raises(ValueError, match="no joint test for the rule tf"):
        joint_test((), np.eye(2), np.eye(2), "tf", 1)


def test_terms_are_found_as_people_write_them(copies):
    result = dipstick.pool(copies, "y ~ x * C(g, Treatment('b'))")
    assert result.test("g + g:x").terms == tuple(result.table["term"][2:])
    with pytest.raises(ValueError, match="Name the terms"):
        result.test(["g", "x"])


@pytest.mark.parametrize(("design_df", "noise"), [(8, 0), (8, 1), (50, 1)])
def test_size_in_a_survey(design_df, noise):
    """Four terms and five copies, which share their original's noisy estimate of the variance."""
    rng, p = np.random.default_rng(0), 4
    original = rng.normal(size=(REPLICATIONS, 1, p))
    draws = original + rng.normal(size=(REPLICATIONS, 5, p)) * np.sqrt(noise)
    clusters = rng.normal(size=(REPLICATIONS, design_df, p))
    within = clusters.transpose(0, 2, 1) @ clusters / design_df
    tests = (joint_test((), *pair, "tp", 1, design_df) for pair in zip(draws, within, strict=True))
    size = np.mean([test.p_value < 0.05 for test in tests])
    print(f"design df = {design_df}, noise = {noise}: {size:.1%}")
    assert (0.01 if noise else 0.04) < size < 0.06
