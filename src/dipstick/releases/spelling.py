"""How a release's files spell names and levels: as text to a spreadsheet, never as a formula."""

import re

from dipstick.formats.cells import PLAIN_NUMBER
from dipstick.render.text import spreadsheet_safe


def _would_run(text: str) -> bool:
    return spreadsheet_safe(text) != text and not re.fullmatch(PLAIN_NUMBER, text)


def escape(text: str) -> str:
    """Text that looks escaped already gains an apostrophe too, so that `restore` can tell."""
    return "'" + text if _would_run(text.lstrip("'")) else text


def restore(text: str, format_version: int) -> str:
    """Format 1 added an apostrophe only to text that had none."""
    bare = text[1:] if format_version == 1 else text.lstrip("'")
    return text[1:] if text.startswith("'") and _would_run(bare) else text
