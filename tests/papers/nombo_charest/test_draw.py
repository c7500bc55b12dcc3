import math
import re

import pandas as pd
import pytest

from dipstick.papers.nombo_charest.conclusions import averages
from dipstick.papers.report import catalogue, checks
from dipstick.papers.report.exhibits import exhibit, write
from dipstick.papers.report.frames import where

pytestmark = pytest.mark.filterwarnings("error")
ITEMS = {i.name: i for i in (*catalogue.NOMBO_CHAREST, *catalogue.CHECKS, *catalogue.OVERVIEW)}


@pytest.mark.parametrize("kind", ["ragged", "one replication", "all failed", "controls only"])
def test_every_promised_file_is_written_with_its_title(run, cell, words, write_article, kind):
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
    assert not re.search(r"\bnan\b", words(write_article(results).read_text()))
    for item in results.items("inference"):
        # The other estimands' figures differ only in their data.
        if not item.name.endswith(("y2", "y3", "rules")):
            if item.place == "supplement":
                write(item, results)
            assert all((results.folder / name).is_file() for name in item.files)
            text = words((results.folder / item.files[0]).read_text())
            assert item.shows in text
            assert not re.search(r"\bnan\b", text)


def test_a_table_shows_the_main_set_up_with_errors_counts_and_gaps(run, cell, words):
    results = run(
        cell("dpgan", 2.5, 40, bias=1.5, noise=0.5),
        cell("dpgan", 2.5, 43, status="failed", reason="<diverged>").query("replication >= 40"),
        cell("dpgan", 0.5, 40, status="skipped", reason="untrained"),
        cell("dpgan", 2.5, 7, variant="library"),
        cell("dpgan", 2.5, 9, m=20),
    )
    bias = where(results.measures, estimand="mean_y1", measure="bias").squeeze()
    table, missing, variants = (
        words(*exhibit(ITEMS[name], results).blocks) for name in ("table_1", "missing", "variants")
    )
    assert f"DPGAN {bias.value:.3f} ({bias.mcse:.3f}) paper 1.88" in table
    assert "Replications DPGAN skipped 40 3 failures Preset" in table
    assert "<diverged>" in missing
    assert "Of 59 attempted replications, 3 failed" in missing
    assert "mean of Y₁ 2.5 5 7 " in variants
    assert "mean of Y₁ 2.5 20 9 " in variants


def test_a_table_sets_each_published_value_and_its_verdict_beneath_ours(run, cell, words):
    results = run(cell("copula_shirley", 2.5, 1000), cell("datasynthesizer", 2.5, 1000))
    drawn = exhibit(ITEMS["table_4"], results)
    assert drawn.data.published.count() == len(where(results.comparison, table=4))
    text = words(*drawn.blocks)
    assert "paper 93.9 ✓" in text
    assert "paper 36.3 ✗" in text
    assert "not run paper 27.1 " in text


def test_a_figure_plots_the_summary_and_its_csv_holds_the_same(run, cell):
    results = run(cell("dpgan", 5, 40, noise=1), cell("dpgan", 2.5, 40, noise=2))
    (line,) = exhibit(ITEMS["figure_1"], results).figure.axes[1].lines
    write(ITEMS["figure_1"], results)
    saved = pd.read_csv(results.folder / "inference/figures/figure_1.csv").sort_values("epsilon")
    assert list(where(saved, measure="b_over_m").value) == pytest.approx(line.get_ydata())
    rows = where(results.measures, estimand="mean_y1", measure="b_over_m").sort_values("epsilon")
    assert list(line.get_ydata()) == list(rows.value)


def test_findings_tell_bias_from_missed_variance(run, cell):
    results = run(
        cell("copula_shirley", 2.5, 1000),
        cell("dpgan", 2.5, 1000, "binary", bias=0.05),
        cell("datasynthesizer", 2.5, 1000, hidden=0.1),
        cell("dpctgan", 2.5, 1, "binary"),
    )
    found = averages(results)
    coverage = found["coverage"].set_index("synthesizer").value
    assert coverage.to_dict() == pytest.approx(
        {"copula_shirley": 95, "dpgan": 1.3, "datasynthesizer": 19}, abs=4
    )
    # Three cases lose nearly all to bias, and six about 76 points to a shared error.
    assert found["losses"].tolist() == pytest.approx([94 / 3, 76 * 2 / 3], abs=3)


def test_a_table_counts_the_replications_of_its_own_estimand(run, cell, words):
    whole = cell("dpgan", 2.5, 100)
    lost = (whole.estimand == "slope_y2") & (whole.replication < 35)
    results = run(whole.assign(status=whole.status.mask(lost, "failed")))
    means, slopes = (words(*exhibit(ITEMS[n], results).blocks) for n in ("table_4", "table_5"))
    assert "Replications DPGAN 100 Preset" in means
    assert "Replications DPGAN 65–100 35 failures" in slopes


@pytest.mark.parametrize(
    ("replications", "bias", "verdict"),
    [(1000, 0, "covers"), (1000, 0.01, "fails"), (4, 0, "too few replications")],
)
def test_the_controls_check_can_fail(run, cell, replications, bias, verdict):
    results = run(cell("parametric", math.inf, replications, bias=bias))
    controls = checks.control_coverage(results)
    assert set(controls.verdict) == {verdict}
    assert ("Do not trust this run" in checks.SAY.controls_outcome(controls)) == (
        verdict == "fails"
    )
