"""One analysis's walk through the copies, or through a weighted table as the only one."""

import sys
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import pandas as pd

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.columns import column_of, factorise, match_level
from dipstick.models.sampling import Replicates
from dipstick.pooling.inputs import Loaders, OnDisk, open_copies
from dipstick.pooling.inputs.inspection import blaming, doubtful_levels
from dipstick.pooling.per_copy import PerCopy, Settings
from dipstick.releases.support import judge
from dipstick.render.text import printable, some

if TYPE_CHECKING:
    from dipstick.releases.folder import Release

Copies: TypeAlias = "Iterable[Any] | str | PathLike[str] | Release | OnDisk"
Orders = Mapping[str, Sequence[Hashable]]
Found = TypeVar("Found")
QUIET_SECONDS = 1.5
WEIGHTED = "the weighted table"


class Walk:
    """An analysis opens it, goes through `each` copy, and has its findings `finished`.

    The arguments are those of `pool`.
    """

    def __init__(
        self,
        copies: Copies,
        copy_column: str | None,
        levels: Orders | None,
        rule: str | None,
        level: float,
        n_original: int | None,
        exponentiate: bool = False,
    ) -> None:
        self.source = open_copies(copies, copy_column)
        self.manifest = manifest = self.source.manifest
        self.fields = manifest.fields if manifest else {}
        self.dates = [name for name, f in self.fields.items() if f.type in ("date", "datetime")]
        chosen = (manifest.rule if manifest else "tp") if rule is None else rule
        self.settings = Settings(chosen, level, n_original, exponentiate, rule is not None)
        self.replicates: Replicates | None = None
        self._orders = _checked({} if levels is None else levels)
        self._copies: Loaders = {}
        self._left_out: list[str] = []

    @contextmanager
    def opened(
        self,
        analysis: Analysis,
        columns: Sequence[str],
        compared: Sequence[str],
        codes: Sequence[str] = (),
        scales: Sequence[str] = (),
    ) -> Iterator[None]:
        """Choose between the copies and the weighted table, and make ready to read `columns`.

        A level that may be empty is left out of those that are `compared`. `codes` are read as
        factors, and labelled `scales` as numbers.
        """
        source, person = self.source, self.source.person
        if unused := [name for name in self._orders if name not in columns]:
            raise ValueError(
                f"Levels are given for {unused[0]!r}, which the analysis does not use."
            )
        designed = analysis.strata or analysis.cluster not in (None, person)
        read = [*columns, person] if person and person not in columns else columns
        if not (self.settings.rule_named or designed) and (table := source.weighted(read)):
            self._left_out = table.notes(compared)
            sure = table.sure(compared)
            self._copies, self.replicates = {WEIGHTED: lambda: sure.frame}, sure.replicates
        elif person and not analysis.cluster:
            raise ValueError(
                "The release's rows belong to people, which this analysis allows for only in the "
                "weighted table. Pool the whole release, and name no rule."
            )
        else:
            self._copies = source.copies(columns, [*codes, *self._orders], scales)
        self.settings.check(None if self.replicates else list(self._copies))
        try:
            yield
        except ValueError as error:
            if not self._left_out:
                raise
            raise ValueError(" ".join([str(error), *self._left_out])) from error

    def take_orders(self, factors: Collection[str], outcomes: Collection[str] = ()) -> None:
        """Use the release's order for numbers that stand for levels. Text comes in its order."""
        declared = {
            name: list(field.levels.values())
            for name, field in self.fields.items()
            if field.levels and field.type != "string"
            if name in outcomes or (field.categorical and name in factors)
        }
        self._orders = {**declared, **self._orders}

    def each(self, read: Callable[[str, pd.DataFrame], Found]) -> Iterator[tuple[str, Found]]:
        """Each copy's name, and what `read` makes of it. The copy itself is not kept."""
        for name in with_progress(self._copies):
            yield name, self._read(name, read)

    def _read(self, name: str, read: Callable[[str, pd.DataFrame], Found]) -> Found:
        frame = self._copies[name]()
        with blaming(name):
            if not isinstance(frame, pd.DataFrame):
                raise ValueError(f"there is a {type(frame).__name__} where a DataFrame should be.")
            ordered = {c: _ordered(column_of(frame, c), own) for c, own in self._orders.items()}
            return read(name, frame.assign(**ordered) if ordered else frame)

    def finished(self, per_copy: PerCopy, analysis: Analysis, unkept: str = "") -> PerCopy:
        """With the settings, and with what the source and its release say of this analysis.

        `unkept` says why copies do not support it, where `analysis` cannot show that.
        """
        settings, manifest, weighted = self.settings, self.manifest, bool(self.replicates)
        warnings = [*per_copy.warnings, *self._left_out, *self.source.warnings]
        per_copy = replace(per_copy, warnings=warnings, settings=self._sized(per_copy.rows or 0))
        if manifest is None:
            return per_copy
        support = judge(analysis, manifest, self._complete, weighted or bool(unkept))
        if unkept and not weighted:
            support = replace(support, kind="unsupported", reasons=[unkept])
        # A release declares its levels, so one called NA is not in doubt.
        settled = doubtful_levels({n: list(f.levels.values()) for n, f in self.fields.items()})
        warnings = [text for text in warnings if text not in settled] + support.warnings
        if weighted and settings.n_original is not None:
            warnings.append("The original's size is not used: the table's weights carry it.")
        if settings.rule != manifest.rule:
            warnings.append(f"The release asks for the rule {manifest.rule}, not {settings.rule}.")
        supports = [support.kind] * len(per_copy.terms)
        return replace(per_copy, warnings=warnings, supports=supports, reasons=support.reasons)

    def _sized(self, rows: float) -> Settings:
        """Copies of a declared size get intervals for the table's noisy size."""
        if self.replicates:
            return replace(self.settings, n_original=None)
        if self.source.size_ratio == 1 or self.settings.n_original is not None:
            return self.settings
        return replace(self.settings, n_original=max(round(rows / self.source.size_ratio), 1))

    def _complete(self, columns: Sequence[str]) -> bool:
        """Whether the first copy has these columns in every row."""
        if not columns:
            return True
        try:
            first = next(iter(self.source.copies(columns, (), ()).values()))()[list(columns)]
        except (KeyError, ValueError):  # a column that the analyst did not ask for is no error
            return False
        return bool(first.notna().all(axis=None))


