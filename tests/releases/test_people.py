"""Releases of tables in which a person has several rows."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import dipstick
from dipstick.checks.stand_in import from_release
from dipstick.experiment.scenario import Table
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.releases.request import Request
from dipstick.releases.synthesis import synthesise
from dipstick.schemas.arrays import to_array
from dipstick.schemas.schema import load_schema

pytestmark = pytest.mark.filterwarnings("ignore")
PERSON = {"column": "who", "most_rows": 6, "order": "wave", "constant": ["g"]}
BUDGET = {"epsilon": 8, "delta": 1e-6, "seed": 1, "copies": 2}


def described(rules=(), **person):
    fields = [
        {"name": "y", "type": "number", "constraints": {"minimum": -9, "maximum": 9}},
        {"name": "who", "type": "string"},
        {"name": "x", "type": "number", "constraints": {"minimum": -9, "maximum": 9}},
        {"name": "wave", "type": "integer", "constraints": {"minimum": 1, "maximum": 8}},
        {"name": "g", "type": "string", "constraints": {"enum": ["a", "b"]}},
    ]
    return {"fields": fields, "person": PERSON | person, "rules": list(rules)}


def panel(people=2000):
    """Unbalanced and out of order, with text identifiers and missing values."""
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(people), rng.integers(1, 7, people))
    own, x = rng.normal(size=(2, people))[:, who] + rng.normal(0, 0.6, (2, len(who)))
    table = pd.DataFrame({"who": [f"P{j:05}" for j in who], "y": (own + 0.5 * x).round(2)})
    table["x"] = np.where(rng.random(len(who)) < 0.1, np.nan, x.round(2))
    table["wave"] = table.groupby("who").cumcount() + 1 + who % 3
    table["g"] = np.where(who % 5 < 2, "a", "b")
    return table.sample(frac=1, random_state=0, ignore_index=True)


def lag_correlations(table):
    rows = table.sort_values("wave").set_index("who")[["y", "x", "wave"]].sort_index(kind="stable")
    return rows.corrwith(rows.groupby("who").shift())


@pytest.fixture(scope="module")
def made():
    return dipstick.release(panel(), described(), analyses="y ~ x + g", **BUDGET)


def test_the_rows_are_people(made):
    for table in *made.copies, made.weighted:
        people = table.groupby("who")
        assert list(people.groups) == list(range(1, people.ngroups + 1))
        assert people.size().max() == 6
        assert people.size().mean() == pytest.approx(3.5, abs=0.4)
        assert (people.g.nunique(dropna=False) == 1).all()
        assert not table.dropna(subset="wave").duplicated(["who", "wave"]).any()
        assert (lag_correlations(table) - lag_correlations(panel())).abs().max() < 0.1
    assert (people[["dp_weight", "dp_rep1", "dp_rep80"]].nunique() == 1).all(axis=None)
    assert made.weighted.dp_weight.sum() == pytest.approx(len(panel()), rel=0.05)


@pytest.mark.parametrize("rule", [None, "tp"])
def test_pool_clusters_by_person_unasked(made, rule, tmp_path):
    rows = panel().dropna()
    real = smf.ols("y ~ x + g", rows).fit(cov_type="cluster", cov_kwds={"groups": rows.who})
    made.write(tmp_path)
    pooled = dipstick.pool(tmp_path, "y ~ x + g", rule=rule)
    table = pooled.table.set_index("term").loc[real.params.index]
    assert "This analysis was declared" in str(pooled)
    assert (abs(table.estimate - real.params) < 3 * table.std_error).all()
    assert (table.std_error / real.bse).between(0.85, 1.6).all()
    assert (table.ubar**0.5 / real.bse).between(0.85, 1.15).all()
    named = dipstick.pool(made, "y ~ x + g", rule=rule, cluster="who").table
    named = named.set_index("term").loc[table.index]
    assert named.std_error.to_numpy() == pytest.approx(table.std_error.to_numpy(), rel=1e-4)
    mean = dipstick.pool_means(tmp_path, "y", rule=rule).table
    own = smf.ols("y ~ 1", panel()).fit(cov_type="cluster", cov_kwds={"groups": panel().who})
    assert mean.ubar.item() ** 0.5 == pytest.approx(own.bse.item(), rel=0.15)


def test_the_release_says_whom_it_protects(made, tmp_path):
    made.write(tmp_path)
    details = json.loads((tmp_path / "datapackage.json").read_text("utf-8"))["dipstick"]
    assert details["person"] == PERSON
    assert details["guarantee"]["neighbours"] == "add or remove one person, with all their rows"
    readme = (tmp_path / "README.md").read_text("utf-8")
    assert "protected is one person" in readme
    assert "protected is one row" not in readme


def test_the_readmes_r_clusters_as_pool_does(made, tmp_path, monkeypatch, has_r, rscript):
    if not has_r("survey"):
        pytest.skip("R's survey package is absent")
    made.write(tmp_path)
    monkeypatch.chdir(tmp_path)
    recipes = re.findall(r"```r\n(.*?)```", (tmp_path / "README.md").read_text("utf-8"), re.S)
    for rule, code in zip((None, "tp"), recipes, strict=True):
        theirs = pd.read_csv(io.StringIO(rscript(f"print <- write.csv\n{code}")), index_col=0)
        ours = dipstick.pool(made, "y ~ x + g", rule=rule).table
        assert sorted(theirs.std_error) == pytest.approx(sorted(ours.std_error), rel=0.02)


class Replayed(Noise):
    """Gives a second run the first run's noisy answers, and measures how far its own lie."""

    def __init__(self, answers):
        super().__init__(np.random.default_rng(0))
        vars(self).update(answers=answers, exact=[], noise=np.random.default_rng(1))

    def gaussian(self, values, scale):
        self.exact.append(values / scale)
        if len(self.answers) < len(self.exact):
            self.answers.append(values + self.noise.normal(0, scale, values.shape))
        return self.answers[len(self.exact) - 1].copy()


