"""What the coverage study finds, in words for the article, and whether its goal is met."""

from collections.abc import Iterator

import pandas as pd

from dipstick.papers.report import exhibits, labels
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results
from dipstick.papers.report.verdicts import limits
from dipstick.render import page
from dipstick.render.numbers import count, listing, number, significant, span
from dipstick.runs.blocks import CELL
from dipstick.runs.methods import METHODS

MOST_FAILURES = 0.05
"""The share of its estimands in which a synthesizer may undercover and still be advised."""
REPLICATIONS = 1000
LEAST_EPSILON, AVERAGE, FLOOR = 0.5, 93.5, 92.0
REAL_EPSILON, REAL_FLOOR = 2.0, 90.0
GOAL = (
    f"We set private synthesizers a goal, judged over {REPLICATIONS:,} replications. For all means "
    f"and slopes of the three simulations at total ε ≥ {LEAST_EPSILON:g}, one should average at "
    f"least {AVERAGE:g}% coverage, with no case significantly below a floor of {FLOOR:g}% (exact, "
    f"one-sided at 5%). On the RAND table at ε = {REAL_EPSILON:g}, the floor is {REAL_FLOOR:g}%."
)
GOALS = "synthesizer data cells replications average mcse_at_most lowest below_floor verdict"


def coverage(results: Results) -> pd.DataFrame:
    return where(results.measures, measure="coverage_pct", judged=True)


def outcome(rows: pd.DataFrame) -> str:
    covers, under = ((rows.verdict == word).sum() for word in (v.COVERS, v.UNDERCOVERS))
    if not covers + under:
        return f"the replications are too few to judge any of {count(len(rows), 'case')}"
    text = f"the intervals cover in {covers:,} of {count(len(rows), 'case')}"
    text += f" and undercover in {under:,}" if under else ""
    return text + ("; the rest are undecided" if covers + under < len(rows) else "")


def answers(results: Results) -> Iterator[tuple[str, str, str]]:
    """A question, its answer, and the item that shows it."""
    rows, parts = coverage(results), []
    for private, own in rows.groupby(rows.synthesizer.map(labels.is_private)):
        names = listing(map(labels.synthesizer, labels.in_order(own.synthesizer)))
        kind = "whose privacy guarantee holds" if private else "that are not private as run"
        parts.append(f"With the synthesizers {kind} ({names}), {outcome(own)}.")
    if parts:
        yield "Do the intervals cover?", " ".join(parts), "coverage"

    failing = where(rows, verdict=v.UNDERCOVERS)[[*CELL, "estimand", "rule"]]
    if not failing.empty:
        centred = where(results.measures, measure="bias_eliminated_coverage_pct").merge(failing)
        cured, still = ((centred.verdict == word).sum() for word in (v.COVERS, v.UNDERCOVERS))
        text = (
            f"Of the {count(len(failing), 'case')} that undercover, {cured:,} would cover if the "
            f"copies' bias were taken away. Another {still:,} would still undercover, because the "
            "copies share an error that their spread cannot show."
        )
        if rest := len(failing) - cured - still:
            text += f" For the other {rest:,}, the replications are too few to say."
        yield "Why do they fail?", text, "causes"

    ratios = where(results.measures, measure="ratio_bias_pct").dropna(subset="value")
    ratios = ratios[ratios.replications >= labels.FEW]
    if not ratios.empty:
        under, over = (
            where(ratios, verdict=w).rule.tolist() for w in (v.UNDERSTATED, v.OVERSTATED)
        )
        others = [f"{under.count(r):,} ({name})" for r, name in labels.RULES.items() if r != "tp"]
        text = (
            f"Of {count(len(where(ratios, rule='tp')), 'case')} with at least {labels.FEW} "
            f"replications, Tₚ understates the variance in {under.count('tp'):,} and overstates it "
            f"in {over.count('tp'):,}. The three rules that ignore the spread between copies "
            f"understate it in {listing(others)}."
        )
        yield "Which rule gets the variance right?", text, "table_3"


