"""The tables that say how far a run can be trusted: controls, guarantees, gaps and provenance."""

import pandas as pd

from dipstick.papers.report import exhibits, labels
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit, fill
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results
from dipstick.papers.report.results import controls as control_rows
from dipstick.render.numbers import significant, span

SAY = fill("report/templates/checks.html")


def control_coverage(results: Results) -> pd.DataFrame:
    return control_rows(where(results.judged, measure="coverage_pct"))


def controls(item: Item, results: Results) -> Exhibit:
    rows = control_coverage(results).sort_values("synthesizer", kind="stable")
    return Exhibit(rows, blocks=[SAY.controls(rows)])


def synthesizers(item: Item, results: Results) -> Exhibit:
    engines = results.cells.groupby("synthesizer").engine.unique()
    rows = pd.DataFrame(
        {"synthesizer": name, "engines": ", ".join(sorted(engines[name]))} | results.describe(name)
        for name in labels.in_order(results.cells.synthesizer)
    )
    return Exhibit(rows, blocks=[SAY.synthesizers(rows)])


def gaps(cells: pd.DataFrame) -> Exhibit:
    """The cells with a skipped or failed replication or with a warning, and their messages."""
    troubled = cells[(cells.skipped + cells.failed > 0) | (cells.reason + cells.warning != "")]
    troubled = troubled.sort_values("failed", ascending=False, kind="stable")
    return Exhibit(troubled, blocks=[SAY.gaps(troubled, cells)])


def missing(item: Item, results: Results) -> Exhibit:
    return gaps(results.cells)


def provenance(cells: pd.DataFrame, unit: str) -> Exhibit:
    """`cells` has a row a cell: its synthesizer, `runs`, seconds, and its devices and commits."""

    def distinct(texts: pd.Series) -> str:
        return ", ".join(sorted({part for text in texts for part in text.split("; ")} - {""}))

    rows = []
    for _, label, own in exhibits.by_synthesizer(cells[cells.runs > 0]):
        made = distinct(own.device), distinct(own.commit) or "unknown"
        hours = significant(own.seconds.sum() / 3600, 2)
        rows.append([label, *made, len(own), span(own.runs), hours])
    header = ["Synthesizer", "Device", "Commits", "Cells", f"{unit} a cell", "Hours"]
    data = pd.DataFrame(rows, columns=header)
    return Exhibit(data, blocks=[SAY.computed(data)])


def computed(item: Item, results: Results) -> Exhibit:
    cells = results.cells
    return provenance(cells.assign(runs=cells.ok + cells.failed), "Replications")
