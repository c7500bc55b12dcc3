"""The paper's six tables with its values among ours, the thinned class, and three checks."""

import math
from itertools import product
from typing import Any

import pandas as pd

from dipstick.papers.ganev.report.comparison import MARGIN
from dipstick.papers.ganev.report.conclusions import ORIGINALS, PAIRS, average
from dipstick.papers.ganev.report.findings import interval
from dipstick.papers.ganev.report.results import (
    CELL,
    FOCUS,
    MEASURES,
    DisparityResults,
    budget_label,
)
from dipstick.papers.report import checks, explanations
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.claims import TALLY, tally_row
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import where
from dipstick.papers.report.labels import SETTINGS, synthesizer
from dipstick.render import page
from dipstick.render.numbers import count, number, significant
from dipstick.runs.methods import METHODS

DECIMALS = {"size_rmse": 0, "recall_trmse": 3}
READING = (
    "Each value is a mean over models, with their standard deviation in brackets; divide that by "
    f"√models for the Monte Carlo error. {v.KEY}"
)


def _entry(row: Any) -> page.Entry:
    ours, decimals = page.Entry(v.NOT_RUN, tone="muted"), DECIMALS[row.measure]
    if row.models > 0:
        spread = "" if pd.isna(row.sd) else f"({number(row.sd, decimals)})"
        ours = page.Entry(number(row.value, decimals), spread, hint=count(int(row.models), "model"))
    if pd.isna(row.published):
        return ours
    return v.beside(ours, number(row.published, decimals), row.verdict)


def _with_published(item: Item, results: DisparityResults, ours: pd.DataFrame) -> pd.DataFrame:
    """Our rows and the cells that this table prints, with the most that any model spent."""
    printed = where(results.comparison, table=int(item.label.split()[1]))
    rows = ours.merge(printed[[*CELL, "measure", "published", "verdict"]], "outer")
    rows = rows.join(results.models.groupby(CELL).spent_epsilon.max(), on=CELL)
    rows = rows[rows.setting.isin(item.settings)]
    return rows.sort_values(["measure", "model", "teachers"], ascending=[False, True, True])


def _spent(epsilon: float) -> str:
    return "no guarantee" if epsilon == math.inf else significant(epsilon)


def _name(row: Any) -> str:
    return synthesizer(row.model) + (f", {count(row.teachers, 'teacher')}" if row.teachers else "")


def _exhibit(
    item: Item, results: DisparityResults, rows: pd.DataFrame, table: str, note: str
) -> Exhibit:
    note = f"{note} {results.basis(item.settings)} {results.caveat}"
    return Exhibit(rows, blocks=[table, page.note(note)])


def by_budget(item: Item, results: DisparityResults) -> Exhibit:
    rows = _with_published(item, results, results.main(results.summary))
    entries: list[tuple] = []
    for setting in item.settings:
        own, title = [*where(rows, setting=setting).itertuples()], SETTINGS[setting]
        entries += [
            (f"{title}: {MEASURES[r.measure]}", (_name(r),), r.epsilon, _entry(r)) for r in own
        ]
        title += f": ε spent, at δ = {results.config['delta']:g}"
        entries += [
            (title, (_name(r),), r.epsilon, _spent(r.spent_epsilon)) for r in own if r.models > 0
        ]
    columns = {e: budget_label(e) for e in sorted(set(rows.epsilon), reverse=True)}
    return _exhibit(item, results, rows, page.grid(["Method"], columns, entries), READING)


def by_teachers(item: Item, results: DisparityResults) -> Exhibit:
    ours = [results.sweep(results.summary, model, item.settings) for model in results.pate_methods]
    rows = _with_published(item, results, pd.concat([results.summary[:0].assign(arm=""), *ours]))
    rows["arm"] = rows.arm.fillna(rows.teachers.astype(str))
    entries: list[tuple] = []
    for (measure, model, epsilon, arm), own in rows.groupby(
        ["measure", "model", "epsilon", "arm"], sort=False
    ):
        title = f"{MEASURES[measure]}: {synthesizer(model)}; {budget_label(epsilon)}"
        names = arm, _spent(own.spent_epsilon.max())
        entries += [(title, names, row.setting, _entry(row)) for row in own.itertuples()]
    table = page.grid(["Teachers", "ε spent"], {s: SETTINGS[s] for s in item.settings}, entries)
    return _exhibit(item, results, rows, table, f"{READING} {results.unswept(item.settings)}")


