"""Copies, or a weighted table, as DataFrames: from memory, from files or from a release."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import getitem
from os import PathLike
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import pandas as pd

from dipstick.formats.read import Dialect, read_table
from dipstick.formulas.columns import as_level
from dipstick.formulas.sample import WeightedTable
from dipstick.pooling.inputs.estimates import TERMS, headed
from dipstick.pooling.inputs.files import NO_MANIFEST, locate
from dipstick.pooling.inputs.inspection import COPY_COLUMNS, MAX_COPIES, check_count
from dipstick.pooling.inputs.stored import held_weighted, read_copy, read_weighted
from dipstick.releases.manifest import REPLICATE, WEIGHT, Manifest, parse_manifest
from dipstick.render.text import some

Loaders = Mapping[str, Callable[[], Any]]
"""What gives each copy when it is called, so that memory need hold only one."""
LARGE_BYTES = 200 * 10**6
# mice's .imp, Stata's _mi_m and _mj, and SPSS's Imputation_, also as other programs rename them.
ZERO_IS_ORIGINAL = re.compile(r"(?i)[x._]*(imp|imputation(.?n(o|um|umber))?|mi.m|mj)[._]*")


class InMemory:
    """DataFrames or fitted models, one long DataFrame, or a `Release`."""

    def __init__(self, given: Any, copy_column: str | None) -> None:
        self.manifest: Manifest | None = None
        self.warnings: list[str] = []
        self._weighted, self._copy_column = None, copy_column
        # Asked by its attributes, since importing Release would import every synthesizer.
        if not isinstance(given, pd.DataFrame) and isinstance(getattr(given, "manifest", 0), dict):
            self.manifest = parse_manifest(given.manifest, "The release")
            self._weighted, given = getattr(given, "weighted", None), given.copies
        for table in given if isinstance(given, list | tuple) else [given]:
            if isinstance(table, pd.DataFrame) and {WEIGHT, f"{REPLICATE}1"} <= set(table):
                raise ValueError(f"This is {NO_MANIFEST} Give the Release itself, or its folder.")
        if copy_column is not None:
            given, self.warnings = _split(given, copy_column)
        self.held = named(given)
        # Another kind of mapping may load a copy each time that it is asked for one.
        at_hand = self.held.values() if isinstance(self.held, dict) else ()
        marks = getattr(next(iter(at_hand), None), "attrs", {})
        details = self.manifest.details if self.manifest else None
        self.size_ratio: float = details.size_ratio if details else marks.get("size_ratio", 1)
        person = details.identifier if details else marks.get("person")
        self.person: str | None = person if person and person in self.columns() else None
        """The cluster of any analysis that names none, if the rows belong to people."""

    def columns(self) -> list[str]:
        first = next(iter(self.held.values()))
        return [name for name in getattr(first, "columns", ()) if name != self._copy_column]

    def copies(self, *wanted: Sequence[str]) -> Loaders:
        return _loaders(self.held)

    def weighted(self, columns: Sequence[str]) -> WeightedTable | None:
        if self.manifest is None or self._weighted is None:
            return None
        return held_weighted(self._weighted, self.manifest, columns)


class OnDisk:
    """A file for each copy, one long file, or a release's folder or zip."""

    def __init__(self, paths: Sequence[Path], copy_column: str | None, dialect: Dialect) -> None:
        self._located = located = locate(paths)
        self.manifest, self.in_use = located.manifest, located.in_use
        self.person = self.manifest.details.identifier if self.manifest else None
        self.size_ratio = self.manifest.details.size_ratio if self.manifest else 1.0
        self._files, self._copy_column = located.copies, copy_column
        self._warnings = located.warnings
        self._notes: dict[str, dict[Path, None]] = {}  # what reading said, and of which files
        self._dialect = replace(dialect, decimal=".") if located.whole else dialect
        if copy_column is not None and len(self._files) > 1:
            raise ValueError("--copy-column splits one long file, but there are several files.")
        self._unread = sum(path.stat().st_size for path in self.in_use)

    @property
    def warnings(self) -> list[str]:
        """Of the files that have been read so far."""
        notes = (f"In {some(names)}: {note}" for note, names in self._notes.items())
        return [*self._warnings, *notes]

    def columns(self) -> list[str]:
        if self.manifest:
            return list(self.manifest.fields)
        with self._opened(self._files[0]) as path:
            names = read_table(path, dialect=self._dialect).columns
        return [name for name in names if name != self._copy_column]

    def copies(
        self, columns: Sequence[str], codes: Sequence[str], scales: Sequence[str]
    ) -> Loaders:
        """These columns of each copy, with `codes` as factors and labelled `scales` as numbers."""
        if self._copy_column is None:
            return {
                str(name): partial(self._read, columns, codes, scales, name) for name in self._files
            }
        table = self._read([self._copy_column, *columns], codes, scales, self._files[0])
        return _loaders(self._split(table, self._copy_column))

    def weighted(self, columns: Sequence[str]) -> WeightedTable | None:
        if not (self.manifest and self.manifest.weighted and self._located.whole):
            return None
        with self._located.lent(self.manifest.weighted) as path:
            return read_weighted(path, self.manifest, columns, self._dialect)

    def estimates(self) -> Mapping[str, pd.DataFrame]:
        """Each copy's table of estimates: a file each, or one file with a copy column."""
        tables = {}
        for name in self._files:
            with self._opened(name) as path:
                table = read_table(path, text=(*TERMS, "contrast"), dialect=self._dialect)
            marks = headed(table, [self._copy_column] if self._copy_column else COPY_COLUMNS)
            if self._copy_column and not marks:
                raise ValueError(f"{name} has no column {self._copy_column!r}.")
            if marks and len(self._files) == 1:
                return self._split(table, marks[0])
            tables[str(name)] = table
        return tables

    def _split(self, table: pd.DataFrame, column: str) -> Mapping[str, pd.DataFrame]:
        copies, warnings = _split(table, column)
        self._warnings += warnings
        return copies

    def _read(
        self, columns: Sequence[str], codes: Sequence[str], scales: Sequence[str], name: Path
    ) -> pd.DataFrame:
        with self._opened(name) as path:
            if self.manifest:
                return read_copy(path, self.manifest, columns, codes, self._dialect)
            return read_table(
                path, columns, codes=codes, scales=scales, find_dates=True, dialect=self._dialect
            )

    @contextmanager
    def _opened(self, name: Path) -> Iterator[Path]:
        """A reader's warnings are kept for the result, which says each once."""
        if self._unread > LARGE_BYTES:
            print(f"Reading {self._unread / 1e6:,.0f} MB", file=sys.stderr)
            self._unread = 0
        with (
            self._located.lent(name) as path,
            catch_warnings(record=True, action="always") as raised,
        ):
            yield path
        for warning in raised:
            if warning.category is UserWarning:
                self._notes.setdefault(str(warning.message), {})[name] = None


Source = InMemory | OnDisk


def open_copies(given: Any, copy_column: str | None) -> Source:
    if isinstance(given, OnDisk):
        return given
    if isinstance(given, Iterator):  # such as Path.glob's, which may be of paths or of DataFrames
        given = list(islice(given, MAX_COPIES + 1))
    paths = given if isinstance(given, list | tuple) else [given]
    if paths and all(isinstance(path, str | PathLike) for path in paths):
        return OnDisk([Path(path).expanduser() for path in paths], copy_column, Dialect())
    return InMemory(given, copy_column)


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


def _split(frame: pd.DataFrame, column: str) -> tuple[dict[str, pd.DataFrame], list[str]]:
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


def _loaders(copies: Mapping[str, Any]) -> Loaders:
    return {name: partial(getitem, copies, name) for name in copies}