def test_an_extreme_person_reaches_the_release_only_through_the_noise():
    schema, table, answers = load_schema(described()), panel(500), []
    extreme = pd.DataFrame({"who": "new", "y": [9, -9] * 20, "x": 9, "g": "a"})
    extreme["wave"] = np.arange(40) % 8 + 1
    request = Request(schema, Budget(2, 1e-6), 2, "tailored", ("y ~ x + g",))
    runs = []
    for rows in table, pd.concat([extreme, table]):  # which renumbers everyone else
        contents, _ = synthesise(to_array(rows, schema), request, noise := Replayed(answers))
        runs.append((contents.weighted, np.concatenate(noise.exact, axis=None)))
    (first, before), (second, after) = runs
    assert np.array_equal(first.values, second.values, equal_nan=True)
    assert np.array_equal(first.replicates, second.replicates)
    assert 0.2 < np.linalg.norm(after - before) <= 0.4484  # μ


@pytest.mark.parametrize(
    "schema",
    [
        described(order=None, constant=[]),
        described(most_rows=1),
        described(rules=["y <= x + 4", "wave >= 2 or g == 'a'"]),
    ],
    ids=["no order", "one row", "rules"],
)
def test_other_kinds_of_panel(schema):
    copy = dipstick.release(panel(500), schema, accept=schema["rules"], **BUDGET).copies[0]
    assert copy.groupby("who").size().max() == schema["person"]["most_rows"]
    if schema["rules"]:
        assert not ((copy.y > copy.x + 4) | ((copy.wave < 2) & (copy.g == "b"))).any()


def test_a_loose_most_rows_invents_no_long_lives():
    made = dipstick.release(panel(1000), described(most_rows=500), **BUDGET)
    assert made.weighted.groupby("who").size().max() <= 16


def test_trends_are_kept_along_levels_in_yes_or_no_and_in_missing_values():
    table, schema, rng = panel(), described(), np.random.default_rng(1)
    step = table.wave - table.groupby("who").wave.transform("min")
    table["x"] = np.where(rng.random(len(table)) < 0.5 + 0.09 * step, 1, 0)
    table["y"] = table.y.mask(rng.random(len(table)) < 0.1 * step)
    schema["fields"][2] |= {"type": "integer", "constraints": {"minimum": 0, "maximum": 1}}
    schema["fields"][3]["constraints"] = {"enum": list(range(1, 9))}

    def slopes(rows):
        rows = rows.assign(y=rows.y.isna()).set_index("who")[["x", "y", "wave"]].astype(float)
        return (rows - rows.groupby("who").transform("mean")).cov().wave.pipe(lambda c: c / c.wave)

    unweighted = dipstick.release(table, schema, **BUDGET).weighted.dropna(subset=["x", "wave"])
    assert (slopes(unweighted) - slopes(table)).abs().max() < 0.025


def test_identifiers_are_exact_text_whatever_their_field_says():
    schema = described()
    schema["fields"][1] |= {"type": "integer", "constraints": {"minimum": 1, "maximum": 5}}
    names = ["7", "007", "7.0", "900", "901", "9007199254740993", "9007199254740992", "7"]
    array = to_array(panel(10)[:8].assign(who=names), load_schema(schema))
    assert array[:, 1].tolist() == [1, 2, 3, 4, 5, 6, 7, 1]


def test_the_steward_is_told_of_the_rows_past_the_most():
    table = panel(100)
    dropped = (table.groupby("who").size() - 4).clip(0).sum()
    with pytest.warns(UserWarning, match=f"steward only: {dropped} rows are left out"):
        to_array(table, load_schema(described(most_rows=4)))


