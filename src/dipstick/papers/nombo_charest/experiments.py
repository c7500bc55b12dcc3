"""The figures of the experiments that go beyond the paper.

They ask why Tₚ fails, how many copies to make, whether a test can be trusted, and what happens on a
real table and in small subgroups.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from dipstick.papers.nombo_charest.figures import headline_cells
from dipstick.papers.report import exhibits, labels
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit, Series, arm, by_synthesizer, chart, percent
from dipstick.papers.report.frames import extreme, where
from dipstick.papers.report.results import Results
from dipstick.papers.report.verdicts import COVERS, UNDERCOVERS, shortfall
from dipstick.render import page, plots
from dipstick.render.canvas import canvas, facets
from dipstick.render.numbers import budget, count, listing, number, significant, span
from dipstick.render.style import series
from dipstick.runs.blocks import CELL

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
    remark = (
        "Bias costs the gap between coverage and the coverage of the estimates' own mean. Missed "
        "variance costs what the second lacks of 95%. The split means little for estimates with "
        "heavy tails, such as slopes at the least ε, whose mean is no centre. Losses below −12 "
        f"points lie off the chart. {results.setting}"
    )
    failing = rows.merge(
        where(rows, measure="coverage_pct", verdict=UNDERCOVERS)[[*CELL, "estimand"]]
    )
    kinds = failing.estimand.str.startswith("mean").map({True: "means", False: "coefficients"})
    findings = []
    for (name, kind), own in failing.groupby(["synthesizer", kinds], sort=False):
        bias, variance = (where(own, measure=loss) for loss in labels.LOSSES)
        findings.append(
            f"{labels.synthesizer(name)} undercovers in {count(len(bias), 'case')} of {kind}. On "
            f"average they lose {number(bias.value.mean(), 1)} points to bias and "
            f"{number(variance.value.mean(), 1)} to missed variance (standard errors at "
            f"most {bias.mcse.mean():.1f} and {variance.mcse.mean():.1f})."
        )
    panels = {
        (f"Points lost to {cause}", title): where(own, measure=loss)
        for loss, cause in zip(labels.LOSSES, ("bias", "missed variance"), strict=True)
        for title, own in headline_cells(rows).items()
    }
    drawn = chart(item, remark, panels, findings or ["No case is shown to undercover."])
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
    remark = "The estimand is the mean of Y₁. Dashed lines have the change named above the column."
    findings = (text for title, rows in arms.items() for text in _effects(title, rows))
    return chart(item, f"{remark} {results.setting}", panels, findings, _pairs, sharey=False)


def _pairs(rows: pd.DataFrame) -> list[Series]:
    return by_synthesizer(rows[rows.variant == "default"]) + [
        (replace(style, line="--", marker="x"), f"{label}, changed", own)
        for style, label, own in by_synthesizer(rows[rows.variant != "default"])
    ]


def _effects(change: str, rows: pd.DataFrame) -> Iterator[str]:
    """The change at each synthesizer's smallest budget, where noise matters most."""
    for name, own in rows[rows.replications > 1].groupby("synthesizer", sort=False):
        usual, changed = own[own.variant == "default"], own[own.variant != "default"]
        epsilon = changed.epsilon[changed.epsilon.isin(usual.epsilon)].min()
        moves = []
        for measure, what in MOVED.items():
            pair = [where(x, epsilon=epsilon, measure=measure).dropna() for x in (usual, changed)]
            if not any(side.empty for side in pair):
                before, after = (percent(extreme(side)) for side in pair)
                moves.append(f"{what} goes from {before} to {after}")
        if moves:
            yield f"{change}: for {arm(name, epsilon)}, {', and '.join(moves)}."


def copies(item: Item, results: Results) -> Exhibit:
    rows = where(results.judged, variant="copies")
    panels: dict[tuple[str, str], pd.DataFrame] = {}
    findings = []
    for _, label, own in by_synthesizer(rows):
        for title, cell in headline_cells(own).items():
            found = {f"{label}\n{name}": where(cell, measure=m) for m, name in TRADE_OFF.items()}
            panels |= {(line, title): part for line, part in found.items()}
            coverage, width = found.values()
            covering = width.merge(where(coverage, verdict=COVERS)[["epsilon", "m"]])
            best = [
                f"m = {extreme(part).m} at ε = {budget(epsilon)}"
                for epsilon, part in covering.dropna(subset="value").groupby("epsilon")
            ]
            findings.append(
                f"{title}, with {label}: of the intervals that are shown to cover, the narrowest "
                f"come from {listing(best)}."
                if best
                else f"{title}, with {label}: no interval is shown to cover."
            )

    def by_budget(part: pd.DataFrame) -> list[Series]:
        epsilons = enumerate(sorted(set(rows.epsilon)))
        return [(series(i), f"ε = {budget(e)}", where(part, epsilon=e)) for i, e in epsilons]

    remark = f"The total budget is fixed along each line. n = {results.rows:,}."
    return chart(item, remark, panels, findings, by_budget, ("m", "Copies m"), sharey=False)


def null_slope(item: Item, results: Results) -> Exhibit:
    rows = where(results.summary, variant="null_slope", estimand="slope_y3", measure="coverage_pct")
    errors = shortfall(rows[rows.m.isin([1, results.copies])], 100, "type_one_error_pct")
    rules = {"Tₚ": where(errors, judged=True), "Naive ū": where(errors, rule="naive")}
    findings = []
    for name in labels.in_order(errors.synthesizer):
        if name not in labels.CONTROLS:
            tp, naive = (extreme(where(own, synthesizer=name), True) for own in rules.values())
            findings.append(
                f"With {labels.synthesizer(name)}, Tₚ's highest rate is {percent(tp)}, at "
                f"ε = {budget(tp.epsilon)}. The naive ū's is {percent(naive)}."
            )
    remark = (
        "The predictor is correlated with the outcome only through another predictor. A test at 5% "
        f"rejects when the interval excludes zero. The controls have no budget. {results.setting}"
    )
    panels = {("Type I error (%)", title): own for title, own in rules.items()}
    return chart(item, remark, panels, findings)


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
    note = exhibits.note(rows, remark, results.setting)
    with canvas(item.title, note, 1 + 0.33 * len(terms)) as figure:
        for place, ax in facets(figure, list(measures)).items():
            for i, (key, cells) in enumerate(arms):
                own = cells[cells.index.isin(measures[place].index)]
                y = own.estimand.map(terms.index) + 0.7 * ((i + 0.5) / len(arms) - 0.5)
                plots.intervals(ax, looks[key[0]], arm(*key), y, own.value, own.low, own.high)
            plots.category_axis(ax, [labels.estimand(term) for term in terms])
            exhibits.scale(ax, measures[place], "x")

    findings = []
    for key, cells in arms:
        coverage, width = (where(cells, measure=measure) for measure in TRADE_OFF)
        lowest = extreme(coverage)
        findings.append(
            f"{arm(*key)}: the lowest coverage is {percent(lowest)}, for "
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
            f"{percent(coverage.iloc[end])}, at {significant(width.value.iloc[end], 2)} "
            "times the original's width."
            for end in (-1, 0)[: len(coverage)]
        ]
        findings.append(f"{arm(*key)}. {' '.join(ends)}")
    x = "share", "Subgroup's share of the rows (%)"
    return chart(item, results.setting, panels, findings, x=x)
