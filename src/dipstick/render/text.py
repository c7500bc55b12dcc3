"""Keeping text from other people's files as text, wherever it is written."""

import csv
import re
from collections.abc import Iterable
from typing import Any

LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, LaTeX reads [ and * as options
    "]": "{]}",
    "*": "{*}",
}


def some(names: Iterable[object], limit: int = 6) -> str:
    texts = list(map(str, names))
    more = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u202a-\u202e]", lambda m: ascii(m[0])[1:-1], text)


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return "'" + text if re.match(r"[\t\r\n]|\s*[-+=@]", text) else text


def inert_csv(table: Any, **options: Any) -> str:
    """A DataFrame as CSV, in which a spreadsheet runs nothing."""
    table = table.map(lambda cell: spreadsheet_safe(cell) if isinstance(cell, str) else cell)
    options |= {"index": False, "lineterminator": "\n"}
    text = table.to_csv(**options)
    # Some spreadsheets start a new cell at these, and would run a formula that follows.
    splits = re.search(r"[;\t\r]\W*[-+=@]", text)
    return table.to_csv(quoting=csv.QUOTE_NONNUMERIC, **options) if splits else text


def latex_safe(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in printable(text))
