"""Each cell's performance measures, with their Monte Carlo standard errors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dipstick.coverage import measures
from dipstick.coverage.measures import Measure
from dipstick.pooling.rules import apply_rule

KEYS = ["simulation", "synthesizer", "variant", "epsilon", "m", "estimand"]
RULES = ("tp", "ts", "ts_ppd", "naive")


def _lost_to_bias(lower: np.ndarray, upper: np.ndarray, qbar: np.ndarray, truth: float) -> Measure:
    """Bias-eliminated coverage less coverage. Both count the same intervals, so they are paired."""
    recentred, covered = ((lower <= at) & (at <= upper) for at in (qbar.mean(), truth))
    return measures.mean(recentred.astype(float) - covered)


def _measure_cell(cell: pd.DataFrame, rules: tuple[str, ...]) -> Iterator[tuple[str, str, Measure]]:
    truth, m = cell.truth.iloc[0], cell.m.iloc[0]
    qbar, ubar, b, u_obs = (cell[name].to_numpy() for name in ("qbar", "ubar", "b", "u_obs"))
    yield "", "bias", measures.bias(qbar, truth)
    if truth:
        yield "", "relative_bias_pct", measures.relative_bias(qbar, truth).times(100)
    yield "", "mc_variance", measures.monte_carlo_variance(qbar)
    yield "", "ubar", measures.mean(ubar)
    yield "", "b_over_m", measures.mean(b / m)
    yield "", "u_obs", measures.mean(u_obs)
    for rule in rules:
        interval = apply_rule(rule, qbar, ubar, b, m)
        limits = interval.lower, interval.upper
        recentred = measures.bias_eliminated_coverage(*limits, qbar)
        yield rule, "variance", measures.mean(interval.variance)
        yield rule, "ratio_bias_pct", measures.ratio_bias(qbar, interval.variance).times(100)
        yield rule, "coverage_pct", measures.coverage(*limits, truth).times(100)
        yield rule, "bias_eliminated_coverage_pct", recentred.times(100)
        yield rule, "coverage_lost_to_bias_pct", _lost_to_bias(*limits, qbar, truth).times(100)
        yield rule, "interval_width", measures.mean(interval.upper - interval.lower)


def summarise_replications(replications: pd.DataFrame) -> pd.DataFrame:
    """Measures over the replications that succeeded; cells.csv counts the others."""
    rows = []
    for key, cell in replications[replications.status == "ok"].groupby(KEYS, sort=False):
        # The original data are no copy: their interval is the ordinary one.
        rules = ("naive",) if cell.synthesizer.iloc[0] == "original" else RULES
        for rule, name, measure in _measure_cell(cell, rules):
            rows.append((*key, rule, name, *measure, len(cell)))
    return pd.DataFrame(rows, columns=[*KEYS, "rule", "measure", "value", "mcse", "replications"])
