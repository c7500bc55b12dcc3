"""The pages that say how far a run can be trusted: controls, guarantees, gaps and variants."""

import pandas as pd

from dipstick.papers.nombo_charest.report import labels
from dipstick.papers.nombo_charest.report.catalogue import Item
from dipstick.papers.nombo_charest.report.results import Results, in_order, limits, own_rule, where
from dipstick.papers.nombo_charest.report.tables import plain
from dipstick.papers.nombo_charest.report.verdicts import COVERS, TOO_FEW, coverage_verdicts
from dipstick.render import page
from dipstick.render.numbers import budget, count, number, span
from dipstick.synthesizers.registry import METHODS

FALSE_ALARM = 0.01
FAILS = "fails"
COMPOSITIONS = {"basic": "Basic", "gaussian": "Gaussian", "none": "No budget"}


def _is_control(rows: pd.DataFrame) -> pd.Series:
    control = rows.synthesizer.isin(labels.CONTROLS) & (rows.variant == "default")
    return control & rows.simulation.isin(labels.SIMULATIONS)


def judge_controls(results: Results) -> pd.DataFrame:
    """Each control's coverage, failed if it is too high or too low for any of the cells to be."""
    rows = own_rule(where(results.summary, measure="coverage_pct"))
    rows = rows[_is_control(rows)].sort_values("synthesizer", kind="stable")
    low, high = limits(rows, 1 - FALSE_ALARM / max(len(rows), 1))
    verdicts = coverage_verdicts(rows).where(lambda verdict: verdict == COVERS, TOO_FEW)
    return rows.assign(
        verdict=verdicts.mask((low > labels.NOMINAL) | (high < labels.NOMINAL), FAILS)
    )


def controls_outcome(controls: pd.DataFrame) -> str:
    if controls.empty:
        return "No control has results, so nothing in this run checks the harness."
    failed, shown = ((controls.verdict == verdict).sum() for verdict in (FAILS, COVERS))
    lowest = controls.loc[controls.value.idxmin()]
    return (
        f"The controls cover {span(controls.value, 1)}% in "
        f"{count(len(controls), 'cell')} of {span(controls.replications)} replications (the "
        f"lowest has a 95% interval of {lowest.low:.1f}–{lowest.high:.1f}). "
        + (
            f"Inconsistent with 95%: {count(failed, 'cell')}. Do not trust this run."
            if failed
            else "None is inconsistent with 95%. Shown to be at least 90%: "
            f"{shown} of {len(controls)}."
        )
    )


def controls(item: Item, results: Results) -> str:
    judged = judge_controls(results)
    tones: dict[str, page.Tone] = {COVERS: "good", FAILS: "bad", TOO_FEW: "muted"}
    rows: list[page.Row | str] = []
    for (name, simulation, m), own in judged.groupby(
        ["synthesizer", "simulation", "m"], sort=False
    ):
        copies = f", m = {m}" if m > 1 else ""
        rows.append(f"{labels.synthesizer(name)}{copies}: {labels.simulation(simulation)}")
        rows += [
            [
                labels.sentence(labels.estimand(row.estimand)),
                number(row.value, 1),
                f"{row.low:.1f}–{row.high:.1f}",
                f"{row.replications:,}",
                page.Cell(row.verdict, tone=tones[row.verdict]),
            ]
            for row in own.itertuples()
        ]
    return page.page(
        item.title,
        page.paragraph(controls_outcome(judged)),
        page.table(["Estimand", "Coverage (%)", "95% interval", "Replications", "Verdict"], rows),
        page.note(
            f"{results.setting} The original data's own interval, and Tₚ on copies from a "
            "parametric model without noise, must cover 95%. A cell fails if its exact interval "
            f"excludes 95%, at a level that gives all cells together a {FALSE_ALARM:.0%} chance of "
            "a false alarm. It covers if it does not fail and its one-sided 95% limit is at least "
            "90%."
        ),
    )


def synthesizers(item: Item, results: Results) -> str:
    rows: list[page.Row] = []
    for name in in_order(results.cells.synthesizer):
        method, own = METHODS[name], where(results.cells, synthesizer=name)
        private = page.Cell("Yes", tone="good") if method.private else "No"
        engines = ", ".join(sorted(set(own.engine)))
        composition = COMPOSITIONS[method.composition]
        rows.append([method.label, private, method.guarantee, composition, engines])
    return page.page(
        item.title,
        page.table(
            ["Synthesizer", "Private as run", "Guarantee", "Composition", "Engines"], rows, 5
        ),
        page.note(
            "Composition is how the m copies share the total budget. Under basic composition each "
            "gets ε/m. Under Gaussian composition a copy's noise grows as √m, not m, so part of "
            "such a method's advantage comes from its accounting."
        ),
    )


def missing_outcome(cells: pd.DataFrame) -> str:
    failed, tried = cells.failed.sum(), cells.failed.sum() + cells.ok.sum()
    return (
        f"Skipped: {(cells.skipped > 0).sum():,} of {count(len(cells), 'requested setting')}. "
        f"Failed: {failed:,} of {count(tried, 'attempted replication')}"
        + (
            f", in {count((cells.failed > 0).sum(), 'cell')}; those cells' measures describe only "
            "the replications that succeeded."
            if failed
            else "."
        )
    )


def missing(item: Item, results: Results) -> str:
    cells = results.cells
    gaps = cells[cells.skipped + cells.failed > 0].sort_values(
        "failed", ascending=False, kind="stable"
    )
    rows = [
        [
            labels.synthesizer(cell.synthesizer),
            cell.simulation,
            cell.variant,
            cell.reason,
            budget(cell.epsilon),
            *(f"{n:,}" for n in (cell.m, cell.ok, cell.skipped)),
            page.Cell(f"{cell.failed:,}", tone="bad" if cell.failed else ""),
        ]
        for cell in gaps.itertuples()
    ]
    header = [
        "Synthesizer",
        "Data",
        "Variant",
        "Reason",
        "Total ε",
        "m",
        "Done",
        "Skipped",
        "Failed",
    ]
    table = [page.table(header, rows, labels=4)] if rows else []
    return page.page(item.title, page.paragraph(missing_outcome(cells)), *table)


def variants(item: Item, results: Results) -> str:
    """Every cell outside the paper's tables and the controls' check."""
    summary = results.summary
    extra = summary[~results.is_main(summary) & ~_is_control(summary)]
    blocks = [
        page.folded(f"Variant {variant}", plain(rows))
        for variant, rows in extra.groupby("variant", sort=False)
    ]
    return page.page(item.title, *blocks or [page.paragraph("None was run.")])
