"""The paper's seven figures, class size during training, and sheets of generated images."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from dipstick.papers.ganev.report.comparison import SWEEP_TABLES, read_published
from dipstick.papers.ganev.report.results import (
    CELL,
    FOCUS,
    MEASURES,
    DisparityResults,
    budget_label,
)
from dipstick.papers.ganev.report.tables import SAY
from dipstick.papers.ganev.summary import over_models
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import where
from dipstick.papers.report.labels import SETTINGS, looks, synthesizer
from dipstick.render import plots
from dipstick.render.canvas import WIDTH, canvas, facets
from dipstick.render.style import INK, MUTED, Look, series

PUBLISHED = {
    "published_dpwgan": ("DP-WGAN, published", Look(MUTED, "o", ":")),
    "published_pategan": ("PATE-GAN, published", Look(MUTED, "^", ":")),
}
REAL = Look(INK, "", "--")
Panels = dict[tuple[str, str], pd.DataFrame]


def _curves(
    item: Item,
    results: DisparityResults,
    note: str,
    panels: Panels,
    x: str,
    styles: dict[str, Look],
) -> Exhibit:
    """A grid of panels by (row, column), each with a `series`, `x`, `value` and `sd` a point.

    Classes and budgets are spaced evenly. A column `real` is drawn as the real data's line.
    """
    panels = {place: rows for place, rows in panels.items() if rows.value.notna().any()}
    note = Markup(" ").join([note, SAY.bands, SAY.basis(results, item.settings)]).striptags()
    lines = len({line for line, _ in panels})
    with canvas(item.title, note, min(0.5 + 1.7 * lines, 7.2)) as figure:
        axes = facets(figure, list(panels))
        for place, ax in axes.items():
            rows = panels[place]
            ticks = {value: n for n, value in enumerate(dict.fromkeys(rows.x))}
            if x == "Rounds":
                ticks = {value: value for value in ticks}
                ax.xaxis.set_major_locator(MaxNLocator(2, integer=True))
                ax.axvline(rows.used.max(), c=MUTED, lw=0.6)
            elif x == "Class":
                step = math.ceil(len(ticks) / 10)
                ax.set_xticks([*ticks.values()][::step], [*ticks][::step])
            else:
                ticks = plots.epsilon_axis(ax, results.epsilons)
            for label in (label for label in styles if label in set(rows.series)):
                own = where(rows, series=label)
                band = own.value - own.sd, own.value + own.sd
                plots.curve(ax, styles[label], label, own.x.map(ticks), own.value, *band)
            if "real" in rows:
                plots.curve(ax, REAL, "Real data", own.x.map(ticks), own.real)
            ax.set_xlabel(x if ax.get_subplotspec().is_last_row() else "")  # type: ignore[union-attr]
            ax.set_title(ax.get_title("left"), size=8, y=1)
            ax.yaxis.label.set_fontsize(8)
        gains = {line for (line, _), rows in panels.items() if rows.value.min() < 0}
        for (line, _), ax, top in [(place, ax, ax.get_ylim()[1]) for place, ax in axes.items()]:
            ax.set_ylim(None if line in gains else -0.04 * top, top)
    named = [
        rows.assign(panel=", ".join(place).replace("\n", ", ")) for place, rows in panels.items()
    ]
    return Exhibit(pd.concat(named) if named else pd.DataFrame(columns=CELL), figure)


def _budgets(results: DisparityResults) -> dict[str, Look]:
    return {budget_label(e): series(n) for n, e in enumerate(reversed(results.epsilons))}


def _classes(rows: pd.DataFrame, quantity: str, relative: bool = False) -> pd.DataFrame:
    """Size or recall by class; `relative` divides by the real one, and orders by real size."""
    rows = rows.sort_values("real_size", ascending=False, kind="stable") if relative else rows
    real = rows[f"real_{quantity}"]
    scale = real.where(real > 0) if relative else 1
    drawn = {"value": rows[quantity], "sd": rows[f"{quantity}_sd"], "real": real}
    kept = rows[[*CELL, "models", "series"]].assign(x=rows["class"])
    return kept.assign(**{name: column / scale for name, column in drawn.items()})


def _short(model: str) -> str:
    return synthesizer(model).replace(" (", "\n(").replace(", ", ",\n")


def by_budget(item: Item, results: DisparityResults, relative: bool = False) -> Exhibit:
    rows = results.main(results.classes)
    rows = rows.assign(series=rows.epsilon.map(budget_label))
    unit = " ÷ real" if relative else ""
    panels = {
        (f"{SETTINGS[setting]}\n{quantity.title()}{unit}", synthesizer(model)):
        _classes(where(rows, setting=setting, model=model), quantity, relative)
        for model, setting, quantity in product(results.methods, item.settings, ("size", "recall"))
    }  # fmt: skip
    note = "Classes run from the largest to the smallest." if relative else ""
    return _curves(item, results, note, panels, "Class", _budgets(results))


def relative(item: Item, results: DisparityResults) -> Exhibit:
    return by_budget(item, results, relative=True)


def by_teachers(item: Item, results: DisparityResults) -> Exhibit:
    """At each method's least swept budget."""
    panels: Panels = {}
    teachers: dict[str, int] = {}
    for model in results.pate_methods:
        rows = results.sweep(results.classes, model, item.settings)
        rows = where(rows, epsilon=rows.epsilon.min()).assign(
            series=lambda r: "Teachers: " + r.arm.astype(str)
        )
        teachers |= dict(zip(rows.series, rows.teachers, strict=True))
        for (setting, epsilon), own in rows.groupby(["setting", "epsilon"], sort=False):
            for quantity in "size", "recall":
                line = f"{_short(model)}\n{quantity.title()}, {budget_label(epsilon)}"
                panels[line, SETTINGS[setting]] = _classes(own, quantity)
    styles = {name: series(n) for n, name in enumerate(sorted(teachers, key=teachers.__getitem__))}
    return _curves(item, results, SAY.unswept(results, item.settings), panels, "Class", styles)


