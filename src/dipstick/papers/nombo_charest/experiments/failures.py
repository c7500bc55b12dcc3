"""Why Tₚ fails: the split of lost coverage, and the ablations."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from dipstick.papers.claims.verdicts import UNDERCOVERS
from dipstick.papers.nombo_charest.report.figures import headline_cells
from dipstick.papers.report import labels
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import extreme, where
from dipstick.papers.report.item import Item
from dipstick.papers.report.marks import Series, arm, by_synthesizer, chart, percent
from dipstick.papers.report.results import CELL, Results
from dipstick.render.numbers import count, number

# The first two are shown where the paper prints the odd ratios that they explain.
CHANGES = {
    "public_bounds": ("Public bounds", "normal"),
    "frozen_seeds": ("Frozen seeds", "binary"),
    "one_fit": ("One fit for all copies", "normal"),
}
MOVED = {"ratio_bias_pct": "ratio bias", "coverage_pct": "coverage"}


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
