"""Naming the copies, and going through them one at a time."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pandas as pd

from dipstick.formulas.columns import as_level
from dipstick.render.text import printable

MAX_COPIES = 1000
QUIET_SECONDS = 1.5
# mice's .imp, Stata's _mi_m and _mj, and SPSS's Imputation_, also as other programs rename them.
ZERO_IS_ORIGINAL = re.compile(r"(?i)[x._]*(imp|imputation(.?n(o|um|umber))?|mi.m|mj)[._]*")


def named(copies: Any) -> Mapping[str, Any]:
    """The copies under the names that messages use. A mapping may load each when it is asked."""
    if isinstance(copies, pd.DataFrame):
        raise ValueError("Give a list of DataFrames, or name this one's copy_column.")
    if isinstance(copies, str) or not isinstance(copies, Iterable):
        raise ValueError(f"Give a list of DataFrames, not a {type(copies).__name__}.")
    if not isinstance(copies, Mapping):
        copies = {f"copy {i}": c for i, c in enumerate(islice(copies, MAX_COPIES + 1), start=1)}
    check_count(len(copies))
    return copies


def check_count(count: int) -> None:
    if not count:
        raise ValueError("There are no copies to pool.")
    if count > MAX_COPIES:
        raise ValueError(f"There are more than {MAX_COPIES:,} copies, which is the limit.")


def split(frame: pd.DataFrame, column: str) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The copies in a long table, and a warning if it also holds their original."""
    if not isinstance(frame, pd.DataFrame) or column not in frame:
        raise ValueError(f"A long table is one DataFrame with the copy column {column!r}.")
    if absent := frame[column].isna().sum():
        raise ValueError(f"The copy column {column!r} is empty in {absent:,} rows. Fill it in.")
    if frame[column].nunique() > MAX_COPIES:
        raise ValueError(f"{column!r} marks more than {MAX_COPIES:,} copies, which is the limit.")
    groups = frame.groupby(column, observed=True, sort=False)
    copies = {f"copy {as_level(key)}": rows for key, rows in groups}
    if "copy 0" not in copies or not ZERO_IS_ORIGINAL.fullmatch(str(column)):
        return copies, []
    del copies["copy 0"]
    check_count(len(copies))
    return copies, [
        f"The rows with {column} = 0 are left out: mice, Stata and SPSS keep the original under "
        "that number. If they are a copy, give the column another name, such as copy."
    ]


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {name}, {error}") from error


def with_progress(names: Iterable[str], count: int) -> Iterator[str]:
    """Say on standard error which copy is next, once the work has proved long."""
    spoke = time.monotonic()
    for number, name in enumerate(names, start=1):
        if time.monotonic() - spoke > QUIET_SECONDS:
            print(f"Working on {printable(str(name))} ({number} of {count})", file=sys.stderr)
            spoke = time.monotonic()
        yield name


def some(names: Iterable[Any], limit: int = 6) -> str:
    names = list(map(str, names))
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