@pytest.mark.parametrize(
    ("change", "schema", "options", "message"),
    [
        ({"who": lambda t: t.who.mask(t.index == 3)}, described(), {}, "In 1 of .* is blank"),
        ({"wave": 1}, described(), {}, "repeat their person's 'wave'"),
        ({}, described(constant=["x"]), {}, 'out of "constant"'),
        ({"patient_id": lambda t: t.who.str[:-1]}, described(), {}, "count as several people"),
        ({}, described(), {"rows": 300}, "cannot have a public number of rows"),
        ({}, described(), {"one_row_each": True}, "contradicts"),
        ({}, described(), {"method": "moments"}, "protects rows"),
        ({}, described(), {"method": "marginals"}, "protects rows"),
        ({}, described(), {"analyses": "y ~ C(who)"}, "can only be its cluster"),
        ({}, described(), {"analyses": {"formula": "y ~ x", "cluster": "g"}}, "cannot keep"),
        ({}, described(rules=["who > 3"]), {}, "uses the identifier"),
        ({}, described(order="when"), {}, "'when', which is not in the schema"),
        ({}, described(constant=["wave"]), {}, "'wave' twice"),
        ({}, described(most_rows=0), {}, "most_rows|mostRows"),
        ({}, described(constants=["g"]), {}, "constants"),
    ],
)
def test_refusals(change, schema, options, message):
    with pytest.raises(ValueError, match=message):
        dipstick.release(panel(100).assign(**change), schema, **BUDGET, **options)


def test_a_repeated_identifier_is_refused_with_this_remedy_first():
    schema = {"fields": described()["fields"][:1]}
    with pytest.raises(ValueError, match=r'"person".*--one-row-each'):
        dipstick.release(panel(100).rename(columns={"who": "id"}), schema, **BUDGET)


def test_a_study_draws_whole_people_under_new_identifiers():
    array = np.array([[8, 1], [3, 10], [8, 2], [5, 100], [8, 3]], dtype=float)
    drawn = pd.DataFrame(Table(array, identifier=0).draw(500, np.random.default_rng(0)))
    people = drawn.groupby(0)[1].agg(tuple)
    assert len(people) == 300
    assert set(people) == {(1, 2, 3), (10,), (100,)}


def test_a_release_of_people_stands_in_as_people(made):
    stand_in = from_release(made, None, None)
    people = stand_in.frame.groupby("who")
    assert stand_in.schema.person.constant == ("g",)
    assert (people.size().max(), people.g.nunique().max()) == (6, 1)


def test_a_statistic_of_the_copies_is_refused_since_it_would_resample_rows(made):
    with pytest.raises(ValueError, match="belong to people"):
        dipstick.pool_statistic(made, lambda table, weights: weights @ table.wave, rule="tp")


def test_check_rehearses_with_clustered_intervals():
    table, options = panel(500), {"epsilon": 8, "rehearsals": 2, "battery": 0}
    found = dipstick.check(table, described(), analyses="y ~ 1", **options).table
    own = smf.ols("y ~ 1", table).fit(cov_type="cluster", cov_kwds={"groups": table.who})
    assert found.original_width.item() == pytest.approx(3.92 * own.bse.item(), rel=0.15)
    assert found.failed.item() == 0


def test_copies_without_their_manifest_are_still_clustered(made):
    whole = dipstick.pool(made, "y ~ x", rule="tp").table.std_error
    for copies in made.copies, dict(enumerate(made.copies)):
        assert dipstick.pool(copies, "y ~ x").table.std_error.tolist() == pytest.approx(whole)


@pytest.mark.parametrize(("column", "subgroup"), [("x", None), ("y", "g=b")])
def test_a_mean_of_some_of_the_rows(made, column, subgroup):
    ours = dipstick.pool_means(made, column, subgroup=subgroup).table
    model = dipstick.pool(made, f"{column} ~ 1", subgroup=subgroup).table
    for name in "estimate", "std_error", "ubar":
        assert ours[name].item() == pytest.approx(model[name].item(), rel=0.01)


def test_tables_and_curves_count_people_in_their_sampling_variance(made):
    described = dipstick.describe(made).table.set_index("term")
    assert "who" not in set(described.column)
    share = dipstick.pool(made, "I(g == 'b') ~ 1", family="gaussian").table
    assert described.ubar["g = b"] == pytest.approx(share.ubar.item(), rel=0.01)
    # Without censoring, a curve is a share.
    curve = dipstick.pool_survival(made, "Surv(y + 10, y < 10) ~ 1", 10).table
    share = dipstick.pool(made, "I(y > 0) ~ 1", family="gaussian").table
    assert curve.ubar.item() == pytest.approx(share.ubar.item(), rel=0.01)
