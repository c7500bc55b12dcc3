import numpy as np
import pandas as pd
import pytest

from dipstick.papers.leaderboard.scores import beside, leaderboard, ranking
from dipstick.papers.leaderboard.tuning import choose, interval_score

ESTIMANDS = pd.DataFrame(
    [
        ("a", "y ~ x", "Intercept", "declared"),
        ("b", "y ~ x", "x", "declared"),
        ("c", "y ~ coin", "Intercept", "declared"),
        ("d", "y ~ coin", "coin[T.tails]", "declared"),
        ("e", "z ~ x", "x", "undeclared"),
        ("f", "black=yes", "x", "undeclared"),
        ("share[black=yes]", "", "", "fidelity"),
        ("two_way_error", "", "", "fidelity"),
    ],
    columns=["estimand", "analysis", "term", "role"],
).assign(simulation="cps")
# Four replications. The truth is 0. Each interval is q̄ ± 3.92, twice as wide as the original's.
MEANS = {
    "a": [0, 0, 0, 9],
    "b": [0, 0, 0, 9],
    "c": [9, 9, 9, 9],
    "d": [5, -5, 0, 0],
    "e": [3, np.nan, -3, 3],
    "f": [9, 9, 9, 0],
    "share[black=yes]": [0.1, 0.1, 0.2, 0.2],
    "two_way_error": [0.04] * 4,
}


def run(synthesizer="mine", skipped=0, estimands=ESTIMANDS, **columns):
    cell = {
        "simulation": "cps",
        "synthesizer": synthesizer,
        "variant": "default",
        "epsilon": 2.0,
        "m": 5,
    }
    rows = [(name, *pair) for name, means in MEANS.items() for pair in enumerate(means)]
    rows = pd.DataFrame(rows, columns=["estimand", "replication", "qbar"])
    rows = rows.assign(**cell, truth=0, q_obs=0, u_obs=1, ubar=4, b=0, reason="", **columns)
    rows["status"] = np.where(rows.qbar.isna(), "failed", "ok")
    cells = pd.DataFrame([cell]).assign(
        rule="replicates" if columns else "tp", seconds=10, skipped=skipped
    )
    return leaderboard(rows, estimands, cells)


def test_the_battery_is_scored_by_kind_from_the_weighted_table():
    drawn = ESTIMANDS.copy()
    drawn.loc[:2, "role"] = "battery"
    drawn.loc[:2, "analysis"] = ["subgroups: y ~ x"] * 2 + ["interactions: y ~ coin"]
    # On 79 degrees of freedom, 1.98 ± 1.99 holds the truth and 2 ± 1.99 does not.
    estimates = np.repeat([1.98, 2, 0, 0, 0, 0, 0, 0], 4)
    weighted = {"q": estimates, "u": 1.0, "df": 79, "status": "ok", "reason": ""}
    board = run(estimands=drawn, **{f"{name}_weighted": x for name, x in weighted.items()})
    found = board[board.analyses == "battery"].set_index(["measure", "group"]).value
    expected = {"all": 200 / 3, "interactions": 100, "subgroups": 50}
    assert found["coverage_pct"].to_dict() == pytest.approx(expected)
    assert found["badly_covered_pct", "all"] == pytest.approx(100 / 3)
    assert found["width_ratio", "all"] == pytest.approx(1.99045 / 1.95996, rel=1e-5)


@pytest.mark.parametrize(
    ("analyses", "group", "measure", "expected"),
    [
        # Both terms miss in the same replication, so they are four trials and not eight.
        ("declared", "all", "coverage_pct", (75, 25, 4)),
        ("declared", "all", "width_ratio", (2, 0, 4)),
        ("declared", "all", "type_1_error_pct", (50, 25, 4)),
        ("undeclared", "all", "coverage_pct", (100, 0, 3)),
        ("undeclared", "all", "failed_pct", (25, 25, 4)),
        ("undeclared", "all", "success_pct", (75, 25, 4)),
        ("undeclared", "all", "error_ratio", (3, 0, 3)),
        ("undeclared", "black=yes", "coverage_pct", (25, 25, 4)),
        ("undeclared", "black=yes", "share_pct", (15, 5 / 3**0.5, 4)),
        ("undeclared", "all", "two_way_error", (0.04, 0, 4)),
        ("undeclared", "all", "seconds_per_copy", (0.5, np.nan, 4)),
    ],
)
def test_measures_match_a_count_by_hand(analyses, group, measure, expected):
    row = run().set_index(["analyses", "group", "measure"]).loc[analyses, group, measure]
    assert tuple(row[["value", "mcse", "replications"]]) == pytest.approx(expected, nan_ok=True)


def test_a_skipped_cell_is_a_row_that_says_so():
    assert run(skipped=4)[["measure", "value"]].to_numpy().tolist() == [["skipped_pct", 100]]


def test_a_runs_own_cells_stand_beside_the_recorded_ones_and_replace_their_namesakes():
    recorded = pd.concat([run("aim").assign(value=90.0), run("mine").assign(value=99.0)])
    ranked = ranking(beside(run("mine"), recorded))
    covered = ranked.query("analyses == 'declared' and measure == 'coverage_pct'")
    assert covered[["synthesizer", "value"]].to_numpy().tolist() == [["aim", 90], ["mine", 75]]


def test_tuning_punishes_a_miss_and_puts_failures_before_the_score():
    assert interval_score(np.array([0, 2]), np.array([3, 3]), 1).tolist() == [3, 41]
    tried = pd.DataFrame({"failed": [1, 0, 0], "score": [1, 9, 5]})
    assert choose(tried.assign(scenario="cps", synthesizer="aim")).chosen.tolist() == [0, 0, 1]
