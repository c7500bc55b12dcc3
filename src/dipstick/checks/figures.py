"""Plots of each analysis's coverage, bias and width."""

import textwrap

import numpy as np
import pandas as pd

from dipstick.experiment.measures import binomial
from dipstick.render import canvas, plots
from dipstick.render.style import series

MOST_PLOTTED_TERMS = 40


def draw(title: str, terms: pd.DataFrame) -> bytes:
    """One analysis under one method and ε: coverage, bias and width by term and m."""
    names = list(dict.fromkeys(terms.term))[:MOST_PLOTTED_TERMS]
    by_copies = terms[terms.term.isin(names)].groupby("m")
    note = "Bars are 95% Monte Carlo intervals."
    if len(names) < terms.term.nunique():
        note += f" The first {len(names)} terms are drawn; the tables have them all."
    height = 0.7 + len(names) * (0.12 + 0.07 * len(by_copies))
    with canvas.canvas(title, note, height) as figure:
        titles = ["Coverage, %", "Bias ÷ original's width", "Width ÷ original's width"]
        axes = canvas.panels(figure, titles, sharey=True)
        for position, (copies, part) in enumerate(by_copies):
            y = np.arange(len(names)) + (position + 0.5) * 0.7 / len(by_copies) - 0.35
            percent = 100 * part.coverage
            drawn = [(percent, *binomial(percent, part.fitted))]
            for measure in ("bias", "width"):
                value, error = part[measure], 1.96 * part[f"{measure}_mcse"]
                ends = value, value - error, value + error
                drawn.append(tuple(end / part.original_width for end in ends))
            for ax, (value, low, high) in zip(axes, drawn, strict=True):
                plots.intervals(ax, series(position), f"m = {copies}", y, value, low, high)
        for ax, ideal in zip(axes, (95, 0, 1), strict=True):
            plots.reference(ax, ideal, "Ideal", vertical=True)
            ax.grid(False)
        plots.category_axis(axes[0], [textwrap.fill(name[:60], 30) for name in names])
    return canvas.svg(figure)
