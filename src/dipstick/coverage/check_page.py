"""A rehearsal as one self-contained HTML page."""

import textwrap

import numpy as np
import pandas as pd

from dipstick.coverage import verdicts
from dipstick.coverage.rehearsal import Rehearsal
from dipstick.render import canvas, page, plots
from dipstick.render.style import series
from dipstick.render.uncertainty import binomial

MOST_PLOTTED_TERMS = 40


def _figure(title: str, terms: pd.DataFrame) -> bytes:
    """One analysis under one method and ε: coverage, bias and width by term and m."""
    names = list(dict.fromkeys(terms.term))[:MOST_PLOTTED_TERMS]
    by_copies = terms[terms.term.isin(names)].groupby("copies")
    note = "Bars are 95% Monte Carlo intervals."
    if len(names) < terms.term.nunique():
        note += f" The first {len(names)} terms are drawn; the tables have them all."
    height = 0.7 + len(names) * (0.12 + 0.07 * len(by_copies))
    with canvas.canvas(title, note, height) as figure:
        titles = ["Coverage, %", "Bias ÷ original's width", "Width ÷ original's width"]
        axes = canvas.panels(figure, titles, sharey=True)
        for position, (copies, part) in enumerate(by_copies):
            y = np.arange(len(names)) + (position + 0.5) * 0.7 / len(by_copies) - 0.35
            drawn = [(part.coverage, *binomial(part.coverage, part.fitted))]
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


def render(rehearsal: Rehearsal, judged: pd.DataFrame) -> str:
    blocks = [
        page.warning(verdicts.NOT_PRIVATE),
        page.heading("Recommendation"),
        page.bullets(verdicts.recommendations(judged)),
        *map(page.warning, rehearsal.cautions),
        page.note(verdicts.method_note(rehearsal.rehearsals, rehearsal.rows)),
        page.heading("Coverage, bias and width"),
    ]
    for (method, epsilon, analysis), terms in judged.groupby(
        ["method", "epsilon", "analysis"], sort=False
    ):
        title = f"{method} at ε = {epsilon:g}: {analysis}"
        blocks.append(page.image(_figure(title, terms), title))
    blocks += [page.heading("Verdicts"), page.bullets(verdicts.glossary(judged))]
    for title, rows in verdicts.sections(judged):
        blocks.append(page.table(verdicts.HEADER, rows, labels=2, caption=title))
    return page.page("Rehearsal of a private release", *blocks)
