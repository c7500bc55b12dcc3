"""The paper's seven figures, class size during training, and sheets of generated images."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dipstick.papers.ganev.report.catalogue import SETTINGS, Item
from dipstick.papers.ganev.report.comparison import PUBLISHED_LABELS, SWEEP_TABLES, read_published
from dipstick.papers.ganev.report.results import MEASURES, Results, budget_label
from dipstick.render import canvas, plots
from dipstick.render.style import INK, MUTED, Look, look, series
from dipstick.synthesizers.image_gans import IMAGE_GANS

BANDS = "Bands are ±1 standard deviation over models."
REAL = Look(INK, "", "--")
ROW_HEIGHT = 1.65


@contextmanager
def _grid(
    item: Item, results: Results, rows: int, columns: int, note: str, height: float = ROW_HEIGHT
) -> Iterator[tuple[Figure, np.ndarray]]:
    """A figure of `rows` × `columns` panels, or one that says that it has nothing to show."""
    note = f"{note} {results.basis(item.settings)}"
    with canvas.canvas(item.title, note, height * max(rows, 1) + 0.3) as figure:
        if rows and columns:
            yield figure, figure.subplots(rows, columns, squeeze=False)
        else:
            plots.vacant(figure.subplots(), "This run has none of this figure's cells.")
            yield figure, np.empty((rows, columns), object)


def _title(ax: Axes, setting: str, detail: str) -> None:
    ax.set_title(f"{SETTINGS[setting]}\n{detail}", size=8, y=1)


def _band(
    ax: Axes, style: Look, label: str, x: Sequence[float], y: pd.Series, sd: pd.Series
) -> None:
    plots.curve(ax, style, label, x, y, y - sd, y + sd)


def _classes(
    ax: Axes, cells: dict[str, tuple[Look, pd.DataFrame]], quantity: str, relative: bool = False
) -> None:
    """A curve over the classes for each labelled cell; `relative` orders them by real size."""
    cells = {label: cell for label, cell in cells.items() if not cell[1].empty}
    if not cells:
        return plots.vacant(ax, "No model")
    for label, (style, rows) in cells.items():
        rows = rows.sort_values("real_size", ascending=False) if relative else rows
        real, x = rows[f"real_{quantity}"], range(len(rows))
        scale = real.where(real > 0) if relative else 1
        _band(ax, style, label, x, rows[quantity] / scale, rows[f"{quantity}_sd"] / scale)
    plots.curve(ax, REAL, "Real data", x, real / scale)
    step = math.ceil(len(rows) / 10)
    ax.set_xticks(x[::step], rows["class"][::step])
    _from_zero([ax], 1 if quantity == "recall" and not relative else None)


def _from_zero(axes: Iterable[Axes], top: float | None = None) -> None:
    """Give the panels one scale, with room for a marker at zero."""
    drawn = [ax for ax in axes if ax.lines]
    top = top or max((ax.get_ylim()[1] for ax in drawn), default=1)
    for ax in drawn:
        ax.set_ylim(-0.04 * top, 1.02 * top)


def by_budget(item: Item, results: Results, relative: bool = False) -> Figure:
    settings, classes = results.run(item.settings), results.main(results.classes)
    note = BANDS + (" Classes run from the largest to the smallest." if relative else "")
    with _grid(item, results, 2 * len(settings), len(results.methods), note) as (figure, axes):
        for setting, sizes, recalls in zip(settings, axes[::2], axes[1::2], strict=True):
            for model, above, below in zip(results.methods, sizes, recalls, strict=True):
                own = classes[(classes.setting == setting) & (classes.model == model)]
                cells = {
                    budget_label(epsilon): (series(n), own[own.epsilon == epsilon])
                    for n, epsilon in enumerate(reversed(results.epsilons))
                }
                _title(above, setting, IMAGE_GANS[model].label)
                _classes(above, cells, "size", relative)
                _classes(below, cells, "recall", relative)
                below.set_xlabel("Class")
            for row, quantity in (sizes, "Size"), (recalls, "Recall"):
                _from_zero(row)
                row[0].set_ylabel(quantity + (" / real" if relative else ""))
    return figure


def relative(item: Item, results: Results) -> Figure:
    return by_budget(item, results, relative=True)


def by_teachers(item: Item, results: Results) -> Figure:
    """At each method's least swept budget."""
    settings = results.run(item.settings)
    sweeps = {m: results.sweep(results.classes, m, settings) for m in results.pate_methods}
    sweeps = {
        m: rows[rows.epsilon == rows.epsilon.min()] for m, rows in sweeps.items() if len(rows)
    }
    arms = {
        arm: teachers
        for r in sweeps.values()
        for arm, teachers in zip(r.arm, r.teachers, strict=True)
    }
    budgets = (
        f"{IMAGE_GANS[m].label}: {budget_label(r.epsilon.min())}." for m, r in sweeps.items()
    )
    note = " ".join([*budgets, results.unswept(settings), BANDS])
    with _grid(item, results, len(settings), 2 * len(sweeps), note, 1.9) as (figure, axes):
        for setting, row in zip(settings, axes, strict=True):
            for (model, rows), pair in zip(sweeps.items(), row.reshape(-1, 2), strict=True):
                own = rows[rows.setting == setting]
                cells = {
                    f"Teachers: {arm}": (series(n), own[own.arm == arm])
                    for n, arm in enumerate(sorted(arms, key=arms.__getitem__))
                }
                _title(pair[0], setting, IMAGE_GANS[model].label)
                for ax, quantity in zip(pair, ("size", "recall"), strict=True):
                    _classes(ax, cells, quantity)
                    ax.set(xlabel="Class", ylabel=quantity.title())
    return figure


