"""The front page of the inference study. Every finding is computed from the results."""

from collections.abc import Iterator

import pandas as pd

from dipstick.papers.nombo_charest.report import checks, comparison, labels, verdicts
from dipstick.papers.nombo_charest.report.results import CELL, Results, in_order, limits, where
from dipstick.papers.nombo_charest.report.verdicts import (
    COVERS,
    TOO_FEW,
    UNDERCOVERS,
    coverage_verdicts,
)
from dipstick.render import page
from dipstick.render.numbers import count, span
from dipstick.synthesizers.registry import METHODS

TITLE = "Do combining rules give valid intervals from private synthetic data?"
QUESTION = (
    "An analyst who gets m synthetic copies of a table can fit a model to each and combine the "
    "fits into one interval. The rules for this were derived without differential privacy. Nombo "
    "and Charest (2024) asked whether they still hold when the copies come from differentially "
    "private synthesizers. This is an independent rerun of their simulation study."
)
COUNTS = (
    "A cell is one estimand in one setting (a simulation, synthesizer and ε). Cells share original "
    "samples, so the counts are descriptive. A cell undercovers if its exact 99.7% interval lies "
    "below 95%, and covers if it does not and its one-sided 95% limit is at least 90%. "
    "Otherwise it is undecided: there are too few replications."
)


def findings(results: Results, figure: bytes) -> str:
    """The page, around the headline `figure` as SVG."""
    coverage = where(results.measures, measure="coverage_pct", rule="tp")
    coverage = coverage.assign(verdict=coverage_verdicts(coverage))
    published = verdicts.compare(results)
    controls = checks.judge_controls(results)
    blocks = [
        page.paragraph(QUESTION, "Question."),
        page.paragraph(_method(results), "Method."),
        page.image(figure, "Coverage of the intervals against the privacy budget"),
        page.heading("Findings"),
        *_warnings(results, controls),
    ]
    if not coverage.empty:
        blocks += [
            page.paragraph(_coverage(coverage), "Does Tₚ cover?"),
            _coverage_table(coverage),
            page.note(COUNTS),
            *(page.paragraph(text, "Why not?") for text in _causes(results, coverage)),
            *(page.paragraph(text, "Which rule?") for text in _rules(results)),
        ]
    blocks += [
        page.paragraph(comparison.outcome(published), "Does it match the paper?"),
        comparison.tally_table(published),
        page.note(comparison.RULE),
        page.paragraph(checks.controls_outcome(controls), "Is the harness right?"),
        page.paragraph(_privacy(results), "Are the synthesizers private?"),
        page.paragraph(checks.missing_outcome(results.cells), "What is missing?"),
    ]
    return page.page(TITLE, *blocks)


def _method(results: Results) -> str:
    return (
        f"Each replication draws n = {results.rows:,} rows from a population with known means and "
        "regression coefficients: normal, skewed or binary. A synthesizer is fitted "
        f"m = {results.copies} times, sharing a total budget ε, and gives one copy each time. The "
        "estimate is the copies' mean q̄. With ū their mean variance and b the variance between "
        "them, four rules estimate its variance: Tₚ = ū + b/m, with Reiter's t interval; "
        "Tₛ = ū(1 + 1/m); Tₛ(PPD) = ū(1 + 2/m); and the naive ū. Over the replications we measure "
        "bias, ratio bias (estimated over true variance) and the coverage of 95% intervals."
    )


def _warnings(results: Results, controls: pd.DataFrame) -> Iterator[str]:
    if (controls.verdict == checks.FAILS).any():
        yield page.warning(checks.controls_outcome(controls))
    cells = results.main(results.cells)
    done = cells.ok[cells.ok > 0]
    if done.empty:
        yield page.warning("No synthesizer has a successful replication in the paper's set-up.")
    elif done.min() < verdicts.PAPER_REPLICATIONS:
        few = (done < labels.FEW).sum()
        yield page.warning(
            f"This run (preset {results.config['preset']}) has {span(done)} replications a "
            f"setting, where the paper has {verdicts.PAPER_REPLICATIONS:,}."
            + (
                f" With fewer than {labels.FEW}, as in {few} of its {len(done)} settings, only a "
                "gross failure can show."
                if few
                else ""
            )
        )


