"""What `check` found: its files, and the tables and commands that page and terminal both show."""

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.checks import decision as deciding
from dipstick.checks.decision import WORDS, Decision, plain, terms_of
from dipstick.checks.rehearsal import failures
from dipstick.checks.side_by_side import SideBySide
from dipstick.checks.stand_in import StandIn
from dipstick.checks.verdicts import TONES, rehearsals_needed
from dipstick.experiment.scenario import Scenario
from dipstick.files import check_destination, releases_around, write_text
from dipstick.formulas.analysis import Analysis, labels
from dipstick.releases.request import METHODS
from dipstick.render import page
from dipstick.render.numbers import number, significant
from dipstick.render.page import Entry
from dipstick.render.text import inert_csv

FORMAT_VERSION = 1
SUFFIXES = (".html", ".htm", ".csv", ".json")
TERM_HEADER = ["Term", "Verdict", "Coverage %", "× original", "Truth", "Bias", "Width"]
BATTERY_HEADER = ["Kind", "Terms", "Coverage %", "× original", "Failed %"]
COLUMN_HEADER = ["Column", "Verdict", "Changes most", "Stand-in %", "Copy %", "Chance ±"]

Titled = tuple[str, list[str], Sequence[page.Row], int]
"""A table's title, header and rows, and how many of its columns are words."""


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(
            f"Write to a file such as check.html, check.csv or check.json, not {path}."
        )
    for folder, _ in releases_around(path):
        raise ValueError(f"{folder} holds a release, and nothing else belongs. Write elsewhere.")
    check_destination(path, inputs)


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    """The result of rehearsing releases."""

    table: pd.DataFrame
    """One row for each method, ε, m, analysis and term. Coverage is a proportion."""
    decision: Decision
    cautions: list[str]
    """Those of the decision's candidate."""
    columns: list[SideBySide]
    """The stand-in beside one copy by the decision's candidate."""
    battery: pd.DataFrame
    """For each kind of undeclared analysis, and for all: coverage, and the median width ratio."""
    delta: float
    rows: int
    rehearsals: int
    seed: int
    stand_in: StandIn
    scenario: Scenario
    day: date = field(default_factory=date.today)
    inputs: list[Path] = field(default_factory=list)
    """The files that were read, which `write` leaves alone."""

    def __repr__(self) -> str:
        return "\n".join([self.decision.headline, *self.decision.details])

    def tables(self, candidate: Any) -> Iterator[Titled]:
        """One for each analysis, and one for the battery."""
        terms, kinds = terms_of(self.table, candidate), terms_of(self.battery, candidate)
        for about, part in terms.groupby(["analysis", "family", "declared"], sort=False):
            yield plain(WORDS.analysis(*about))[0], TERM_HEADER, [*map(_term, part.itertuples())], 2
        if len(kinds):
            yield "The battery, not declared", BATTERY_HEADER, [*map(_kind, kinds.itertuples())], 1

    def column_table(self) -> Titled:
        title = f"The stand-in beside one copy by {self.decision.candidate}"
        return title, COLUMN_HEADER, list(map(_column, self.columns)), 3

    @property
    def offered(self) -> bool:
        """Whether `release` has the chosen method, and it gave any estimates."""
        chosen = self.decision.candidate
        return chosen.method in METHODS and bool(terms_of(self.table, chosen).fitted.any())

    def next_steps(self) -> Iterator[tuple[str, str, str]]:
        """Each is a verb, its command, and the content of any VERB-analyses.json that it reads."""
        (method, epsilon, m), source = self.decision.candidate, self.stand_in
        terms = terms_of(self.table, self.decision.candidate)
        if not self.offered:
            return
        flags = f"--epsilon {epsilon:.12g} --delta {self.delta:.12g} --method {method} --copies {m}"
        schema = ["--schema", str(source.schema_path or "SCHEMA.json")]
        analyses = dict(zip(labels(self.scenario.analyses), self.scenario.analyses, strict=True))
        declared = list(self.scenario.declared)
        if more := [analyses[label] for label in deciding.worth_declaring(terms)]:
            table = [str(source.path or ("RELEASE" if source.spent else "STAND-IN.csv"))]
            table += [*(schema if source.schema_path or not source.spent else ()), *source.reading]
            tally, n = deciding.first(deciding.standings(terms)), self.rehearsals
            n = rehearsals_needed(n, tally.terms) if tally.unclear else n
            again = f"{flags} --rows {self.rows} --rehearsals {n} --out again.html"
            again += "".join(f" --rule {r}" for r in set(terms.rule) - {"replicates"})
            rest = [one for one in self.scenario.undeclared if one not in more]
            yield _step("check", [*table, *again.split()], declared + more, rest)
        table = ["CONFIDENTIAL.csv", *schema]
        yield _step("release", [*table, *flags.split(), "--out", "new-release"], declared, [])

    def write(self, path: str | Path) -> None:
        """Write a page, or the table as CSV, or everything as JSON, as the name's ending says."""
        path = Path(path)
        check_output(path, self.inputs)
        writer = {".csv": Check._csv, ".json": Check._json}.get(path.suffix.lower(), Check._html)
        write_text(path, writer(self))

    def _html(self) -> str:
        from dipstick.checks.figures import draw  # which loads matplotlib

        shared = {"words": WORDS, "deciding": deciding, "failures": failures, "draw": draw}
        return page.render("checks/templates/check.html", check=self, csv=self._csv(), **shared)

    def _csv(self) -> str:
        return inert_csv(self.table)

    def _json(self) -> str:
        decision = asdict(self.decision) | {"candidate": self.decision.candidate._asdict()}
        content = {
            "format_version": FORMAT_VERSION,
            "notice": " ".join(plain(WORDS.privacy(self))),
            **{key: getattr(self, key) for key in ("delta", "rows", "rehearsals", "seed")},
            "decision": decision,
            "cautions": self.cautions,
            "table": _records(self.table),
            "battery": _records(self.battery),
        }
        return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _step(
    verb: str, words: list[str], declared: list[Analysis], undeclared: list[Analysis]
) -> tuple[str, str, str]:
    parts = {"declared": declared, "undeclared": undeclared}
    listed = {part: [one.to_dict() for one in some] for part, some in parts.items() if some}
    file = json.dumps(listed, indent=1, ensure_ascii=False)
    told = ["--analyses", f"{verb}-analyses.json"]
    if not undeclared and all(one == Analysis(one.formula) for one in declared):
        file, told = "", [word for one in declared for word in ("--analysis", one.formula)]
    return verb, shlex.join(["dipstick", verb, *words, *told]), file


