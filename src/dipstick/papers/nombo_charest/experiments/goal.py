"""Whether a synthesizer with a real guarantee meets the coverage goal that was set for it."""

import pandas as pd

from dipstick.papers.claims.verdicts import FEW_REPLICATIONS, MET, MISSED
from dipstick.papers.report.frames import where
from dipstick.papers.report.intervals import limits
from dipstick.papers.report.results import Results
from dipstick.runs.methods import METHODS

REPLICATIONS = 1000
LEAST_EPSILON, AVERAGE, FLOOR = 0.5, 93.5, 92.0
REAL_EPSILON, REAL_FLOOR = 2.0, 90.0
GOAL = (
    f"We set private synthesizers a goal, judged over {REPLICATIONS:,} replications. For all means "
    f"and slopes of the three simulations at total ε ≥ {LEAST_EPSILON:g}, one should average at "
    f"least {AVERAGE:g}% coverage, with no case significantly below a floor of {FLOOR:g}% (exact, "
    f"one-sided at 5%). On the RAND table at ε = {REAL_EPSILON:g}, the floor is {REAL_FLOOR:g}%."
)
COLUMNS = "synthesizer data cells replications average mcse_at_most lowest below_floor verdict"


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
            misses = int((limits(cells, 0.9)[1] < FLOOR).sum())
            rows.append(_row(cells, misses, not misses and cells.value.mean() >= AVERAGE))
        if not (cells := where(real, synthesizer=name)).empty:
            misses = int((cells.value < REAL_FLOOR).sum())
            rows.append(_row(cells, misses, not misses))
    return pd.DataFrame(rows, columns=COLUMNS.split())


def _row(cells: pd.DataFrame, misses: int, met: bool) -> tuple:
    fewest = cells.replications.min()
    verdict = FEW_REPLICATIONS if fewest < REPLICATIONS else MET if met else MISSED
    data = ", ".join(dict.fromkeys(cells.simulation))
    figures = cells.value.mean(), cells.mcse.mean(), cells.value.min(), misses
    return cells.synthesizer.iloc[0], data, len(cells), fewest, *figures, verdict