def _against_budget(
    item: Item, results: DisparityResults, rows: pd.DataFrame, measures: dict[str, str]
) -> Exhibit:
    """A line for each method, and a panel for each measure and setting."""
    ours = {model: (synthesizer(model), look) for model, look in looks(results.methods).items()}
    lines = ours | PUBLISHED
    rows = rows.assign(series=[lines[model][0] for model in rows.model], x=rows.epsilon)
    panels = {
        (title, SETTINGS[setting]): where(rows, setting=setting, measure=measure)
        for (measure, title), setting in product(measures.items(), results.run(item.settings))
    }
    return _curves(item, results, "", panels, "Nominal ε", dict(lines.values()))


def trade_off(item: Item, results: DisparityResults) -> Exhibit:
    rows = results.main(results.summary)
    if results.has_paper_data:
        printed = read_published()
        rows = pd.concat([rows, printed[~printed.table.isin(SWEEP_TABLES)].drop(columns="table")])
    rows = rows.sort_values("epsilon")
    return _against_budget(item, results, rows[rows.epsilon.isin(results.epsilons)], MEASURES)


def small_class(item: Item, results: DisparityResults) -> Exhibit:
    rows = over_models(results.main(results.models), list(FOCUS)).sort_values(CELL)
    return _against_budget(item, results, rows, FOCUS)


def training(item: Item, results: DisparityResults) -> Exhibit:
    focus, used = results.config["focus"], results.models.groupby(CELL).rounds.max().rename("used")
    watched = where(results.main(results.training), **{"class": focus})
    kept = watched.assign(kept=watched["size"] / watched.real_size).groupby([*CELL, "rounds"]).kept
    rows = kept.agg(value="mean", sd="std", models="count").reset_index(level="rounds")
    rows = rows.join(used).reset_index().rename(columns={"rounds": "x"})
    rows = rows.assign(series=rows.epsilon.map(budget_label), real=1)
    panels = {
        (_short(model), SETTINGS[setting]): where(rows, setting=setting, model=model)
        for model, setting in product(results.methods, item.settings)
    }
    styles = {label: replace(look, marker=".") for label, look in _budgets(results).items()}
    return _curves(item, results, SAY.training(focus), panels, "Rounds", styles)


def sheet(item: Item, results: DisparityResults) -> Exhibit:
    (setting,) = item.settings
    cells = product(results.methods, reversed(results.epsilons))
    sheets = {cell: found for cell in cells if (found := results.sheet(setting, *cell)) is not None}
    places = {(_short(model), budget_label(e)): images for (model, e), images in sheets.items()}
    height = len(results.methods) * (0.4 * WIDTH / max(len(results.epsilons), 3) + 0.2) + 0.2
    with canvas(item.title, SAY.sheet(results, item.settings).striptags(), height) as figure:
        for place, ax in facets(figure, list(places), sharey=False).items():
            tiles = np.block([list(row) for row in places[place].swapaxes(0, 1)])
            ax.imshow(tiles, cmap="gray", vmin=0, vmax=255, interpolation="none")
            ax.set(xticks=[], yticks=[], frame_on=False)
    shown = where(results.main(results.classes), setting=setting)
    return Exhibit(shown, figure, description=SAY.described(sheets, shown).striptags())
