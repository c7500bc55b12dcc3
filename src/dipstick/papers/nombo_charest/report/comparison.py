"""The comparison with the published values, as a count and as a plot."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, SymmetricalLogLocator

from dipstick.papers.claims.tables import TALLY, tally_row
from dipstick.papers.claims.verdicts import AGREES, DIFFERS, FEW_REPLICATIONS, NOT_RUN
from dipstick.papers.report import explanations, labels
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import where
from dipstick.papers.report.item import Item
from dipstick.papers.report.marks import by_synthesizer
from dipstick.papers.report.results import PAPER_COPIES, PAPER_ROWS, Results
from dipstick.render import page, plots
from dipstick.render.canvas import canvas, panels
from dipstick.render.numbers import power
from dipstick.render.style import FAINT, INK, MUTED

BARS = {AGREES: "#2B3648", DIFFERS: "#E0693F", FEW_REPLICATIONS: "#B4B9C0", NOT_RUN: FAINT}
LINEAR_WITHIN = {"bias": 0.1, "relative_bias_pct": 1, "ratio_bias_pct": 0.1}
RULE = (
    "A cell differs when the 99.7% interval for the difference, with the Monte Carlo error of both "
    "studies, excludes zero and the paper's rounding. It agrees when it does not differ and the "
    "90% interval also lies within a margin: a quarter of one replication's standard deviation. "
    "Otherwise there are too few replications to tell. The last three columns of the paper's "
    "Tables 4 and 11 are out of order, and are compared under their corrected ε. PATE's column "
    f"headed 5M is ε = 250. Only runs with the paper's n = {PAPER_ROWS:,} and m = {PAPER_COPIES} "
    "are compared."
)


def table(item: Item, results: Results) -> Exhibit:
    cells = results.comparison
    rows = [tally_row(label, len(own), own.verdict) for _, label, own in by_synthesizer(cells)]
    small = where(cells, verdict=DIFFERS).within_margin.sum()
    note = f"{RULE} Of the cells that differ, {small:,} do so by less than the margin."
    counts = [page.table(["Cells", *TALLY], rows), page.note(note)]
    return Exhibit(cells, blocks=[*counts, *explanations.blocks(cells)])


def plot(item: Item, results: Results) -> Exhibit:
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
    for style, label, own in by_synthesizer(cells):
        marks: dict[str, Any] = {"c": style.colour, "marker": style.marker, "ls": "", "ms": 4.2}
        same, apart, unsure = (where(own, verdict=v) for v in (AGREES, DIFFERS, FEW_REPLICATIONS))
        ax.plot(unsure.published, unsure.value, mfc="none", mew=0.6, **marks)
        ax.plot(same.published, same.value, mew=0, label=label, **marks)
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
    counts = pd.crosstab(cells.table, cells.verdict).reindex(columns=list(BARS), fill_value=0)
    left = np.zeros(len(counts))
    for verdict, colour in BARS.items():
        label = labels.sentence(verdict)
        ax.barh(range(len(counts)), counts[verdict], 0.75, left, color=colour, label=label)
        left += counts[verdict]
    plots.category_axis(ax, [f"Table {number}" for number in counts.index])
    ax.set_xlabel("Published cells")
    ax.grid(False)
