"""The tables that say how far a run can be trusted: controls, guarantees, gaps and provenance."""

from textwrap import shorten

import pandas as pd

from dipstick.papers.report import exhibits, labels
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import extreme, where
from dipstick.papers.report.results import Results
from dipstick.papers.report.results import controls as control_rows
from dipstick.papers.report.verdicts import COVERS, FAILS, FALSE_ALARM, shown
from dipstick.render import page
from dipstick.render.numbers import budget, count, significant, span
from dipstick.runs.methods import METHODS

COMPOSITIONS = {"basic": "Basic", "gaussian": "Gaussian", "zcdp": "zCDP", "none": "No budget"}
OUTSIDE = "A function from outside dipstick, which vouches for no guarantee of its own."


def control_coverage(results: Results) -> pd.DataFrame:
    return control_rows(where(results.judged, measure="coverage_pct"))


def controls_outcome(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "No control has results on the paper's simulations, so nothing checks the harness."
    failed, covering = ((rows.verdict == verdict).sum() for verdict in (FAILS, COVERS))
    return (
        f"The controls cover {span(rows.value, 1)}% in {count(len(rows), 'case')} of "
        f"{span(rows.replications)} replications; the lowest is {exhibits.percent(extreme(rows))}. "
    ) + (
        f"They are inconsistent with 95% in {count(failed, 'case')}. Do not trust this run."
        if failed
        else f"None is inconsistent with 95%, and {covering} are shown to cover."
    )


def controls(item: Item, results: Results) -> Exhibit:
    rows = control_coverage(results).sort_values("synthesizer", kind="stable")
    lines: list[page.Row | str] = []
    for (name, simulation, m), own in rows.groupby(["synthesizer", "simulation", "m"], sort=False):
        lines.append(f"{labels.synthesizer(name)}, m = {m}: {labels.simulation(simulation)}")
        lines += [
            [
                labels.estimand(r.estimand),
                exhibits.entry(r),
                f"{r.replications:,}",
                shown(r.verdict),
            ]
            for r in own.itertuples()
        ]
    header = ["Estimand", "Coverage (%)", "Replications", "Verdict"]
    note = page.note(
        "The original data's own interval, and Tₚ on copies from a parametric model without noise, "
        "must cover 95%. A case fails if its exact interval excludes 95%, at a level that gives "
        f"all cases together a {FALSE_ALARM:.0%} chance of a false alarm."
    )
    table = [] if rows.empty else [page.table(header, lines), note]
    return Exhibit(rows, blocks=[page.paragraph(controls_outcome(rows)), *table])


def synthesizers(item: Item, results: Results) -> Exhibit:
    rows = []
    for name in labels.in_order(results.cells.synthesizer):
        if method := METHODS.get(name):
            facts = "yes" if method.private else "no", method.guarantee, method.composition
        else:
            entry = results.config["inference"]["synthesizers"].get(name, {})
            facts = "unknown", OUTSIDE, entry.get("composition", "")
        engines = ", ".join(sorted(set(where(results.cells, synthesizer=name).engine)))
        composition = COMPOSITIONS.get(facts[2], "See its preset")
        rows.append([labels.synthesizer(name), *facts[:2], composition, engines])
    header = ["Synthesizer", "Private", "Guarantee", "Composition", "Engines"]
    note = (
        "Composition is how the m copies share the total budget. Under basic composition each gets "
        "ε/m. Under Gaussian or zCDP composition a copy's noise grows as √m, not m, so part of "
        "such a method's advantage comes from its accounting."
    )
    return as_table(pd.DataFrame(rows, columns=header), 5, note)


def as_table(data: pd.DataFrame, words: int, note: str) -> Exhibit:
    """A frame as it stands; its first columns are `words`."""
    table = [page.table(data.columns, data.astype(str).to_numpy().tolist(), words)]
    return Exhibit(data, blocks=[*(table if len(data) else []), page.note(note)])


def missing_outcome(cells: pd.DataFrame) -> str:
    failed, tried = cells.failed.sum(), cells.failed.sum() + cells.ok.sum()
    if not failed and not cells.skipped.any():
        return f"All {tried:,} replications succeeded."
    return (
        f"Of {count(len(cells), 'requested cell')}, {(cells.skipped > 0).sum():,} were skipped. Of "
        f"{count(tried, 'attempted replication')}, {failed:,} failed for at least one estimand."
    ) + (" A measure describes only the replications that succeeded for it." if failed else "")


def gaps(cells: pd.DataFrame) -> Exhibit:
    """The cells with a skipped or failed replication or with a warning, and their messages."""
    own = cells.assign(message=(cells.reason + " " + cells.warning).str.strip())
    own = own[(own.skipped + own.failed > 0) | (own.message != "")]
    own = own.sort_values("failed", ascending=False, kind="stable")
    columns = {
        "Synthesizer": own.synthesizer.map(labels.synthesizer),
        "Data": own.simulation,
        "Variant": own.variant,
        "Message": own.message.map(
            lambda text: shorten(text, 600, placeholder=" … (see cells.csv)")
        ),
        "Total ε": own.epsilon.map(budget),
        **{"m": own.m, "Done": own.ok, "Skipped": own.skipped, "Failed": own.failed},
    }
    return as_table(pd.DataFrame(columns), 4, missing_outcome(cells))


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
    note = "The counts are those of the results. A commit ends in + if its files had been edited."
    return as_table(pd.DataFrame(rows, columns=header), 3, note)


def computed(item: Item, results: Results) -> Exhibit:
    cells = results.cells
    return provenance(cells.assign(runs=cells.ok + cells.failed), "Replications")
