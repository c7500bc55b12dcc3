"""The paper's figures: measures against ε, and the densities of q̄."""

import math
from typing import Any

import pandas as pd

from dipstick.papers.report import labels, marks
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import where
from dipstick.papers.report.item import Item
from dipstick.papers.report.results import Results
from dipstick.render import plots
from dipstick.render.canvas import canvas, panels
from dipstick.render.numbers import budget

RIDGES = (
    "The lower panels show the density of q̄, scaled to one height, over the central 98% of every "
    f"cell; with fewer than {labels.FEW} replications each estimate is a tick. The estimates "
    "themselves are in inference/replications.parquet."
)
HEADLINE = (("normal", "mean_y1"), ("normal", "slope_y2"), ("binary", "mean_y1"))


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
        ridges = marks.by_synthesizer(drawn)
    if ridges:
        heights.append(2.4 if len(ridges) <= 6 else 1.75 * math.ceil(len(ridges) / 6))
    note = marks.note(data, results.setting) + (f" {RIDGES}" if ridges else "")
    with canvas(item.title, note, sum(heights)) as figure:
        bands = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for ax, rows in zip(panels(bands[0], [*shown], columns), shown.values(), strict=True):
            marks.against(ax, marks.by_synthesizer(rows), measures.epsilon)
            marks.scale(ax, rows)
        if ridges:
            _densities(bands[1], ridges, sorted(set(measures.epsilon)))
    return Exhibit(data, figure)


def _densities(figure: Any, ridges: list[marks.Series], epsilons: list[float]) -> None:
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
        f"{labels.sentence(labels.estimand(estimand))}, {name} data": where(
            rows, simulation=name, estimand=estimand
        )
        for name, estimand in shown
    }


def headline(item: Item, results: Results) -> Exhibit:
    shown = headline_cells(where(results.measures, measure="coverage_pct", rule="tp"))
    return marks.chart(item, results.setting, {("Coverage (%)", t): r for t, r in shown.items()})
