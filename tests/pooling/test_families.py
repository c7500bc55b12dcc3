"""Any analysis, as a mapping, goes through `pool` and all that a result offers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dipstick
from dipstick.models import FAMILIES
from dipstick.pooling.plots import draw_forest

TABLE = pd.read_csv(Path(__file__).parent / "from_r/copies.csv").dropna()
pytestmark = pytest.mark.filterwarnings("ignore:The copies differ in size")
ANALYSES = {
    "gaussian": ("y", "exp(estimate)"),
    "binomial": ("ill", "odds ratio"),
    "poisson": ("count", "rate ratio"),
    "negative_binomial": ("count", "rate ratio"),
    "cox": ("Surv(time, ill)", "hazard ratio"),
    "quantile": ("y", "exp(estimate)"),
    "multinomial": ("health", "odds ratio"),
    "ordinal": ("stratum", "odds ratio"),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_has_ratios_tests_plots_and_effects(family):
    outcome, ratio = ANALYSES[family]
    analysis = {"formula": f"{outcome} ~ x + g", "family": family, "robust": True, "name": "Mine"}
    result = dipstick.pool(TABLE, **analysis, exponentiate=True, copy_column="copy")
    equations = 2 if family == "multinomial" else 1
    assert len(result.test("g").terms) == 2 * equations
    figure = draw_forest(result._report())
    assert ratio in figure.axes[0].get_xlabel() and figure.get_suptitle().startswith("Mine\n")
    assert len(figure.axes[0].get_yticks()) == 3 * equations
    # A factor's average effect is the change in the predictions, averaged over the rows.
    rows = TABLE[TABLE["copy"] == 1]
    alone = dipstick.pool([rows], **analysis, rule="ts")
    a, b = (alone.predict(rows.assign(g=g)).table["estimate"].to_numpy() for g in "ab")
    change = (b - a).reshape(len(rows), -1).mean(axis=0)
    assert alone.margins("g").table["estimate"][: len(change)].tolist() == pytest.approx(change)


def test_counts_that_are_overdispersed_in_only_some_copies():
    with pytest.warns(UserWarning, match="In copy 2, the counts vary no more than Poisson"):
        result = dipstick.pool(
            [TABLE, TABLE.assign(count=TABLE.ill)], "count ~ x", "negative_binomial"
        )
    assert "theta from" in repr(result)


def test_a_binary_outcome_is_linear_unless_a_family_is_named():
    assert "(linear)" in repr(dipstick.pool(TABLE, "ill ~ x", copy_column="copy"))


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        ({"time": -1}, {"formula": "Surv(time, ill) ~ x"}, "time"),
        ({"ill": lambda t: t.ill * (t.g != "c")}, {"formula": "Surv(time, ill) ~ g"}, r"g\[T.c\]"),
        ({"stratum": lambda t: t.stratum.clip(0, 2)}, {"family": "ordinal"}, "3"),
        ({"psu": 1}, {"formula": "y ~ x", "strata": "stratum", "cluster": "psu"}, "one cluster"),
        ({"g": "a"}, {"subgroup": {"g": "b"}}, "no row is in the subgroup"),
    ],
)
def test_a_fit_that_fails_names_the_copy_and_the_cause(spoil, options, message):
    with pytest.raises(ValueError, match=f"In copy 2, .*{message}"):
        dipstick.pool([TABLE, TABLE.assign(**spoil)], **{"formula": "stratum ~ x"} | options)


def test_an_ordinal_outcome_s_order_is_declared_or_warned_of():
    def thresholds(**options):
        result = dipstick.pool(TABLE, "health ~ x", "ordinal", copy_column="copy", **options)
        return result.table["term"][1:].tolist()

    with pytest.warns(UserWarning, match="No order is declared for health"):
        assert thresholds() == ["fair|good", "good|poor"]
    with pytest.warns(UserWarning, match="No row has the outcome 'best'"):
        order = {"health": ["poor", "fair", "good", "best"]}
        assert thresholds(levels=order) == ["poor|fair", "fair|good"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["cps", "flchain", "meps", "nhanes", "sipp", "visits"])
def test_the_analyses_of_real_tables(shared, name):
    table = pd.read_csv(shared / f"tables/{name}.csv.gz", keep_default_na=False, na_values=[""])
    copies = [table.sample(2500, random_state=seed) for seed in (1, 2)]
    for part in json.loads((shared / f"tables/{name}.analyses.json").read_bytes()).values():
        for analysis in part:
            pooled = dipstick.pool(copies, **analysis).table
            assert np.isfinite(pooled[["lower", "upper"]]).all(axis=None), analysis
