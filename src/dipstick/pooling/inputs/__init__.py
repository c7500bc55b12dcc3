"""Copies, or a weighted table, as DataFrames: from memory, from files or from a release."""

import sys
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar
from warnings import catch_warnings

import pandas as pd

from dipstick.formats.read import Dialect, read_table
from dipstick.formulas.columns import factorise, match_level
from dipstick.pooling.copies import COPY_COLUMNS, MAX_COPIES, blaming, named, some, split
from dipstick.pooling.inputs.estimates import TERMS, headed
from dipstick.pooling.inputs.files import NO_MANIFEST, locate
from dipstick.pooling.inputs.stored import held_weighted, read_copy, read_weighted
from dipstick.pooling.weighted import WeightedTable
from dipstick.releases.manifest import REPLICATE, WEIGHT, Manifest, parse_manifest

Orders = Mapping[str, Sequence[Hashable]]
Held = TypeVar("Held")
LARGE_BYTES = 200 * 10**6


class Lazy(Mapping[str, Held]):
    """Copies that are read when they are asked for and never kept, so memory holds only one."""

    def __init__(self, names: Collection[str], read: Callable[[str], Held]) -> None:
        self._names, self._read = names, read

    def __getitem__(self, name: str) -> Held:
        return self._read(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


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
            given, self.warnings = split(given, copy_column)
        self._copies = named(given)
        # Another kind of mapping may load a copy each time that it is asked for one.
        at_hand = self._copies.values() if isinstance(self._copies, dict) else ()
        marks = getattr(next(iter(at_hand), None), "attrs", {})
        self.size_ratio: float = marks.get("size_ratio", 1)
        person = self.manifest.details.identifier if self.manifest else marks.get("person")
        self.person: str | None = person if person and person in self.columns() else None
        """The cluster of any analysis that names none, if the rows belong to people."""

    def columns(self) -> list[str]:
        first = next(iter(self._copies.values()))
        return [name for name in getattr(first, "columns", ()) if name != self._copy_column]

    def copies(self, *wanted: Sequence[str]) -> Mapping[str, Any]:
        return self._copies

    def weighted(self, columns: Sequence[str]) -> WeightedTable | None:
        if self.manifest is None or self._weighted is None:
            return None
        return held_weighted(self._weighted, self.manifest, columns)


class OnDisk:
    """A file for each copy, one long file, or a release's folder or zip."""

    def __init__(self, paths: Sequence[Path], copy_column: str | None, dialect: Dialect) -> None:
        located = locate(paths)
        self.manifest, self.in_use = located.manifest, located.in_use
        self.person = self.manifest.details.identifier if self.manifest else None
        self._warnings, self.size_ratio = located.warnings, 1.0
        self._notes: dict[str, dict[str, None]] = {}  # what reading said, and of which files
        self._files, self._copy_column = located.files, copy_column
        self._dialect = replace(dialect, decimal=".") if located.whole else dialect
        if copy_column is not None and len(self._files) > 1:
            raise ValueError("--copy-column splits one long file, but there are several files.")
        self._weighted = located.weighted
        self._unread = sum(path.stat().st_size for path in self.in_use)

    @property
    def warnings(self) -> list[str]:
        """Of the files that have been read so far."""
        notes = (f"In {some(names)}: {note}" for note, names in self._notes.items())
        return [*self._warnings, *notes]

    def columns(self) -> list[str]:
        if self.manifest:
            return list(self.manifest.fields)
        with self._opened(next(iter(self._files))) as path:
            names = read_table(path, dialect=self._dialect).columns
        return [name for name in names if name != self._copy_column]

    def copies(
        self, columns: Sequence[str], codes: Sequence[str], scales: Sequence[str]
    ) -> Mapping[str, pd.DataFrame]:
        """These columns of each copy, with `codes` as factors and labelled `scales` as numbers."""
        if self._copy_column is None:
            return Lazy(self._files, partial(self._read, columns, codes, scales))
        [name] = self._files
        table = self._read([self._copy_column, *columns], codes, scales, name)
        return self._split(table, self._copy_column)

    def weighted(self, columns: Sequence[str]) -> WeightedTable | None:
        if self.manifest is None or self._weighted is None:
            return None
        with self._weighted() as path:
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
            tables[name] = table
        return tables

    def _split(self, table: pd.DataFrame, column: str) -> Mapping[str, pd.DataFrame]:
        copies, warnings = split(table, column)
        self._warnings += warnings
        return copies

    def _read(
        self, columns: Sequence[str], codes: Sequence[str], scales: Sequence[str], name: str
    ) -> pd.DataFrame:
        with self._opened(name) as path:
            if self.manifest:
                return read_copy(path, self.manifest, columns, codes, self._dialect)
            return read_table(
                path, columns, codes=codes, scales=scales, find_dates=True, dialect=self._dialect
            )

    @contextmanager
    def _opened(self, name: str) -> Iterator[Path]:
        """A reader's warnings are kept for the result, which says each once."""
        if self._unread > LARGE_BYTES:
            print(f"Reading {self._unread / 1e6:,.0f} MB", file=sys.stderr)
            self._unread = 0
        with self._files[name]() as path, catch_warnings(record=True, action="always") as raised:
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


def checked(orders: Orders | None) -> Orders:
    orders = {} if orders is None else orders
    if not (isinstance(orders, Mapping) and all(map(pd.api.types.is_list_like, orders.values()))):
        raise ValueError('Give levels by column, such as {"health": ["poor", "fair", "good"]}.')
    for name, levels in orders.items():
        if len(set(levels)) < len(levels):
            raise ValueError(f"The levels given for {name} repeat one. List each once.")
    return orders


def in_orders(name: str, frame: pd.DataFrame, orders: Orders) -> pd.DataFrame:
    """The copy, with these columns as ordered factors."""
    if not isinstance(frame, pd.DataFrame):
        return frame  # which the analysis refuses, as it does a column that is absent
    with blaming(name):
        ordered = {c: _ordered(frame[c], levels) for c, levels in orders.items() if c in frame}
    return frame.assign(**ordered)


def _ordered(column: pd.Series, levels: Sequence[Hashable]) -> pd.Categorical:
    _, seen = factorise(str(column.name), column.dropna())
    matches = [match_level(level, seen) for level in levels]
    if unlisted := [repr(level) for level in seen if level not in matches]:
        raise ValueError(f"{column.name} has {some(unlisted)}, which its given levels lack.")
    order = [
        level if found is None else found for level, found in zip(levels, matches, strict=True)
    ]
    return pd.Categorical(column.astype(object), pd.Index(order, dtype=object), ordered=True)
