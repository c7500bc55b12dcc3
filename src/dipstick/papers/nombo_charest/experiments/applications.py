"""Beyond three simulated columns: a real table, and small subgroups."""

import math

from dipstick.papers.nombo_charest.experiments.choices import TRADE_OFF
from dipstick.papers.report import labels, marks
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import extreme, where
from dipstick.papers.report.item import Item
from dipstick.papers.report.results import Results
from dipstick.render import page, plots
from dipstick.render.canvas import canvas, facets
from dipstick.render.numbers import budget, significant, span


def real_data(item: Item, results: Results) -> Exhibit:
    rows = results.experiment("real_data")
    rows = rows[rows.measure.isin(TRADE_OFF)].dropna(subset="value")
    terms, looks = list(dict.fromkeys(rows.estimand)), labels.looks(rows.synthesizer)
    arms = [*rows.groupby(["synthesizer", "epsilon"], sort=False)]
    remark = (
        "The RAND Corporation's table, in the public domain as shipped with statsmodels, is "
        "resampled as a population. The linear model is of log visits to a doctor, the logistic "
        "one of any visit."
    )
    measures = {("", TRADE_OFF[name]): own for name, own in rows.groupby("measure")}
    note = marks.note(rows, remark, results.setting)
    with canvas(item.title, note, 1 + 0.33 * len(terms)) as figure:
        for place, ax in facets(figure, list(measures)).items():
            for i, (key, cells) in enumerate(arms):
                own = cells[cells.index.isin(measures[place].index)]
                y = own.estimand.map(terms.index) + 0.7 * ((i + 0.5) / len(arms) - 0.5)
                plots.intervals(ax, looks[key[0]], marks.arm(*key), y, own.value, own.low, own.high)
            plots.category_axis(ax, [labels.estimand(term) for term in terms])
            marks.scale(ax, measures[place], "x")

    findings = []
    for key, cells in arms:
        coverage, width = (where(cells, measure=measure) for measure in TRADE_OFF)
        lowest = extreme(coverage)
        findings.append(
            f"{marks.arm(*key)}: the lowest coverage is {marks.percent(lowest)}, for "
            f"{labels.estimand(lowest.estimand)}. Widths are {span(width.value, 2)} times the "
            "original data's."
        )
    return Exhibit(rows, figure, [page.bullets(findings)])


def subgroup(item: Item, results: Results) -> Exhibit:
    rows = where(results.experiment("subgroup"), estimand="subgroup_mean")
    rows = rows.assign(share=rows.simulation.str.removeprefix("subgroup_").astype(int))
    panels = {
        (name, f"Total ε = {budget(e)}"): where(rows[rows.epsilon.isin([e, math.inf])], measure=m)
        for m, name in TRADE_OFF.items()
        for e in sorted(set(rows.epsilon) - {math.inf}) or [math.inf]
    }
    findings = []
    for key, own in rows.groupby(["synthesizer", "epsilon"], sort=False):
        coverage, width = (where(own, measure=m).sort_values("share") for m in TRADE_OFF)
        ends = [
            f"A subgroup of {coverage.share.iloc[end]}% has coverage "
            f"{marks.percent(coverage.iloc[end])}, at {significant(width.value.iloc[end], 2)} "
            "times the original's width."
            for end in (-1, 0)[: len(coverage)]
        ]
        findings.append(f"{marks.arm(*key)}. {' '.join(ends)}")
    x = "share", "Subgroup's share of the rows (%)"
    return marks.chart(item, results.setting, panels, findings, x=x)
