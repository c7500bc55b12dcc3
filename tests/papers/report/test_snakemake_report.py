"""Snakemake's report around an article and stand-ins for the other pages, read in Chromium."""

import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

ROOT = Path(__file__).parents[3]
SNAKEFILE = f"""
import snakemake
ROOT, OUT, DISPARITY = Path({str(ROOT)!r}), "out", "out/disparity"
include: ROOT / "rules/inputs/report.smk"
report: str(ROOT / "report/front.rst")
rule pages:
    output:
        findings_page("out/article.html", 0, "The article"),
        [item_files(item)[0] for item in (*catalogue.OVERVIEW, *catalogue.GANEV)],
    run:
        for path in output:
            Path(path).write_text("<h1>" + path + "</h1>")
        shell("cp article.html {{output[0]}}")
"""


def test_the_report_opens_on_the_article_finds_titles_and_closes_its_menu(
    chromium, run, cell, write_article, tmp_path
):
    write_article(run(cell("mine", 1, 2, "t", truths={"y: x": 1}), roles={"y: x": "declared"}))
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    command = [sys.executable, "-m", "snakemake", "-c1", "--report", "--report-after-run"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    tab, errors = chromium.new_page(offline=True), []
    tab.on("pageerror", errors.append)
    tab.goto((tmp_path / "report.html").as_uri())
    article = tab.frame_locator("#front")
    article.get_by_role("link", name="Table C3").first.click()
    assert article.locator("#table-missing").is_visible()
    with tab.expect_download() as saving:
        article.locator("#table-missing a[download]").click()
    assert saving.value.suggested_filename == "missing.csv"

    def search(term):
        tab.fill("nav input", term)
        tab.press("nav input", "Enter")
        return [row.split(".")[0] for row in tab.locator("nav tbody tr").all_inner_texts()]

    assert search("comparison") == ["Table A", "Table O3"]
    assert search("figure 4") == ["Figure 4"]
    tab.locator("nav tbody a").first.click()
    assert "disparity_figure_4" in tab.frame_locator("iframe").locator("h1").inner_text()
    assert tab.locator("iframe").bounding_box()["width"] >= 900

    tab.locator("nav h1 a").click()
    expect(tab.locator("iframe")).to_have_js_property("offsetWidth", tab.viewport_size["width"])
    tab.set_viewport_size({"width": 390, "height": 844})
    tab.reload()
    expect(tab.locator("#front")).to_have_js_property("offsetWidth", 390)
    tab.locator("#app .fixed a").click()
    assert search("figure 4") == ["Figure 4"]
    tab.locator("nav tbody a").first.click()
    expect(tab.locator("iframe")).to_have_js_property("offsetWidth", 390)
    assert not errors