def trade_off(item: Item, results: Results) -> Figure:
    settings, summary = results.run(item.settings), results.main(results.summary)
    curves = {model: (look(model), IMAGE_GANS[model].label) for model in results.methods}
    if results.has_paper_data:
        published = read_published()
        summary = pd.concat([summary, published[~published.table.isin(SWEEP_TABLES)]])
        for (model, label), marker in zip(PUBLISHED_LABELS.items(), "o^", strict=True):
            curves[model] = Look(MUTED, marker, ":"), label
    summary = summary[summary.epsilon.isin(results.epsilons)].sort_values("epsilon")
    columns = min(len(settings), 4)
    bands = math.ceil(len(settings) / columns)
    with _grid(item, results, 2 * bands, columns, BANDS, 1.8) as (figure, axes):
        for offset, (measure, title) in enumerate(MEASURES.items()):
            row = axes[offset::2].ravel()
            for setting, ax in zip(settings, row, strict=False):
                at = plots.epsilon_axis(ax, results.epsilons, "Nominal ε")
                here = summary[(summary.setting == setting) & (summary.measure == measure)]
                for model, (style, label) in curves.items():
                    rows = here[here.model == model]
                    _band(ax, style, label, rows.epsilon.map(at), rows.value, rows.sd)
                ax.set_title(f"{SETTINGS[setting]}: {title}", size=8, y=1)
            _from_zero(row)
            for ax in row[len(settings) :]:
                ax.remove()
    return figure


def training(item: Item, results: Results) -> Figure:
    settings, focus = results.run(item.settings), results.config["focus"]
    watched, models = results.main(results.training), results.main(results.models)
    watched = watched[watched["class"] == focus]
    note = f"A round is one update of the generator. Tables use the rounds up to the line. {BANDS}"
    with _grid(item, results, len(settings), len(results.methods), note, 1.9) as (figure, axes):
        for setting, row in zip(settings, axes, strict=True):
            for model, ax in zip(results.methods, row, strict=True):
                _title(ax, setting, IMAGE_GANS[model].label)
                here = "setting == @setting and model == @model"
                own = watched.query(here)
                if own.empty:
                    plots.vacant(ax, "No model")
                    continue
                for n, epsilon in enumerate(reversed(results.epsilons)):
                    sizes = own[own.epsilon == epsilon].groupby("rounds")["size"]
                    mean, style = sizes.mean(), replace(series(n), marker=".")
                    _band(ax, style, budget_label(epsilon), mean.index, mean, sizes.std())
                plots.reference(ax, own.real_size.iloc[0], "Real data")
                ax.axvline(models.query(here).rounds.max(), c=MUTED, lw=0.6)
                ax.set(xlabel="Rounds", xlim=(0, None))
                ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
                _from_zero([ax])
            row[0].set_ylabel(f"Size of class {focus}")
    return figure


def sheet(item: Item, results: Results) -> Figure:
    (setting,), epsilons = item.settings, results.epsilons[::-1]
    note = (
        "A column for each class: the first images of the first model's first set, unselected. "
        "Black where it has no more."
    )
    height = 0.4 * canvas.WIDTH / max(len(epsilons), 2) + 0.35
    with _grid(item, results, len(results.methods), len(epsilons), note, height) as (figure, axes):
        for model, row in zip(results.methods, axes, strict=True):
            for epsilon, ax in zip(epsilons, row, strict=True):
                ax.set_title(f"{IMAGE_GANS[model].label}\n{budget_label(epsilon)}", size=8)
                images = results.sheet(setting, model, epsilon)
                if images is None:
                    plots.vacant(ax, "No model")
                else:
                    tiles = np.block([list(row) for row in images.swapaxes(0, 1)])
                    ax.imshow(tiles, cmap="gray", vmin=0, vmax=255)
                    ax.set_axis_off()
    return figure
