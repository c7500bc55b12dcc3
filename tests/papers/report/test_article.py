"""The article, read in Chromium."""

import json
import math

import pandas as pd
import pytest

from dipstick.papers.report.own import answer
from dipstick.papers.report.results import Results

HOSTILE = '=</script><img src=x onerror="alert(1)">{{ 7 * 7 }}'
ROLES = {f"{HOSTILE}: x": "declared", "y ~ z: z": "undeclared"}


@pytest.fixture
def own(run, cell):
    def wages(*arguments, **changes):
        return cell(*arguments, "2020", truths=dict.fromkeys(ROLES, 1.0), **changes)

    return run(
        wages("original", math.inf, 400, m=1, noise=0),
        wages("moments", 1, 400),
        wages("mine", 1, 400, bias=0.1),
        wages("NA", 1, 2, status="failed", reason=f"ValueError: {HOSTILE}"),
        roles=ROLES,
    )


def test_a_run_of_own_tables_alone_is_about_them(own, write_article, browse):
    tab = browse(write_article(own))
    text = tab.inner_text("article")
    assert "These results are not private." in text
    assert "With Moments at ε = 1 (m = 5), every declared term covers." in text
    assert "coverage is shown for 0 of 1 declared term, and undercoverage for 1." in text
    assert "With NA, replications failed or were skipped." in text
    assert f"ValueError: {HOSTILE}" in text
    assert not any(word in text for word in ("Nombo", "Ganev", "the paper"))

    declared, undeclared = tab.locator("#table-own_2020 table").all_text_contents()
    assert HOSTILE in declared and "y ~ z" not in declared
    assert HOSTILE not in undeclared and "y ~ z" in undeclared
    assert HOSTILE in tab.inner_text("#picked")
    saved = pd.read_csv(own.folder / "inference/tables/own_2020.csv")
    assert f"'{HOSTILE}: x" in set(saved.estimand)


def test_a_declared_term_that_was_never_fitted_does_not_pass_for_covered(run, cell):
    results = run(
        cell("moments", 1, 400, "t", truths={"a: x": 1}),
        cell("moments", 1, 400, "t", truths={"b: x": 1}, status="failed", reason="separation"),
        roles={"a: x": "declared", "b: x": "declared"},
    )
    item = next(item for item in results.items("inference") if item.place == "own")
    assert "shown for 1 of 2 declared terms; the rest are undecided." in answer(item, results)


def test_a_function_is_judged_by_its_own_rule(run, cell):
    results = run(cell("mine", 1, 400, "binary", noise=0.1), own_rules={"mine": "naive"})
    judged = results.judged.query("measure == 'coverage_pct'")
    assert set(zip(judged.rule, judged.verdict, strict=True)) == {("naive", "undercovers")}
    assert "own_binary" in [item.name for item in results.items("inference")]


def test_a_reader_follows_a_claim_saves_a_csv_and_picks_a_cell(run, cell, write_article, browse):
    results = run(
        cell("moments", 0.5, 100, "binary"),
        cell("moments", 2.5, 100, "binary"),
        cell("copula_shirley", 2.5, 200, "binary", bias=1),
    )
    tab = browse(write_article(results))
    tab.locator(".claims a", has_text="Table 11").first.press("Enter")
    assert "paper 94.3 ✗" in tab.inner_text("#table-table_11")

    with tab.expect_download() as saving:
        tab.click("#figure-coverage a[download]")
    shown = results.folder / "inference/figures/coverage.csv"
    assert saving.value.path().read_bytes() == shown.read_bytes()

    assert tab.locator("#pick-epsilon option").all_inner_texts() == ["0.5", "2.5"]
    tab.press("#pick-synthesizer", "ArrowUp")
    assert tab.input_value("#pick-synthesizer") == "COPULA-SHIRLEY"
    assert tab.locator("#pick-epsilon option").all_inner_texts() == ["2.5"]
    assert "mean of Y₁\tundercovers\t0.0\t0.0–1.8" in tab.inner_text("#picked")
    assert tab.locator("#plot .mark-symbol path").count() == 6

    assert all(image.bounding_box()["height"] < 800 for image in tab.locator("img:visible").all())
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert tab.is_visible("#table-table_9 table")


def test_the_leaderboards_tables_are_not_taken_for_a_users(own, write_article, words):
    (own.folder / "config.json").write_text(json.dumps(own.config | {"preset": "leaderboard"}))
    text = words(write_article(Results(own.folder), without=["use"]).read_text())
    assert text.index("What to use Prefer") < text.index("Figure L. Do the intervals cover")
    assert "your own" not in text and "Your table" not in text
