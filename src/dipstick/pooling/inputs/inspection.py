"""Noticing what should worry the analyst about the copies, and saying in which it is."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from dipstick.formulas.columns import as_level, column_of
from dipstick.models.arrays import Integers
from dipstick.models.sampling import Replicates
from dipstick.render.text import some

# "None" is left out: it is nearly always an answer.
LOOKS_MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", ".", "?")
AMOUNT = re.compile(r'["$€£ -]*\d[\d.,]*["$€£% ]*')
COPY_COLUMNS = ("copy", ".imp", "imputation")
MANY_LEVELS = 10
MANY_ROWS = 20  # distinct ones, whose counts two copies will not share by chance
OVERDISPERSED = 1.5
MAX_COPIES = 1000


def check_count(count: int) -> None:
    if not count:
        raise ValueError("There are no copies to pool.")
    if count > MAX_COPIES:
        raise ValueError(f"There are more than {MAX_COPIES:,} copies, which is the limit.")


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {name}, {error}") from error


class Inspection:
    """A few facts about the `columns` of each copy. A row that lacks a `needed` one is dropped."""

    def __init__(self, columns: Sequence[str], needed: Sequence[str]) -> None:
        self._used, self._needed = columns, needed
        self._columns: dict[str, set[Hashable]] = {}
        self._digests: dict[bytes, list[str]] = {}
        self._gaps: dict[str, str] = {}
        self._rows: dict[str, int] = {}
        self._counts: list[int] = []
        self._stands_for: float | None = None

    @property
    def mean_rows(self) -> float:
        return float(np.mean(list(self._rows.values())))

    @property
    def rows_used(self) -> str:
        if self._stands_for is None:
            return rows_used(self._counts, self._rows.values())
        return (
            f"{self._counts[0]:,} of {self.mean_rows:,.0f}, which stand for about "
            f"{self._stands_for:,.0f} of the original's"
        )

    def add(
        self,
        name: str,
        frame: pd.DataFrame,
        used: Integers,
        eligible: int,
        replicates: Replicates | None,
    ) -> None:
        """The rows at `used` were analysed, of the `eligible` ones in the subgroup."""
        self._rows[name] = len(frame)
        self._counts.append(len(used))
        self._stands_for = replicates.weights[used].sum() if replicates else None
        # A reader that loads only some columns lists them all in `attrs`.
        self._columns[name] = {*frame.attrs.get("columns", ()), *frame.columns}
        self._digests.setdefault(_digest(frame, self._used), []).append(name)
        if len(used) < eligible:
            gaps = some(column for column in self._needed if frame[column].isna().any())
            self._gaps[name] = f"{eligible - len(used):,} of {eligible:,} in {name} ({gaps})"

    def has_seen(self, name: str, frame: pd.DataFrame) -> bool:
        """Whether this copy is still as it was when it was added."""
        whole = all(column in frame for column in self._used)
        return whole and name in self._digests.get(_digest(frame, self._used), ())

    def warnings(self) -> list[str]:
        found = [identical(names) for names in self._digests.values() if len(names) > 1]
        everywhere = set.intersection(*self._columns.values())
        anywhere = set.union(*self._columns.values())
        if anywhere != everywhere:
            lacks = (
                f"{name} lacks {some(sorted(map(repr, anywhere - columns)))}"
                for name, columns in self._columns.items()
                if columns != anywhere
            )
            found.append(f"The copies differ in columns: {some(lacks)}. Are they one release?")
        if self._gaps:
            found.append(f"Rows with missing values were dropped: {some(self._gaps.values())}.")
        alone = len(self._rows) == 1 and self._stands_for is None
        if alone and (marks := [c for c in COPY_COLUMNS if c in anywhere]):
            found.append(
                f"{some(self._rows)} is taken as one copy, though it has a column {marks[0]!r}. If "
                "it stacks several, name that as the copy column."
            )
        return found + unequal_sizes(self._rows)


def _digest(frame: pd.DataFrame, columns: Sequence[str]) -> bytes:
    """The same for two copies that hold the same rows, even if one has been sorted."""
    rows = np.zeros(len(frame), dtype=np.uint64)
    for name in columns:
        values = column_of(frame, name)
        if pd.api.types.is_numeric_dtype(values):
            hashes = pd.util.hash_array(values.astype(float).to_numpy() + 0.0)  # -0.0 is 0.0
        else:
            codes, labels = pd.factorize(values, use_na_sentinel=False)
            levels = np.array([str(as_level(label)) for label in labels], dtype=object)
            hashes = pd.util.hash_array(levels)[codes]
        rows = pd.util.hash_array(rows) + hashes
    ordered = np.sort(rows)
    varied = np.count_nonzero(np.diff(ordered)) >= MANY_ROWS
    return hashlib.sha256((ordered if varied else rows).data).digest()


def rows_used(used: Collection[int], rows: Collection[int]) -> str:
    def span(counts: Collection[int]) -> str:
        low, high = min(counts), max(counts)
        return f"{low:,}" if low == high else f"{low:,}–{high:,}"

    return f"{span(used)} of {span(rows)} in each copy"


def overdispersed(dispersions: Sequence[float]) -> list[str]:
    """From each Poisson fit's Pearson statistic over its degrees of freedom."""
    if not dispersions or np.mean(dispersions) <= OVERDISPERSED:
        return []
    return [
        f"The counts are overdispersed: they vary {np.mean(dispersions):.1f} times as much as "
        "Poisson counts, so these intervals are too narrow. Use robust standard errors."
    ]


def identical(names: Sequence[str]) -> str:
    return (
        f"These copies are identical in what the analysis uses: {some(names)}. A repeated copy "
        "hides the variance of synthesis, and makes intervals too narrow. Give each copy once."
    )


def unequal_sizes(rows: Mapping[str, int]) -> list[str]:
    small, large = min(rows, key=rows.__getitem__), max(rows, key=rows.__getitem__)
    if rows[small] == rows[large]:
        return []
    return [
        f"The copies differ in size: {small} has {rows[small]:,} rows and {large} has "
        f"{rows[large]:,}. The rules assume equal sizes; they are applied with the mean size."
    ]


def doubtful_levels(levels: Mapping[str, Sequence[Hashable]]) -> list[str]:
    found = []
    for name, known in levels.items():
        if marks := [repr(level) for level in known if level in LOOKS_MISSING]:
            found.append(
                f"In {name}, {some(marks)} is taken as a level. If it means missing, say so with "
                "--missing."
            )
        labels = [level for level in known if isinstance(level, str)]
        amounts = [label for label in labels if AMOUNT.fullmatch(label) and not label.isdigit()]
        if len(amounts) == len(known) > MANY_LEVELS:
            found.append(
                f"{name} is taken as a factor of {len(known)} levels, such as {amounts[0]!r}. If "
                "they are numbers, write them without units or quotation marks."
            )
        spellings: dict[str, list[str]] = {}
        for level in known:
            key = unicodedata.normalize("NFKC", str(level)).casefold().strip()
            spellings.setdefault(key, []).append(repr(level))
        found += [
            f"In {name}, {some(alike)} are taken as different levels. Check their spelling."
            for alike in spellings.values()
            if len(alike) > 1
        ]
    return found
