"""What `check` found: its files, and the tables and notes that page and terminal both show."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.checks.side_by_side import SideBySide
from dipstick.checks.verdicts import CANDIDATE, VERDICTS, Candidate, Decision, named
from dipstick.destinations import check_destination, releases_around
from dipstick.experiment.replications import BY_WEIGHTS
from dipstick.files import write_text
from dipstick.render.numbers import count, number, significant
from dipstick.render.page import Entry
from dipstick.render.text import spreadsheet_safe

FORMAT_VERSION = 1
SUFFIXES = (".html", ".htm", ".csv", ".json")
NOT_PRIVATE = (
    "This output is not private. If the stand-in is the confidential table, keep the output as "
    "confidential as the table; ε does not cover choices that you make from it."
)
TERM_HEADER = ["Term", "Verdict", "Coverage %", "× original", "Truth", "Bias", "Width"]

Rows = list[list[Entry] | str]
"""The first is the header. A row that is one string is a heading."""


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(
            f"Write to a file such as check.html, check.csv or check.json, not {path}."
        )
    for folder, _ in releases_around(path):
        raise ValueError(
            f"{folder} holds a release, and this output is not private. Write it elsewhere."
        )
    check_destination(path, inputs)


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    """The result of rehearsing releases. None of it is private."""

    table: pd.DataFrame
    """One row for each method, ε, m, analysis and term. Coverage is a proportion."""
    decision: Decision
    cautions: list[str]
    columns: list[SideBySide]
    """The stand-in beside one copy by the decision's candidate."""
    battery: pd.DataFrame
    """For each kind of undeclared analysis, and for all: coverage, and the median width ratio."""
    delta: float
    rows: int
    rehearsals: int
    seed: int
    inputs: Sequence[Path] = ()
    """The files that were read, which `write` leaves alone."""

    def __repr__(self) -> str:
        return "\n".join([self.decision.headline, *self.decision.details])

    def term_tables(self) -> Iterator[tuple[Candidate, Rows]]:
        for candidate, found in self.table.groupby(CANDIDATE, sort=False):
            rows: Rows = [list(map(Entry, TERM_HEADER))]
            analyses = found.groupby(["analysis", "family", "declared"], sort=False)
            for (analysis, family, declared), part in analyses:
                rows.append(f"{analysis} ({family}{'' if declared else ', not declared'})")
                rows += map(_entries, part.itertuples())
            yield Candidate(*candidate), rows

    def battery_table(self) -> tuple[str, Rows, str]:
        """Its title, its rows and a note."""
        rows: Rows = [list(map(Entry, ["Kind", "Terms", "Coverage %", "× original", "Failed %"]))]
        for _, kinds in self.battery.groupby(CANDIDATE, sort=False):
            rows.append(named(next(kinds.itertuples())))
            for kind in kinds.itertuples():
                width, failed = number(kind.width_ratio, 1), number(100 * kind.failed, 1)
                labels = Entry(kind.kind), Entry(str(kind.terms))
                rows.append([*labels, _coverage(kind), Entry(width), Entry(failed)])
        return (
            "Analyses that nobody declared",
            rows,
            "These were drawn at random for the stand-in's columns, and scored in "
            f"{count(self.battery.rehearsals.max(), 'rehearsal')}. Coverage is the mean over "
            "the intervals that were given, and × original their median. They decide nothing.",
        )

    def column_table(self) -> tuple[str, Rows, str]:
        """Its title, its rows and a note."""
        rows = [(c.name, *c.summaries, number(c.distance)) for c in self.columns]
        return (
            f"The stand-in beside one copy by {named(self.decision.candidate)}",
            [list(map(Entry, row)) for row in [("Column", "Stand-in", "Copy", "Distance"), *rows]],
            "A number shows its median and range, and a category the level whose share differs "
            "most. Distance runs from 0, for the same distribution, to 1.",
        )

    @property
    def key(self) -> dict[str, str]:
        """What it takes to cover, and the meaning of each other verdict that was given."""
        used = {"covers", *self.table.verdict}
        return {word: verdict.meaning for word, verdict in VERDICTS.items() if word in used}

    @property
    def method_note(self) -> str:
        ways = (
            f"by {'its weighted table' if rule == BY_WEIGHTS else f'the rule {rule}'} under {name}"
            for name, rule in self.table[["method", "rule"]].drop_duplicates().to_numpy()
        )
        return (
            f"{count(self.rehearsals, 'rehearsal')} each released {self.rows:,} rows drawn with "
            "replacement from the stand-in, whose own fit is the truth. A release has m copies, "
            f"and a total budget of ε and δ = {significant(self.delta, 2)}. It is pooled "
            f"{', and '.join(ways)}. Coverage is the share of its 95% intervals that held the "
            "truth, and × original compares their width with that of the original rows' interval. "
            "Monte Carlo errors are in brackets."
        )

    def write(self, path: str | Path) -> None:
        """Write a page, or the table as CSV, or everything as JSON, as the name's ending says."""
        path = Path(path)
        check_output(path, self.inputs)
        writer = {".csv": Check._csv, ".json": Check._json}.get(path.suffix.lower(), Check._html)
        write_text(path, writer(self))

    def _html(self) -> str:
        from dipstick.checks.page import render  # which loads matplotlib

        return render(self.table, check=self, not_private=NOT_PRIVATE)

    def _csv(self) -> str:
        inert = self.table.map(
            lambda cell: spreadsheet_safe(cell) if isinstance(cell, str) else cell
        )
        return inert.to_csv(index=False, lineterminator="\n")

    def _json(self) -> str:
        decision = asdict(self.decision) | {"candidate": self.decision.candidate._asdict()}
        content = {
            "format_version": FORMAT_VERSION,
            "notice": NOT_PRIVATE,
            **{key: getattr(self, key) for key in ("delta", "rows", "rehearsals", "seed")},
            "decision": decision,
            "cautions": self.cautions,
            "table": _records(self.table),
            "battery": _records(self.battery),
        }
        return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _coverage(row: Any) -> Entry:
    return Entry(number(100 * row.coverage, 1), f"({number(100 * row.coverage_mcse, 1)})")


def _entries(term: Any) -> list[Entry]:
    tone, meaning, _ = VERDICTS[term.verdict]
    return [
        Entry(term.term),
        Entry(term.verdict, f"({term.failed} failed)" if term.failed else "", tone, meaning),
        _coverage(term),
        Entry(number(term.width_ratio, 1)),
        Entry(significant(term.truth)),
        Entry(significant(term.bias, 2), f"({significant(term.bias_mcse, 1)})"),
        Entry(significant(term.width, 2), f"({significant(term.width_mcse, 1)})"),
    ]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    table = table.replace([np.inf, -np.inf], np.nan)
    return table.astype(object).where(table.notna(), None).to_dict("records")
