"""Judging Nombo and Charest's conclusions, which conclusions.yaml puts as tests on their cells."""

import math
from dataclasses import dataclass, replace

import pandas as pd
import yaml

from dipstick.checks.verdicts import ENOUGH
from dipstick.papers.nombo_charest import comparison
from dipstick.papers.report import labels
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.claims import (
    Range,
    Reproduction,
    WeighedTest,
    quoted,
    runs_to_decide,
    tabulate,
)
from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.prose import fill
from dipstick.papers.report.results import PAPER_COPIES, PAPER_REPLICATIONS, Results
from dipstick.render.numbers import budget

NAME = "Nombo and Charest (2024)"
TOPIC = "confidence intervals from several private synthetic copies"
UNIT = "replications a cell"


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


def reproduction(results: Results) -> Reproduction:
    criteria = fill("nombo_charest/exhibits.html").basis(comparison.FEWEST).striptags()
    cells, basis = results.comparison, f"{criteria} {results.setting}"
    tests, explained = results.table("claims"), int((cells.explanation == v.EXPLAINED).sum())
    return Reproduction(NAME, TOPIC, tests, basis, len(cells), cells.verdict, explained)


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

    doubtful = test.range.fails(cell.value.item(), cell.value.item())
    return replace(found, needed=runs_to_decide(decides, have), doubtful=doubtful)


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
    ablated = quoted(changed.value, changed.low, changed.high, changed.replications, "replication")
    text = f"With {name} we get {ablated}."
    outcome = v.EXPLAINED if changed.outcome == v.REPRODUCED else v.NOT_REPRODUCED
    return replace(found, outcome=outcome, explanation=text)
