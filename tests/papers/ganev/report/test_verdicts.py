import math
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dipstick.papers.ganev import summary
from dipstick.papers.ganev.report.comparison import compare, read_published
from dipstick.papers.ganev.report.conclusions import average, verdicts

MEASURES = ["size_rmse", "recall_trmse", "size_slope", "focus_kept"]


def models(replicates, spread=0.001, swap=False):
    """A world in which all four findings hold, or with `swap`, the reverse of each."""
    rng, rows = np.random.default_rng(0), []
    for setting, epsilon, pate, _ in product(
        ["balanced", "minority_10"], [0.5, 15, math.inf], [False, True], range(replicates)
    ):
        private = epsilon < math.inf
        error = 0.15 - 0.05 * private if pate else 0.15 + 0.5 * private
        values = np.array([error, error, 1.1, 0] if pate else [error, error, 0.5, 1])
        model = "pategan_2018" if pate != swap else "dpwgan"
        rows.append([setting, model, epsilon, 0, *rng.normal(values, spread)])
    return pd.DataFrame(rows, columns=["setting", "model", "epsilon", "teachers", *MEASURES])


def overall(table, pair="likely originals"):
    return verdicts(table).query("pair == @pair").groupby("finding").verdict.first().tolist()


def test_verdicts_follow_the_results():
    assert overall(models(3)) == ["reproduced"] * 4
    assert overall(models(3, swap=True)) == ["not reproduced"] * 4
    assert overall(models(3), "real privacy") == ["not run"] * 4
    assert overall(models(3).query("setting == 'balanced'"))[1:3] == ["not run"] * 2


def test_one_model_or_a_wide_spread_decides_nothing():
    assert overall(models(1)) == ["not enough models"] * 4
    assert overall(models(2, spread=10)) == ["not enough models"] * 4
    failed = models(2)
    failed.loc[0, MEASURES] = math.nan
    assert overall(failed)[0] == "not enough models"


def test_models_that_all_agree_decide_only_what_counting_error_allows():
    alike = models(2, spread=0)
    assert overall(alike) == ["not enough models"] * 4
    lost = verdicts(alike, image=0.001).query("finding == 3").iloc[0]
    # Three cells of two models, each with the variance of one image.
    assert lost.high == pytest.approx(stats.t.ppf(0.975, 3) * 0.001 / math.sqrt(6))
    assert lost.verdict == "reproduced"
    assert verdicts(alike, image=0.5).query("finding == 3").verdict.iloc[0] == "not enough models"


def test_an_undecided_part_says_how_many_models_would_decide_it():
    table = models(2).query("model == 'dpwgan' and setting == 'minority_10' and epsilon == 15")
    part = verdicts(table.assign(size_slope=[0.8, 1.0])).query("finding == 2").iloc[0]
    # A gap of 0.1 with a standard deviation of √0.02.
    enough = (n for n in range(2, 99) if stats.t.ppf(0.975, n - 1) * math.sqrt(0.02 / n) < 0.1)
    assert (part.part_verdict, next(enough), part.needed) == ("not enough models", 11, 12)


def test_models_without_privacy_do_not_keep_a_class_for_the_private_ones():
    table = models(3)
    table.loc[(table.model == "dpwgan") & (table.epsilon < math.inf), "focus_kept"] -= 1
    assert overall(table)[2] == "not reproduced"


def test_a_setting_that_one_side_lacks_does_not_pass_for_a_difference():
    table = models(2, spread=0)
    table["size_rmse"] = np.where(table.setting == "balanced", 1.0, 100.0)
    sgd, pate = table[table.model == "dpwgan"], table[table.model == "pategan_2018"]
    failed = pate.assign(size_rmse=pate.size_rmse.where(pate.setting == "balanced"))
    assert average("size_rmse", sgd, pate[pate.setting == "balanced"]).value == pytest.approx(0)
    assert average("size_rmse", sgd, failed).value == pytest.approx(0)
    plain = sgd.query("epsilon > 15 and setting == 'balanced'")
    assert average("size_rmse", sgd[sgd.epsilon == 15], plain).value == pytest.approx(0)


def test_methods_are_compared_at_the_same_budgets():
    table = models(2).assign(size_rmse=lambda rows: 1 / rows.epsilon)
    sgd, pate = table[table.model == "dpwgan"], table.query("model != 'dpwgan' and epsilon == 15")
    assert average("size_rmse", sgd, pate).value == pytest.approx(0)
    assert average("size_rmse", sgd[sgd.epsilon == 0.5], pate).models == 0


def test_no_budget_stands_in_for_one_that_a_method_or_a_pair_lacks():
    table = models(3)
    assert overall(table.query("model != 'dpwgan' or epsilon != 0.5"))[0] == "not run"
    assert overall(table.query("model != 'dpwgan' or epsilon != 15"))[3] == "not run"
    names = {"dpwgan": "dpwgan_calibrated", "pategan_2018": "pategan_private"}
    both = pd.concat([table, table[table.epsilon > 1].replace({"model": names})])
    assert overall(both, "real privacy") == ["not run", *["reproduced"] * 3]


def test_two_cells_give_welchs_interval():
    table = models(5, spread=0.1).query("setting == 'balanced' and epsilon == 15")
    first, second = table[:5], table[7:]
    welch = stats.ttest_ind(first.size_rmse, second.size_rmse, equal_var=False)
    found = average("size_rmse", first, second)
    assert (found.low, found.high) == pytest.approx(welch.confidence_interval())


def test_the_shipped_table_is_the_published_one(shared):
    ours = read_published()
    pd.testing.assert_series_equal(ours.value, pd.read_csv(shared / "published/ganev.csv").value)


@pytest.mark.parametrize(
    ("factor", "spread", "count", "verdict"),
    [
        (1.1, 0.01, 5, "agrees"),
        (2, 0.01, 5, "differs"),
        (1.1, 0.5, 5, "not enough models"),
        (2, 0, 5, "not enough models"),
        (1, math.nan, 1, "not enough models"),
    ],
)
def test_published_cells_are_matched_and_judged(factor, spread, count, verdict):
    theirs = (
        read_published().query("table == 1 and model == 'published_pategan'").drop(columns="table")
    )
    ours = theirs.assign(value=factor * theirs.value, sd=spread * theirs.value, models=count)
    results = SimpleNamespace(
        methods=["pategan_private"],
        usual_teachers=lambda table: [1000] * len(table),
        summary=ours.assign(model="pategan_private", teachers=1000),
        likely_models=pd.DataFrame(columns=[*summary.CONDITION, *summary.MEASURES]),
        has_paper_data=True,
    )
    cells = compare(results)
    assert cells[cells.table == 1].verdict.tolist() == [verdict] * 8
    assert set(cells[cells.table != 1].verdict) == {"not run"}
