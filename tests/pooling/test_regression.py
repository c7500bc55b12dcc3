import doctest
import weakref
from collections import UserDict

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import dipstick
from dipstick.pooling import regression

pytestmark = pytest.mark.filterwarnings("error")


def test_against_mice_and_synthpop(shared):
    folder = shared / "oracles" / "pool"
    copies = [pd.read_csv(path) for path in sorted(folder.glob("copy_*.csv"))]
    expected = pd.read_csv(folder / "expected.csv")
    assert len(expected) == 72
    for key, rows in expected.groupby(["formula", "family", "rule", "level", "n_original"]):
        table = dipstick.pool(copies, *key).table
        assert list(table.columns) == list(rows.columns[6:])
        assert list(table["term"]) == list(rows["term"])
        tolerance = {"rtol": 1e-9} if key[1] == "gaussian" else {"rtol": 1e-5, "atol": 1e-9}
        assert_allclose(table.iloc[:, 1:], rows.iloc[:, 7:], **tolerance)


def test_the_docstring_s_example():
    assert doctest.testmod(regression) == (0, 1)


def test_a_long_table_equals_a_list(copies):
    long = pd.concat([copy.assign(set=1e7 + i) for i, copy in enumerate(copies)])
    assert_frame_equal(
        dipstick.pool(long, "y ~ x * g", copy_column="set").table,
        dipstick.pool(iter(copies), "y ~ x * g").table,
    )


def test_one_copy_is_held_at_a_time(copies):
    loaded = []

    class Lazy(UserDict):
        def __getitem__(self, name):
            assert not any(earlier() is not None for earlier in loaded)
            frame = self.data[name].copy()
            loaded.append(weakref.ref(frame))
            return frame

    dipstick.pool(Lazy(enumerate(copies)), "y ~ x + g")
    assert len(loaded) == 5


@pytest.mark.parametrize("which", [0, 3])
@pytest.mark.parametrize(
    ("level", "lost"), [("a", ["Intercept", "g[T.b]", "g[T.c]"]), ("c", ["g[T.c]"])]
)
def test_a_level_missing_from_one_copy_shifts_nothing(copies, which, level, lost):
    copies[which] = copies[which].replace({level: "b"})
    with pytest.warns(UserWarning, match=f"copy {which + 1} has no row with g = '{level}'"):
        table = dipstick.pool(copies, "y ~ x + g").table.set_index("term")
    assert list(table.index[table.isna().all(axis=1)]) == lost
    alone = [dipstick.pool([c], "y ~ x + g", rule="ts").table.set_index("term") for c in copies]
    for term in table.index.difference(lost):
        assert table.estimate[term] == pytest.approx(np.mean([t.estimate[term] for t in alone]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda c: c[0], "identical in what the analysis uses: copy 1, copy 3"),
        (lambda c: c[2].drop(columns="years"), "differ in columns: copy 3 lacks 'years'"),
        (lambda c: c[2].assign(y=1), "the same in every row of copy 3"),
        (lambda c: c[2].assign(x=1), r"x cannot be estimated, .* collinear, in copy 3"),
        (lambda c: c[2][:200], "differ in size: copy 3 has 200 rows"),
        (lambda c: c[2].assign(x=c[2].x.mask(c[2].index < 7)), r"7 of 300 in copy 3 \(x\)"),
    ],
)
def test_a_doubtful_copy_is_named(copies, spoil, message):
    copies[2] = spoil(copies)
    with pytest.warns(UserWarning, match=message):
        result = dipstick.pool(copies, "y ~ x + g")
    assert len(result.warnings) == 1
    assert "Warning: " in repr(result)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda c: c.drop(columns="x"), "it has no columns named 'x'"),
        (lambda c: c.assign(ill=c.ill * (c.g != "c")), r"separates: .* by g\[T.c\]"),
        (lambda c: c.assign(ill=c.x > 0), "separates"),
        (lambda c: c.assign(ill=0), "the same in every row"),
        (lambda c: c.assign(ill=c.ill + 1), "must be 0 or 1"),
        (lambda c: c.assign(x=c.x.mask(c.index == 4, np.inf)), "infinite.* data row 5"),
        (lambda c: c.assign(x=c.x.astype(object).mask(c.index == 4, "?")), "data row 5 has '\\?'"),
        (lambda c: c.assign(x=c.x * 1e200), "enormous"),
        (lambda c: c.assign(x=c.g), "x holds text, but in an earlier copy"),
        (lambda c: c.assign(x=pd.Timestamp("2020-01-01")), "dates"),
        (lambda c: c.assign(x=None), "'x' has no values"),
        (lambda c: "copy_3.csv", "a str where a DataFrame should be"),
    ],
)
def test_a_bad_copy_is_named(copies, spoil, message):
    copies[2] = spoil(copies[2])
    with pytest.raises(ValueError, match=f"In copy 3, .*{message}"):
        dipstick.pool(copies, "ill ~ x + g", "binomial")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "rubin"}, "no rule 'rubin'"),
        ({"level": 95}, "between 0 and 1"),
        ({"family": "gamma"}, "no family"),
        ({"n_original": 0}, "at least 1"),
        ({"reference": {"g": "z"}}, "'z' cannot be the reference"),
        ({"reference": {"x": 1}}, "not a factor"),
        ({"formula": "y ~ C(g, Treatment('z'))"}, "'z' cannot be the reference"),
        ({"formula": "g ~ x"}, "name it with --event"),
        ({"formula": "y ~ ."}, "Name the predictors"),
        ({"formula": "y ~ my x"}, "backticks"),
        ({"formula": "y + x ~ g"}, "one column"),
        ({"formula": "y ~ x + (1 | g)"}, "parse|after a"),
        ({"formula": "y ~ log(x)"}, r"log\(x\) is infinite, enormous or undefined"),
        ({"formula": "y ~ x + offset(years)"}, "--offset"),
        ({"formula": "y ~ 0"}, "1 to 2,000 terms"),
        ({"formula": "y ~ I(x^2)"}, "Write a power as"),
        ({"formula": "y ~ C(g, 3)"}, "Check its contrasts"),
        ({"weights": "x"}, "weight is negative"),
        ({"family": "poisson"}, "cannot be negative"),
    ],
)
def test_a_bad_request_is_explained(copies, options, message):
    with pytest.raises(ValueError, match=message):
        dipstick.pool(copies, **{"formula": "y ~ x + g"} | options)


