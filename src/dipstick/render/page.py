"""Self-contained HTML pages. Every `str` is escaped; only `Markup` passes as HTML."""

import base64
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

Tone = Literal["", "good", "warn", "bad", "muted"]
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parents[1]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals["page"] = sys.modules[__name__]


@dataclass(frozen=True)
class Entry:
    """What a table's cell holds. `detail` is set small beneath it and `hint` shows on hover."""

    text: str
    detail: str = ""
    tone: Tone = ""
    hint: str = ""


Row = Sequence[str | int | Entry]


def entry(content: str | int | Entry) -> Entry:
    if isinstance(content, Entry):
        return content
    return Entry(content if isinstance(content, str) else f"{content:,}")


def render(template: str, /, **context: object) -> Markup:
    """Fill a Jinja template, named by its path in the package. It knows this module as `page`.

    A whole page extends render/templates/page.html, is given a `title`, and fills `content`.
    """
    return Markup(TEMPLATES.get_template(template).render(**context))


def macros(template: str, /, **context: object) -> Any:
    """A filled template, whose macros and variables are attributes."""
    return TEMPLATES.get_template(template).make_module(context)


def page(title: str, *blocks: str) -> str:
    """A whole document. Its styles are scoped, so it can also be set inside another page."""
    return render("render/templates/page.html", title=title, blocks=blocks)


def paragraph(text: str, lead: str = "") -> Markup:
    """A paragraph, opened by `lead` in bold."""
    return Markup("<p>{}{}</p>").format(lead and Markup("<b>{}</b> ").format(lead), text)


def note(text: str) -> Markup:
    return Markup('<p class="note">{}</p>').format(text)


def link(text: str, anchor: str) -> Markup:
    """A link to the element of this page whose id is `anchor`."""
    return Markup('<a href="#{}">{}</a>').format(anchor, text)


def bullets(items: Iterable[str]) -> Markup:
    listed = Markup().join(map(Markup("<li>{}</li>").format, items))
    return listed and Markup("<ul>{}</ul>").format(listed)


def folded(summary: str, *blocks: str) -> Markup:
    """Blocks that stay closed until the reader asks."""
    content = Markup().join(blocks)
    return Markup("<details><summary>{}</summary>{}</details>").format(summary, content)


def embedded(data: bytes, mime: str) -> str:
    """An address that holds the file itself."""
    return f"data:{mime};base64,{base64.b64encode(data).decode()}"


def download(text: str, name: str, csv: bytes) -> Markup:
    """A link that saves a CSV file, which the page itself holds."""
    return Markup('<a download="{}" href="{}">{}</a>').format(name, embedded(csv, "text/csv"), text)


def image(data: bytes, description: str) -> Markup:
    """An embedded figure: `canvas.svg(figure)`, or the bytes of a saved one.

    On a phone it scrolls sideways within its frame, as its type would otherwise be too small.
    """
    return Markup(
        '<div class="scroll" tabindex="0" role="group" aria-label="Figure">'
        '<img alt="{}" src="{}"></div>'
    ).format(description, embedded(data, "image/svg+xml"))


def table(
    header: Sequence[str], rows: Iterable[Row | str], labels: int = 1, caption: str = ""
) -> Markup:
    """A table whose first `labels` columns are words and the rest numbers.

    A row that is a single string is a heading across the table.
    """
    return macros("render/templates/table.html").filled(header, rows, labels, caption)


def grid(
    labels: Sequence[str],
    columns: Mapping[Any, str],
    entries: Iterable[tuple[str, Sequence[str], Any, str | Entry]],
) -> Markup:
    """A table from entries that name their panel, their row's labels and their column's key.

    Panels and rows come in the order in which they first appear. A row's first label is left out
    where it repeats the one above.
    """
    panels: dict[str, dict[Sequence[str], dict[Any, str | Entry]]] = {}
    for panel, names, column, entry in entries:
        panels.setdefault(panel, {}).setdefault(names, {})[column] = entry
    rows: list[Row | str] = []
    for panel, lines in panels.items():
        rows += [panel] if panel else []
        above = None
        for (first, *others), found in lines.items():
            shown = "" if first == above else first
            rows.append([shown, *others, *(found.get(column, "") for column in columns)])
            above = first
    return table([*labels, *columns.values()], rows, len(labels))


def content(document: str) -> Markup:
    """What stands beneath the title of a page that this module made, to set it in another."""
    return Markup(document.partition("</h1>")[2].rpartition("</article>")[0])
