import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dipstick.runs.summary import combine_block, count_outcomes, summarise_replications

HISTOGRAM = {"only": ["datasynthesizer"], "simulations": "binary"}


def values(summary, measure, rule=""):
    return summary[(summary.measure == measure) & (summary.rule == rule)]


def test_both_controls_cover_and_the_naive_rule_does_not(run_steps):
    summary = summarise_replications(run_steps(only=["original", "parametric"], replications=400))
    original, parametric = (summary[summary.synthesizer == s] for s in ("original", "parametric"))
    for rows, rule in [(original, "naive"), (parametric, "tp"), (parametric, "ts")]:
        coverage = values(rows, "coverage_pct", rule).value
        assert len(coverage) == 15
        assert coverage.mean() == pytest.approx(95, abs=1.5)
        assert coverage.min() > 91
    # Five copies add a fifth to the variance.
    assert values(parametric, "ratio_bias_pct", "naive").value.mean() == pytest.approx(83, abs=6)
    assert set(original.rule) == {"", "naive"}


def test_a_cell_depends_on_neither_its_blocks_nor_the_other_cells(run_steps):
    alone = run_steps(**HISTOGRAM, epsilons=[0.5], replications=4)
    arm = {"datasynthesizer": {"block": 3}}
    among = run_steps(**HISTOGRAM, epsilons=[0.05, 0.5], replications=7, synthesizers=arm)
    among = among.query("epsilon == 0.5 and replication < 4")
    np.testing.assert_array_equal(alone[["qbar", "ubar", "b"]], among[["qbar", "ubar", "b"]])


def test_every_synthesizer_sees_the_same_originals(run_steps):
    rows = run_steps(only=["original", "moments"], simulations="skewed", epsilons=1, replications=3)
    original = rows[rows.synthesizer == "original"]
    assert (rows.groupby(["replication", "estimand"]).q_obs.nunique() == 1).all()
    assert original.q_obs.nunique() == len(original)
    np.testing.assert_array_equal(original.qbar, original.q_obs)


def test_frozen_seeds_inflate_the_ratio_and_one_fit_deflates_it(run_steps):
    variants = {key: {"datasynthesizer": {key: True}} for key in ("frozen_seeds", "one_fit")}
    rows = run_steps(
        **HISTOGRAM, epsilons=0.02, replications=150, variants=variants | {"library": None}
    )
    ratio = (
        values(summarise_replications(rows), "ratio_bias_pct", "tp").groupby("variant").value.mean()
    )
    assert ratio.one_fit < 20
    assert 75 < ratio.default < 130
    assert ratio.frozen_seeds > 1000


def test_a_budget_that_is_too_small_is_a_skipped_cell_with_its_reason(run_steps):
    rows = run_steps(only=["dpctgan"], simulations="binary", epsilons=0.5, replications=4)
    (cell,) = count_outcomes(rows).itertuples()
    assert (cell.ok, cell.skipped, cell.failed) == (0, 4, 0)
    assert "nothing would be trained" in cell.reason
    assert summarise_replications(rows).empty


@pytest.fixture
def copies():
    """Two replications of q = 13…17 and u = 3…7; one copy of the second failed."""
    cell = {"simulation": "s", "synthesizer": "x", "variant": "v", "engine": "e", "device": "cpu"}
    facts = {"epsilon": 1.0, "m": 5, "estimand": "mean", "truth": 10.0, "u_obs": 5, "seconds": 1}
    frame = pd.DataFrame({"replication": np.repeat([0, 1], 5), "copy": [*range(5)] * 2})
    frame = frame.assign(**cell, **facts, q=frame["copy"] + 13.0, u=frame["copy"] + 3.0)
    frame = frame.assign(status="ok", reason="", warning="")
    frame.loc[8, ["q", "u", "status", "reason"]] = np.nan, np.nan, "failed", "diverged"
    return frame


def test_one_failed_copy_loses_its_replication_and_is_counted(copies):
    replications = combine_block(copies)
    assert replications[["qbar", "ubar", "b"]].iloc[0].tolist() == [15, 5, 2.5]
    assert replications.status.tolist() == ["ok", "failed"]
    (cell,) = count_outcomes(replications).itertuples()
    assert (cell.ok, cell.failed, cell.reason, cell.seconds) == (1, 1, "diverged", 10)


def test_the_summary_of_a_case_worked_by_hand(copies):
    summary = summarise_replications(combine_block(copies))
    found = summary.set_index(["rule", "measure"]).value
    assert set(summary.replications) == {1}
    assert found["", "relative_bias_pct"] == 50
    assert found["", "b_over_m"] == 0.5
    assert [found[rule, "variance"] for rule in ("tp", "ts", "ts_ppd", "naive")] == [5.5, 6, 7, 5]
    assert found["tp", "interval_width"] == pytest.approx(2 * stats.t.ppf(0.975, 484) * 5.5**0.5)
    assert [found[rule, "coverage_pct"] for rule in ("tp", "ts_ppd")] == [0, 100]
    assert found["tp", "coverage_lost_to_bias_pct"] == 100
