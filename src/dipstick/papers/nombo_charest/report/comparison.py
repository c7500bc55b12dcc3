"""The comparison with the published values, as a page and a plot."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, SymmetricalLogLocator

from dipstick.papers.nombo_charest.report import labels, verdicts
from dipstick.papers.nombo_charest.report.catalogue import PAPER, Item, Panel
from dipstick.papers.nombo_charest.report.results import Results, in_order, where
from dipstick.papers.nombo_charest.report.tables import budget_headings
from dipstick.papers.nombo_charest.report.verdicts import (
    AGREES,
    DIFFERS,
    NOT_RUN,
    TOO_FEW,
    VERDICTS,
)
from dipstick.render import page, plots
from dipstick.render.canvas import canvas, panels
from dipstick.render.numbers import count, number, power, significant
from dipstick.render.style import FAINT, INK, MUTED, look

TONES: dict[str, page.Tone] = {AGREES: "good", DIFFERS: "bad", TOO_FEW: "", NOT_RUN: "muted"}
SIGNS = {AGREES: "= ", DIFFERS: "≠ ", TOO_FEW: "? "}
BARS = {AGREES: "#44546A", DIFFERS: "#CC3311", TOO_FEW: "#B4B9C0", NOT_RUN: FAINT}
LINEAR_WITHIN = {"bias": 0.1, "relative_bias_pct": 1, "ratio_bias_pct": 0.1}
RULE = (
    "A cell differs when the 99.7% interval for the difference, with the Monte Carlo error of both "
    "studies, excludes zero and the paper's rounding. It agrees when it does not differ and the "
    "90% interval also lies within a margin: a quarter of one replication's standard deviation. "
    "Otherwise there are too few replications to tell."
)
ERRATUM = (
    "The last three columns of the paper's Tables 4 and 11 are out of order; they are compared "
    "under their corrected ε. PATE's column headed 5M is ε = 250. Only runs with the paper's "
    f"n = {verdicts.PAPER_ROWS:,} and m = {verdicts.PAPER_COPIES} are compared."
)


def tally(cells: pd.DataFrame) -> dict[str, int]:
    return {verdict: int((cells.verdict == verdict).sum()) for verdict in VERDICTS}


def outcome(cells: pd.DataFrame) -> str:
    counts = tally(cells)
    if counts[NOT_RUN] == len(cells):
        return f"This run has none of the paper's {len(cells):,} cells at the paper's n and m."
    small = int(where(cells, verdict=DIFFERS).within_margin.sum())
    return (
        f"Of the paper's {count(len(cells), 'cell')}, this run has "
        f"{len(cells) - counts[NOT_RUN]:,}. Agree: {counts[AGREES]:,}. Differ: {counts[DIFFERS]:,}"
        + (f", of which {small:,} by less than the margin" if small else "")
        + f". Too few replications to tell: {counts[TOO_FEW]:,}."
    )


def tally_table(cells: pd.DataFrame) -> str:
    rows = [
        [
            labels.synthesizer(name),
            *map("{:,}".format, tally(where(cells, synthesizer=name)).values()),
        ]
        for name in in_order(cells.synthesizer)
    ]
    return page.table(["Published cells", *map(labels.sentence, VERDICTS)], rows)


def table(item: Item, results: Results) -> str:
    cells = verdicts.compare(results)
    blocks = [page.paragraph(outcome(cells)), tally_table(cells), page.note(f"{RULE} {ERRATUM}")]
    blocks.append(
        page.note(
            "Each cell below has our value above the paper's: = agrees, ≠ differs, ? too few "
            "replications. Hover for the errors, the interval and the margin, which are also in "
            "comparison.csv. Published values: Nombo and Charest (2024)."
        )
    )
    for printed in (printed for printed in PAPER if printed.kind == "table"):
        own = where(cells, table=int(printed.label.split()[1]))
        epsilons = sorted(set(own.epsilon))
        rows = [row for panel in printed.panels for row in _rows(panel, own, epsilons)]
        header = ["Synthesizer", "", *budget_headings(epsilons)]
        blocks.append(page.table(header, rows, labels=2, caption=printed.title))
    return page.page(item.title, *blocks)


def _rows(panel: Panel, cells: pd.DataFrame, epsilons: list[float]) -> Iterator[page.Row | str]:
    yield panel.title
    cells = where(cells, estimand=panel.estimand, measure=panel.measure)
    found = {
        (c.synthesizer, c.rule, c.epsilon): _entry(c, panel.factor) for c in cells.itertuples()
    }
    for name in in_order(cells.synthesizer):
        for position, rule in enumerate(panel.rules):
            entries = (found.get((name, rule, epsilon), "") for epsilon in epsilons)
            yield [
                "" if position else labels.synthesizer(name),
                labels.RULES.get(rule, ""),
                *entries,
            ]


def _entry(cell: Any, factor: int) -> page.Cell:
    published = number(cell.published * factor)
    if cell.verdict == NOT_RUN:
        return page.Cell(NOT_RUN, published, "muted")
    ours, theirs, low, high, margin = (
        significant(factor * getattr(cell, column), 2)
        for column in ("mcse", "published_mcse", "difference_low", "difference_high", "margin")
    )
    hint = (
        f"{count(cell.replications, 'replication')}; standard error {ours}, the paper's {theirs}; "
        f"difference {low} to {high}; margin {margin}"
    )
    text = SIGNS[cell.verdict] + number(cell.value * factor)
    return page.Cell(text, published, TONES[cell.verdict], hint)


def plot(item: Item, results: Results) -> Figure:
    cells = verdicts.compare(results)
    measures = [name for name in labels.MEASURES if name in set(cells.measure)]
    titles = [*(labels.MEASURES[name].label for name in measures), "Cells by verdict"]
    note = (
        f"{results.setting} {outcome(cells)} Filled markers agree, those edged in black differ, "
        f"and open ones have too few replications. {RULE}"
    )
    with canvas(item.title, note, 5.7) as figure:
        *axes, bars = panels(figure, titles)
        for ax, name in zip(axes, measures, strict=True):
            _scatter(ax, name, where(cells, measure=name).dropna(subset="value"))
        _bars(bars, cells)
    return figure


def _scatter(ax: Axes, measure: str, cells: pd.DataFrame) -> None:
    if cells.empty:
        return plots.vacant(ax, "Not run")
    for name in in_order(cells.synthesizer):
        own, style = where(cells, synthesizer=name), look(name)
        marks: dict[str, Any] = {"c": style.colour, "marker": style.marker, "ls": "", "ms": 4.2}
        same, apart, unsure = (where(own, verdict=v) for v in (AGREES, DIFFERS, TOO_FEW))
        ax.plot(unsure.published, unsure.value, mfc="none", mew=0.6, **marks)
        ax.plot(same.published, same.value, mew=0, label=labels.synthesizer(name), **marks)
        ax.plot(apart.published, apart.value, mec=INK, mew=0.7, zorder=3, **marks)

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
    counts = pd.crosstab(cells.table, cells.verdict).reindex(columns=VERDICTS, fill_value=0)
    left = np.zeros(len(counts))
    for verdict, colour in BARS.items():
        label = labels.sentence(verdict)
        ax.barh(range(len(counts)), counts[verdict], 0.75, left, color=colour, label=label)
        left += counts[verdict]
    plots.category_axis(ax, [f"Table {number}" for number in counts.index])
    ax.set_xlabel("Published cells")
    ax.grid(False)
