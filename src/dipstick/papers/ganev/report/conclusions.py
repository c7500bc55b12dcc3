"""Judging the paper's conclusions, which conclusions.yaml puts as inequalities between averages."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from dipstick.experiment.measures import student
from dipstick.papers.ganev.report.comparison import SWEEP_TABLES
from dipstick.papers.ganev.report.results import CELL, PAIRS, DisparityResults
from dipstick.papers.report import claims
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.claims import Range, WeighedTest
from dipstick.papers.report.frames import where

NAME, UNIT = "Ganev (2021)", "models a cell"
CONCLUSIONS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


class MeanEffect(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    models: int = 0
    """In the cell that has fewest."""


def _matched(plus: pd.DataFrame, minus: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows in the settings that both sides have, and between methods, at the same budgets."""
    key = ["setting"] if set(plus.model) == set(minus.model) else ["setting", "epsilon"]
    shared = plus[key].merge(minus[key].drop_duplicates()).drop_duplicates()
    return plus.merge(shared), minus.merge(shared)


def average(
    measure: str,
    plus: pd.DataFrame,
    minus: pd.DataFrame | None = None,
    *,
    step: float = 0,
    planned: int = 0,
) -> MeanEffect:
    """The average of `plus`'s cell means, less that of `minus`'s, with a 95% interval.

    The sides are two methods, or two budgets of one method. A cell without a model is left out,
    and so is its counterpart: otherwise a difference of settings would pass for one of the sides.
    Cells are independent; the degrees of freedom are Welch and Satterthwaite's.

    A measure that counts images, each worth `step`, varies at least as a Poisson count of one or
    more does. Otherwise models that all agree give no interval. With `planned`, the interval is the
    one that so many models a cell would give.
    """
    plus = plus.dropna(subset=measure)
    if minus is not None:
        plus, minus = _matched(plus, minus.dropna(subset=measure))
    sides = [(1, plus)] if minus is None else [(1, plus), (-1, minus)]
    if any(rows.empty for _, rows in sides):
        return MeanEffect()
    described = [
        (s, rows.groupby(CELL)[measure].agg(["mean", "var", "count"])) for s, rows in sides
    ]
    cells = pd.concat(own.assign(weight=sign / len(own)) for sign, own in described)
    value, fewest = (cells.weight * cells["mean"]).sum(), int(cells["count"].min())
    if fewest < 2:
        return MeanEffect(value, models=fewest)
    variance = cells["var"].clip(lower=step * cells["mean"].clip(lower=step))
    counts = cells["count"].clip(lower=planned)
    parts = cells.weight**2 * variance / counts
    if not parts.any():
        return MeanEffect(value, models=fewest)
    freedom = parts.sum() ** 2 / (parts**2 / (counts - 1)).sum()
    low, high = student(value, math.sqrt(parts.sum()), freedom + 1)
    return MeanEffect(value, float(low), float(high), fewest)


def _range(sign: str, bound: float) -> Range:
    return Range(low=bound) if sign == ">" else Range(high=bound)


def _side(found: MeanEffect, claimed: Range) -> str:
    if claimed.holds(found.low, found.high):
        return v.REPRODUCED
    undecided = v.FEW_MODELS if found.models else v.NOT_RUN
    return v.NOT_REPRODUCED if claimed.fails(found.low, found.high) else undecided


def _weigh(test: dict[str, Any], models: pd.DataFrame, image: float) -> dict[str, Any]:
    """The estimate, its verdict and, if it has none yet, the models a cell that would give one."""
    measure, (sign, bound), claimed = test["measure"], test["claim"], _range(*test["claim"])
    step = image if measure == "focus_kept" else 0
    estimate = partial(average, measure, *map(models.query, test["sides"]), step=step)
    verdict, needed = _side(found := estimate(), claimed), 0.0
    if math.isnan(found.low):
        needed = math.nan
    elif verdict == v.FEW_MODELS:
        needed = claims.runs_to_decide(
            lambda n: _side(estimate(planned=n), claimed) != v.FEW_MODELS, found.models
        )
    asked = {"quantity": test["quantity"], "claim": sign, "bound": bound}
    return asked | found._asdict() | {"needed": needed, "part_verdict": verdict}


