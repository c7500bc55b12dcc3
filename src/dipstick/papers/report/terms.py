"""Each term's coverage and width in each cell, including those that got no interval.

A user's own table, or own synthesizer, has a figure and a table of them.
"""

import numpy as np
import pandas as pd

from dipstick.checks.verdicts import MOST_FAILURES
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.papers.report import checks, exhibits, labels
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit, fill
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results
from dipstick.render.canvas import canvas, facets
from dipstick.render.plots import category_axis
from dipstick.runs.blocks import CELL
from dipstick.runs.methods import METHODS

SAY = fill("report/templates/own.html")
KEY = [*CELL, "estimand"]


def terms(results: Results) -> pd.DataFrame:
    """`value` is the coverage in the `replications` that gave an interval, out of those `tried`."""
    built_in = [(name, term) for name in SIMULATIONS for term in SIMULATIONS[name].estimands]
    asked = pd.DataFrame(built_in, columns=["simulation", "estimand"]).assign(role="declared")
    asked = pd.concat([results.table("estimands"), asked])
    asked = asked[asked.role != "fidelity"].drop_duplicates(["simulation", "estimand"])
    cells = results.cells[CELL].assign(tried=results.cells.ok + results.cells.failed)
    rows = cells.assign(method=_methods(cells, results.copies)).merge(asked)
    widths = where(results.judged, measure="relative_width").set_index(KEY).value.rename("width")
    rows = rows.merge(where(results.judged, measure="coverage_pct"), "left").join(widths, on=KEY)
    made = rows.replications.fillna(0).astype(int)
    lacking = [rows.tried == 0, made == 0, rows.tried - made > MOST_FAILURES * rows.tried]
    verdict = np.select(lacking, [v.SKIPPED, v.NO_INTERVAL, v.FITS_FAIL], rows.verdict.fillna(""))
    return exhibits.ordered(rows.assign(replications=made, verdict=verdict))


def _methods(cells: pd.DataFrame, copies: int) -> list[str]:
    """A variant is named only where the same table was also run in another way."""
    several = cells.groupby("simulation").variant.transform("nunique") > 1
    return [
        labels.synthesizer(cell.synthesizer)
        + (f", {cell.variant.replace('_', ' ')}" if varied and cell.variant != "default" else "")
        + (f", m = {cell.m}" if cell.m not in (1, copies) else "")
        for cell, varied in zip(cells.itertuples(), several, strict=True)
    ]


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
    return Exhibit(rows, picture, [SAY.outcomes(rows), *gaps, SAY.unless_public(item, results)])


def table(item: Item, results: Results) -> Exhibit:
    bias = where(results.judged, measure="bias").set_index(KEY)[["value", "mcse"]]
    rows = _select(item, results).join(bias.add_prefix("bias_"), on=KEY)
    return Exhibit(rows, blocks=[SAY.unless_public(item, results), SAY.every_term(rows)])
