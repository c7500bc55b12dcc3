"""A figure that carries its own title, legend and note, its fonts, and its files."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from dipstick.files import atomic
from dipstick.render.style import MUTED

STYLE = Path(__file__).with_name("figure.mplstyle")
RC = mpl.rc_params_from_file(STYLE, use_default_template=False)
OWN_FONT = "DejaVu Sans"
WIDTH = 9.0
"""Inches. Reduced to a journal's two columns, the smallest type is still 6 points."""
MARGIN = 0.1
UNDATED: dict[str, Any] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


@contextmanager
def canvas(title: str, note: str = "", height: float = 3.0) -> Iterator[Figure]:
    """Yield a styled figure with `height` inches for panels, then add title, legend and note.

    The legend holds each label of the panels' artists once.
    """
    with mpl.rc_context(RC):
        figure = Figure(figsize=(WIDTH, height))
        yield figure
        if not figure.axes:
            figure.set_figheight(MARGIN)
        with legible(figure, warn=False):
            _frame(figure, title, note)


def panels(
    figure: Any, titles: Sequence[str], columns: int = 3, sharey: bool = False
) -> list[Axes]:
    """One titled panel per title, in rows of `columns`, on a figure or a subfigure."""
    columns = max(1, min(columns, len(titles)))
    grid = figure.add_gridspec(max(1, math.ceil(len(titles) / columns)), columns)
    axes: list[Axes] = []
    for position, title in enumerate(titles):
        ax = figure.add_subplot(grid[position], sharey=axes[0] if sharey and axes else None)
        ax.set_title(title, y=1)
        ax.tick_params(labelleft=not sharey or position % columns == 0)
        axes.append(ax)
    return axes


def facets(
    figure: Figure, places: Sequence[tuple[str, str]], sharey: bool = True
) -> dict[tuple[str, str], Axes]:
    """A panel at each (row, column), and none elsewhere. Their names stand at the grid's edges."""
    rows, columns = (list(dict.fromkeys(place[side] for place in places)) for side in (0, 1))
    grid = figure.add_gridspec(len(rows) or 1, len(columns) or 1)
    axes: dict[tuple[str, str], Axes] = {}
    for (i, row), (j, column) in product(enumerate(rows), enumerate(columns)):
        if (row, column) in places:
            left = next((ax for (other, _), ax in axes.items() if other == row), None)
            ax = figure.add_subplot(grid[i, j], sharey=left if sharey else None)
            ax.set_title("" if any(other == column for _, other in axes) else column, y=1)
            ax.set_ylabel("" if left else row)
            ax.tick_params(labelleft=not (left and sharey))
            axes[row, column] = ax
    return axes


def save(figure: Figure, stem: str | Path) -> None:
    """Write `stem`.pdf and `stem`.svg, atomically and without a date: redrawing is repeatable."""
    for suffix, undated in UNDATED.items():
        # An SVG holds its words as text, which the reader's browser draws with its own fonts.
        fonts = legible(figure, warn=suffix != ".svg")
        with mpl.rc_context(RC), fonts, atomic(f"{stem}{suffix}") as scratch:
            figure.savefig(scratch, metadata=undated)


def svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with mpl.rc_context(RC), legible(figure, warn=False):
        figure.savefig(buffer, format="svg", metadata=UNDATED[".svg"])
    return buffer.getvalue()


def unframed(figure: Figure, saved: bytes) -> tuple[bytes, str]:
    """A figure's saved SVG cut down to its legend and panels, and its note, for a page to set."""
    heading, note = figure.texts[-2:]
    above, below = _margins(heading.get_text().splitlines(), note.get_text().splitlines())
    height = 72 * (figure.get_figheight() - above - below)
    size = f'height="{height:.1f}pt" viewBox="0 {72 * above:.1f} {72 * WIDTH:g} {height:.1f}"'
    cut = re.sub(rb'height="[^"]*" viewBox="[^"]*"', size.encode(), saved, count=1)
    return cut, note.get_text().replace("\n", " ")


def _margins(heading: list[str], footnote: list[str]) -> tuple[float, float]:
    """The inches that these lines take above and below the rest."""
    return MARGIN + 0.21 * len(heading), MARGIN + 0.145 * len(footnote)


