"""What the catalogue's items are drawn with, and how each is written with its numbers.

Rows of the summary become curves or a table's entries here, and words in the templates.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dipstick.experiment.measures import binomial
from dipstick.files import write_text
from dipstick.papers.report import labels, verdicts
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.frames import extreme, how_many, where
from dipstick.papers.report.results import Results
from dipstick.render import page, plots
from dipstick.render.canvas import canvas, facets, save, unframed
from dipstick.render.numbers import budget, count, listing, number, significant, span
from dipstick.render.style import Look
from dipstick.render.text import inert_csv
from dipstick.runs.methods import METHODS

NOTHING = "This run has no results for it."
BANDS = (
    "Bands and bars are 95% Monte Carlo intervals, exact for coverage; open markers rest on fewer "
    f"than {labels.FEW} replications."
)
Series = tuple[Look, str, pd.DataFrame]


@dataclass(frozen=True)
class Exhibit:
    """What a drawing function gives."""

    data: pd.DataFrame
    figure: Figure | None = None
    blocks: Sequence[str] = ()
    """A table and its notes, or what is to be said beneath the figure."""
    description: str = ""
    """The figure for a reader who cannot see it, where its title says too little."""


def as_csv(data: pd.DataFrame) -> str:
    return inert_csv(data, float_format="%.7g")


def exhibit(item: Item, results: Results) -> Exhibit:
    draw = getattr(import_module(item.module), item.draw.partition(":")[2])
    return draw(item, results.disparity if item.study == "disparity" else results)


def write(item: Item, results: Results) -> None:
    drawn, stem = exhibit(item, results), results.folder / item.stem
    csv, blocks = as_csv(drawn.data), [*drawn.blocks]
    if drawn.figure:
        save(drawn.figure, stem)
        picture, note = unframed(drawn.figure, Path(f"{stem}.svg").read_bytes())
        shown = [page.image(picture, drawn.description or item.shows), page.note(note)]
        blocks = [*(shown if drawn.figure.axes else [page.paragraph(NOTHING)]), *blocks]
    link = page.download(f"The numbers of {item.label} as CSV", f"{item.name}.csv", csv.encode())
    write_text(f"{stem}.csv", csv)
    write_text(f"{stem}.html", page.page(item.title, *blocks, page.note(link)))


def by_synthesizer(rows: pd.DataFrame) -> list[Series]:
    return [
        (look, labels.synthesizer(name), where(rows, synthesizer=name))
        for name, look in labels.looks(rows.synthesizer).items()
    ]


def ordered(rows: pd.DataFrame) -> pd.DataFrame:
    """Sorted by synthesizer as legends list them, and then by variant, ε and m."""
    rank = labels.in_order(rows.synthesizer).index
    rows = rows.sort_values(["variant", "epsilon", "m"], kind="stable")
    return rows.sort_values("synthesizer", key=lambda names: names.map(rank), kind="stable")


def against(ax: Axes, series: Iterable[Series], grid: pd.Series, name: str = "Total ε") -> None:
    """Draw one measure of each series' rows against the column that `grid` comes from."""
    series = [(style, label, rows.dropna(subset="value")) for style, label, rows in series]
    series = [(style, label, rows) for style, label, rows in series if not rows.empty]
    at = plots.epsilon_axis(ax, grid, name)
    # Series step aside, so that intervals at one budget do not hide each other.
    steps = (np.arange(len(series)) - (len(series) - 1) / 2) * min(0.11, 0.55 / len(series))
    for step, (style, label, rows) in zip(steps, series, strict=True):
        rows = rows.sort_values(grid.name)
        x, few = rows[grid.name].map(at) + step, rows.replications < labels.FEW
        plots.curve(ax, style, label, x, rows.value, rows.low, rows.high, few)


