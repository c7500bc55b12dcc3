"""Self-contained HTML pages. Every `str` is escaped; only `Markup` passes as HTML."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from markupsafe import Markup

Tone = Literal["", "good", "warn", "bad", "muted"]


@dataclass(frozen=True)
class Cell:
    """A table entry. `detail` is set small beneath it and `hint` shows on hover."""

    text: str
    detail: str = ""
    tone: Tone = ""
    hint: str = ""


Row = Sequence[str | Cell]


def page(title: str, *blocks: str) -> str:
    """A whole document. Its styles are scoped, so it can also be set inside another page."""
    css = Markup(files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    return Markup(
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        "<title>{0}</title><style>{1}</style></head>\n"
        '<body><article class="dipstick"><h1>{0}</h1>\n{2}\n</article></body></html>\n'
    ).format(title, css, Markup("\n").join(blocks))


def heading(text: str) -> Markup:
    return Markup("<h2>{}</h2>").format(text)


def paragraph(text: str, lead: str = "") -> Markup:
    """A paragraph, opened by `lead` in bold."""
    return Markup("<p>{}{}</p>").format(lead and Markup("<b>{}</b> ").format(lead), text)


def note(text: str) -> Markup:
    return Markup('<p class="note">{}</p>').format(text)


def warning(text: str) -> Markup:
    return Markup('<p class="warning">{}</p>').format(text)


def code(text: str) -> Markup:
    return Markup("<pre>{}</pre>").format(text)


def bullets(items: Iterable[str]) -> Markup:
    return Markup("<ul>{}</ul>").format(_each("<li>{}</li>", items))


def folded(summary: str, *blocks: str) -> Markup:
    """Blocks that stay closed until the reader asks."""
    content = Markup("").join(blocks)
    return Markup("<details><summary>{}</summary>{}</details>").format(summary, content)


def image(data: bytes, description: str, mime: str = "image/svg+xml") -> Markup:
    """An embedded figure: `canvas.svg(figure)`, or the bytes of a saved one."""
    encoded = base64.b64encode(data).decode()
    return Markup('<img alt="{}" src="data:{};base64,{}">').format(description, mime, encoded)


def table(
    header: Sequence[str], rows: Iterable[Row | str], labels: int = 1, caption: str = ""
) -> Markup:
    """A table whose first `labels` columns are words and the rest numbers.

    A row that is a single string is a heading across the table.
    """

    def line(row: Row | str, tag: str = "td") -> Markup:
        if isinstance(row, str):
            return Markup('<tr><th class="panel" colspan="{}">{}</tr>').format(len(header), row)
        cells = (_cell(cell, tag, column < labels) for column, cell in enumerate(row))
        return Markup("<tr>{}</tr>").format(Markup("").join(cells))

    return Markup(
        '<div class="scroll"><table>{}<thead>{}</thead><tbody>\n{}\n</tbody></table></div>'
    ).format(
        caption and Markup("<caption>{}</caption>").format(caption),
        line(header, "th"),
        Markup("\n").join(map(line, rows)),
    )


def _cell(cell: str | Cell, tag: str, words: bool) -> Markup:
    if isinstance(cell, str):
        cell = Cell(cell)
    classes = " ".join(filter(None, ["words" if words else "", cell.tone]))
    # HTML lets a cell's end tag go, which makes the supplement a tenth smaller.
    return Markup("<{}{}{}>{}{}").format(
        tag,
        classes and Markup(' class="{}"').format(classes),
        cell.hint and Markup(' title="{}"').format(cell.hint),
        cell.text,
        cell.detail and Markup("<small>{}</small>").format(cell.detail),
    )


def _each(template: str, items: Iterable[str]) -> Markup:
    return Markup("").join(Markup(template).format(item) for item in items)
