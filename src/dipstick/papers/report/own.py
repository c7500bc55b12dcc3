"""The figure and the table of each of a user's own tables, and of a user's own synthesizer."""

import pandas as pd

from dipstick.papers.report import checks, exhibits, glossary, labels
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import where
from dipstick.papers.report.prose import fill
from dipstick.papers.report.results import Results
from dipstick.papers.report.terms import KEY, terms
from dipstick.render.canvas import canvas, facets
from dipstick.render.plots import category_axis
from dipstick.runs.methods import METHODS

SAY = fill("report/templates/own.html")


def _select(item: Item, results: Results) -> pd.DataFrame:
    """On a simulation, a user's function is set beside the others at the same budgets."""
    rows = where(terms(results), simulation=item.simulation)
    if item.simulation not in results.config["inference"]["scenarios"]:
        functions = rows[~rows.synthesizer.isin(METHODS)]
        rows = rows.merge(functions[["variant", "epsilon", "m"]].drop_duplicates())
    return rows.assign(arm=[*map(exhibits.arm, rows.method, rows.epsilon)])


def figure(item: Item, results: Results) -> Exhibit:
    rows = _select(item, results)
    found = rows.dropna(subset="value")
    widths = found.assign(value=found.width, measure="relative_width")
    plotted = {"Coverage (%)": found, "Width ÷ the original data's": widths}
    panels = {
        (role.capitalize(), title): own
        for title, part in plotted.items()
        for role, own in part.groupby("role")
    }
    arms, looks = list(dict.fromkeys(rows.arm)), labels.looks(rows.synthesizer)
    with canvas(item.title, SAY.remark, rows.role.nunique() * (0.7 + 0.24 * len(arms))) as picture:
        for place, ax in facets(picture, list(panels)).items():
            for name, own in panels[place].groupby("synthesizer"):
                look, y = looks[name], own.arm.map(arms.index)
                ax.plot(own.value, y, look.marker, c=look.colour, alpha=0.7)
            category_axis(ax, arms)
            exhibits.scale(ax, plotted[place[1]], "x")
    gaps = checks.gaps(results.cells.merge(rows[KEY[:-1]].drop_duplicates())).blocks
    public = glossary.table(item.simulation, results)
    return Exhibit(rows, picture, [SAY.outcomes(rows), *gaps, "" if public else SAY.not_private()])


def table(item: Item, results: Results) -> Exhibit:
    bias = where(results.judged, measure="bias").set_index(KEY)[["value", "mcse"]]
    rows = _select(item, results).join(bias.add_prefix("bias_"), on=KEY)
    public = glossary.table(item.simulation, results)
    return Exhibit(rows, blocks=["" if public else SAY.not_private(), SAY.every_term(rows)])