def scoreboard(results: Results) -> str:
    rows: list[page.Row] = []
    widths = where(results.measures, measure="relative_width", judged=True)
    for _, label, own in exhibits.by_synthesizer(coverage(results)):
        name = own.synthesizer.iloc[0]
        private = "yes" if labels.is_private(name) else "no"
        counts = (
            str((own.verdict == w).sum()) for w in (v.COVERS, v.UNDERCOVERS, v.FEW_REPLICATIONS)
        )
        width = significant(where(widths, synthesizer=name).value.median(), 2)
        rows.append([label, private, *counts, width, span(own.replications)])
    header = ["Synthesizer", "Private", "Cover", "Undercover", "Undecided", "Median width"]
    return page.table([*header, "Replications"], rows, 2)


def advice(results: Results) -> Iterator[str]:
    """A sentence on each private synthesizer, at the budgets that the goal speaks of."""
    rows = coverage(results).loc[lambda rows: rows.epsilon >= LEAST_EPSILON]
    for _, label, own in exhibits.by_synthesizer(
        rows[rows.synthesizer.map(labels.is_private).astype(bool)]
    ):
        if (own.verdict == v.UNDERCOVERS).mean() > MOST_FAILURES:
            word = "cannot be relied on here"
        elif (own.verdict == v.COVERS).mean() > 0.5:
            word = "is a sound choice here"
        else:
            word = "has too few replications for advice"
        yield page.paragraph(
            f"On the {listing(dict.fromkeys(own.simulation))} data at a total ε of "
            f"{LEAST_EPSILON:g} or more, {outcome(own)}. Their average coverage is "
            f"{own.value.mean():.1f}%, over {span(own.replications)} replications.",
            f"{label} {word}.",
        )


def goals(results: Results) -> str:
    rows = [
        (
            labels.synthesizer(row.synthesizer),
            row.data,
            v.shown(row.verdict),
            page.Entry(number(row.average, 1), f"(≤ {number(row.mcse_at_most, 1)})"),
            number(row.lowest, 1),
            f"{row.below_floor} of {row.cells}",
            f"{row.replications:,}",
        )
        for row in results.table("goals").itertuples()
    ]
    header = ["Synthesizer", "Data", "Goal", "Average (%)", "Lowest (%)", "Below the floor"]
    return page.table([*header, "Replications"], rows, 3) if rows else ""


def judge_goals(results: Results) -> pd.DataFrame:
    """A row for each private synthesizer on the simulations, and one on the real table."""
    coverage = where(results.summary, measure="coverage_pct", rule="tp", m=results.copies)
    simulated = results.main(coverage[coverage.epsilon >= LEAST_EPSILON]).query(
        "estimand != 'intercept'"
    )
    real = where(coverage, variant="real_data", epsilon=REAL_EPSILON)
    rows = []
    for name in (name for name, method in METHODS.items() if method.private):
        if not (cells := where(simulated, synthesizer=name)).empty:
            misses = int((limits(cells, 0.9)[1] < FLOOR).sum())
            rows.append(_goal_row(cells, misses, not misses and cells.value.mean() >= AVERAGE))
        if not (cells := where(real, synthesizer=name)).empty:
            misses = int((cells.value < REAL_FLOOR).sum())
            rows.append(_goal_row(cells, misses, not misses))
    return pd.DataFrame(rows, columns=GOALS.split())


def _goal_row(cells: pd.DataFrame, misses: int, met: bool) -> tuple:
    fewest = cells.replications.min()
    verdict = v.FEW_REPLICATIONS if fewest < REPLICATIONS else v.MET if met else v.MISSED
    data = ", ".join(dict.fromkeys(cells.simulation))
    figures = cells.value.mean(), cells.mcse.mean(), cells.value.min(), misses
    return cells.synthesizer.iloc[0], data, len(cells), fewest, *figures, verdict
