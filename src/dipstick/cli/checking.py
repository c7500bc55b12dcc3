"""`dipstick check`: what it shows in the terminal."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

import typer

from dipstick.checks import wording
from dipstick.checks.decision import named, recommendations
from dipstick.checks.result import NOT_PRIVATE, Check
from dipstick.render.page import Entry
from dipstick.render.text import printable

COLOURS = {"good": "green", "warn": "yellow", "bad": "red"}


def with_progress(batches: Iterable[Any], length: int) -> Iterator[Any]:
    with typer.progressbar(batches, length, label="Rehearsing", file=sys.stderr) as done:
        yield from done


def _table(title: str, header: list[str], rows: wording.Rows, labels: int) -> Iterator[str]:
    def text(entry: Entry) -> str:
        return printable(f"{entry.text} {entry.detail}".strip())

    yield typer.style(printable(title), bold=True)
    rows = [list(map(Entry, header)), *rows]
    entries = [row for row in rows if not isinstance(row, str)]
    widths = [max(len(text(entry)) for entry in column) for column in zip(*entries, strict=True)]
    for row in rows:
        if isinstance(row, str):
            yield printable(row)
            continue
        padded = [
            typer.style(
                f"{text(entry):{'<' if j < labels else '>'}{width}}", COLOURS.get(entry.tone)
            )
            for j, (entry, width) in enumerate(zip(row, widths, strict=True))
        ]
        yield "  " + "  ".join(padded)


def show(check: Check) -> None:
    """The evidence first, so that the decision is what stays on the screen."""
    paragraphs = [
        list(_table(named(candidate), wording.TERM_HEADER, rows, labels=2))
        for candidate, rows in wording.terms(check.table)
    ]
    key = [f"{word}: {meaning}." for word, meaning in wording.key(check.table).items()]
    paragraphs.append([wording.method_note(check), *key])
    if check.columns:
        title, rows = wording.columns_title(check), wording.columns(check)
        paragraphs.append([*_table(title, wording.COLUMN_HEADER, rows, 3), wording.COLUMN_NOTE])
    headline = typer.style(printable(check.decision.headline), bold=True)
    paragraphs += [
        list(map(printable, check.cautions)),
        list(map(printable, recommendations(check.table))),
        [headline, *map(printable, check.decision.details)],
        [NOT_PRIVATE],
    ]
    typer.echo("\n\n".join("\n".join(lines) for lines in paragraphs if lines))
