import math
import re

import pytest

from dipstick.papers.nombo_charest.experiments import experiments, failures
from dipstick.papers.nombo_charest.experiments.choices import copies, null_slope
from dipstick.papers.nombo_charest.experiments.draw import draw_experiments
from dipstick.papers.nombo_charest.experiments.goal import goal
from dipstick.papers.nombo_charest.report.results import where

pytestmark = pytest.mark.filterwarnings("error")
ARMS = {
    "default": "normal",
    "public_bounds": "skewed",
    "one_fit": "normal",
    "copies": "binary",
    "null_slope": "null_slope",
    "real_data": "rand",
    "subgroup": "subgroup_5",
}
ITEMS = {item.name: item for item in experiments(set(ARMS))}


def test_only_the_experiments_variants_make_the_page():
    assert experiments({"default", "library"}) == []
    assert [item.label for item in experiments({"default", "copies"})] == ["Figure N1", "Figure N3"]


@pytest.mark.parametrize(("replications", "status"), [(1, "ok"), (40, "ok"), (2, "failed")])
def test_every_figure_is_drawn_from_thin_results(run, cell, replications, status):
    results = run(
        *(
            cell("moments", 2, replications, simulation, variant=variant, status=status)
            for variant, simulation in ARMS.items()
        ),
        cell("original", math.inf, replications, "rand", variant="real_data", m=1, status=status),
    )
    draw_experiments(results.folder)
    folder = results.folder / "inference"
    assert all((folder / name).is_file() for item in ITEMS.values() for name in item.files)
    html = (folder / "new_findings.html").read_text()
    assert html.count("<img") == len(ITEMS)
    assert not re.search(r"\bnan\b", re.sub(r"<img[^>]*>", "", html))


@pytest.mark.parametrize(
    ("replications", "bias", "verdict"),
    [(1000, 0, "met"), (1000, 0.01, "missed"), (200, 0, "too few replications to judge")],
)
def test_the_goal_can_be_missed(run, cell, replications, bias, verdict):
    results = run(
        cell("moments", 0.5, replications, bias=bias),
        cell("moments", 0.5, replications, "skewed"),
        cell("moments", 0.5, replications, "binary"),
        cell("moments", 0.05, replications, bias=1),
        cell("moments", 2, replications, "rand", variant="real_data", bias=bias),
        cell("dpgan", 5, 10),
    )
    html = "".join(goal(results))
    assert f"Moments, simulations: {verdict}." in html
    assert f"Moments, real data: {verdict}." in html
    assert "over 13 cells" in html
    assert ("Lost to bias" in html) == (verdict == "missed")
    assert "DPGAN" not in html


def test_the_losses_add_up_to_the_shortfall_and_have_width(run, cell):
    results = run(cell("dpgan", 5, 40, bias=1), cell("dpgan", 8, 40, bias=0.02, hidden=0.02))
    rows = where(results.measures, rule="tp")
    coverage, bias, variance = (
        where(rows, measure=f"coverage{part}_pct")
        for part in ("", "_lost_to_bias", "_lost_to_variance")
    )
    total = coverage.value.to_numpy() + bias.value.to_numpy() + variance.value.to_numpy()
    assert total == pytest.approx(95)
    assert (bias.low < bias.high).all() and (variance.low < variance.high).all()


def test_an_ablation_is_set_beside_the_usual_arm(run, cell):
    results = run(
        cell("datasynthesizer", 0.5, 40, bias=1),
        cell("datasynthesizer", 0.5, 40, variant="public_bounds", noise=0, hidden=0, bias=0),
    )
    after = where(results.summary, variant="public_bounds", measure="coverage_pct", rule="tp")
    (finding,) = failures.ablations(ITEMS["ablations"], results).findings
    assert f"coverage goes from 0.0% (0.0 to 8.8) to {after.value.iloc[0]:.1f}%" in finding


def test_a_narrower_interval_that_undercovers_is_not_chosen(run, cell):
    results = run(
        *(
            cell("moments", 1, 500, "binary", variant="copies", m=m, noise=0.1, bias=bias)
            for m, bias in ((2, 0), (5, 0), (20, 0.1))
        )
    )
    (finding,) = copies(ITEMS["copies"], results).findings
    assert "at ε = 1, m = 5, width" in finding


def test_type_one_error_is_the_share_of_intervals_without_zero(run, cell):
    results = run(cell("moments", 1, 40, "null_slope", variant="null_slope", bias=1))
    (finding,) = null_slope(ITEMS["null_slope"], results).findings
    assert "with Tₚ is 100.0% (91.2 to 100.0)" in finding
