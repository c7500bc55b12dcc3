"""The paper's figures, which show measures against ε and densities of q̄, and our values against
the published ones."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, SymmetricalLogLocator

from dipstick.papers.report import exhibits, labels
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit, fill
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results
from dipstick.papers.report.verdicts import AGREES, DIFFERS, FEW_REPLICATIONS, NOT_RUN
from dipstick.render import plots
from dipstick.render.canvas import canvas, panels
from dipstick.render.numbers import budget, power
from dipstick.render.style import FAINT, INK, MUTED

RIDGES = fill("nombo_charest/exhibits.html").ridges
HEADLINE = (("normal", "mean_y1"), ("normal", "slope_y2"), ("binary", "mean_y1"))
BARS = {AGREES: "#2B3648", DIFFERS: "#E0693F", FEW_REPLICATIONS: "#B4B9C0", NOT_RUN: FAINT}
LINEAR_WITHIN = {"bias": 0.1, "relative_bias_pct": 1, "ratio_bias_pct": 0.1}


def curves(item: Item, results: Results) -> Exhibit:
    measures = where(results.measures, simulation=item.simulation)
    parts = {
        p.title: where(measures, estimand=p.estimand, measure=p.measure, rule=p.rules[0])
        for p in item.panels
    }
    shown = {title: rows for title, rows in parts.items() if rows.value.notna().any()}
    data, columns = pd.concat(parts.values()), 3 if len(shown) % 3 == 0 else 2
    heights = [max(math.ceil(len(shown) / columns), 1) * (1.9 if item.densities else 2.35)]
    ridges = []
    if item.densities:
        drawn = where(results.estimates, simulation=item.simulation, estimand=item.densities)
        ridges = exhibits.by_synthesizer(drawn)
    if ridges:
        heights.append(2.4 if len(ridges) <= 6 else 1.75 * math.ceil(len(ridges) / 6))
    note = exhibits.note(data, results.setting) + (f" {RIDGES}" if ridges else "")
    with canvas(item.title, note, sum(heights)) as figure:
        bands = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for ax, rows in zip(panels(bands[0], [*shown], columns), shown.values(), strict=True):
            exhibits.against(ax, exhibits.by_synthesizer(rows), measures.epsilon)
            exhibits.scale(ax, rows)
        if ridges:
            _densities(bands[1], ridges, sorted(set(measures.epsilon)))
    return Exhibit(data, figure)


def _densities(figure: Any, ridges: list[exhibits.Series], epsilons: list[float]) -> None:
    columns = math.ceil(len(ridges) / math.ceil(len(ridges) / 6))
    axes = panels(figure, [label for _, label, _ in ridges], columns, sharey=True)
    axes[0].set_ylabel("Total ε")
    plots.category_axis(axes[0], [budget(epsilon) for epsilon in epsilons])
    axes[0].set_ylim(len(epsilons) - 0.6, -1)
    for ax, (look, _, own) in zip(axes, ridges, strict=True):
        samples = {epsilons.index(e): q.to_numpy() for e, q in own.groupby("epsilon").qbar}
        plots.ridges(ax, look, samples, own.truth.iloc[0], labels.FEW)
    for ax in axes[-columns:]:
        ax.set_xlabel("q̄")


def headline_cells(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of a mean, a slope and a proportion by title, as far as they were run."""
    ran = dict.fromkeys(rows.simulation)
    shown = [pair for pair in HEADLINE if pair[0] in ran]
    shown = shown or [(name, estimand) for name in ran for estimand in ("mean_y1", "slope_y2")]
    return {
        f"{name.capitalize()} data, {labels.estimand(e)}": where(rows, simulation=name, estimand=e)
        for name, e in shown
    }


def headline(item: Item, results: Results) -> Exhibit:
    shown = headline_cells(where(results.measures, measure="coverage_pct", rule="tp"))
    return exhibits.chart(item, results.setting, {("Coverage (%)", t): r for t, r in shown.items()})


def published(item: Item, results: Results) -> Exhibit:
    cells = results.comparison
    ran = cells.dropna(subset="value")
    measures = [name for name in labels.MEASURES if name in set(ran.measure)]
    titles = [*(labels.MEASURES[name].label for name in measures), "Cells by verdict"]
    note = "Filled markers agree, those edged in black differ, and open ones are undecided."
    with canvas(item.title, f"{results.setting} {note}", 5.7 if len(titles) > 3 else 2.9) as figure:
        *axes, bars = panels(figure, titles)
        for ax, name in zip(axes, measures, strict=True):
            _scatter(ax, name, where(ran, measure=name))
        _bars(bars, cells)
    return Exhibit(cells, figure)


def _scatter(ax: Axes, measure: str, cells: pd.DataFrame) -> None:
    for style, label, own in exhibits.by_synthesizer(cells):
        shape: dict[str, Any] = {"c": style.colour, "marker": style.marker, "ls": "", "ms": 4.2}
        same, apart, unsure = (where(own, verdict=v) for v in (AGREES, DIFFERS, FEW_REPLICATIONS))
        ax.plot(unsure.published, unsure.value, mfc="none", mew=0.6, **shape)
        ax.plot(same.published, same.value, mew=0, label=label, **shape)
        ax.plot(apart.published, apart.value, mec=INK, mew=0.7, zorder=3, **shape)

    if measure == "mc_variance":
        plots.log_axis(ax, "x")
        plots.log_axis(ax, "y")
    elif linear := LINEAR_WITHIN.get(measure):
        ax.set_xscale("symlog", linthresh=linear)
        ax.set_yscale("symlog", linthresh=linear)
        for axis in (ax.xaxis, ax.yaxis):
            base = 10 if measure == "bias" else 100
            axis.set_major_locator(SymmetricalLogLocator(linthresh=base * linear / 10, base=base))
            axis.set_major_formatter(FuncFormatter(lambda value, _: power(value)))
        ax.minorticks_off()
        # Reach past the linear part, or the axis would have no tick but zero.
        ax.update_datalim([(0, 0), (linear, linear)])
    ax.autoscale_view()
    ends = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot(ends, ends, c=MUTED, lw=0.6, zorder=1)
    ax.set(xlim=ends, ylim=ends, xlabel="Published", ylabel="This run")
    ax.grid(False)


def _bars(ax: Axes, cells: pd.DataFrame) -> None:
    counts = pd.crosstab(cells.table, cells.verdict).reindex(columns=list(BARS), fill_value=0)
    left = np.zeros(len(counts))
    for verdict, colour in BARS.items():
        label = verdict.capitalize()
        ax.barh(range(len(counts)), counts[verdict], 0.75, left, color=colour, label=label)
        left += counts[verdict]
    plots.category_axis(ax, [f"Table {number}" for number in counts.index])
    ax.set_xlabel("Published cells")
    ax.grid(False)
