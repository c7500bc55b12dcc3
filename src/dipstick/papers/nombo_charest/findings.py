"""What the simulations show, as figures for the article, and whether their goal is met."""

from typing import Any

import pandas as pd

from dipstick.papers.report import labels
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results
from dipstick.runs.blocks import CELL
from dipstick.runs.methods import METHODS

REPLICATIONS = 1000
LEAST_EPSILON, AVERAGE, FLOOR = 0.5, 93.5, 92.0
REAL_EPSILON, REAL_FLOOR = 2.0, 90.0
GOALS = "synthesizer data cells replications average mcse_at_most lowest below_floor verdict"


def averages(results: Results) -> dict[str, Any]:
    """Over the cases with enough replications. A mean of standard errors bounds the mean's own."""
    rows = results.measures[results.measures.replications >= labels.FEW]
    coverage = where(rows, measure="coverage_pct", judged=True)
    failing = rows.merge(where(coverage, verdict=v.UNDERCOVERS)[[*CELL, "estimand", "rule"]])
    ratios = where(rows, measure="ratio_bias_pct").dropna(subset="value")
    return {
        "coverage": coverage.groupby("synthesizer", as_index=False)[["value", "mcse"]].mean(),
        "losses": failing[failing.measure.isin(labels.LOSSES)].groupby("measure").value.mean(),
        "ratios": ratios.groupby("rule").value.median(),
    }


def judge_goals(results: Results) -> pd.DataFrame:
    """A row for each private synthesizer on the simulations, and one on the real table."""
    coverage = where(results.summary, measure="coverage_pct", rule="tp", m=results.copies)
    simulated = results.main(coverage[coverage.epsilon >= LEAST_EPSILON]).query(
        "estimand != 'intercept'"
    )
    real = where(coverage, variant="real_data", epsilon=REAL_EPSILON)
    rows = []
    for name in (name for name, method in METHODS.items() if method.private):
        if not (cells := where(simulated, synthesizer=name)).empty:
            misses = int((v.limits(cells, 0.9)[1] < FLOOR).sum())
            rows.append(_goal_row(cells, misses, not misses and cells.value.mean() >= AVERAGE))
        if not (cells := where(real, synthesizer=name)).empty:
            misses = int((cells.value < REAL_FLOOR).sum())
            rows.append(_goal_row(cells, misses, not misses))
    return pd.DataFrame(rows, columns=GOALS.split())


def _goal_row(cells: pd.DataFrame, misses: int, met: bool) -> tuple:
    fewest = cells.replications.min()
    verdict = v.FEW_REPLICATIONS if fewest < REPLICATIONS else v.MET if met else v.MISSED
    data = ", ".join(dict.fromkeys(cells.simulation))
    figures = cells.value.mean(), cells.mcse.mean(), cells.value.min(), misses
    return cells.synthesizer.iloc[0], data, len(cells), fewest, *figures, verdict
