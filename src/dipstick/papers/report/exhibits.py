"""Drawing the catalogue's items, and writing each with the numbers that it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dipstick.files import write_text
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.results import Results
from dipstick.render import canvas, page
from dipstick.render.text import spreadsheet_safe

NOTHING = "This run has no results for it."


@dataclass(frozen=True)
class Exhibit:
    """What a drawing function gives."""

    data: pd.DataFrame
    figure: Figure | None = None
    blocks: Sequence[str] = ()
    """A table and its notes, or what is to be said beneath the figure."""
    description: str = ""
    """The figure for a reader who cannot see it, where its title says too little."""


def as_csv(data: pd.DataFrame) -> str:
    """Users' names stay text in a spreadsheet."""
    safe = data.map(lambda value: spreadsheet_safe(value) if isinstance(value, str) else value)
    return safe.to_csv(index=False, float_format="%.7g")


def exhibit(item: Item, results: Results) -> Exhibit:
    draw = getattr(import_module(item.module), item.draw.partition(":")[2])
    return draw(item, results.disparity if item.study == "disparity" else results)


def write(item: Item, results: Results) -> None:
    drawn, stem = exhibit(item, results), results.folder / item.stem
    csv, blocks = as_csv(drawn.data), [*drawn.blocks]
    if drawn.figure:
        canvas.save(drawn.figure, stem)
        picture, note = canvas.unframed(drawn.figure, Path(f"{stem}.svg").read_bytes())
        shown = [page.image(picture, drawn.description or item.shows), page.note(note)]
        blocks = [*(shown if drawn.figure.axes else [page.paragraph(NOTHING)]), *blocks]
    link = page.download(f"The numbers of {item.label} as CSV", f"{item.name}.csv", csv.encode())
    write_text(f"{stem}.csv", csv)
    write_text(f"{stem}.html", page.page(item.title, *blocks, page.note(link)))
