"""The article, read in Chromium."""

import json
import math
from pathlib import Path

import pandas as pd
import pytest

from dipstick.papers.report.results import Results

BOARD = Path(__file__).parents[3] / "results/record/leaderboard.csv"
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
    assert "Use Moments, and declare the analyses that matter. On the table 2020 at ε = 1" in text
    assert "mine at ε = 1\t400\t0.0\t0 of 1\t1\t0" in text
    assert "NA at ε = 1\t2\t–\t0 of 1\t0\t1" in text
    assert f"ValueError: {HOSTILE}" in text
    assert not any(word in text for word in ("Nombo", "Ganev", "the paper"))

    declared, undeclared = tab.locator("#table-own_2020 table").all_text_contents()
    assert HOSTILE in declared and "y ~ z" not in declared
    assert HOSTILE not in undeclared and "y ~ z" in undeclared
    assert HOSTILE in tab.inner_text("#picked")
    saved = pd.read_csv(own.folder / "inference/tables/own_2020.csv")
    assert f"'{HOSTILE}: x" in set(saved.estimand)


def test_the_explorer_keeps_failed_terms_a_readable_axis_and_the_budget(
    run, cell, write_article, browse
):
    def one(name, epsilon, table, term="a: x", **changes):
        return cell(name, epsilon, 100, table, truths={term: 1}, **changes)

    often = one("moments", 2, "t", "c: x")
    results = run(
        *(one("moments", epsilon, table) for epsilon in (0.5, 2, 8) for table in "tv"),
        one("moments", 2, "t", "b: x", status="failed", reason="separation"),
        often.assign(status=often.status.mask(often.replication < 30, "failed")),
        one("marginals", 2, "t", noise=1e60),
        one("original", math.inf, "u", m=1),
        roles=dict.fromkeys(["a: x", "b: x", "c: x"], "declared"),
    )
    tab = browse(write_article(results, without=["own"]))
    tab.select_option("#pick-epsilon", "2")
    rows = [row.split("\t") for row in tab.locator("#picked tbody tr").all_inner_texts()]
    assert [(row[0], row[1], row[-1]) for row in rows[1:]] == [
        ("b: x", "no interval", "0 of 100"),
        ("c: x", "fits fail", "70 of 100"),
    ]
    assert "No interval was made for 1 of these 3 terms" in tab.inner_text("#lacking")
    ticks = tab.locator("#plot .role-axis-label").first.locator("text").all_text_contents()
    assert ticks == ["1", "2", "5", "10", "20", "50", "100"]

    tab.select_option("#pick-epsilon", "8")
    tab.select_option("#pick-table", "u")
    assert tab.input_value("#pick-epsilon") == "∞"
    tab.select_option("#pick-table", "v")
    assert [tab.input_value(f"#pick-{key}") for key in ("synthesizer", "epsilon")] == [
        "Moments",
        "8",
    ]


def test_a_link_shows_a_tables_title_and_its_headings_stay(run, cell, write_article, browse):
    results = run(cell("copula_shirley", 2.5, 100))
    tab = browse(write_article(results, without=["found", "agreement"]))
    tab.locator(".claims summary").first.click()
    for width in (390, 1280):
        tab.set_viewport_size({"width": width, "height": 700})
        tab.locator(".claims a", has_text="Table 4").first.click()
        assert 0 <= tab.locator("summary", has_text="Table 4.").bounding_box()["y"] < 100
        frame = tab.locator("#table-table_4 .scroll")
        assert frame.evaluate("frame => (frame.scrollTop = 300, frame.scrollTop)") == 300
        assert abs(frame.locator("thead").bounding_box()["y"] - frame.bounding_box()["y"]) < 2
    note = tab.inner_text("#table-table_4 .note")
    assert "We reorder" in note and "headed ε = 5M stand under 10" in note
    assert "reorder" not in tab.text_content("#table-table_1")


def test_the_record_opens_on_findings_and_one_piece_of_advice(run, cell, write_article, browse):
    results = run(
        cell("moments", 2.5, 1000, "binary"),
        cell("dpgan", 2.5, 100, "binary", bias=0.1),
        cell("aim", 2, 30, "cps", truths={"log(wage) ~ coin: coin": 0}),
        roles={"log(wage) ~ coin: coin": "declared"},
    )
    config = {"preset": "record", "inference": results.config["inference"] | {"scenarios": {}}}
    (results.folder / "config.json").write_text(json.dumps(config))
    (results.folder / "leaderboard.csv").write_bytes(BOARD.read_bytes())
    hidden = ["use", "found", "agreement", "nombo_charest"]
    tab = browse(write_article(Results(results.folder), without=hidden))

    scores = pd.read_csv(BOARD).query("synthesizer == 'tailored' and epsilon == 2")
    means = (
        scores.query("analyses == 'declared' and group == 'all'").groupby("measure").value.mean()
    )
    abstract, advice = tab.inner_text(".abstract"), tab.inner_text(".decision")
    assert f"our own method, covered {means.success_pct:.0f}% of the time" in abstract
    assert "the main cause is bias" in abstract and "cases" not in abstract
    assert advice.startswith("Use Tailored,") and "Moments" not in advice
    assert f"{means.success_pct:.1f}% (" in advice and f"{means.width_ratio:.2f} times" in advice
    assert "The worst declared term" in tab.inner_text("#caveats")
    bar = tab.locator("#picture .chosen .track").first
    share = bar.locator("i").bounding_box()["width"] / bar.bounding_box()["width"]
    assert 100 * share == pytest.approx(means.success_pct, abs=0.5)

    tab.locator("#picture").get_by_role("link", name="aim", exact=True).click()
    assert "Adaptive and Iterative Mechanism" in tab.inner_text("dt:target + dd")
    assert tab.inner_text("h4:has(+ dl dt:target)").startswith("Other people's")
    assert "Tailored" in tab.inner_text("h4:text('Our own') + dl")
    assert "Current Population Survey" in tab.inner_text("dt:text-is('cps') + dd")
    assert "true effect is zero" in tab.inner_text("dt:text-is('coin') + dd")
    assert "aimyesZero-concentrated" in tab.text_content("#table-synthesizers")
    links = tab.locator("#references + ul a").evaluate_all("all => all.map(a => a.href)")
    assert links[0] == "https://arxiv.org/abs/2405.04769"
    assert len(links) == tab.locator("#references + ul li").count()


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
    inference = own.config["inference"] | {
        "scenarios": {"2020": {"table": "results/tables/cps.csv"}}
    }
    config = {"preset": "leaderboard", "inference": inference}
    (own.folder / "config.json").write_text(json.dumps(config))
    (own.folder / "leaderboard.csv").write_bytes(BOARD.read_bytes())
    text = words(write_article(Results(own.folder), without=["use"]).read_text())
    assert text.index("What to use Use Tailored") < text.index("Figure L. Do the intervals cover")
    assert "your own" not in text and "Your table" not in text and "not private" not in text
