"""Snakemake's report around stand-ins for the catalogue's pages, read in Chromium."""

import subprocess
import sys
from pathlib import Path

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
        # Browsers refuse a data address of more than 2 MB, and the article is longer.
        Path(output[0]).write_text("<h1>Article</h1><!--" + " " * 3_000_000 + "-->")
"""


def test_the_report_opens_on_the_article_and_its_search_finds_titles(chromium, tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    command = [sys.executable, "-m", "snakemake", "-c1", "--report", "--report-after-run"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    tab, errors = chromium.new_page(offline=True), []
    tab.on("pageerror", errors.append)
    tab.goto((tmp_path / "report.html").as_uri())
    assert tab.frame_locator("#front").locator("h1").inner_text() == "Article"

    def search(term):
        tab.fill("nav input", term)
        tab.press("nav input", "Enter")
        return [row.split(".")[0] for row in tab.locator("nav tbody tr").all_inner_texts()]

    assert search("comparison") == ["Table A", "Table O3"]
    assert search("figure 4") == ["Figure 4"]
    tab.locator("nav tbody a").first.click()
    assert "disparity_figure_4" in tab.frame_locator("iframe").locator("h1").inner_text()
    assert not errors
