"""`dipstick release`: making the release or its dry run, and saying what was done."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dipstick.releases import advice
from dipstick.releases.details import UNIT
from dipstick.releases.folder import reserved
from dipstick.releases.manifest import parse_manifest
from dipstick.releases.releasing import prepare
from dipstick.releases.request import Request
from dipstick.render.text import printable


def note(progress: str) -> None:
    if sys.stderr.isatty():
        print(printable(progress), file=sys.stderr)


def _counted(copies: Iterable[pd.DataFrame], total: int) -> Iterator[pd.DataFrame]:
    for number, copy in enumerate(copies, 1):
        note(f"Made copy {number} of {total}.")
        yield copy


def _show(lines: Iterable[str]) -> None:
    print("\n".join(map(printable, lines)))


def publish(array: np.ndarray, request: Request, seed: int | None, out: Path) -> None:
    with reserved(out) as write:
        note(f"Measuring by {request.method} …")
        package, copies = prepare(array, request, seed)
        write(package, _counted(copies, request.copies))

    details = parse_manifest(package, "The manifest").details
    lines = [f"Wrote {out}: {details.summary}."]
    if request.rows:
        lines.append("The row count is declared, so the noise covers replacing a row.")
    if details.keeps.general is None:
        lines += [f"Kept together: {', '.join(g)}." for g in details.keeps.groups if g[1:]]
    for analysis, declared in zip(request.declared, details.declared, strict=True):
        if declared.tail_terms:
            terms = ", ".join(declared.tail_terms)
            lines.append(f"In {analysis.label}, these lean on an extrapolated tail: {terms}.")
    if unbounded := details.keeps.linear_only:
        lines.append(f"Not clipped, so may fall outside their bounds: {', '.join(unbounded)}.")
    _show(lines)


def report(array: np.ndarray, request: Request) -> None:
    advice.before_measuring(array, request)
    advice.instead_of_measuring(array, request)
    rows = [("column", "type", "missing", "values as read")]
    for field, values in zip(request.schema.fields, array.T, strict=True):
        present = values[~np.isnan(values)]
        if field.levels:
            seen = f"{len(np.unique(present))} of {len(field.levels)} levels"
        elif len(present):
            seen = f"{field.value(present.min())} to {field.value(present.max())}"
        else:
            seen = "none"
        rows.append((printable(field.name), field.type, f"{len(values) - len(present):,}", seen))
    width = max(len(row[0]) for row in rows)
    _show(
        [
            f"Read {len(array):,} rows. This report is not private: take no bound from it.",
            *(f"  {a:<{width}}  {b:<8}  {c:>9}  {d}" for a, b, c, d in rows),
            *(f"Declared: {a.label} ({a.family})" for a in request.declared),
            f"Would release {request.copies} copies by {request.method}, with "
            f"ε = {request.total.epsilon:g} and δ = {request.total.delta:g} in total.",
            UNIT,
            "Nothing was measured or written, and no budget was spent.",
        ]
    )
