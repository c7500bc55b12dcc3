import math
import re

import pytest

from dipstick.papers.report.catalogue import EXPERIMENTS
from dipstick.papers.report.exhibits import exhibit, write
from dipstick.papers.report.frames import where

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
ITEMS = {item.name: item for item in EXPERIMENTS}


def test_only_the_experiments_that_were_run_are_drawn(run, cell):
    def drawn(variant):
        items = run(cell("moments", 1, 2, variant=variant)).items("inference")
        return [item.label for item in items if item in EXPERIMENTS]

    assert drawn("library") == []
    assert drawn("copies") == ["Figure N1", "Figure N3"]


@pytest.mark.parametrize(("replications", "status"), [(1, "ok"), (40, "ok"), (2, "failed")])
def test_every_figure_is_drawn_from_thin_results(run, cell, words, replications, status):
    results = run(
        *(
            cell("moments", 2, replications, simulation, variant=variant, status=status)
            for variant, simulation in ARMS.items()
        ),
        cell("original", math.inf, replications, "rand", variant="real_data", m=1, status=status),
    )
    for item in EXPERIMENTS:
        write(item, results)
        html = (results.folder / item.files[0]).read_text()
        assert ("<img" in html) == (status == "ok")
        assert not re.search(r"\bnan\b", words(html))


@pytest.mark.parametrize(
    ("replications", "bias", "verdict"),
    [(1000, 0, "met"), (1000, 0.01, "missed"), (200, 0, "too few replications")],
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
    goals = results.table("goals")[["synthesizer", "data", "cells", "verdict"]]
    assert goals.to_numpy().tolist() == [
        ["moments", "normal, skewed, binary", 13, verdict],
        ["moments", "rand", 12, verdict],
    ]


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


def test_an_ablation_is_set_beside_the_usual_arm(run, cell, words):
    results = run(
        cell("datasynthesizer", 0.5, 40, bias=1),
        cell("datasynthesizer", 0.5, 40, variant="public_bounds", noise=0, hidden=0, bias=0),
    )
    after = where(results.summary, variant="public_bounds", measure="coverage_pct", rule="tp")
    finding = words(*exhibit(ITEMS["ablations"], results).blocks)
    assert f"coverage goes from 0.0% (0.0 to 8.8) to {after.value.iloc[0]:.1f}%" in finding


def test_a_narrower_interval_that_undercovers_is_not_chosen(run, cell, words):
    results = run(
        *(
            cell("moments", 1, 500, "binary", variant="copies", m=m, noise=0.1, bias=bias)
            for m, bias in ((2, 0), (5, 0), (20, 0.1))
        )
    )
    finding = words(*exhibit(ITEMS["copies"], results).blocks)
    assert "come from m = 5 at ε = 1." in finding


def test_type_one_error_is_the_share_of_intervals_without_zero(run, cell, words):
    results = run(cell("moments", 1, 40, "null_slope", variant="null_slope", bias=1))
    finding = words(*exhibit(ITEMS["null_slope"], results).blocks)
    assert "highest rate is 100.0% (91.2 to 100.0)" in finding


def test_every_synthesizer_of_the_copies_experiment_is_drawn(run, cell):
    results = run(*(cell(name, 1, 4, "binary", variant="copies") for name in ("moments", "mst")))
    drawn = exhibit(ITEMS["copies"], results)
    assert [ax.get_ylabel().split()[0] for ax in drawn.figure.axes] == ["Moments"] * 2 + ["MST"] * 2
