"""The paper's figures: measures against ε, and the densities of q̄."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dipstick.papers.nombo_charest.report import labels
from dipstick.papers.nombo_charest.report.catalogue import Item
from dipstick.papers.nombo_charest.report.results import Results, in_order, where
from dipstick.render import plots
from dipstick.render.canvas import canvas, panels
from dipstick.render.numbers import budget, span
from dipstick.render.style import Look, look

BANDS = (
    "Bands and bars are 95% Monte Carlo intervals, exact for coverage; open markers rest on fewer "
    f"than {labels.FEW} replications."
)
RIDGES = (
    "The lower panels show the density of q̄, scaled to one height, over the central 98% of every "
    f"cell; with fewer than {labels.FEW} replications each estimate is a tick."
)
HEADLINE = (("normal", "mean_y1"), ("normal", "slope_y2"), ("binary", "mean_y1"))
Series = tuple[Look, str, pd.DataFrame]


def against(ax: Axes, series: Iterable[Series], grid: pd.Series, name: str = "Total ε") -> None:
    """Draw one measure of each series' summary rows against the column that `grid` comes from."""
    series = [(style, label, rows.dropna(subset="value")) for style, label, rows in series]
    series = [(style, label, rows) for style, label, rows in series if not rows.empty]
    if not series:
        return plots.vacant(ax, "No results")
    at = plots.epsilon_axis(ax, grid, name)
    # Series step aside, so that intervals at one budget do not hide each other.
    steps = (np.arange(len(series)) - (len(series) - 1) / 2) * min(0.11, 0.55 / len(series))
    for step, (style, label, rows) in zip(steps, series, strict=True):
        rows = rows.sort_values(grid.name)
        x, few = rows[grid.name].map(at) + step, rows.replications < labels.FEW
        plots.curve(ax, style, label, x, rows.value, rows.low, rows.high, few)
    _scale_axis(ax, pd.concat(rows for _, _, rows in series))


def _scale_axis(ax: Axes, rows: pd.DataFrame) -> None:
    measure = labels.MEASURES[rows.measure.iloc[0]]
    if measure.scale == "share":
        ax.set_ylim(-3, 103)
        plots.reference(ax, labels.NOMINAL, "Nominal 95%")
    elif measure.target is not None:
        plots.reference(ax, measure.target)
    positive = rows.value[rows.value > 0]
    if measure.scale == "positive" and not positive.empty:
        # The values set the range: the interval from two replications can span ten decades.
        decades = np.log10([*positive, *filter(None, [measure.target])])
        pad = max(0.06 * np.ptp(decades), (1.1 - np.ptp(decades)) / 2, 0.1)
        ax.set_ylim(10 ** (decades.min() - pad), 10 ** (decades.max() + pad))
        plots.log_axis(ax)


def by_synthesizer(rows: pd.DataFrame) -> list[Series]:
    return [
        (look(name), labels.synthesizer(name), where(rows, synthesizer=name))
        for name in in_order(rows.synthesizer)
    ]


def replications_note(rows: pd.DataFrame) -> str:
    counts = [f"{label} {span(own.replications)}" for _, label, own in by_synthesizer(rows)]
    return f"Replications: {'; '.join(counts) or 'none'}."


def curves(item: Item, results: Results) -> Figure:
    measures = where(results.measures, simulation=item.simulation)
    notes = [results.setting, BANDS, replications_note(measures)]
    columns = 3 if len(item.panels) % 3 == 0 else 2
    heights = [2.35 * math.ceil(len(item.panels) / columns)]
    names = in_order(measures.synthesizer) if item.densities else []
    ridge_columns = len(names) if len(names) <= 6 else 4
    if names:
        notes.append(RIDGES)
        heights.append(2.5 * math.ceil(len(names) / ridge_columns))

    with canvas(item.title, " ".join(notes), sum(heights)) as figure:
        parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        axes = panels(parts[0], [panel.title for panel in item.panels], columns)
        for ax, panel in zip(axes, item.panels, strict=True):
            (rule,) = panel.rules
            rows = where(measures, estimand=panel.estimand, measure=panel.measure, rule=rule)
            against(ax, by_synthesizer(rows), measures.epsilon)
        if names:
            drawn = where(results.estimates, simulation=item.simulation, estimand=item.densities)
            _densities(parts[1], drawn, names, ridge_columns)
    return figure


def _densities(figure: Any, estimates: pd.DataFrame, names: list[str], columns: int) -> None:
    epsilons = sorted(set(estimates.epsilon))
    axes = panels(figure, [labels.synthesizer(name) for name in names], columns, sharey=True)
    axes[0].set_ylabel("Total ε")
    plots.category_axis(axes[0], [budget(epsilon) for epsilon in epsilons])
    axes[0].set_ylim(len(epsilons) - 0.6, -1)
    for ax, name in zip(axes, names, strict=True):
        cells = where(estimates, synthesizer=name).groupby("epsilon").qbar
        samples = {epsilons.index(epsilon): values.to_numpy() for epsilon, values in cells}
        plots.ridges(ax, look(name), samples, estimates.truth.iloc[0], labels.FEW)
        ax.set_xlabel("q̄")


def headline_cells(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of a mean, a slope and a proportion by title, as far as they were run."""
    ran = dict.fromkeys(rows.simulation)
    shown = [pair for pair in HEADLINE if pair[0] in ran]
    shown = shown or [(name, estimand) for name in ran for estimand in ("mean_y1", "slope_y2")]
    return {
        f"{labels.sentence(labels.estimand(estimand))}, {name} data": where(
            rows, simulation=name, estimand=estimand
        )
        for name, estimand in shown
    } or {"": rows}


def headline(item: Item, results: Results) -> Figure:
    coverage = where(results.measures, measure="coverage_pct", rule="tp")
    shown = headline_cells(coverage)
    note = f"{results.setting} {BANDS} {replications_note(pd.concat(shown.values()))}"
    with canvas(item.shows, note, 3.1) as figure:
        axes = panels(figure, list(shown), sharey=True)
        for ax, rows in zip(axes, shown.values(), strict=True):
            against(ax, by_synthesizer(rows), coverage.epsilon)
        axes[0].set_ylabel("Coverage (%)")
    return figure
