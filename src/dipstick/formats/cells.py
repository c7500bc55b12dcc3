"""What every reader is told and returns, and how a cell spells a number, a code or a gap.

`NA`, `null` and their like mean "missing" only among numbers. Among labels they are labels:
Namibia's code is NA, and "None" is an answer to many questions.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

MISSING_NUMBERS = ("NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", ".", "#N/A", "<NA>")
NUMBER = r"^[-+]?(\d+[{0}]?\d*|[{0}]\d+)([eE][-+]?\d+)?$"
PLAIN_NUMBER = NUMBER.format(".")


@dataclass(frozen=True)
class Dialect:
    """What a file cannot say about itself."""

    encoding: str | None = None  # UTF-8, unless a byte-order mark says otherwise
    decimal: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()  # cells that mean "missing", besides empty ones
    separators: str | None = None
    confidential: bool = False  # if so, no row may change how another is read
    levels: Collection[str] = ()  # of a confidential file's schema, which are never notes

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark is . or , but {self.decimal!r} was given.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"There is no encoding {self.encoding!r}. Try cp1252.") from None


@dataclass
class RawTable:
    table: Any
    """The wanted columns: an Arrow table of text, or a DataFrame of values as they are stored."""
    names: list[str]  # of all the file's columns
    notes: list[str] = field(default_factory=list)  # the rows that were left out as no records
    separator: str = ""
    labels: dict[str, dict[Any, str]] = field(default_factory=dict)  # by column, then by code
    local: Collection[str] = ()  # the columns of times whose zone the file does not give


def as_text(value: object) -> str:
    """A cell as a spreadsheet shows it: 3.0 is "3"."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)


def as_code(text: str) -> int | float | str:
    """A number where that loses nothing of how the cell is written: 3 and 1.1, but not 1.10."""
    if not re.fullmatch(r"-?\d{1,15}(\.\d+)?", text):
        return text
    number = float(text) if "." in text else int(text)
    return number if as_text(number) == text else text


def in_groups(mark: str, decimals: str, indian: bool = True) -> str:
    """The pattern of a number whose digits `mark` groups, as in 1,234.5 or India's 12,34,567."""
    return rf"[-+]?[1-9]\d{{0,2}}({mark}\d\d\d{'?' * indian})*{mark}\d{{3}}([{decimals}]\d*)?"
