import math
import re

import pytest

from dipstick.papers.nombo_charest.report import checks, draw, figures, tables
from dipstick.papers.nombo_charest.report.catalogue import PAPER, groups
from dipstick.papers.nombo_charest.report.findings import findings
from dipstick.papers.nombo_charest.report.results import where

pytestmark = pytest.mark.filterwarnings("error")
ITEMS = {item.name: item for item in PAPER}


def words(html):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", str(html), flags=re.S).split())


@pytest.mark.parametrize("kind", ["ragged", "one replication", "all failed", "controls only"])
def test_every_promised_file_is_written_with_its_title(run, cell, kind):
    def binary(*arguments, **changes):
        return cell(*arguments, "binary", **changes)

    cells = {
        "ragged": [
            binary("datasynthesizer", 0.005, 200, noise=0),
            binary("datasynthesizer", 0.3, 2),
            binary("dpgan", 2.5, 1000, noise=5, tails=1),
            binary("dpgan", 0.005, 4, status="skipped", reason="untrained"),
            binary("pategan", 250, 4, status="failed", reason="diverged"),
            binary("pategan", 2.5, 1, variant="library", m=2),
        ],
        "one replication": [binary("dpctgan", 2.5, 1)],
        "all failed": [binary("dpgan", 2.5, 2, status="failed", reason="diverged")],
        "controls only": [binary("original", math.inf, 20, m=1)],
    }[kind]
    results = run(*cells)
    folder = results.folder / "inference"
    draw.draw_group("overview", results.folder)
    overview, own = groups(["binary"]).values()
    # The other estimands' figures differ only in their data.
    own = [item for item in own if not item.name.endswith(("y2", "y3", "rules"))]
    for item in own:
        draw.draw_item(item, results)
    for item in (*overview, *own):
        assert all((folder / name).stat().st_size for name in item.files)
        text = words((folder / item.files[0]).read_text()).replace("&#39;", "'")
        assert item.shows in text
        assert not re.search(r"\bnan\b", text)
    assert not re.search(r"\bnan\b", words((folder / "findings.html").read_text()))


def test_a_table_shows_the_main_set_up_with_errors_counts_and_gaps(run, cell):
    results = run(
        cell("dpgan", 2.5, 40, bias=1.5, noise=0.5),
        cell("dpgan", 2.5, 3, status="failed", reason="<diverged>"),
        cell("dpgan", 0.5, 40, status="skipped", reason="untrained"),
        cell("dpgan", 2.5, 7, variant="library"),
        cell("dpgan", 2.5, 9, m=20),
    )
    bias = where(results.measures, estimand="mean_y1", measure="bias").squeeze()
    assert (
        f"ε = 0.5 2.5 Bias: mean of Y₁ DPGAN {bias.value:.3f} ({bias.mcse:.3f}) "
        "Replications DPGAN skipped 40 3 failures Preset"
    ) in words(tables.grid(ITEMS["table_1"], results))
    missing = checks.missing(ITEMS["table_1"], results)
    assert "&lt;diverged&gt;" in missing
    assert "Failed: 3 of 59 attempted replications" in missing
    variants = words(checks.variants(ITEMS["table_1"], results))
    assert "mean of Y₁ 2.5 5 7 " in variants
    assert "mean of Y₁ 2.5 20 9 " in variants


def test_a_figure_plots_the_summary(run, cell):
    results = run(cell("dpgan", 5, 40, noise=1), cell("dpgan", 2.5, 40, noise=2))
    (line,) = figures.curves(ITEMS["figure_1"], results).axes[1].lines
    rows = where(results.measures, estimand="mean_y1", measure="b_over_m").sort_values("epsilon")
    assert list(line.get_ydata()) == list(rows.value)


def test_findings_tell_bias_from_missed_variance(run, cell):
    results = run(
        cell("copula_shirley", 2.5, 1000),
        cell("dpgan", 2.5, 1000, "binary", bias=0.05),
        cell("datasynthesizer", 2.5, 1000, hidden=0.1),
        cell("dpctgan", 2.5, 1, "binary"),
    )
    text = words(findings(results, b""))
    assert "Of 18 cells, it covers in 6, undercovers in 9 and is undecided in 3." in text
    assert "3 of the 9 undercovering cells would cover" in text
    assert "Still undercovering: 6" in text
    assert "as in 1 of its 4 settings" in text


@pytest.mark.parametrize(
    ("replications", "bias", "verdict"),
    [(1000, 0, "covers"), (1000, 0.01, "fails"), (4, 0, "too few replications")],
)
def test_the_controls_check_can_fail(run, cell, replications, bias, verdict):
    results = run(cell("parametric", math.inf, replications, bias=bias))
    assert set(checks.judge_controls(results).verdict) == {verdict}
    assert ("Do not trust this run" in findings(results, b"")) == (verdict == "fails")
