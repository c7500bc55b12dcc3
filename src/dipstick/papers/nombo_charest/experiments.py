"""The figures of the experiments that go beyond the paper.

They ask why Tₚ fails, how many copies to make, whether a test can be trusted, and what happens on a
real table and in small subgroups.
"""

import math
from dataclasses import replace

import pandas as pd

from dipstick.papers.nombo_charest.figures import headline_cells
from dipstick.papers.report import exhibits, labels
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit, Series, arm, by_synthesizer, chart, fill
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results
from dipstick.papers.report.verdicts import COVERS, UNDERCOVERS, shortfall
from dipstick.render import plots
from dipstick.render.canvas import canvas, facets
from dipstick.render.numbers import budget
from dipstick.render.style import series
from dipstick.runs.blocks import CELL

SAY = fill("nombo_charest/experiments.html")
# The first two are shown where the paper prints the odd ratios that they explain.
CHANGES = {
    "public_bounds": ("Public bounds", "normal"),
    "frozen_seeds": ("Frozen seeds", "binary"),
    "one_fit": ("One fit for all copies", "normal"),
}
MOVED = {"ratio_bias_pct": "ratio bias", "coverage_pct": "coverage"}
TRADE_OFF = {"coverage_pct": "Coverage (%)", "relative_width": "Width ÷ original's"}


def causes(item: Item, results: Results) -> Exhibit:
    rows = where(results.measures, rule="tp")
    failing = where(rows, measure="coverage_pct", verdict=UNDERCOVERS)[[*CELL, "estimand"]]
    panels = {
        (f"Points lost to {cause}", title): where(own, measure=loss)
        for loss, cause in zip(labels.LOSSES, ("bias", "missed variance"), strict=True)
        for title, own in headline_cells(rows).items()
    }
    remark = f"{SAY.causes_remark} {results.setting}"
    drawn = chart(item, remark, panels, SAY.causes(rows.merge(failing)))
    for ax in drawn.figure.axes if drawn.figure else ():
        ax.set_ylim(-12, 103)
    return drawn


def ablations(item: Item, results: Results) -> Exhibit:
    summary, arms = where(results.judged, estimand="mean_y1"), {}
    for variant, (change, simulation) in CHANGES.items():
        if not (changed := where(summary, variant=variant)).empty:
            if simulation not in set(changed.simulation):
                simulation = changed.simulation.iloc[0]
            changed = where(changed, simulation=simulation, m=changed.m.iloc[0])
            same = changed[["simulation", "synthesizer", "epsilon", "m"]].drop_duplicates()
            usual = where(summary, variant="default").merge(same)
            arms[f"{change}, {simulation} data"] = pd.concat([usual, changed], ignore_index=True)
    panels = {
        (labels.MEASURES[measure].label, title): where(rows, measure=measure)
        for measure in MOVED
        for title, rows in arms.items()
    }
    remark = f"{SAY.ablations_remark} {results.setting}"
    return chart(item, remark, panels, SAY.ablations(arms, MOVED), _pairs, sharey=False)


def _pairs(rows: pd.DataFrame) -> list[Series]:
    return by_synthesizer(rows[rows.variant == "default"]) + [
        (replace(style, line="--", marker="x"), f"{label}, changed", own)
        for style, label, own in by_synthesizer(rows[rows.variant != "default"])
    ]


def copies(item: Item, results: Results) -> Exhibit:
    rows = where(results.judged, variant="copies")
    panels: dict[tuple[str, str], pd.DataFrame] = {}
    covering = {}
    for _, label, own in by_synthesizer(rows):
        for title, cell in headline_cells(own).items():
            found = {f"{label}\n{name}": where(cell, measure=m) for m, name in TRADE_OFF.items()}
            panels |= {(line, title): part for line, part in found.items()}
            coverage, width = found.values()
            shown = where(coverage, verdict=COVERS)[["epsilon", "m"]]
            covering[title, label] = width.merge(shown).dropna(subset="value")

    def by_budget(part: pd.DataFrame) -> list[Series]:
        epsilons = enumerate(sorted(set(rows.epsilon)))
        return [(series(i), f"ε = {budget(e)}", where(part, epsilon=e)) for i, e in epsilons]

    x, remark = ("m", "Copies m"), f"Each line has one total budget. n = {results.rows:,}."
    return chart(item, remark, panels, SAY.copies(covering), by_budget, x, sharey=False)


def null_slope(item: Item, results: Results) -> Exhibit:
    rows = where(results.summary, variant="null_slope", estimand="slope_y3", measure="coverage_pct")
    errors = shortfall(rows[rows.m.isin([1, results.copies])], 100, "type_one_error_pct")
    rules = {"Tₚ": where(errors, judged=True), "Naive ū": where(errors, rule="naive")}
    panels = {("Type I error (%)", title): own for title, own in rules.items()}
    remark = f"{SAY.null_slope_remark} {results.setting}"
    return chart(item, remark, panels, SAY.null_slope(*rules.values()))


def real_data(item: Item, results: Results) -> Exhibit:
    rows = results.experiment("real_data")
    rows = rows[rows.measure.isin(TRADE_OFF)].dropna(subset="value")
    terms, looks = list(dict.fromkeys(rows.estimand)), labels.looks(rows.synthesizer)
    arms = [*rows.groupby(["synthesizer", "epsilon"], sort=False)]
    measures = {("", TRADE_OFF[name]): own for name, own in rows.groupby("measure")}
    note = exhibits.note(rows, SAY.real_data_remark, results.setting)
    with canvas(item.title, note, 1 + 0.33 * len(terms)) as figure:
        for place, ax in facets(figure, list(measures)).items():
            for i, (key, cells) in enumerate(arms):
                own = cells[cells.index.isin(measures[place].index)]
                y = own.estimand.map(terms.index) + 0.7 * ((i + 0.5) / len(arms) - 0.5)
                plots.intervals(ax, looks[key[0]], arm(*key), y, own.value, own.low, own.high)
            plots.category_axis(ax, [labels.estimand(term) for term in terms])
            exhibits.scale(ax, measures[place], "x")
    return Exhibit(rows, figure, [exhibits.listed(SAY.real_data(arms))])


def subgroup(item: Item, results: Results) -> Exhibit:
    rows = where(results.experiment("subgroup"), estimand="subgroup_mean")
    rows = rows.assign(share=rows.simulation.str.removeprefix("subgroup_").astype(int))
    panels = {
        (name, f"Total ε = {budget(e)}"): where(rows[rows.epsilon.isin([e, math.inf])], measure=m)
        for m, name in TRADE_OFF.items()
        for e in sorted(set(rows.epsilon) - {math.inf}) or [math.inf]
    }
    x = "share", "Subgroup's share of the rows (%)"
    return chart(item, results.setting, panels, SAY.subgroup(rows), x=x)