def test_tp_refuses_one_copy(copies):
    with pytest.raises(ValueError, match=r"at least two copies.* only copy 1"):
        dipstick.pool(copies[:1], "y ~ x")


def test_identical_copies_give_the_normal_interval(copies):
    with pytest.warns(UserWarning, match="identical"):
        table = dipstick.pool([copies[0]] * 3, "y ~ x").table
    assert (table["df"] == np.inf).all()
    assert_allclose(table["variance"], table["ubar"])


def test_limits_are_refused():
    rows = np.arange(100_000)
    wide = pd.DataFrame(
        {"y": rows, "id": [f"p{i}" for i in rows], "a": rows % 400, "b": rows % 399}
    )
    for formula, message in [
        ("y ~ id", "100,000 levels"),
        ("a ~ C(y)", "100,000 levels"),
        ("y ~ C(a):C(b)", "159,601 terms"),
    ]:
        with pytest.raises(ValueError, match=message):
            dipstick.pool([wide, wide], formula)
    with pytest.raises(ValueError, match="1,000 copies"):
        dipstick.pool([wide] * 1001, "y ~ a")


def test_the_event_is_stated_and_can_be_chosen(copies):
    worded = [c.assign(ill=c.ill.map({0: "no", 1: "yes"})) for c in copies]
    yes, no = (dipstick.pool(worded, "ill ~ x", "binomial", event=e) for e in (None, "no"))
    assert_frame_equal(yes.table, dipstick.pool(copies, "ill ~ x", "binomial").table)
    assert_allclose(no.table["estimate"], -yes.table["estimate"])
    assert "ill = yes" in repr(yes) and "ill = no" in repr(no)


def test_ratios_are_pooled_first_and_labelled(copies):
    plain, ratio = (dipstick.pool(copies, "ill ~ x", "binomial", exponentiate=e) for e in (0, 1))
    shifted = ["estimate", "lower", "upper"]
    assert_allclose(ratio.table[shifted], np.exp(plain.table[shifted]))
    assert_allclose(ratio.table["std_error"], plain.table["std_error"])
    assert set(ratio.table["std_error_scale"]) == {"log"}
    assert "odds ratio  SE of log" in repr(ratio)


def test_an_offset_gives_the_rate(copies):
    table = dipstick.pool(copies, "visits ~ 1", "poisson", offset="log(years)").table
    assert_allclose(
        table["estimate"], np.mean([np.log(c.visits.sum() / c.years.sum()) for c in copies])
    )


def test_the_scale_of_weights_does_not_matter(copies):
    heavy = [c.assign(w=100.0) for c in copies]
    assert_frame_equal(
        dipstick.pool(heavy, "ill ~ x", "binomial", weights="w").table,
        dipstick.pool(copies, "ill ~ x", "binomial", robust=True).table,
    )


def test_overdispersion_is_pointed_out(copies):
    clumped = [c.assign(visits=4 * c.visits) for c in copies]
    with pytest.warns(UserWarning, match="overdispersed"):
        plain = dipstick.pool(clumped, "visits ~ x", "poisson")
    robust = dipstick.pool(clumped, "visits ~ x", "poisson", robust=True)
    assert (robust.table["ubar"] > 3 * plain.table["ubar"]).all()


def test_a_negative_tf_is_announced():
    with pytest.warns(UserWarning, match="T_f is negative or zero for slope"):
        table = dipstick.combine([1, 1.1, 0.9], [4, 4, 4], "tf", terms=["slope"]).table
    assert table["variance"].item() == 4