def _wrap(text: str, font: FontProperties) -> list[str]:
    """Lines that fit between the margins. Capitals and digits take more room than prose."""
    room = 0.94 * 72 * (WIDTH - 2 * MARGIN)  # in points; hinting on a screen widens small type
    for columns in range(int(2 * room / font.get_size()), 0, -4):
        lines = textwrap.wrap(text, columns, break_on_hyphens=False)
        sizes = (text_to_path.get_text_width_height_descent(line, font, False) for line in lines)
        if all(width <= room for width, _, _ in sizes):
            break
    return lines


def _legend_entries(figure: Figure) -> dict[str, Any]:
    """Each label's first artist, in the panels' order even if the first panel lacks some."""
    artists: dict[str, Any] = {}
    order: list[str] = []
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        place = len(order)
        for label in reversed(dict.fromkeys(labels)):
            if label not in artists:
                artists[label] = handles[labels.index(label)]
                order.insert(place, label)
            place = order.index(label)
    # Lines first, then reference lines and areas.
    order.sort(key=lambda label: -getattr(artists[label], "zorder", 0))
    return {label: artists[label] for label in order}


def _frame(figure: Figure, title: str, note: str) -> None:
    """Grow the figure by the room that its words need, and lay the panels out once."""
    entries = _legend_entries(figure)
    columns = max(1, int(135 / (max(map(len, entries), default=0) + 7)))
    legend_rows = math.ceil(len(entries) / columns)
    large, small = FontProperties(size=11, weight="bold"), FontProperties(size=7.8)
    heading, footnote = _wrap(title, large), _wrap(note, small)

    above, below = _margins(heading, footnote)
    legend = 0.19 * legend_rows + 0.06
    body = figure.get_figheight()
    height = above + legend + body + below
    figure.set_figheight(height)

    left, top = MARGIN / WIDTH, 1 - MARGIN / height
    figure.text(left, top, "\n".join(heading), va="top", font=large)
    figure.text(left, 0.6 * MARGIN / height, "\n".join(footnote), va="bottom", font=small, c=MUTED)
    if entries:
        figure.legend(
            entries.values(),
            entries,
            ncols=math.ceil(len(entries) / legend_rows),
            loc="upper left",
            bbox_to_anchor=(left, 1 - above / height),
            borderaxespad=0,
            borderpad=0.2,
        ).set_in_layout(False)
    if figure.axes:
        area = (left / 2, below / height, 1 - left, body / height)
        ConstrainedLayoutEngine(rect=area, h_pad=0.06, w_pad=0.05).execute(figure)


@contextmanager
def legible(figure: Figure, warn: bool = True) -> Iterator[None]:
    """Give a finished figure's words installed fonts that can draw them; save it inside the block.

    Characters that no font has get one warning with the remedy, in place of matplotlib's many.
    """
    texts = figure.findobj(Text)
    wanted = {ord(c) for text in texts for c in text.get_text() if c.isprintable()}
    families, missing = _cover(frozenset(wanted - _characters(font_manager.findfont(OWN_FONT))))
    for text in texts if families else ():
        text.set_fontfamily([OWN_FONT, *families, "sans-serif"])
    if missing and warn:
        warnings.warn(
            f"No installed font has {', '.join(map(chr, sorted(missing)[:5]))}, so the plot shows "
            "boxes in their place. Install a font for that script, such as Noto Sans CJK for "
            "Chinese, Japanese or Korean (fonts-noto-cjk on Debian), and draw the plot again.",
            stacklevel=3,
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        yield


def _characters(path: str) -> set[int]:
    return set(font_manager.get_font(path).get_charmap())


@cache
def _cover(missing: frozenset[int]) -> tuple[list[str], frozenset[int]]:
    """Font families that have these characters, and the characters that none has."""
    families = []
    # matplotlib's cached list lacks the fonts that were installed after it was made.
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path)):
        # It refuses bitmap fonts, such as those of coloured emoji.
        with suppress(RuntimeError):
            if missing and (found := missing & _characters(path)):
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                missing -= found
    return families, missing
