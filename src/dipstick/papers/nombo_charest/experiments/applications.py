"""Beyond three simulated columns: a real table, and small subgroups."""

from itertools import product

import numpy as np
from matplotlib.axes import Axes

from dipstick.papers.nombo_charest.experiments.choices import TRADE_OFF
from dipstick.papers.nombo_charest.experiments.section import Section, extreme, note, percent
from dipstick.papers.nombo_charest.report import labels
from dipstick.papers.nombo_charest.report.catalogue import Item
from dipstick.papers.nombo_charest.report.figures import against, by_synthesizer
from dipstick.papers.nombo_charest.report.results import Results, in_order, own_rule, where
from dipstick.render import plots
from dipstick.render.canvas import canvas, panels
from dipstick.render.numbers import budget, significant


def real_data(item: Item, results: Results) -> Section:
    rows = own_rule(where(results.summary, variant="real_data"))
    rows = rows[rows.m.isin([1, results.copies])]
    terms = list(dict.fromkeys(rows.estimand))
    arms = [
        (style, label + ("" if np.isinf(epsilon) else f", ε = {budget(epsilon)}"), cells)
        for style, label, own in by_synthesizer(rows)
        for epsilon, cells in own.groupby("epsilon")
    ]
    remark = (
        "The table, as shipped with statsmodels, is resampled as a population. The linear model is "
        "of log visits to a doctor, the logistic one of any visit."
    )
    with canvas(item.title, note(results, rows, remark), 1 + 0.3 * len(terms)) as figure:
        axes = panels(figure, [labels.MEASURES[name].label for name in TRADE_OFF], sharey=True)
        for (ax, measure), (i, (style, label, cells)) in product(
            zip(axes, TRADE_OFF, strict=True), enumerate(arms)
        ):
            own = where(cells, measure=measure)
            y = own.estimand.map(terms.index) + 0.7 * ((i + 0.5) / len(arms) - 0.5)
            plots.intervals(ax, style, label, y, own.value, own.low, own.high)
        plots.category_axis(axes[0], [labels.estimand(term) for term in terms])
        plots.reference(axes[0], labels.NOMINAL, "Nominal 95%", vertical=True)
        plots.log_axis(axes[1], "x")

    findings = []
    original = where(rows, synthesizer="original", measure="interval_width").set_index("estimand")
    for _, label, cells in arms:
        lowest = extreme(where(cells, measure="coverage_pct"))
        term = labels.estimand(lowest.estimand)
        text = f"{label}: the lowest coverage is {percent(lowest)}, for {term}."
        if lowest.synthesizer != "original" and not original.empty:
            width = where(cells, measure="interval_width").set_index("estimand")
            ratio = width.value / original.value
            text += f" Widths are {ratio.min():.2f} to {ratio.max():.2f} times the original's."
        findings.append(text)
    return Section(figure, findings, rows)


def _one_range(axes: list[Axes]) -> None:
    ends = [end for ax in axes for end in ax.get_ylim()]
    for ax in axes:
        ax.set_ylim(min(ends), max(ends))


def subgroup(item: Item, results: Results) -> Section:
    rows = own_rule(where(results.summary, variant="subgroup", estimand="subgroup_mean"))
    rows = rows[rows.m.isin([1, results.copies])]
    shares = rows.assign(share=rows.simulation.str.removeprefix("subgroup_").astype(int))
    epsilons = sorted(set(rows.epsilon) - {np.inf}) or [np.inf]
    titles = [f"Total ε = {budget(epsilon)}" for epsilon in epsilons]
    with canvas(item.title, note(results, rows), 5) as figure:
        axes = panels(figure, [*titles, *[""] * len(titles)], len(titles))
        for ax, (measure, epsilon) in zip(axes, product(TRADE_OFF, epsilons), strict=True):
            own = where(shares[shares.epsilon.isin([epsilon, np.inf])], measure=measure)
            against(ax, by_synthesizer(own), shares.share, "Subgroup's share of the rows (%)")
            ax.invert_xaxis()
        for row in (axes[: len(titles)], axes[len(titles) :]):
            _one_range([ax for ax in row if ax.lines])
        for ax, measure in zip(axes[:: len(titles)], TRADE_OFF, strict=True):
            ax.set_ylabel(labels.MEASURES[measure].label)

    findings = []
    for name in in_order(rows.synthesizer):
        for epsilon, own in where(shares, synthesizer=name).groupby("epsilon"):
            coverage, width = (where(own, measure=m).sort_values("share") for m in TRADE_OFF)
            ends = [
                f"at {coverage.share.iloc[end]}% of rows, coverage {percent(coverage.iloc[end])} "
                f"and width {significant(width.value.iloc[end], 2)}"
                for end in (-1, 0)[: len(coverage)]
            ]
            at = "" if np.isinf(epsilon) else f", ε = {budget(epsilon)}"
            findings.append(f"{labels.synthesizer(name)}{at}: {'; '.join(ends)}.")
    return Section(figure, findings, rows)
