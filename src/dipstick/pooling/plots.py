"""A forest plot, with the copies' own estimates behind each interval, and survival curves."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from dipstick.files import atomic, check_destination
from dipstick.pooling.display import Report
from dipstick.render.canvas import legible
from dipstick.render.style import series
from dipstick.render.text import printable

ENDINGS = (".png", ".pdf", ".svg")
MAX_TERMS = 100
INTERCEPT = r"(.*: )?(Intercept|\(Intercept\)|const|_cons)"
TITLE = ("Name", "Model", "Estimates", "Subgroup")
INK, GREY = "#14456b", "#98a2ab"


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise ValueError(f"A plot's name must end in {', '.join(ENDINGS)}, unlike {path}.")


def save_plot(figure: Figure, path: Path) -> None:
    check_ending(path)
    check_destination(path)
    with atomic(path) as scratch, legible(figure):
        figure.savefig(scratch, dpi=150)


def draw_forest(report: Report) -> Figure:
    terms = report.table["term"]
    # Intercepts and thresholds are on another scale, and would squeeze the rest.
    shown = ~(terms.str.fullmatch(INTERCEPT) | terms.isin(report.per_copy.thresholds)).to_numpy()
    shown = shown if shown.any() else ~shown
    table, per_copy = report.table[shown], report.per_copy.estimates[:, shown]
    if report.ratio_name:
        with np.errstate(over="ignore"):
            per_copy = np.exp(per_copy)
    if len(table) > MAX_TERMS:
        raise ValueError(f"A forest plot holds {MAX_TERMS} terms, and there are {len(table):,}.")
    cells = [row for row, keep in zip(report.grid()[1:], shown, strict=True) if keep]
    y = np.arange(len(table))
    figure = Figure(figsize=(8.5, 1.5 + 0.36 * len(table)), layout="constrained")
    axes = figure.subplots()
    if report.ratio_name:
        axes.set_xscale("log")
    if report.copies:
        beside = np.tile(y + 0.22, len(per_copy))
        axes.plot(per_copy.ravel(), beside, "|", color=GREY, label="one copy")
    # An interval on less than one degree of freedom would flatten all the others.
    drawn = ((table["df"] >= 1) & table["lower"].notna()).to_numpy()
    axes.hlines(y[drawn], table["lower"][drawn], table["upper"][drawn], color=INK, linewidth=2)
    label = "pooled" if report.copies else "estimate"
    label += f", with its {report.percent} interval" if drawn.any() else ""
    axes.plot(table["estimate"], y, "o", color=INK, label=label)
    if report.per_copy.effects:
        axes.axvline(1 if report.ratio_name else 0, color="black", linewidth=0.7, zorder=0)
    if report.ratio_name:
        decades = np.ptp(np.log10(axes.get_xlim()))
        steps = (1, 1.2, 1.5, 2, 3, 4, 6, 8) if decades < 1 else (1, 2, 5) if decades < 3 else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=steps))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    names = [printable(row[0])[:60] for row in cells]
    axes.set_yticks(y, names, parse_math=False)
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.set_xlabel(report.ratio_name or "estimate")
    values = axes.secondary_yaxis("right")
    values.set_yticks(y, [f"{r[1]}  ({r[3]} to {r[4]})" if r[3] != "-" else r[1] for r in cells])
    for side in (axes, values):
        side.tick_params(axis="y", length=0)
        side.spines[:].set_visible(False)
    axes.spines["bottom"].set_visible(True)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return _titled(figure, report)


def draw_curves(report: Report, curves: pd.DataFrame, time: str, by: str) -> Figure:
    figure, lines = Figure(figsize=(8, 5), layout="constrained"), {}
    axes = figure.subplots()
    for j, (group, curve) in enumerate(curves.groupby("group", sort=False)):
        colour, dashes = series(j).colour, ("-", "--", "-.", ":")[j % 4]
        [lines[group]] = axes.step("time", "estimate", dashes, data=curve, where="post", c=colour)
        # Near 1, noise sends the log-log limit to 0; but a curve is never below its later self.
        limits = curve["time"], curve["lower"][::-1].cummax()[::-1], curve["upper"]
        axes.fill_between(*limits, step="post", color=colour, alpha=0.15, linewidth=0)
    bands = f", with pointwise {report.percent} intervals" * bool(curves["lower"].count())
    axes.set(ylim=(0, 1.02), xmargin=0, ylabel=f"Survival{bands}")
    axes.set_xlabel(printable(time), parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if title := printable(by):
        names = [printable(str(group))[:60] for group in lines]
        legend = axes.legend(lines.values(), names, title=title, frameon=False)
        for text in (legend.get_title(), *legend.get_texts()):
            text.set_parse_math(False)
    return _titled(figure, report)


def _titled(figure: Figure, report: Report) -> Figure:
    facts = report.per_copy.facts
    lines = [printable(facts[key])[:100] for key in TITLE if key in facts] or ["Estimates"]
    lines.append(report.basis)
    if report.support:
        lines += textwrap.wrap(printable(f"Support: {report.support}"), 100)
        lines += textwrap.wrap(printable(report.reason), 100, max_lines=6)
    figure.set_figheight(figure.get_figheight() + 0.17 * (len(lines) - 2))
    figure.suptitle("\n".join(lines), fontsize=10, parse_math=False)
    return figure
