"""What a steward or an analyst has to decide: how many copies, and whether to trust a test."""

from itertools import product

import pandas as pd

from dipstick.papers.nombo_charest.experiments.section import Section, extreme, note, percent, zoom
from dipstick.papers.nombo_charest.report import labels
from dipstick.papers.nombo_charest.report.catalogue import Item
from dipstick.papers.nombo_charest.report.figures import (
    BANDS,
    against,
    by_synthesizer,
    headline_cells,
    replications_note,
)
from dipstick.papers.nombo_charest.report.results import (
    Results,
    in_order,
    own_rule,
    shortfall,
    where,
)
from dipstick.papers.nombo_charest.report.verdicts import COVERS, coverage_verdicts
from dipstick.render import plots
from dipstick.render.canvas import canvas, panels
from dipstick.render.numbers import budget, significant
from dipstick.render.style import series

TRADE_OFF = ("coverage_pct", "interval_width")


def copies(item: Item, results: Results) -> Section:
    rows = own_rule(where(results.summary, variant="copies"))
    first = rows[rows.synthesizer.isin(in_order(rows.synthesizer)[:1])]
    shown, epsilons = headline_cells(first), sorted(set(first.epsilon))
    remark = f"The total budget is fixed along each line. n = {results.rows:,}."
    with canvas(item.title, f"{remark} {BANDS} {replications_note(first)}", 5) as figure:
        axes = panels(figure, [*shown, *[""] * len(shown)], len(shown))
        for ax, (measure, cell) in zip(axes, product(TRADE_OFF, shown.values()), strict=True):
            own = where(cell, measure=measure)
            lines = [
                (series(i), f"ε = {budget(e)}", where(own, epsilon=e))
                for i, e in enumerate(epsilons)
            ]
            against(ax, lines, first.m, "Copies m")
            if measure == "coverage_pct":
                zoom(ax, own)
        for ax, measure in zip(axes[:: len(shown)], TRADE_OFF, strict=True):
            ax.set_ylabel(labels.MEASURES[measure].label)

    findings = []
    for title, cell in shown.items():
        coverage, width = (where(cell, measure=measure) for measure in TRADE_OFF)
        covering = width.merge(coverage[coverage_verdicts(coverage) == COVERS][["epsilon", "m"]])
        choices = [
            f"at ε = {budget(epsilon)}, {_narrowest(where(covering, epsilon=epsilon))}"
            for epsilon in sorted(set(cell.epsilon))
        ]
        if choices:
            lead = f"{title}. The narrowest interval that is shown to cover"
            findings.append(f"{lead}: {'; '.join(choices)}.")
    return Section(figure, findings, rows)


def _narrowest(widths: pd.DataFrame) -> str:
    if widths.empty:
        return "none"
    best = extreme(widths)
    value, low, high = map(significant, (best.value, best.low, best.high))
    return f"m = {best.m}, width {value} ({low} to {high})"


def null_slope(item: Item, results: Results) -> Section:
    rows = where(results.summary, variant="null_slope", estimand="slope_y3")
    rows = rows[rows.m.isin([1, results.copies])]
    errors = shortfall(where(rows, measure="coverage_pct"), 100, "type_one_error_pct")
    rules = {"Tₚ": own_rule(errors), "Naive ū": where(errors, rule="naive")}
    remark = "A test at 5% rejects when the interval excludes zero. The controls have no budget."
    with canvas(item.title, note(results, rows, remark), 3) as figure:
        axes = panels(figure, list(rules), sharey=True)
        for ax, own in zip(axes, rules.values(), strict=True):
            against(ax, by_synthesizer(own), rows.epsilon)
            plots.reference(ax, 100 - labels.NOMINAL, "Nominal 5%")
        axes[0].set(ylabel="Type I error (%)", ylim=(-2, None))

    findings = []
    for name in in_order(rows.synthesizer):
        if name not in labels.CONTROLS:
            tp, naive = (
                extreme(where(own, synthesizer=name), highest=True) for own in rules.values()
            )
            findings.append(
                f"{labels.synthesizer(name)}: the highest rate with Tₚ is {percent(tp)}, at "
                f"ε = {budget(tp.epsilon)}; with the naive ū it is {percent(naive)}."
            )
    return Section(figure, findings, rows)