def _coverage(row: Any) -> Entry:
    return Entry(number(100 * row.coverage, 1), f"({number(100 * row.coverage_mcse, 1)})")


def _kind(kind: Any) -> page.Row:
    width, failed = number(kind.width_ratio, 1), number(100 * kind.failed, 1)
    return [kind.kind, kind.terms, _coverage(kind), width, failed]


def _column(column: SideBySide) -> page.Row:
    # Two levels move alike, and the rarer one tells more.
    worst = max(column.shares, key=lambda share: (round(share.excess, 9), -share.stand_in))
    verdict = Entry("poor", tone="bad") if worst.poor else Entry("passes", tone="good")
    return [column.name, verdict, worst.label, *(number(100 * share, 1) for share in worst[1:])]


def _term(term: Any) -> page.Row:
    return [
        Entry(term.term),
        Entry(term.verdict, f"({term.failed} failed)" if term.failed else "", TONES[term.verdict]),
        _coverage(term),
        Entry(number(term.width_ratio, 1)),
        Entry(significant(term.truth)),
        Entry(significant(term.bias, 2), f"({significant(term.bias_mcse, 1)})"),
        Entry(significant(term.width, 2), f"({significant(term.width_mcse, 1)})"),
    ]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    table = table.replace([np.inf, -np.inf], np.nan)
    return table.astype(object).where(table.notna(), None).to_dict("records")
