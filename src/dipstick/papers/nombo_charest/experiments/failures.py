"""Why Tₚ fails: the split of lost coverage, and the ablations."""

from dataclasses import replace
from itertools import product

import pandas as pd

from dipstick.papers.nombo_charest.experiments.section import Section, extreme, note, percent
from dipstick.papers.nombo_charest.report import labels
from dipstick.papers.nombo_charest.report.catalogue import Item
from dipstick.papers.nombo_charest.report.figures import against, by_synthesizer, headline_cells
from dipstick.papers.nombo_charest.report.results import CELL, Results, in_order, own_rule, where
from dipstick.papers.nombo_charest.report.verdicts import UNDERCOVERS, coverage_verdicts
from dipstick.render.canvas import canvas, panels
from dipstick.render.numbers import budget, count, number

# The first two are shown where the paper prints the odd ratios that they explain.
CHANGES = {
    "public_bounds": ("Public bounds", "normal"),
    "frozen_seeds": ("Frozen seeds", "binary"),
    "one_fit": ("One fit for all copies", "normal"),
}


def causes(item: Item, results: Results) -> Section:
    rows = where(results.measures, rule="tp")
    shown = headline_cells(rows)
    titles = [*shown, *[""] * len(shown)]
    remark = (
        "Bias costs the difference between bias-eliminated and actual coverage; missed variance "
        "costs what the bias-eliminated coverage lacks of 95%. The two add up to the shortfall. "
        "The split means little for estimates with heavy tails, such as slopes at the least ε, "
        "whose average is no centre: the loss to bias can then be far below zero."
    )
    with canvas(item.title, note(results, rows, remark), 5) as figure:
        axes = panels(figure, titles, len(shown), sharey=True)
        for ax, (loss, cell) in zip(axes, product(labels.LOSSES, shown.values()), strict=True):
            against(ax, by_synthesizer(where(cell, measure=loss)), rows.epsilon)
        for ax, label in zip(axes[:: len(shown)], ("bias", "missed variance"), strict=True):
            ax.set(ylabel=f"Points lost to {label}", ylim=(-12, 103))

    coverage = where(rows, measure="coverage_pct")
    failures = rows.merge(coverage[coverage_verdicts(coverage) == UNDERCOVERS][[*CELL, "estimand"]])
    kinds = failures.estimand.str.startswith("mean").map({True: "means", False: "coefficients"})
    findings = []
    for (name, kind), own in failures.groupby(["synthesizer", kinds], sort=False):
        bias, variance = (where(own, measure=loss) for loss in labels.LOSSES)
        findings.append(
            f"{labels.synthesizer(name)} undercovers in {count(len(bias), 'cell')} of {kind}. On "
            f"average they lose {number(bias.value.mean(), 1)} points to bias and "
            f"{number(variance.value.mean(), 1)} to missed variance (standard errors at "
            f"most {bias.mcse.mean():.1f} and {variance.mcse.mean():.1f})."
        )
    # Every cell's split is in the supplement's tables.
    return Section(figure, findings or ["No cell is shown to undercover."], rows[:0])


def ablations(item: Item, results: Results) -> Section:
    summary = own_rule(where(results.summary, estimand="mean_y1"))
    arms, titles = {}, []
    for variant, (change, simulation) in CHANGES.items():
        changed = where(summary, variant=variant)
        if not changed.empty:
            if simulation not in set(changed.simulation):
                simulation = changed.simulation.iloc[0]
            changed = where(changed, simulation=simulation, m=changed.m.iloc[0])
            same = changed[["simulation", "synthesizer", "epsilon", "m"]].drop_duplicates()
            arms[change] = where(summary, variant="default").merge(same), changed
            titles.append(f"{change}, {simulation} data")
    rows = pd.concat([summary[:0], *(part for pair in arms.values() for part in pair)])
    remark = "The estimand is the mean of Y₁. Dashed lines have the change named above the column."

    with canvas(item.title, note(results, rows, remark), 5) as figure:
        axes = iter(panels(figure, [*titles, *[""] * len(titles)], len(titles)))
        for measure in ("ratio_bias_pct", "coverage_pct"):
            for position, (usual, changed) in enumerate(arms.values()):
                series = by_synthesizer(where(usual, measure=measure)) + [
                    (replace(style, line="--", marker="x"), f"{label}, changed", own)
                    for style, label, own in by_synthesizer(where(changed, measure=measure))
                ]
                against(ax := next(axes), series, changed.epsilon)
                ax.set_ylabel("" if position else labels.MEASURES[measure].label)

    findings = [
        text
        for change, (usual, changed) in arms.items()
        for name in in_order(changed.synthesizer)
        if (
            text := _effect(
                change, where(usual, synthesizer=name), where(changed, synthesizer=name)
            )
        )
    ]
    return Section(figure, findings, rows.drop_duplicates())


def _effect(change: str, usual: pd.DataFrame, changed: pd.DataFrame) -> str:
    """The change at the smallest budget, where noise matters most."""
    both = changed[changed.epsilon.isin(usual.epsilon) & (changed.replications > 1)]
    epsilon = both.epsilon.min()
    moves = []
    for measure, what in (("ratio_bias_pct", "ratio bias"), ("coverage_pct", "coverage")):
        pair = [where(x, epsilon=epsilon, measure=measure).dropna() for x in (usual, both)]
        if not any(side.empty for side in pair):
            moves.append(
                f"{what} goes from {percent(extreme(pair[0]))} to {percent(extreme(pair[1]))}"
            )
    if not moves:
        return ""
    name = labels.synthesizer(changed.synthesizer.iloc[0])
    return f"{change}, {name} at ε = {budget(epsilon)}: {', and '.join(moves)}."
