"""The leaderboard as the report shows it: coverage against width, the ranking, and who leads."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dipstick.papers.leaderboard.scores import ranking
from dipstick.papers.leaderboard.standings import CONTESTS, EPSILON, Score, of_origin
from dipstick.papers.leaderboard.tables import SOURCES
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.labels import NOMINAL, looks
from dipstick.papers.report.results import Results
from dipstick.render import page, plots
from dipstick.render.canvas import canvas, panels
from dipstick.render.numbers import budget, number, span
from dipstick.render.style import Look

MANY_FAILED = 25  # percent
ROLES = ("declared", "battery")
RANKED = CONTESTS | {
    "Failed, declared": Score("declared", "failed_pct", 1),
    "Type I, declared": Score("declared", "type_1_error_pct", 1),
    "Coverage, other undeclared": Score("undeclared", "success_pct", 1),
    "Two-way error": Score("undeclared", "two_way_error", 3),
}
IN_GROUPS = {
    "Covered (%)": Score("undeclared", "coverage_pct", 1),
    "Width": Score("undeclared", "width_ratio", 2),
    "Share (%)": Score("undeclared", "share_pct", 1),
}
BATTERY = {
    "Covered (%)": Score("battery", "coverage_pct", 1),
    "Terms under 75% (%)": Score("battery", "badly_covered_pct", 1),
    "Width": Score("battery", "width_ratio", 2),
    "Failed (%)": Score("battery", "failed_pct", 1),
}


def _points(ax: Axes, rows: pd.DataFrame, styles: dict[str, Look]) -> None:
    for name, look in styles.items():
        found = rows[rows.synthesizer == name].set_index("measure")
        if "coverage_pct" in found.index:
            x, y = found.loc["width_ratio"], found.loc["coverage_pct"]
            ax.vlines(x.value, y.value - 2 * y.mcse, y.value + 2 * y.mcse, look.colour, lw=0.8)
            marks: dict[str, Any] = {"c": look.colour, "marker": look.marker, "ms": 6, "ls": ""}
            fill = "white" if found.value["failed_pct"] > MANY_FAILED else look.colour
            ax.plot(x.value, y.value, mfc=fill, **marks)
            ax.plot([], [], label=name, **marks)
    plots.reference(ax, NOMINAL, f"{NOMINAL:g}%")
    plots.log_axis(ax, "x")
    ax.set_ylim(-3, 103)


def _scatter(title: str, rows: pd.DataFrame) -> Figure:
    tables = [name for name in SOURCES if name in set(rows.scenario)]
    counts = rows[rows.measure == "success_pct"].replications
    note = (
        f"Total ε = {budget(rows.epsilon.iloc[0])}. The best place is on the dashed line, at the "
        "left. Coverage is the mean over a table's terms, and width their median, as a multiple "
        f"of the original's. Bars are two Monte Carlo errors, from {span(counts)} replications. An "
        f"open marker means that over {MANY_FAILED}% of the terms got no interval."
    )
    styles = looks(sorted(set(rows.synthesizer)))
    with canvas(title, note, 4.4) as figure:
        axes = panels(figure, [*tables, *[""] * len(tables)], len(tables), sharey=True)
        for at, ax in enumerate(axes):
            role, table = ROLES[at // len(tables)], tables[at % len(tables)]
            _points(ax, rows[(rows.scenario == table) & (rows.analyses == role)], styles)
            widths = rows.value[(rows.scenario == table) & (rows.measure == "width_ratio")]
            ax.set_xlim(0.8 * min([1, *widths]), 1.4 * max([4, *widths]))
            if role == ROLES[-1]:
                ax.set_xlabel("Width")
            if table == tables[0]:
                ax.set_ylabel(f"{role.capitalize()}: covered (%)")
    return figure


def _entry(rows: pd.DataFrame, score: Score) -> page.Entry | str:
    for row in score.of(rows).itertuples():
        error = "" if pd.isna(row.mcse) else f"± {number(row.mcse, score.decimals)}"
        return page.Entry(number(row.value, score.decimals), error)
    return "–"


def _table(sections: Iterable[tuple[Any, pd.DataFrame]], columns: dict[str, Score]) -> Markup:
    """Each section has its title, and then each method's means over its tables."""
    rows: list[page.Row | str] = []
    for title, board in sections:
        rows.append(title)
        for name, own in ranking(board.assign(group="all")).groupby("synthesizer", sort=False):
            entries = (_entry(own, score) for score in columns.values())
            rows.append([name, str(own.tables.max()), str(own.replications.max()), *entries])
    return page.table(["Method", "Tables", "Replications in all", *columns], rows)


def _leaders(shown: pd.DataFrame) -> Iterator[str]:
    """The best on each count, among the methods that ran on the most tables."""
    ranked = ranking(shown[~shown.synthesizer.isin(of_origin("control"))])
    for what, score in CONTESTS.items():
        rows = score.of(ranked).query("tables == tables.max()")
        best = rows.sort_values("value", ascending=score.sign < 0).head(2).itertuples()
        if named := [f"{row.synthesizer} ({number(row.value, score.decimals)})" for row in best]:
            yield f"{what}: {', then '.join(named)}."


def _blocks(board: pd.DataFrame, shown: pd.DataFrame) -> Iterator[Markup]:
    if leaders := list(_leaders(shown)):
        yield page.paragraph(f"At total ε = {budget(shown.epsilon.iloc[0])}:", "Who leads.")
        yield page.bullets(leaders)
    yield page.paragraph(
        "Methods are ranked on the declared analyses, which they are told. The battery is forty "
        "others, drawn at random. Coverage is in percent, and a failed fit is a miss. Each figure "
        "is a mean over tables, with its Monte Carlo error, so compare only methods that ran on as "
        "many. The k-marginal score is NIST's, and at most 1,000. Errors of marginals are total "
        "variation distances, and the AUC is that of a classifier trained on a copy and tested on "
        "real rows. The controls grid and grid_fine are the original's own rows on the grids of "
        "aim and aim_fine, without noise: what they lose is the grid's doing."
    )
    budgets = board[board.group == "all"].groupby("epsilon")
    yield _table(((f"Total ε = {budget(epsilon)}", rows) for epsilon, rows in budgets), RANKED)
    if len(groups := shown[(shown.group != "all") & (shown.analyses != "battery")]):
        table = _table(groups.groupby(groups.scenario + ": " + groups.group), IN_GROUPS)
        yield page.folded("An undeclared analysis within each minority and majority", table)
    if len(battery := shown[shown.analyses == "battery"]):
        table = _table(battery.groupby(battery.group.str.capitalize()), BATTERY)
        yield page.folded("The battery of undeclared analyses, by kind", table)


def exhibit(item: Item, results: Results) -> Exhibit:
    board = pd.read_csv(results.folder / "leaderboard.csv")
    on_tables = board[board.scenario.isin(list(SOURCES))]
    measured = on_tables[on_tables.measure == "coverage_pct"]
    if measured.empty:
        return Exhibit(board, None, [page.paragraph("No public table gave an interval.")])
    nearest = min(measured.epsilon, key=lambda epsilon: abs(epsilon - EPSILON))
    # The original spends no budget, and stands beside the others at any ε.
    shown = on_tables[on_tables.epsilon.isin([nearest, math.inf])].assign(epsilon=nearest)
    figure = _scatter(item.title, shown[shown.group == "all"])
    return Exhibit(board, figure, list(_blocks(on_tables, shown)))
