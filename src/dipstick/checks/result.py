"""What `check` found, and the files that hold it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dipstick.checks.columns import SideBySide
from dipstick.checks.decision import Decision
from dipstick.destinations import check_destination, releases_around
from dipstick.files import write_text
from dipstick.render.text import spreadsheet_safe

FORMAT_VERSION = 1
SUFFIXES = (".html", ".htm", ".csv", ".json")
NOT_PRIVATE = (
    "This output is not private. If the stand-in is the confidential table, keep the output as "
    "confidential as the table; ε does not cover choices that you make from it."
)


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
    delta: float
    rows: int
    rehearsals: int
    seed: int
    inputs: Sequence[Path] = ()
    """The files that were read, which `write` leaves alone."""

    def __repr__(self) -> str:
        return "\n".join([self.decision.headline, *self.decision.details])

    def write(self, path: str | Path) -> None:
        """Write a page, or the table as CSV, or everything as JSON, as the name's ending says."""
        path = Path(path)
        check_output(path, self.inputs)
        writer = {".csv": Check._csv, ".json": Check._json}.get(path.suffix.lower(), Check._html)
        write_text(path, writer(self))

    def _html(self) -> str:
        from dipstick.checks.check_page import render  # which loads matplotlib

        return render(self)

    def _csv(self) -> str:
        inert = self.table.map(
            lambda cell: spreadsheet_safe(cell) if isinstance(cell, str) else cell
        )
        return inert.to_csv(index=False, lineterminator="\n")

    def _json(self) -> str:
        decision = asdict(self.decision) | {"candidate": self.decision.candidate._asdict()}
        table = self.table.replace([np.inf, -np.inf], np.nan)
        content = {
            "format_version": FORMAT_VERSION,
            "notice": NOT_PRIVATE,
            **{key: getattr(self, key) for key in ("delta", "rows", "rehearsals", "seed")},
            "decision": decision,
            "cautions": self.cautions,
            "table": table.astype(object).where(table.notna(), None).to_dict("records"),
        }
        return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
