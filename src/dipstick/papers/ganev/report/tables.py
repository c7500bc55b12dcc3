"""The paper's six tables with its rows among ours, and two tables of checks."""

import math
from collections.abc import Iterable, Iterator

import pandas as pd

from dipstick.papers.ganev.report import comparison
from dipstick.papers.ganev.report.catalogue import SETTINGS, Item
from dipstick.papers.ganev.report.comparison import PUBLISHED_LABELS, SWEEP_TABLES
from dipstick.papers.ganev.report.results import MEASURES, Results, budget_label
from dipstick.render import page
from dipstick.render.numbers import MISSING, count, number, significant
from dipstick.synthesizers.image_gans import IMAGE_GANS

DECIMALS = {"size_rmse": 0, "recall_trmse": 3}
LABELS = {name: method.label for name, method in IMAGE_GANS.items()} | PUBLISHED_LABELS
TONES: dict[str, page.Tone] = {comparison.AGREES: "good", comparison.DIFFERS: "bad"}
READING = (
    "Means over models, with their standard deviation beneath; divide it by √models for the Monte "
    "Carlo error. Published rows are from Ganev (2021)."
)


def _value(rows: pd.DataFrame) -> page.Cell:
    """The entry for no row or one: ours, or a published one, which has no `models`."""
    for row in rows.itertuples():
        text = number(row.value, DECIMALS[row.measure])
        if pd.isna(row.models):
            return page.Cell(text, tone="muted")
        spread = "" if pd.isna(row.sd) else f"({number(row.sd, DECIMALS[row.measure])})"
        return page.Cell(text, spread, hint=count(int(row.models), "model"))
    return page.Cell(MISSING, tone="muted", hint="not run")


def _spent(models: pd.DataFrame) -> str:
    most = models.spent_epsilon.max()
    return "no guarantee" if most == math.inf else significant(most)


def _across(rows: pd.DataFrame, column: str, values: Iterable[object]) -> list[pd.DataFrame]:
    return [rows[rows[column] == value] for value in values]


def _page(item: Item, results: Results, *blocks: str, published: bool = True) -> str:
    if published and results.caveat:
        blocks = (page.warning(results.caveat), *blocks)
    return page.page(item.title, *blocks, page.note(results.basis(item.settings)))


def by_budget(item: Item, results: Results) -> str:
    published = comparison.read_published()
    values = pd.concat(
        [results.main(results.summary), published[~published.table.isin(SWEEP_TABLES)]]
    )
    epsilons = sorted(set(values.epsilon), reverse=True)
    order = sorted(LABELS, key=lambda model: comparison.PUBLISHED_AS.get(model, model))

    def rows(setting: str) -> Iterator[page.Row | str]:
        here = values[values.setting == setting]
        for measure, title in MEASURES.items():
            yield f"{SETTINGS[setting]}: {title}"
            for model in order:
                own = here[(here.measure == measure) & (here.model == model)]
                if not own.empty:
                    yield [_name(model, own), *map(_value, _across(own, "epsilon", epsilons))]
        models = results.main(results.models).query("setting == @setting")
        if not models.empty:
            yield f"{SETTINGS[setting]}: ε spent, at δ = {results.config['delta']:g}"
            for model, own in models.groupby("model", sort=False):
                yield [_name(model, own), *map(_spent, _across(own, "epsilon", epsilons))]

    body = [row for setting in item.settings for row in rows(setting)]
    table = page.table(["Method", *map(budget_label, epsilons)], body)
    return _page(item, results, table, page.note(READING))


def _name(model: str, rows: pd.DataFrame) -> str:
    teachers = int(rows.teachers.iloc[0])
    return LABELS[model] + (f", {count(teachers, 'teacher')}" if teachers else "")


def by_teachers(item: Item, results: Results) -> str:
    published = comparison.read_published()
    ours = [results.sweep(results.summary, model, item.settings) for model in results.pate_methods]
    theirs = published[published.table.isin(SWEEP_TABLES)].sort_values("teachers")
    values = pd.concat([theirs.assign(arm=theirs.teachers.astype(str)), *ours])
    values = values[values.setting.isin(item.settings)]
    rows: list[page.Row | str] = []
    for measure, title in MEASURES.items():
        for (model, epsilon), arm in values[values.measure == measure].groupby(
            ["model", "epsilon"]
        ):
            rows.append(f"{title}: {LABELS[model]}; {budget_label(epsilon)}")
            for teachers, own in arm.groupby("arm", sort=False):
                fits = results.models.merge(own[["setting", "model", "epsilon", "teachers"]])
                cells = map(_value, _across(own, "setting", item.settings))
                rows.append([teachers, _spent(fits), *cells])
    table = page.table(["Teachers", "ε spent", *map(SETTINGS.__getitem__, item.settings)], rows)
    return _page(item, results, table, page.note(f"{READING} {results.unswept(item.settings)}"))


def published(item: Item, results: Results) -> str:
    cells = comparison.compare(results)
    tally = pd.crosstab(cells.model, cells.verdict)
    counts = [[LABELS[model], *map(str, row)] for model, row in tally.iterrows()]
    rows: list[page.Row | str] = []
    for (table, model), own in cells[cells.models > 0].groupby(["table", "model"]):
        rows.append(f"Table {table}: {LABELS[model]}")
        for position, cell in enumerate(own.itertuples()):
            rows.append(
                [
                    SETTINGS[cell.setting],
                    MEASURES[cell.measure],
                    budget_label(cell.epsilon),
                    f"{cell.teachers:,} / {cell.published_teachers}" if cell.teachers else "",
                    _value(own.iloc[[position]]),
                    number(cell.published, DECIMALS[cell.measure]),
                    page.Cell(cell.verdict, tone=TONES.get(cell.verdict, "muted")),
                ]
            )
    header = ["Setting", "Measure", "Budget", "Teachers: ours / theirs", "Ours", "Published", ""]
    rule = (
        "A cell agrees if the 95% interval of the difference lies within "
        f"{comparison.MARGIN:.0%} of the published value, and otherwise differs if it excludes "
        "zero. The paper prints no spread, so its five models are given ours."
    )
    blocks = page.table(["Method", *tally.columns], counts), page.table(header, rows, labels=3)
    return _page(item, results, page.paragraph(rule), *blocks, page.note(READING))


def methods(item: Item, results: Results) -> str:
    described = []
    for model, fits in results.models.groupby("model", sort=False):
        outcomes = [f"{(fits.status == status).sum():,}" for status in ("ok", "skipped", "failed")]
        seconds = significant(fits.seconds.median(), 2)
        described.append([LABELS[model], IMAGE_GANS[model].guarantee, *outcomes, seconds])
    header = ["Method", "Guarantee", "Fitted", "Skipped", "Failed", "Median seconds"]
    blocks = [page.table(header, described, labels=2)]
    missing = results.models[results.models.status != "ok"]
    reasons = [
        [_name(model, fits), SETTINGS[setting], budget_label(epsilon), reason, str(len(fits))]
        for (model, _, setting, epsilon, reason), fits in missing.groupby(
            ["model", "teachers", "setting", "epsilon", "reason"]
        )
    ]
    if reasons:
        blocks.append(page.table(["Method", "Setting", "Budget", "Reason", "Fits"], reasons, 4))
    return _page(item, results, *blocks, published=False)