def overall(verdicts: Iterable[str]) -> str:
    """A finding falls with any of its parts, and stands only with all."""
    return min(verdicts, key=[v.NOT_REPRODUCED, v.NOT_RUN, v.FEW_MODELS, v.REPRODUCED].index)


def verdicts(models: pd.DataFrame, image: float = 0) -> pd.DataFrame:
    """A row for each test of a conclusion and each pair of methods. `models` excludes the sweep.

    `image` is what one generated image adds to a model's share of the class cut to 10%.
    """
    # Where a method lacks the least or the largest budget, no other budget stands in for it.
    finite = models.epsilon.where(models.epsilon < math.inf)
    ends = {"tightest": finite == finite.min(), "loosest": finite == finite.max()}
    models, rows = models.assign(private=finite.notna(), **ends), []
    for pair, (sgd, pate) in PAIRS.items():
        own = models.assign(sgd=models.model == sgd, pate=models.model == pate)
        for finding, conclusion in CONCLUSIONS.items():
            for test in conclusion["tests"]:
                rows.append({"finding": finding, "pair": pair} | _weigh(test, own, image))
    table = pd.DataFrame(rows)
    return table.assign(verdict=table.groupby(["finding", "pair"]).part_verdict.transform(overall))


def judge(results: DisparityResults) -> pd.DataFrame:
    """The likely originals decide each conclusion. Real privacy is told beside them."""
    parts, tables = results.verdicts.assign(published=_published(results.originals)), []
    if not results.has_paper_data:
        parts = parts.assign(**MeanEffect()._asdict(), needed=0, part_verdict=v.UNDECIDED)
    for finding, conclusion in CONCLUSIONS.items():
        tests, private = (_evidence(where(parts, finding=finding, pair=pair)) for pair in PAIRS)
        aside = "This run does not use the paper's data."
        if results.has_paper_data:
            tests, verdict = list(map(_beside, tests, private)), claims.worst(private).outcome
            more = f" {claims.outlook(private, UNIT)}" if verdict == v.UNDECIDED else ""
            aside = f"Under real privacy: {verdict}.{more}"
        tables.append(claims.tabulate(NAME, conclusion["text"], tests, UNIT, aside))
    return pd.concat(tables)


def _published(cells: pd.DataFrame) -> pd.Series:
    """Each quantity, computed as ours is, from the published values of the cells that we ran."""
    ran = cells[(cells.models > 0) & ~cells.table.isin(SWEEP_TABLES)]
    measures = ["size_rmse", "recall_trmse", "size_slope", "focus_kept"]
    wide = ran.pivot(index=CELL, columns="measure", values="published").reindex(columns=measures)
    return verdicts(wide.reset_index()).value


def _evidence(parts: pd.DataFrame) -> list[WeighedTest]:
    tests = []
    for part in parts.itertuples():
        claimed, decided = _range(part.claim, part.bound), part.part_verdict in claims.WORST_FIRST
        ours = part.value, part.low, part.high, part.models
        outcome = part.part_verdict if decided else v.UNDECIDED
        item = f"disparity_figure_{CONCLUSIONS[part.finding]['figure']}"
        test = WeighedTest(part.quantity, claimed, part.published, *ours, outcome, item)
        tests.append(test.planned(part.needed, part.value))
    return tests


def _beside(test: WeighedTest, private: WeighedTest) -> WeighedTest:
    """With the same figure under real privacy, if that has an interval."""
    if math.isnan(private.low):
        return test
    return replace(test, explanation=f"The private GANs give {private.quoted('model')}.")
