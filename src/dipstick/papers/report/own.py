"""The part of the report for a user's own tables and synthesizers."""

from collections import defaultdict

import numpy as np
import pandas as pd

from dipstick.papers.report import checks, exhibits, labels
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results
from dipstick.papers.report.verdicts import COVERS, UNDERCOVERS, shown
from dipstick.render import page
from dipstick.render.canvas import canvas, facets
from dipstick.render.numbers import count, listing, significant, span
from dipstick.render.plots import category_axis
from dipstick.runs.blocks import CELL
from dipstick.runs.methods import METHODS

NOT_PRIVATE = (
    "These results are not private. They are computed from the table itself, without noise, and "
    "they include its own estimates. Share them only if you could share the table."
)
ROLES = {"declared": "Declared analyses", "undeclared": "Undeclared analyses"}
PLOTTED = ("coverage_pct", "relative_width")
COLUMNS = {name: labels.MEASURES[name].label for name in ("bias", *PLOTTED)}
ARM = ["synthesizer", "variant", "epsilon", "m"]


def _select(item: Item, results: Results) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The scenario's cells and its rows with their `role`, and a warning if it is a user's table.

    On a simulation of the paper, a user's function is set beside the others at the same budgets.
    """
    cells = where(results.cells, simulation=item.simulation)
    own = item.simulation in results.config["inference"]["scenarios"]
    if not own:
        functions = cells[~cells.synthesizer.isin(METHODS)]
        cells = cells.merge(functions[["variant", "epsilon", "m"]].drop_duplicates())
    rows = cells[CELL].merge(results.judged[results.judged.measure.isin(COLUMNS)])
    terms = results.table("estimands")[["simulation", "estimand", "role", "truth"]]
    rows = rows.merge(terms, "left").fillna({"role": "declared"})
    rows = exhibits.ordered(rows.assign(arm=[*map(_arm, rows[ARM].to_numpy())]))
    return cells, rows, [page.warning(NOT_PRIVATE)] if own else []


def _arm(values: np.ndarray) -> str:
    synthesizer, variant, epsilon, m = values
    name = exhibits.arm(synthesizer, epsilon) + (f" (m = {m})" if m > 1 else "")
    return name if variant == "default" else f"{name}, {variant}"


def figure(item: Item, results: Results) -> Exhibit:
    cells, rows, warning = _select(item, results)
    rows = rows[rows.measure.isin(PLOTTED)].dropna(subset="value")
    panels = {
        (role.capitalize(), COLUMNS[measure]): own
        for (role, measure), own in rows.groupby(["role", "measure"])
    }
    arms, looks = list(dict.fromkeys(rows.arm)), labels.looks(rows.synthesizer)
    note = "Each marker is one term of an analysis. The table gives their Monte Carlo errors."
    with canvas(item.title, note, rows.role.nunique() * (0.7 + 0.24 * len(arms))) as picture:
        for place, ax in facets(picture, list(panels)).items():
            for name, own in panels[place].groupby("synthesizer"):
                look, y = looks[name], own.arm.map(arms.index)
                ax.plot(own.value, y, look.marker, c=look.colour, alpha=0.7)
            category_axis(ax, arms)
            exhibits.scale(ax, rows[rows.measure.map(COLUMNS) == place[1]], "x")
    lines: list[page.Row | str] = []
    for role, part in rows.groupby("role"):
        lines += [ROLES[role], *(_outcome(*pair) for pair in part.groupby("arm", sort=False))]
    header = ["Synthesizer", "Replications", "Coverage (%)", "Terms that cover", "Undercover"]
    table = [page.table([*header, "Median width ÷ original's"], lines)] if lines else []
    return Exhibit(rows, picture, [*table, *checks.gaps(cells).blocks, *warning])


def _outcome(arm: str, rows: pd.DataFrame) -> page.Row:
    coverage, width = (where(rows, measure=measure) for measure in PLOTTED)
    covering, failing = ((coverage.verdict == word).sum() for word in (COVERS, UNDERCOVERS))
    return [
        arm,
        span(coverage.replications),
        span(coverage.value, 1),
        f"{covering} of {len(coverage)}",
        page.Entry(str(failing), tone="bad" if failing else ""),
        significant(width.value.median()),
    ]


def table(item: Item, results: Results) -> Exhibit:
    _, rows, blocks = _select(item, results)
    columns = {"truth": "True value", **COLUMNS, "runs": "Replications", "verdict": "Verdict"}
    for role, part in rows.groupby("role"):
        entries = []
        for row in part.itertuples():
            found = {row.measure: exhibits.entry(row)}
            if row.measure == "bias":
                # A user's coefficient may be of any size.
                found["bias"] = page.Entry(significant(row.value), found["bias"].detail)
            if row.measure == "coverage_pct":
                found["truth"] = page.Entry(significant(row.truth))
                found["verdict"] = shown(row.verdict)
                found["runs"] = page.Entry(f"{row.replications:,}")
            entries += [(row.arm, (labels.estimand(row.estimand),), *x) for x in found.items()]
        blocks += [page.paragraph("", f"{ROLES[role]}."), page.grid(["Term"], columns, entries)]
    return Exhibit(rows, blocks=[*blocks, page.note(exhibits.LEGEND)])


def answer(item: Item, results: Results) -> str:
    """In a few sentences, under which synthesizers a scenario's declared terms cover."""
    cells, rows, _ = _select(item, results)
    rows = where(rows, measure="coverage_pct", role="declared")
    # A term that no copy could fit has no row, and still counts.
    asked = where(results.table("estimands"), simulation=item.simulation, role="declared")
    terms, groups = len(asked) or rows.estimand.nunique(), defaultdict(list)
    for arm, own in rows[~rows.synthesizer.isin(labels.CONTROLS)].groupby("arm", sort=False):
        covering, failing = ((own.verdict == word).sum() for word in (COVERS, UNDERCOVERS))
        text = f"coverage is shown for {covering} of {count(terms, 'declared term')}"
        text += f", and undercoverage for {failing}" if failing else ""
        text += "; the rest are undecided" if covering + failing < terms else ""
        groups["every declared term covers" if covering == terms else text].append(arm)
    if troubled := labels.in_order(cells.synthesizer[cells.failed + cells.skipped > 0]):
        groups["replications failed or were skipped"] = [*map(labels.synthesizer, troubled)]
    sentences = (f"With {listing(names)}, {text}." for text, names in groups.items())
    return " ".join(sentences) or "Only the controls were run."
