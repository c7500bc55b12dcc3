"""Judging the simulations: the paper's conclusions, our own goal, and the averages in the article.

conclusions.yaml puts each conclusion as tests on the paper's cells.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import yaml

from dipstick.checks.verdicts import ENOUGH
from dipstick.papers.nombo_charest import comparison
from dipstick.papers.report import labels
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.claims import Range, WeighedTest, runs_to_decide, tabulate
from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.results import PAPER_COPIES, PAPER_REPLICATIONS, Results
from dipstick.render.numbers import budget
from dipstick.runs.blocks import CELL
from dipstick.runs.methods import METHODS

NAME = "Nombo and Charest (2024)"
UNIT = "replications a cell"
# The goal that we set private synthesizers, which article.html states.
REPLICATIONS = 1000
LEAST_EPSILON, AVERAGE, FLOOR = 0.5, 93.5, 92.0
REAL_EPSILON, REAL_FLOOR = 2.0, 90.0
GOALS = "synthesizer data cells replications average mcse_at_most lowest below_floor verdict"


@dataclass(frozen=True)
class CellTest:
    measure: str
    range: Range
    rule: str
    synthesizer: str
    simulation: str = "normal"
    estimand: str = "mean_y1"
    epsilon: float = 2.5

    def cell(self, cells: pd.DataFrame) -> pd.DataFrame:
        return where(cells, **{column: getattr(self, column) for column in comparison.KEY})

    def __str__(self) -> str:
        rule = f" of {labels.RULES[self.rule]}" if self.rule else ""
        return (
            f"{labels.MEASURES[self.measure].label}{rule}: {labels.synthesizer(self.synthesizer)}, "
            f"{self.simulation} data, {labels.estimand(self.estimand)}, ε = {budget(self.epsilon)}"
        )


@dataclass(frozen=True)
class Claim:
    text: str
    tests: list[CellTest]
    ablation: str = ""
    """A variant. It explains a failed test if it passes the same test."""
    erratum: bool = False
    """Explains a failed test if the published value fails too, and ours is within its margin."""


# What is claimed of a cell: a measure, its range and a rule.
KINDS = {
    "accurate": ("ratio_bias_pct", Range(67, 150), "tp"),  # within a factor of 1.5
    "far_too_small": ("ratio_bias_pct", Range(high=67), "tp"),
    "far_too_large": ("ratio_bias_pct", Range(low=1000), "tp"),
    "simple_rules_too_small": ("ratio_bias_pct", Range(high=100), "ts_ppd"),  # the largest of them
    "covering": ("coverage_pct", Range(low=100 * ENOUGH), "tp"),
    "undercovering": ("coverage_pct", Range(high=100 * ENOUGH), "tp"),
    "unbiased": ("relative_bias_pct", Range(-5, 5), ""),
    "biased": ("relative_bias_pct", Range(-5, 5, outside=True), ""),
    "erratic": ("mc_variance", Range(low=0.1), ""),
    "steady": ("mc_variance", Range(high=0.001), ""),
}
CLAIMS = [
    Claim(**claim | {"tests": [CellTest(*KINDS[kind], *cell) for kind, *cell in claim["tests"]]})
    for claim in yaml.safe_load(comparison.PUBLISHED.with_name("conclusions.yaml").read_bytes())
]


def judge(results: Results) -> pd.DataFrame:
    return pd.concat(
        tabulate(NAME, claim.text, [_explain(test, claim, results) for test in claim.tests], UNIT)
        for claim in CLAIMS
    )


def _outcome(test: CellTest, cell: pd.DataFrame) -> str:
    if cell.replications.item() < comparison.FEWEST and test.measure != "coverage_pct":
        return v.UNDECIDED
    if test.range.holds(*(limit.item() for limit in v.limits(cell))):
        return v.REPRODUCED
    wide = (limit.item() for limit in v.limits(cell, v.DIFFERENCE_LEVEL))
    return v.NOT_REPRODUCED if test.range.fails(*wide) else v.UNDECIDED


def _planned(test: CellTest, cell: pd.DataFrame, found: WeighedTest) -> WeighedTest:
    """With the runs needed: from our estimate or, while too few support it, from the paper's."""
    have = cell.replications.item()
    if have < comparison.FEWEST:
        spread = cell.published_mcse * math.sqrt(PAPER_REPLICATIONS)
        cell = cell.assign(value=cell.published)
    else:
        spread = cell.mcse * math.sqrt(have)
    if test.measure != "coverage_pct" and not spread.item() > 0:
        return replace(found, needed=math.nan)

    def decides(n: int) -> bool:
        planned = cell.assign(replications=n, mcse=spread / math.sqrt(n))
        return _outcome(test, planned) != v.UNDECIDED

    return found.planned(runs_to_decide(decides, have), cell.value.item())


def _weigh(test: CellTest, cells: pd.DataFrame) -> WeighedTest:
    """`cells` are the published ones with our values beside them."""
    cell = test.cell(cells)
    row, outcome = cell.iloc[0], _outcome(test, cell)
    low, high = (limit.item() for limit in v.limits(cell))
    ours = row.value, low, high, int(row.replications)
    found = WeighedTest(str(test), test.range, row.published, *ours, outcome, f"table_{row.table}")
    return _planned(test, cell, found) if outcome == v.UNDECIDED else found


def _explain(test: CellTest, claim: Claim, results: Results) -> WeighedTest:
    """A failure may be explained. A pass reproduces nothing if the paper's own figure fails."""
    found = _weigh(test, results.comparison)
    if found.contradicted and found.outcome == v.REPRODUCED:
        unlike = "Ours passes, so we agree with the paper's words but do not reproduce its table."
        return replace(found, outcome=v.NOT_REPRODUCED, explanation=unlike)
    if found.outcome != v.NOT_REPRODUCED:
        return found
    if claim.erratum and found.contradicted and test.cell(results.comparison).within_margin.item():
        return replace(found, outcome=v.EXPLAINED, explanation="We match that figure.")
    if not claim.ablation:
        return found
    variant = where(results.summary, variant=claim.ablation, m=PAPER_COPIES)
    changed = _weigh(test, comparison.judge(read_table(comparison.PUBLISHED), variant))
    name = claim.ablation.replace("_", " ")
    if not changed.replications:
        return replace(found, explanation=f"The ablation with {name} was not run.")
    text = f"With {name} we get {changed.quoted('replication')}."
    outcome = v.EXPLAINED if changed.outcome == v.REPRODUCED else v.NOT_REPRODUCED
    return replace(found, outcome=outcome, explanation=text)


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
