"""How one cell spells a number, a code or a missing value. It needs no numerical library.

`NA`, `null` and their like mean "missing" only among numbers. Among labels they are labels:
Namibia's code is NA, and "None" is an answer to many questions.
"""

import re

MISSING_NUMBERS = ("NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", ".", "#N/A", "<NA>")
NUMBER = r"^[-+]?(\d+[{0}]?\d*|[{0}]\d+)([eE][-+]?\d+)?$"
PLAIN_NUMBER = NUMBER.format(".")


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
