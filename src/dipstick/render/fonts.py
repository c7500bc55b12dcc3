"""Fonts for labels that matplotlib's own cannot draw, such as Chinese or Japanese."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

OWN = "DejaVu Sans"


@contextmanager
def legible(figure: Figure, warn: bool = True) -> Iterator[None]:
    """Give a finished figure's words installed fonts that can draw them; save it inside the block.

    Characters that no font has get one warning with the remedy, in place of matplotlib's many.
    """
    texts = figure.findobj(Text)
    wanted = {ord(c) for text in texts for c in text.get_text() if c.isprintable()}
    families, missing = _cover(frozenset(wanted - _characters(font_manager.findfont(OWN))))
    for text in texts if families else ():
        text.set_fontfamily([OWN, *families, "sans-serif"])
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
