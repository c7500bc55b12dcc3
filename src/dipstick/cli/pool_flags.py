"""`dipstick pool`: the flags whose text names columns and levels."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

BOUNDS = {">=": "minimum", "<=": "maximum"}


def unquoted(name: str) -> str:
    """Backticks are needed only in a formula, but they do no harm elsewhere."""
    return name.strip().strip("`")


def column(name: str | None) -> str | None:
    return unquoted(name) if name else None


def columns(names: Sequence[str] | None) -> list[str]:
    return list(dict.fromkeys(map(unquoted, names or ())))


def references(given: Sequence[str]) -> dict[str, str] | None:
    pairs = [
        _pair(text, "a reference level as COLUMN=LEVEL, such as health=good") for text in given
    ]
    return _each_once(pairs, "--reference") or None


def orders(given: Sequence[str]) -> dict[str, list[str]]:
    """The levels are one line of CSV, so that one with a comma can be quoted."""
    pairs = [_pair(text, "levels as COLUMN=A,B,C, such as health=poor,fair,good") for text in given]
    return {name: _cells(levels) for name, levels in _each_once(pairs, "--levels").items()}


def subgroup(given: Sequence[str]) -> dict[str, Any] | None:
    """Levels of one column are alternatives. A row must meet the conditions of every column."""
    levels: dict[str, list[str]] = {}
    bounds: dict[str, dict[str, float | str]] = {}
    for text in given:
        name, value = _pair(text, 'a subgroup as sex=female, "age>=65" or "age<=80"')
        if end := BOUNDS.get(name[-1] + "="):
            ends = bounds.setdefault(unquoted(name[:-1]), {})
            if end in ends:
                raise ValueError(f"--subgroup gives {name}= twice. Give each bound once.")
            ends[end] = _number(value)
        else:
            levels.setdefault(name, []).append(value)
    if both := levels.keys() & bounds.keys():
        raise ValueError(f"Give levels or bounds for the subgroup's {both.pop()!r}, not both.")
    chosen = {name: values if values[1:] else values[0] for name, values in levels.items()}
    return {**chosen, **bounds} or None


def row(text: str) -> dict[str, str]:
    """A comma starts a new column only before a name and an equals sign."""
    parts = re.split(r",(?=[^,=]+=)", text)
    pairs = [_pair(part, 'a row to predict as "x=1, g=b", or name a file') for part in parts]
    return _each_once(pairs, "A row of --predict")


def _each_once(pairs: Sequence[tuple[str, str]], subject: str) -> dict[str, str]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{subject} names {name!r} {count} times. Name each column once.")
    return dict(pairs)


def _pair(text: str, wanted: str) -> tuple[str, str]:
    match = re.fullmatch(r"(\s*`[^`]*`[^=]*|[^=]*)=(.*)", text)
    if not (match and unquoted(match[1]) and match[2].strip()):
        raise ValueError(f"Write {wanted}. This is {text!r}.")
    return unquoted(match[1]), match[2].strip()


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], skipinitialspace=True))]


def _number(text: str) -> float | str:
    """A bound that is not a number may be a date."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text