def scale(ax: Axes, rows: pd.DataFrame, which: str = "y") -> None:
    """Give an axis the range, the scale and the reference line of these rows' measure."""
    measure, limit = labels.MEASURES[rows.measure.iloc[0]], getattr(ax, f"set_{which}lim")
    if measure.target is not None:
        name = "Nominal 95%" if measure.scale == "share" else ""
        plots.reference(ax, measure.target, name, vertical=which == "x")
    positive = rows.value[(rows.value > 0) & np.isfinite(rows.value)]
    if measure.scale == "share":
        lowest = min(rows.low.min(), labels.NOMINAL - 10)
        limit(lowest - 0.03 * (100 - lowest), 100 + 0.03 * (100 - lowest))
    elif measure.scale == "positive" and not positive.empty:
        # The values set the range: the interval from two replications can span ten decades.
        decades = np.log10([*positive, *filter(None, [measure.target])])
        pad = max(0.06 * np.ptp(decades), (0.7 - np.ptp(decades)) / 2, 0.1)
        limit(10 ** (decades.min() - pad), 10 ** (decades.max() + pad))
        plots.log_axis(ax, which)


def note(rows: pd.DataFrame, *remarks: str) -> str:
    counts = [f"{label} {span(own.replications)}" for _, label, own in by_synthesizer(rows)]
    return " ".join([*remarks, BANDS, f"Replications: {'; '.join(counts) or 'none'}."])


def chart(
    item: Item,
    remark: str,
    panels: Mapping[tuple[str, str], pd.DataFrame],
    findings: str = "",
    series: Callable[[pd.DataFrame], list[Series]] = by_synthesizer,
    x: tuple[str, str] = ("epsilon", "Total ε"),
    sharey: bool = True,
) -> Exhibit:
    """A grid of curves, from the rows for each (axis label, title). Empty panels are dropped.

    `findings` are the items of the list that follows it.
    """
    data = pd.concat(panels.values()) if panels else pd.DataFrame(columns=["synthesizer"])
    shown = {place: rows for place, rows in panels.items() if rows.value.notna().any()}
    lines = len({line for line, _ in shown})
    with canvas(item.title, note(data, remark), min(0.8 + 2.1 * lines, 7.2)) as figure:
        for (line, title), ax in facets(figure, list(shown), sharey).items():
            against(ax, series(shown[line, title]), data[x[0]], x[1])
            alike = [rows for place, rows in shown.items() if place[0] == line]
            scale(ax, pd.concat(alike) if sharey else shown[line, title])
    return Exhibit(data, figure, [listed(findings)])


def listed(items: str) -> Markup:
    return Markup("<ul>{}</ul>").format(items) if items else Markup()


def entry(row: Any, factor: int = 1) -> page.Entry:
    """A row of the summary in a table: the value, and its Monte Carlo error beneath."""
    measure = labels.MEASURES[row.measure]
    value, mcse = row.value * factor, row.mcse * factor
    decimals = 2 if factor != 1 else measure.decimals
    text = significant(value) if decimals is None else number(value, decimals)
    share = measure.scale == "share"
    detail = f"{row.low:.1f}–{row.high:.1f}" if share else f"({significant(mcse, 2)})"
    tone: page.Tone = "muted" if row.replications < labels.FEW else ""
    return page.Entry(text, "" if math.isnan(value) else detail, tone)


def percent(row: Any) -> str:
    """A row of the summary in a sentence, with its 95% Monte Carlo interval."""
    return "{}% ({} to {})".format(*(number(x, 1) for x in (row.value, row.low, row.high)))


def arm(synthesizer: str, epsilon: float) -> str:
    """A synthesizer with its budget, if it takes one."""
    return labels.synthesizer(synthesizer) + (
        "" if math.isinf(epsilon) else f" at ε = {budget(epsilon)}"
    )


def fill(name: str, /, *functions: Callable[..., Any], **context: object) -> Any:
    """A template of dipstick.papers. `str` gives its text, and its macros are attributes.

    It can call `functions` by their names, beside those that all of these templates know.
    """
    functions += (arm, by_synthesizer, entry, percent, extreme, how_many, where)
    functions += (binomial, budget, count, listing, number, significant, span)
    known = {function.__name__: function for function in functions} | context
    return page.macros(f"papers/{name}", labels=labels, verdicts=verdicts, METHODS=METHODS, **known)
