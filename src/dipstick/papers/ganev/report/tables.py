"""The numbers of the paper's six tables, of the thinned class and of three checks.

exhibits.html lays them out, and has the words of this study's tables, figures and findings.
"""

import math
from collections.abc import Iterable
from itertools import product
from typing import Any

import pandas as pd

from dipstick.papers.ganev.report import results as study
from dipstick.papers.ganev.report.comparison import MARGIN
from dipstick.papers.ganev.report.conclusions import CONCLUSIONS, average
from dipstick.papers.ganev.report.results import CELL, FOCUS, DisparityResults, budget_label
from dipstick.papers.report import checks
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit, fill
from dipstick.papers.report.frames import where
from dipstick.papers.report.labels import SETTINGS
from dipstick.render import page
from dipstick.render.numbers import count, number, significant

DECIMALS = {"size_rmse": 0, "recall_trmse": 3}


def compared(row: Any) -> page.Entry:
    """Our mean and standard deviation, with the paper's value beneath if it prints one."""
    ours, decimals = page.Entry(v.NOT_RUN, tone="muted"), DECIMALS[row.measure]
    if row.models > 0:
        spread = "" if pd.isna(row.sd) else f"({number(row.sd, decimals)})"
        ours = page.Entry(number(row.value, decimals), spread, hint=count(int(row.models), "model"))
    if pd.isna(row.published):
        return ours
    return v.beside(ours, number(row.published, decimals), row.verdict)


def interval(found: Any) -> page.Entry:
    limits = f"{significant(found.low)} to {significant(found.high)}"
    return page.Entry(significant(found.value), "" if math.isnan(found.low) else limits)


def budgets(epsilons: Iterable[float]) -> dict[float, str]:
    """The headings of a table's columns, from no privacy down."""
    return {epsilon: budget_label(epsilon) for epsilon in sorted(set(epsilons), reverse=True)}


def averages(measure: str, models: pd.DataFrame, epsilons: Iterable[float]) -> list[page.Entry]:
    return [interval(average(measure, where(models, epsilon=e))) for e in budgets(epsilons)]


def fullest_settings(models: pd.DataFrame) -> list[str]:
    """The settings that have a model for the most pairs of method and budget, the same in each."""
    fitted = models.dropna(subset="recall_trmse").groupby("setting", sort=False)
    cells = {name: set(zip(own.model, own.epsilon, strict=True)) for name, own in fitted}
    fullest = max(cells.values(), key=len, default=None)
    return [name for name, own in cells.items() if own == fullest]


HELPERS = compared, interval, budgets, averages, fullest_settings, map
SAY = fill("ganev/report/exhibits.html", *HELPERS, study=study, conclusions=CONCLUSIONS)


def _with_published(item: Item, results: DisparityResults, ours: pd.DataFrame) -> pd.DataFrame:
    """Our rows and the cells that this table prints, with the most that any model spent."""
    printed = where(results.comparison, table=int(item.label.split()[1]))
    rows = ours.merge(printed[[*CELL, "measure", "published", "verdict"]], "outer")
    rows = rows.join(results.models.groupby(CELL).spent_epsilon.max(), on=CELL)
    rows = rows[rows.setting.isin(item.settings)]
    return rows.sort_values(["measure", "model", "teachers"], ascending=[False, True, True])


def by_budget(item: Item, results: DisparityResults) -> Exhibit:
    rows = _with_published(item, results, results.main(results.summary))
    return Exhibit(rows, blocks=[SAY.by_budget(rows, results, item.settings)])


def by_teachers(item: Item, results: DisparityResults) -> Exhibit:
    ours = [results.sweep(results.summary, model, item.settings) for model in results.pate_methods]
    rows = _with_published(item, results, pd.concat([results.summary[:0].assign(arm=""), *ours]))
    rows["arm"] = rows.arm.fillna(rows.teachers.astype(str))
    settings = {name: SETTINGS[name] for name in item.settings}
    return Exhibit(rows, blocks=[SAY.by_teachers(rows, results, settings)])


def published(item: Item, results: DisparityResults) -> Exhibit:
    return Exhibit(results.comparison, blocks=[SAY.published(results, item.settings, MARGIN)])


def small_class(item: Item, results: DisparityResults) -> Exhibit:
    models, rows = results.main(results.models), []
    for setting, model in product(results.run(item.settings), results.methods):
        own = where(models, setting=setting, model=model)
        for epsilon, cell in own.groupby("epsilon"):
            found = {title: average(measure, cell) for measure, title in FOCUS.items()}
            if epsilon < math.inf:
                plain = where(own, epsilon=math.inf)
                found["Loss of recall that privacy adds"] = average("focus_loss", cell, plain)
            place = {"setting": setting, "model": model, "epsilon": epsilon}
            rows += [place | {"measure": title} | mean._asdict() for title, mean in found.items()]
    data = pd.DataFrame(rows)
    return Exhibit(data, blocks=[SAY.small_class(data, results, item.settings)])


def methods(item: Item, results: DisparityResults) -> Exhibit:
    return Exhibit(results.models, blocks=[SAY.methods(results, item.settings)])


def computed(item: Item, results: DisparityResults) -> Exhibit:
    cells = results.models.groupby(CELL, as_index=False).agg(
        runs=("status", "size"),
        seconds=("seconds", "sum"),
        device=("device", "; ".join),
        commit=("commit", "; ".join),
    )
    drawn = checks.provenance(cells.rename(columns={"model": "synthesizer"}), "Models")
    return Exhibit(drawn.data, blocks=[*drawn.blocks, page.note(SAY.basis(results, item.settings))])