def with_progress(names: Collection[str]) -> Iterator[str]:
    """Say on standard error which copy is next, once the work has proved long."""
    spoke = time.monotonic()
    for number, name in enumerate(names, start=1):
        if time.monotonic() - spoke > QUIET_SECONDS:
            print(f"Working on {printable(str(name))} ({number} of {len(names)})", file=sys.stderr)
            spoke = time.monotonic()
        yield name


def listed(given: Any) -> list[Any]:
    """None, one or several, each once."""
    given = () if given is None else given
    return list(dict.fromkeys(given)) if pd.api.types.is_list_like(given) else [given]


def _checked(orders: Orders) -> Orders:
    if not (isinstance(orders, Mapping) and all(map(pd.api.types.is_list_like, orders.values()))):
        raise ValueError('Give levels by column, such as {"health": ["poor", "fair", "good"]}.')
    for name, levels in orders.items():
        if len(set(levels)) < len(levels):
            raise ValueError(f"The levels given for {name} repeat one. List each once.")
    return orders


def _ordered(column: pd.Series, levels: Sequence[Hashable]) -> pd.Categorical:
    _, seen = factorise(str(column.name), column.dropna())
    matches = [match_level(level, seen) for level in levels]
    if unlisted := [repr(level) for level in seen if level not in matches]:
        raise ValueError(f"{column.name} has {some(unlisted)}, which its given levels lack.")
    order = [
        level if found is None else found for level, found in zip(levels, matches, strict=True)
    ]
    return pd.Categorical(column.astype(object), pd.Index(order, dtype=object), ordered=True)
