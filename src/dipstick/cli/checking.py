"""`dipstick check`: what it shows in the terminal."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import typer

from dipstick.coverage import verdicts
from dipstick.coverage.rehearsal import Rehearsal
from dipstick.releases.manifest import FILE_NAME
from dipstick.render.page import Cell
from dipstick.render.text import printable

COLOURS = {"good": "green", "warn": "yellow", "bad": "red"}


def check_page_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ValueError(f"--out names the page to write, such as check.html, not {path}.")
    if (path.parent / FILE_NAME).exists():
        raise ValueError(f"{path.parent} holds a release, and the page is not private. Use --out.")


def with_progress(rehearsals: range) -> Iterator[int]:
    with typer.progressbar(rehearsals, label="Rehearsing", file=sys.stderr) as numbers:
        yield from numbers


def _table(rows: list[list[Cell] | str]) -> Iterator[str]:
    def text(cell: Cell) -> str:
        return printable(f"{cell.text} {cell.detail}".strip())

    rows = [[Cell(heading) for heading in verdicts.HEADER], *rows]
    cells = [row for row in rows if not isinstance(row, str)]
    widths = [max(len(text(cell)) for cell in column) for column in zip(*cells, strict=True)]
    for row in rows:
        if isinstance(row, str):
            yield printable(row)
            continue
        padded = [
            typer.style(f"{text(cell):{'<' if j < 2 else '>'}{width}}", COLOURS.get(cell.tone))
            for j, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        yield "  " + "  ".join(padded)


def show(rehearsal: Rehearsal, judged: pd.DataFrame) -> None:
    paragraphs = [
        [typer.style(title, bold=True), *_table(rows)] for title, rows in verdicts.sections(judged)
    ]
    paragraphs += [
        [verdicts.method_note(rehearsal.rehearsals, rehearsal.rows), *verdicts.glossary(judged)],
        list(map(printable, rehearsal.cautions)),
        list(verdicts.recommendations(judged)),
        [verdicts.NOT_PRIVATE],
    ]
    typer.echo("\n\n".join("\n".join(lines) for lines in paragraphs if lines))
