import numpy as np
import pandas as pd
import pytest

from dipstick.experiment import measures
from dipstick.papers.nombo_charest import comparison
from dipstick.papers.report.catalogue import NOMBO_CHAREST
from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.verdicts import AGREES, DIFFERS, NOT_RUN, coverage_verdicts
from dipstick.papers.report.verdicts import FEW_REPLICATIONS as TOO_FEW

KEY = {"simulation": "normal", "synthesizer": "dpgan", "estimand": "slope_y2", "rule": ""}


def judge(measure, published, value, mcse, replications):
    key = KEY | {"measure": measure, "epsilon": np.arange(np.size(value), dtype=float)}
    ours = pd.DataFrame(key | {"value": value, "mcse": mcse, "replications": replications})
    return comparison.judge(pd.DataFrame(key | {"value": published}), ours)


@pytest.mark.parametrize(
    ("measure", "published", "value", "mcse", "replications", "verdict"),
    [
        ("coverage_pct", 94.2, 95.0, 0.7, 1000, AGREES),
        ("coverage_pct", 94.2, 88.0, 1.0, 1000, DIFFERS),
        ("coverage_pct", 95.0, 95.0, 4.9, 20, TOO_FEW),  # equal, but by luck
        ("coverage_pct", 50.0, 100.0, 0.0, 4, TOO_FEW),  # a standard error of zero proves nothing
        ("coverage_pct", 94.2, 0.0, 0.0, 4, DIFFERS),
        ("coverage_pct", 94.2, 0.0, np.nan, 1, TOO_FEW),
        ("coverage_pct", 0.0, 0.0, 0.0, 200, AGREES),
        ("bias", 0.0, 0.0045, 0.0001, 1000, AGREES),  # rounds to the printed 0.00
        ("bias", 0.0, 0.012, 0.0001, 1000, DIFFERS),
        ("bias", 0.5, 0.5, 0.0, 1000, TOO_FEW),  # an interval of zero width decides nothing
        ("bias", 0.5, 9.0, 1e-17, 1000, TOO_FEW),
        ("bias", 1.88, 9.0, 0.001, 4, TOO_FEW),
        ("ratio_bias_pct", 0.0, 0.003, 0.0002, 1000, AGREES),
        ("ratio_bias_pct", 15244.22, 215.0, 22.0, 200, DIFFERS),
        ("ratio_bias_pct", 100.0, 100.0, 32.0, 20, TOO_FEW),
        ("ratio_bias_pct", 100.0, 100.0, 40.0, 1000, TOO_FEW),  # heavy tails
        ("ratio_bias_pct", 100.0, np.nan, np.nan, 1, TOO_FEW),
        ("mc_variance", 0.00011, 0.00022, 0.00001, 1000, DIFFERS),
    ],
)
def test_verdicts(measure, published, value, mcse, replications, verdict):
    assert judge(measure, published, value, mcse, replications).verdict.item() == verdict


@pytest.mark.parametrize(
    ("name", "measure", "at_margin"),
    [
        ("bias", lambda q: measures.bias(q, 0), lambda q: q + 0.255),
        ("mc_variance", measures.monte_carlo_variance, lambda q: q * 1.354**0.5),
        ("coverage_pct", lambda q: measures.proportion(q > 0).times(100), lambda q: q + 0.319),
    ],
)
def test_error_rates_of_the_comparison(name, measure, at_margin):
    rng = np.random.default_rng(1)
    published = [measure(q).value for q in rng.standard_normal((1000, 1000))]
    ours = rng.standard_normal((1000, 200))

    def verdicts_of(samples):
        return judge(name, published, *zip(*map(measure, samples), strict=True), 200).verdict

    equal = verdicts_of(ours)
    assert (equal == DIFFERS).mean() < 0.01
    assert (equal == AGREES).mean() > 0.7
    assert (verdicts_of(at_margin(ours)) == AGREES).mean() < 0.07


def test_cells_are_matched_under_the_corrected_epsilon(run, cell):
    cells = comparison.compare(run(cell("datasynthesizer", 10, 50)))
    compared = cells[cells.verdict != NOT_RUN]
    assert (len(cells), len(compared)) == (1080, 16)
    assert where(compared, table=4, rule="tp").published.item() == 44.7
    assert where(compared, table=1).published_mcse.item() == pytest.approx((0.00396 / 1000) ** 0.5)


@pytest.mark.parametrize(
    ("changes", "settings"),
    [({"variant": "library"}, {}), ({"m": 2}, {"copies": 2}), ({}, {"rows": 1000})],
)
def test_another_set_up_is_not_compared(run, cell, changes, settings):
    results = run(cell("datasynthesizer", 10, 50, **changes), **settings)
    assert set(comparison.compare(results).verdict) == {NOT_RUN}


def test_our_tables_hold_what_the_papers_tables_hold():
    columns = ["table", "simulation", "estimand", "measure", "rule"]
    assert set(read_table(comparison.PUBLISHED)[columns].itertuples(index=False)) == {
        (int(item.label.split()[1]), item.simulation, panel.estimand, panel.measure, rule)
        for item in NOMBO_CHAREST
        if item.kind == "table"
        for panel in item.panels
        for rule in panel.rules
    }


def test_coverage_verdicts():
    rows = pd.DataFrame({"value": [95, 91, 89, 100, 0], "replications": [1000] * 3 + [4, 4]})
    judged = coverage_verdicts(rows.assign(measure="coverage_pct", mcse=0))
    assert list(judged) == ["covers", "covers", "undercovers", TOO_FEW, "undercovers"]
