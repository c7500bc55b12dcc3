"""Whether a synthesizer with a real guarantee meets the coverage goal that was set for it."""

from collections.abc import Iterator

import pandas as pd

from dipstick.papers.nombo_charest.experiments.section import extreme, percent
from dipstick.papers.nombo_charest.report import labels
from dipstick.papers.nombo_charest.report.results import CELL, Results, in_order, limits, where
from dipstick.render import page
from dipstick.render.numbers import budget, count, number, span
from dipstick.synthesizers.registry import METHODS

REPLICATIONS = 1000
LEAST_EPSILON, AVERAGE, FLOOR = 0.5, 93.5, 92.0
REAL_EPSILON, REAL_FLOOR = 2.0, 90.0
GOAL = (
    f"Over {REPLICATIONS:,} replications, for all means and slopes of the three simulations at "
    f"total ε ≥ {LEAST_EPSILON:g}, a private synthesizer should average at least {AVERAGE:g}% "
    f"coverage, with no cell significantly below {FLOOR:g}% (exact, one-sided at 5%). On the real "
    f"data at total ε = {REAL_EPSILON:g}, each term should have at least {REAL_FLOOR:g}%."
)


def goal(results: Results) -> Iterator[str]:
    yield page.paragraph(GOAL, "Goal.")
    coverage = where(results.summary, measure="coverage_pct", rule="tp", m=results.copies)
    simulated = results.main(coverage)
    simulated = simulated[
        (simulated.epsilon >= LEAST_EPSILON) & (simulated.estimand != "intercept")
    ]
    real = where(coverage, variant="real_data", epsilon=REAL_EPSILON)
    for name in (name for name in in_order(coverage.synthesizer) if METHODS[name].private):
        label = labels.synthesizer(name)
        if not (cells := where(simulated, synthesizer=name)).empty:
            misses = cells[limits(cells, 0.9)[1] < FLOOR]
            ran = list(dict.fromkeys(cells.simulation))
            met = misses.empty and cells.value.mean() >= AVERAGE
            verdict = _verdict(met, cells, len(ran) == len(labels.SIMULATIONS))
            yield page.paragraph(
                f"It averages {cells.value.mean():.1f}% (standard error at most "
                f"{number(cells.mcse.mean(), 1)}) over {count(len(cells), 'cell')} of "
                f"{span(cells.replications)} replications ({', '.join(ran)}). Significantly "
                f"below {FLOOR:g}%: {len(misses)}. The lowest is {percent(extreme(cells))}.",
                f"{label}, simulations: {verdict}.",
            )
            yield from _reasons(misses, results)
        if not (cells := where(real, synthesizer=name)).empty:
            misses = cells[cells.value < REAL_FLOOR]
            yield page.paragraph(
                f"Below {REAL_FLOOR:g}%: {len(misses)} of {count(len(cells), 'term')}, over "
                f"{span(cells.replications)} replications. The lowest is "
                f"{percent(extreme(cells))}.",
                f"{label}, real data: {_verdict(misses.empty, cells, True)}.",
            )
            yield from _reasons(misses, results)


def _verdict(met: bool, cells: pd.DataFrame, complete: bool) -> str:
    if cells.replications.min() < REPLICATIONS:
        return "too few replications to judge"
    if not met:
        return "missed"
    return "met" if complete else "met in those that it ran"


def _reasons(misses: pd.DataFrame, results: Results) -> Iterator[str]:
    losses = where(results.summary, rule="tp").merge(misses[[*CELL, "estimand"]])
    bias, variance = (where(losses, measure=loss) for loss in labels.LOSSES)
    rows = [
        [
            cell.simulation,
            labels.estimand(cell.estimand),
            budget(cell.epsilon),
            *(f"{number(x.value, 1)} ({number(x.mcse, 1)})" for x in (cell, to_bias, to_variance)),
        ]
        for cell, to_bias, to_variance in zip(
            *(x.itertuples() for x in (misses, bias, variance)), strict=True
        )
    ]
    if rows:
        header = [
            "Data",
            "Estimand",
            "Total ε",
            "Coverage (%)",
            "Lost to bias",
            "Lost to missed variance",
        ]
        yield page.table(header, rows, labels=2)
