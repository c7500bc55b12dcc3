"""The paper's tables: panels of synthesizers by ε."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from dipstick.papers.nombo_charest.report import labels
from dipstick.papers.nombo_charest.report.catalogue import Item, Panel
from dipstick.papers.nombo_charest.report.results import Results, in_order, own_rule, where
from dipstick.render import page
from dipstick.render.numbers import budget, count, number, significant
from dipstick.synthesizers.registry import METHODS

LEGEND = (
    "Beneath each value is its Monte Carlo standard error in brackets or, for a coverage, its "
    f"exact 95% interval. Grey italics rest on fewer than {labels.FEW} replications; "
    "a dash marks what cannot be computed. A blank cell was not run."
)
PLAIN = ("bias", "mc_variance", "ratio_bias_pct", "coverage_pct", "interval_width")
DEFINITIONS = {
    "ratio_bias_pct": "Ratio bias is the mean estimated variance as a percentage of the Monte "
    "Carlo variance: 100 is unbiased.",
    "coverage_pct": "Coverage is the share of 95% intervals that hold the true value.",
    "bias_eliminated_coverage_pct": "Bias-eliminated coverage is the share that hold the mean "
    "estimate instead.",
    "coverage_lost_to_bias_pct": "The points lost to bias are the difference between the two; "
    "those lost to missed variance are what the bias-eliminated coverage lacks of 95%.",
}


def entry(row: Any, factor: int = 1) -> page.Cell:
    """A row of the summary as a table's cell: the value, and its Monte Carlo error beneath."""
    measure = labels.MEASURES[row.measure]
    value, mcse = row.value * factor, row.mcse * factor
    decimals = 2 if factor != 1 else measure.decimals
    text = significant(value) if decimals is None else number(value, decimals)
    if math.isnan(value):
        detail = ""
    elif measure.scale == "share":
        detail = f"{row.low:.1f}–{row.high:.1f}"
    else:
        detail = f"({significant(mcse, 2)})"
    return page.Cell(text, detail, "muted" if row.replications < labels.FEW else "")


def budget_headings(epsilons: list[float]) -> list[str]:
    return [("" if i else "ε = ") + budget(epsilon) for i, epsilon in enumerate(epsilons)]


def composition_note(synthesizers: pd.Series) -> str:
    gaussian = [
        METHODS[name].label
        for name in in_order(synthesizers)
        if METHODS[name].composition == "gaussian"
    ]
    if not gaussian:
        return "The copies share the total ε by basic composition."
    return (
        f"The copies share the total ε by Gaussian composition for {' and '.join(gaussian)}, and "
        "by basic composition otherwise."
    )


def grid(item: Item, results: Results) -> str:
    cells = where(results.main(results.cells), simulation=item.simulation)
    if cells.empty:
        return page.page(item.title, page.paragraph("No synthesizer ran in the paper's set-up."))
    measures = where(results.measures, simulation=item.simulation)
    epsilons = sorted(set(cells.epsilon))
    by_rule = any(len(panel.rules) > 1 for panel in item.panels)

    def line(name: str, rule: str, entries: dict[float, page.Cell]) -> page.Row:
        return [name, *([rule] if by_rule else []), *(entries.get(e, "") for e in epsilons)]

    rows: list[page.Row | str] = []
    for panel in item.panels:
        found = where(measures, estimand=panel.estimand, measure=panel.measure)
        # A relative bias does not exist where the truth is zero.
        if not found.empty:
            rows += [panel.title, *(line(*parts) for parts in _panel(panel, found, cells))]
    rows.append("Replications")
    for name in in_order(cells.synthesizer):
        counts = {c.epsilon: _replications(c) for c in where(cells, synthesizer=name).itertuples()}
        rows.append(line(labels.synthesizer(name), "", counts))

    header = ["Synthesizer", *(["Rule"] if by_rule else []), *budget_headings(epsilons)]
    shown = {panel.measure for panel in item.panels}
    defined = [text for measure, text in DEFINITIONS.items() if measure in shown]
    note = " ".join([results.setting, composition_note(cells.synthesizer), *defined, LEGEND])
    return page.page(item.title, page.table(header, rows, 1 + by_rule), page.note(note))


def plain(rows: pd.DataFrame) -> str:
    """Any rows of the summary, one line to a cell, in a block for each simulation and arm."""
    rows = own_rule(rows[rows.measure.isin(PLAIN)])
    blocks: dict[str, dict[tuple[str, ...], dict[str, page.Cell]]] = {}
    for row in rows.sort_values(["simulation", "m", "epsilon"], kind="stable").itertuples():
        where_from = labels.simulation(row.simulation)
        arm = f"{labels.synthesizer(row.synthesizer)}, variant {row.variant}: {where_from}"
        facts = (
            labels.estimand(row.estimand),
            budget(row.epsilon),
            str(row.m),
            f"{row.replications:,}",
        )
        blocks.setdefault(arm, {}).setdefault(facts, {})[row.measure] = entry(row)
    lines: list[page.Row | str] = []
    for arm, cells in blocks.items():
        lines.append(arm)
        lines += [[*facts, *(found.get(m, "") for m in PLAIN)] for facts, found in cells.items()]
    measures = (labels.MEASURES[measure].label for measure in PLAIN)
    table = page.table(["Estimand", "Total ε", "m", "Replications", *measures], lines)
    return table + page.note(f"Intervals are Tₚ's, or the original data's own. {LEGEND}")


def _panel(
    panel: Panel, found: pd.DataFrame, cells: pd.DataFrame
) -> Iterator[tuple[str, str, dict[float, page.Cell]]]:
    entries: dict[tuple[str, str], dict[float, page.Cell]] = {}
    for row in found.itertuples():
        entries.setdefault((row.synthesizer, row.rule), {})[row.epsilon] = entry(row, panel.factor)
    for name in in_order(cells.synthesizer):
        for position, rule in enumerate(panel.rules):
            label = "" if position else labels.synthesizer(name)
            yield label, labels.RULES.get(rule, ""), entries.get((name, rule), {})


def _replications(cell: Any) -> page.Cell:
    if not cell.ok:
        tone: page.Tone = "bad" if cell.failed else "muted"
        return page.Cell("failed" if cell.failed else "skipped", tone=tone, hint=cell.reason)
    failures = count(cell.failed, "failure") if cell.failed else ""
    return page.Cell(f"{cell.ok:,}", failures, "warn" if cell.failed else "", cell.reason)
