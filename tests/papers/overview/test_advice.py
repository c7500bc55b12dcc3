"""What the article advises, from made-up runs whose right advice is known."""

import json
import math
from pathlib import Path

import pandas as pd
import pytest

from dipstick.papers.report.results import Results
from dipstick.runs.config.arms import FOR_TABLES

BOARD = Path(__file__).parents[3] / "results/record/leaderboard.csv"
FAILED = {"status": "failed", "reason": "separation"}
TOO_LITTLE = "This run has too little to recommend from."


@pytest.fixture
def advice(write_article, words):
    def read(results):
        places = ["own", "use", "found", "agreement", "nombo_charest", "checks"]
        html = write_article(results, without=places).read_text()
        assert " nan" not in words(html)
        return words(html.partition('<h2 id="use">')[2].partition("<figure")[0])

    return read


@pytest.mark.parametrize(
    ("arms", "expected"),
    [
        ([("moments", 400, {"noise": 0.1}), ("marginals", 400, {})], "Use Marginals ,"),
        ([("moments", 400, {"noise": 0.1}), ("marginals", 400, {"bias": 0.1})], "Use Moments ,"),
        ([("moments", 400, {"noise": 0.1}), ("mine", 400, {})], "Use Moments ,"),
        ([("moments", 400, {"noise": 0.1}), ("datasynthesizer", 400, {})], "Use Moments ,"),
        ([("mine", 400, {})], "cannot vouch that it is private"),
        ([("moments", 400, {"bias": 0.1})], "We can recommend no synthesizer"),
        ([("moments", 400, FAILED)], "We can recommend no synthesizer"),
        ([("moments", 10, {}), ("marginals", 400, {"bias": 0.1})], TOO_LITTLE),
        ([("datasynthesizer", 400, {})], TOO_LITTLE),
        ([], TOO_LITTLE),
    ],
)
def test_the_narrowest_private_method_that_covers_is_advised(run, cell, advice, arms, expected):
    truths = {"a: x": 1}
    cells = [cell(name, 1, count, "t", truths=truths, **more) for name, count, more in arms]
    control = cell("original", math.inf, 400, "t", truths=truths, m=1, noise=0)
    assert expected in advice(run(control, *cells, roles={"a: x": "declared"}))


def test_a_term_that_was_never_fitted_counts_against_a_method(run, cell, advice):
    results = run(
        cell("moments", 1, 400, "t", truths={"a: x": 1}),
        cell("moments", 1, 400, "t", truths={"b: x": 1}, **FAILED),
        roles={"a: x": "declared", "b: x": "declared"},
    )
    assert "We can recommend no synthesizer" in advice(results)


def test_a_table_with_nothing_declared_is_judged_by_its_battery(run, cell, advice):
    text = advice(run(cell("moments", 1, 400, "t", truths={"a: x": 1}), roles={"a: x": "battery"}))
    assert "Use Moments . On the table t at ε = 1, its 95% intervals for undeclared" in text


def test_simulations_alone_recommend_nothing(run, cell, advice):
    assert TOO_LITTLE in advice(run(cell("moments", 1, 1000)))


def test_the_battery_and_a_failing_table_are_heeded(run, cell, advice):
    results = run(cell("moments", 2, 2))
    (results.folder / "config.json").write_text(
        json.dumps(results.config | {"preset": "leaderboard"})
    )
    scores = {
        ("tailored", "declared"): [95, 93],
        ("tailored", "battery"): [94, 60],
        ("aim", "declared"): [100, 84],
    }
    board = pd.DataFrame(
        {"scenario": table, "synthesizer": name, "analyses": role, "measure": measure, "value": x}
        for (name, role), values in scores.items()
        for table, value in zip(["cps", "meps"], values, strict=True)
        for measure, x in {
            "success_pct": value,
            "worst_term_coverage_pct": value - 5,
            "width_ratio": 1 if name == "aim" else 1.5,
        }.items()
    )
    board = board.assign(epsilon=2, group="all", replications=200)
    board.to_csv(results.folder / "leaderboard.csv", index=False)
    text = advice(Results(results.folder))
    assert "Use Tailored ," in text and "cover 94.0% (" in text and "1.50 times" in text
    assert "on meps , covers 88% (83 to 92; 200 replications)" in text
    assert "drawn at random, covers 77.0% (" in text and "They fall short on meps." in text


def test_every_name_that_the_study_runs_is_explained(run, cell, configure):
    results = run(cell("moments", 2, 2))
    config = configure(preset="leaderboard").model_dump(mode="json")
    (results.folder / "config.json").write_text(json.dumps(config))
    results, board = Results(results.folder), pd.read_csv(BOARD)
    names = {*FOR_TABLES, *board.synthesizer, *config["inference"]["synthesizers"]}
    assert "yours" not in {results.describe(name)["origin"] for name in names}
    assert all(results.credit(name) for name in {*board.scenario, "subgroup_5", "rand"})

    results.config["inference"]["synthesizers"]["aim"]["function"] = "mine.py:aim"
    assert results.describe("aim")["private"] == "unknown"