def _coverage(coverage: pd.DataFrame) -> str:
    counts = coverage.verdict.value_counts()
    text = (
        f"Of {count(len(coverage), 'cell')}, it covers in {counts.get(COVERS, 0):,}, undercovers "
        f"in {counts.get(UNDERCOVERS, 0):,} and is undecided in {counts.get(TOO_FEW, 0):,}."
    )
    worst = where(coverage, verdict=UNDERCOVERS).sort_values("high", kind="stable")
    for row in worst.head(1).itertuples():
        text += (
            f" The clearest failure is {labels.synthesizer(row.synthesizer)}'s, for the "
            f"{labels.estimand(row.estimand)} in {labels.simulation(row.simulation)} at "
            f"ε = {row.epsilon:,.10g}: {row.value:.1f}% (95% interval "
            f"{row.low:.1f}–{row.high:.1f}, {count(row.replications, 'replication')})."
        )
    return text


def _coverage_table(coverage: pd.DataFrame) -> str:
    kinds = coverage.estimand.str.startswith("mean").map({True: "Means", False: "Regression"})
    rows: list[page.Row | str] = []
    for kind, cells in coverage.groupby(kinds):
        rows.append(kind)
        for name in in_order(cells.synthesizer):
            own = where(cells, synthesizer=name)
            counts = (str((own.verdict == v).sum()) for v in (COVERS, UNDERCOVERS, TOO_FEW))
            observed = span(own.value)
            rows.append([labels.synthesizer(name), span(own.replications), observed, *counts])
    header = ["Cells of Tₚ", "Replications", "Coverage (%)", "Cover", "Undercover", "Undecided"]
    return page.table(header, rows)


def _causes(results: Results, coverage: pd.DataFrame) -> Iterator[str]:
    failures = where(coverage, verdict=UNDERCOVERS)[[*CELL, "estimand"]]
    if not failures.empty:
        centred = where(results.measures, measure="bias_eliminated_coverage_pct", rule="tp")
        counts = coverage_verdicts(centred.merge(failures)).value_counts()
        yield (
            f"With the bias taken away, {counts.get(COVERS, 0):,} of the "
            f"{count(len(failures), 'undercovering cell')} would cover: there, bias is to blame. "
            f"Still undercovering: {counts.get(UNDERCOVERS, 0):,}, where the copies miss part of "
            f"the estimate's variance. Undecided: {counts.get(TOO_FEW, 0):,}."
        )


def _rules(results: Results) -> Iterator[str]:
    ratios = where(results.measures, measure="ratio_bias_pct").dropna(subset="value")
    ratios = ratios[ratios.replications >= labels.FEW]
    if not ratios.empty:
        low, high = limits(ratios, verdicts.DIFFERENCE_LEVEL)

        def per_rule(wrong: object) -> str:
            counts = ratios.rule[wrong].value_counts()
            return ", ".join(f"{s} in {counts.get(rule, 0):,}" for rule, s in labels.RULES.items())

        yield (
            f"Among the {count(len(where(ratios, rule='tp')), 'cell')} with at least {labels.FEW} "
            f"replications, the variance is understated beyond Monte Carlo error (99.7%) by "
            f"{per_rule(high < 100)}; it is overstated by {per_rule(low > 100)}."
        )


def _privacy(results: Results) -> str:
    ran = [METHODS[name] for name in in_order(results.cells.synthesizer)]
    private = [method.label for method in ran if method.private]
    others = [m.label for m in ran if not m.private and m.name not in labels.CONTROLS]
    return (
        f"With their nominal guarantee, as run: {', '.join(private) or 'none'}. Without it: "
        f"{', '.join(others) or 'none'}. Check 4 gives the reasons."
    )