def published(item: Item, results: DisparityResults) -> Exhibit:
    cells = results.comparison
    rows = [tally_row(synthesizer(m), len(own), own.verdict) for m, own in cells.groupby("model")]
    rule = (
        f"A cell agrees if the 95% interval of the difference lies within {MARGIN:.0%} of the "
        "published value, and otherwise differs if it excludes zero. The paper prints no spread, "
        "so its five models are given ours."
    )
    drawn = _exhibit(item, results, cells, page.table(["Cells", *TALLY], rows), rule)
    originals = cells[cells.model.isin(PAIRS[ORIGINALS])]
    explained = explanations.blocks(originals.rename(columns={"model": "synthesizer"}))
    return Exhibit(
        cells, blocks=[*drawn.blocks, *_near(results), *explained, *_hypotheses(results)]
    )


def _near(results: DisparityResults) -> list[str]:
    """How many of the likely originals' values agree with the paper's, and how many lie near."""
    cells = results.comparison.query("models > 0 and not tried")
    cells = cells[cells.model.isin(PAIRS[ORIGINALS])].drop_duplicates([*CELL, "measure"])
    near = cells.difference.abs() <= MARGIN * cells.published
    groups = cells.assign(agrees=cells.verdict == v.AGREES, near=near).groupby(["model", "measure"])
    rows = [
        [synthesizer(model), MEASURES[measure], str(len(own))]
        + [f"{own[key].sum()} ({own[key].mean():.0%})" for key in ("agrees", "near")]
        for (model, measure), own in groups
    ]
    header = ["Method", "Measure", "Values", "Agree", "Within a quarter of the paper's"]
    note = "The trial cells that suggested our settings are left out, and no value counts twice."
    return [page.table(header, rows, 2), page.note(note)] if rows and results.has_paper_data else []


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
            rows += [place | {"measure": title} | vars(mean) for title, mean in found.items()]
    data = pd.DataFrame(rows)
    entries = [
        (f"{SETTINGS[r.setting]}: {r.measure}", (synthesizer(r.model),), r.epsilon, interval(r))
        for r in data.itertuples()
    ]
    table = page.grid(["Method"], {e: budget_label(e) for e in results.epsilons[::-1]}, entries)
    note = (
        "Each value is a mean over models, with its 95% interval. A loss is the recall from real "
        "images less that from synthetic ones. What a method loses without privacy is its own "
        "doing, and only the rest is the price of privacy."
    )
    return _exhibit(item, results, data, table, note)


def _hypotheses(results: DisparityResults) -> list[str]:
    """Each cell in which the variant ran, under our settings and under the variant's."""
    rows: list[page.Row | str] = []
    for name, models in results.likely_models.groupby("hypothesis", sort=False):
        tried = results.config["likely_authors"][name]
        changes = ", ".join(f"{key} = {value}".lower() for key, value in tried["changes"].items())
        lost = int((models.status != "ok").sum())
        rows.append(
            f"{synthesizer(tried['method'])} with {changes}"
            + (f"; {count(lost, 'fit')} gave no model" if lost else "")
        )
        # The paper prints the cells with its usual teachers twice.
        cells = results.comparison.merge(models[CELL].drop_duplicates())
        for row in cells.drop_duplicates([*CELL, "measure"]).itertuples():
            keys = "value", "sd", "models", "verdict"
            likely = row._replace(**{key: getattr(row, f"likely_{key}") for key in keys})
            place = SETTINGS[row.setting], budget_label(row.epsilon), MEASURES[row.measure]
            counts = f"{row.models:,} and {likely.models:,}"
            rows.append([*place, _entry(row), _entry(likely), counts, "yes" * row.suggested])
    header = ["Setting", "Budget", "Measure", "Ours", "Variant", "Models", "Suggested it"]
    return [page.table(header, rows, 3), page.note(READING)] if rows else []


def methods(item: Item, results: DisparityResults) -> Exhibit:
    rows: list[page.Row] = []
    for model, fits in results.models.groupby("model", sort=False):
        outcomes = [f"{(fits.status == status).sum():,}" for status in ("ok", "skipped", "failed")]
        reasons = fits[fits.status != "ok"].groupby(["reason", "setting", "epsilon"]).size()
        why = (f"{SETTINGS[s]}, {budget_label(e)}: {r} ({n})" for (r, s, e), n in reasons.items())
        rows.append(
            [synthesizer(model), page.Entry(METHODS[model].guarantee, "\n".join(why)), *outcomes]
        )
    header = ["Method", "Guarantee, and why any fit is missing", "Fitted", "Skipped", "Failed"]
    return Exhibit(
        results.models,
        blocks=[page.table(header, rows, 2), page.note(results.basis(item.settings))],
    )


def computed(item: Item, results: DisparityResults) -> Exhibit:
    fits = results.models.groupby(CELL, as_index=False)
    cells = fits.agg(
        runs=("status", "size"),
        seconds=("seconds", "sum"),
        device=("device", "; ".join),
        commit=("commit", "; ".join),
    )
    drawn = checks.provenance(cells.rename(columns={"model": "synthesizer"}), "Models")
    return Exhibit(drawn.data, blocks=[*drawn.blocks, page.note(results.basis(item.settings))])
