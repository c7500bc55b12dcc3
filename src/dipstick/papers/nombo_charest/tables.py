"""The paper's tables: panels of synthesizers by ε, with the published values among ours."""

from typing import Any

import pandas as pd

from dipstick.papers.nombo_charest.comparison import KEY
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.papers.report import labels
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.catalogue import Item, Panel
from dipstick.papers.report.exhibits import Exhibit, entry, fill, ordered
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results, controls
from dipstick.render import page
from dipstick.render.numbers import budget, count, number, significant, span

PLAIN = ("bias", "mc_variance", "ratio_bias_pct", "coverage_pct", "interval_width")
PRINTED = ["published", "published_mcse", "difference_low", "difference_high", "margin"]


def grid(item: Item, results: Results) -> Exhibit:
    cells = where(results.main(results.cells), simulation=item.simulation)
    printed = results.comparison.rename(columns={"verdict": "agreement"})
    printed = printed[[*KEY, *PRINTED, "printed_under", "agreement"]]
    rows = where(results.measures.merge(printed, "outer"), simulation=item.simulation)
    parts = [(panel, _rows(panel, rows)) for panel in item.panels]
    data = pd.concat(own for _, own in parts)
    columns = {e: f"ε = {budget(e)}" for e in sorted({*cells.epsilon, *data.epsilon})}
    return Exhibit(data, blocks=[SAY.panels(parts, data, ordered(cells), columns, results)])


def _rows(panel: Panel, rows: pd.DataFrame) -> pd.DataFrame:
    """In the order of the synthesizers, and within each of the rules."""
    rows = where(rows, estimand=panel.estimand, measure=panel.measure)
    order = [(name, rule) for name in labels.in_order(rows.synthesizer) for rule in panel.rules]
    return pd.DataFrame(order, columns=["synthesizer", "rule"], dtype=str).merge(rows)


def compared(row: Any, factor: int) -> page.Entry:
    """Our value, with the paper's beneath it if it prints one."""
    ours = page.Entry(v.NOT_RUN, tone="muted") if pd.isna(row.replications) else entry(row, factor)
    if pd.isna(row.published):
        return ours
    published, *errors = (factor * getattr(row, column) for column in PRINTED)
    hint = "The paper's standard error {}; difference {} to {}; margin {}"
    hint = "" if row.agreement == v.NOT_RUN else hint.format(*(significant(e, 2) for e in errors))
    decimals = 1 if row.measure == "coverage_pct" else 2
    return v.beside(ours, number(published, decimals), row.agreement, hint)


def replications(cell: Any, counts: pd.Series) -> page.Entry:
    """`counts` are those of the table's own estimands. Another may have failed more often."""
    if (counts := counts.dropna()).empty:
        tone: page.Tone = "bad" if cell.failed else "muted"
        return page.Entry("failed" if cell.failed else "skipped", tone=tone, hint=cell.reason)
    if lost := cell.ok + cell.failed - int(counts.min()):
        return page.Entry(span(counts), count(lost, "failure"), "warn", cell.reason)
    return page.Entry(span(counts))


def variants(item: Item, results: Results) -> Exhibit:
    """Every cell of the paper's study that is outside its tables and the controls' check."""
    rows = results.judged[results.judged.measure.isin(PLAIN)]
    rows = rows.drop(results.main(rows).index).drop(controls(rows).index)
    rows = rows[rows.simulation.isin(SIMULATIONS)]
    columns = {measure: labels.MEASURES[measure].label for measure in PLAIN}
    return Exhibit(rows, blocks=[SAY.variants(rows, columns)])


def published(item: Item, results: Results) -> Exhibit:
    return Exhibit(results.comparison, blocks=[SAY.published(results.comparison)])


SAY = fill("nombo_charest/exhibits.html", compared, replications)
