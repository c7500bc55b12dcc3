"""The last two steps: pool each replication's copies, and score a cell's replications."""

from collections.abc import Iterable, Iterator, Sequence
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from dipstick.experiment import measures
from dipstick.experiment.copies import WEIGHTED, Gap, Outcome, Place
from dipstick.experiment.estimator import Estimate, Estimator
from dipstick.experiment.measures import Measure
from dipstick.pooling.rules import Interval, apply_rule, summarise

BY_WEIGHTS = "replicates"
"""Stands where a combining rule would, for an interval from the weighted table."""
OF_WEIGHTED = {f"{name}_weighted": name for name in ("q", "u", "df", "status", "reason")}
"""A replication's columns for its weighted table, where u is the whole variance."""
_COLUMNS = "epsilon replication copy estimand truth q_obs u_obs q u status reason df_obs df"


def estimate_copies(
    estimator: Estimator,
    observed: Sequence[dict[str, Estimate]],
    copies: Iterable[tuple[Place, Outcome]],
    epsilons: Sequence[float],
    replications: Sequence[int],
) -> pd.DataFrame:
    """One row for each ε, replication, copy and estimand, with a reason wherever q is missing.

    `observed` are the originals' own estimates. Only survey designs and weighted tables give the
    columns of `df`.

    """
    rows = []
    for (e, r, number), copy in copies:
        estimates = {} if isinstance(copy, Gap) else estimator.estimate(copy)
        for name in estimator.estimands:
            q_obs, u_obs, _, df_obs = observed[r][name]
            q, u, problem, df = estimates.get(name, Estimate(nan, nan))
            outcome = copy if isinstance(copy, Gap) else ("failed" if problem else "ok", problem)
            place = (epsilons[e], replications[r], number, name)
            rows.append((*place, estimator.truth[name], q_obs, u_obs, q, u, *outcome, df_obs, df))
    frame = pd.DataFrame(rows, columns=_COLUMNS.split())
    finite = np.isfinite(frame[["df_obs", "df"]].to_numpy(float)).any()
    return frame if finite else frame.drop(columns=["df_obs", "df"])


def combine_copies(copies: pd.DataFrame, m: int) -> pd.DataFrame:
    """q̄, ū and b of each replication and estimand. One missing copy loses the replication."""
    keys = ["epsilon", "replication", "estimand"]
    weighted = copies[copies["copy"] == WEIGHTED].set_index(keys)
    copies = copies[copies["copy"] != WEIGHTED].sort_values([*keys, "copy"])
    qbar, ubar, b = summarise(*(copies[name].to_numpy().reshape(-1, m).T for name in "qu"))
    # "failed" sorts before "ok", so a replication takes the status and reason of its worst copy.
    worst = copies.sort_values([*keys, "status"]).iloc[::m]
    combined = worst.assign(qbar=qbar, ubar=ubar, b=b if m > 1 else 0.0)
    if "df" in copies:
        combined["df"] = copies.df.to_numpy().reshape(-1, m).min(axis=1)
    if len(weighted):
        own = weighted.reindex(columns=list(OF_WEIGHTED.values()))
        combined = combined.join(own.add_suffix("_weighted"), on=keys)
    return combined.sort_index()


def by_weighted_table(rows: pd.DataFrame) -> pd.DataFrame:
    """The replications, with the weighted table's results in the copies' place where it has any."""
    if "status_weighted" not in rows:
        return rows
    weighed, renamed = rows.status_weighted.notna(), {"q": "qbar", "u": "ubar"}
    own = {renamed.get(name, name): rows[column] for column, name in OF_WEIGHTED.items()}
    rows = rows.assign(df=rows.get("df", np.inf), b=rows.b.mask(weighed, 0))
    return rows.assign(**{name: own[name].where(weighed, rows[name]) for name in own})


def _interval(rows: pd.DataFrame, rule: str, m: Any) -> Interval:
    # A weighted table's variance is whole, so it needs no rule.
    rule, df = "naive" if rule == BY_WEIGHTS else rule, rows.get("df", np.inf)
    return apply_rule(rule, rows.qbar, rows.ubar, rows.b, m, design_df=df)


def with_intervals(rows: pd.DataFrame, rule: str, m: Any) -> pd.DataFrame:
    """What each replication's interval did, and how it compares with the original's own."""
    rows = rows.astype(dict.fromkeys(["truth", "q_obs", "u_obs", "qbar", "ubar", "b"], float))
    made, own = _interval(rows, rule, m), apply_rule("naive", rows.q_obs, rows.u_obs, 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return rows.assign(
            covered=(made.lower <= rows.truth) & (rows.truth <= made.upper),
            rejected=(made.lower > 0) | (made.upper < 0),
            width_ratio=(made.upper - made.lower) / (own.upper - own.lower),
            square=(rows.qbar - rows.truth) ** 2 / rows.u_obs,
        )


def _lost_to_bias(lower: np.ndarray, upper: np.ndarray, qbar: np.ndarray, truth: float) -> Measure:
    """Bias-eliminated coverage less coverage. Both count the same intervals, so they are paired."""
    centre = measures.mean(qbar).value
    recentred, covered = ((lower <= at) & (at <= upper) for at in (centre, truth))
    return measures.mean(recentred.astype(float) - covered)


def score(
    cell: pd.DataFrame, truth: float, m: int, rules: Iterable[str]
) -> Iterator[tuple[str, str, Measure]]:
    """(rule, name, measure) for one estimand, from its replications that succeeded."""
    qbar, ubar, b, u_obs = (cell[name].to_numpy() for name in ("qbar", "ubar", "b", "u_obs"))
    yield "", "bias", measures.bias(qbar, truth)
    if truth:
        yield "", "relative_bias_pct", measures.relative_bias(qbar, truth).times(100)
    yield "", "mc_variance", measures.monte_carlo_variance(qbar)
    yield "", "ubar", measures.mean(ubar)
    yield "", "b_over_m", measures.mean(b / m)
    yield "", "u_obs", measures.mean(u_obs[~np.isnan(u_obs)])  # An original may lack a level.
    for rule in rules:
        interval = _interval(cell, rule, m)
        limits = interval.lower, interval.upper
        recentred = measures.bias_eliminated_coverage(*limits, qbar)
        yield rule, "variance", measures.mean(interval.variance)
        yield rule, "ratio_bias_pct", measures.ratio_bias(qbar, interval.variance).times(100)
        yield rule, "coverage_pct", measures.coverage(*limits, truth).times(100)
        yield rule, "bias_eliminated_coverage_pct", recentred.times(100)
        yield rule, "coverage_lost_to_bias_pct", _lost_to_bias(*limits, qbar, truth).times(100)
        yield rule, "interval_width", measures.mean(interval.upper - interval.lower)
