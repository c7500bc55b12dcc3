"""The rows that an analysis counts, and how they were sampled. Each row's own cells decide."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from dipstick.formulas.analysis import Analysis, describe_subgroup
from dipstick.formulas.columns import (
    as_level,
    by_cell,
    column_of,
    complete_rows,
    day_of,
    days_of,
    match_level,
    number_of,
    numbers_of,
)
from dipstick.models.arrays import Flags
from dipstick.models.sampling import Replicates, Sampling
from dipstick.render.text import some
from dipstick.schemas.schema import Field


def members(frame: pd.DataFrame, subgroup: Mapping[str, Any] | None) -> Flags:
    """The rows that meet every condition. A missing value meets none."""
    inside = np.ones(len(frame), dtype=bool)
    for name, wish in (subgroup or {}).items():
        column = column_of(frame, name)
        if isinstance(wish, Mapping):
            for end, limit in wish.items():
                values, bound = _on_one_scale(column, limit)
                inside &= values >= bound if end == "minimum" else values <= bound
        else:
            wishes = wish if isinstance(wish, list | tuple) else [wish]
            inside &= np.any([_equal(column, level) for level in wishes], axis=0)
    return inside


def _equal(column: pd.Series, wish: Any) -> Flags:
    if not np.isnan(day_of(wish)):
        return np.equal(*_on_one_scale(column, wish))
    return by_cell(column, partial(_is_meant, wish)).astype(bool)


def _is_meant(wish: Any, cell: Any) -> bool:
    level = cell if isinstance(cell, str) else as_level(number_of(cell))
    return level == level and match_level(wish, [level]) is not None


def _on_one_scale(column: pd.Series, limit: Any) -> tuple[np.ndarray, float]:
    if not np.isnan(day := day_of(limit)):
        days = days_of(column)
        return (np.floor(days) if day % 1 == 0 else days), day  # a date takes in its whole day
    if np.isnan(number := number_of(limit)):
        raise ValueError(f"a subgroup's range needs numbers or dates, not {limit!r}.")
    return numbers_of(column), number


def check_subgroup(field: Field, wish: Any) -> None:
    """Refuse a level or a range that the schema's field cannot have."""
    number = day_of if field.temporal else number_of if field.numeric else lambda _: np.nan
    if isinstance(wish, Mapping):
        if not all(np.isfinite(number(limit)) for limit in wish.values()):
            raise ValueError(
                f"The subgroup's range does not suit {field.name!r}, of type {field.type}. A range "
                "takes numbers for a column of numbers, or YYYY-MM-DD for one of dates."
            )
        return
    known = [as_level(level) for level in field.levels]
    for level in wish if isinstance(wish, list) else [wish]:
        if known and not field.temporal:
            allowed = match_level(level, known) is not None
        else:
            low, high = (-np.inf, np.inf) if field.temporal else field.bounds
            allowed = low <= number(level) <= high
        if not allowed:
            name, choices = repr(field.name), some(known, 20)
            raise ValueError(
                f"A subgroup is written column=level, and {level!r} is no level of {name}. "
                + (f"The levels of {name}: {choices}." if known else "It is out of bounds.")
            )


def counted_rows(
    frame: pd.DataFrame, analysis: Analysis, needed: Sequence[str]
) -> tuple[pd.DataFrame, int]:
    """The eligible rows that have the `needed` columns, and how many are eligible.

    Those are the rows in the subgroup whose weight is not zero.
    """
    subgroup, weights = analysis.subgroup, analysis.weights
    among = members(frame, subgroup)
    if subgroup and not among.any():
        alone = [name for name in subgroup if not members(frame, {name: subgroup[name]}).any()]
        held = [repr(as_level(c)) for c in frame[alone[0]].dropna().unique()[:10]] if alone else []
        hint = f" Column {alone[0]!r} has values such as {', '.join(held)}." if held else ""
        raise ValueError(f"no row is in the subgroup {describe_subgroup(subgroup)}.{hint}")
    if weights is not None:
        among &= numbers_of(column_of(frame, weights)) != 0
        if len(frame) and not among.any():
            raise ValueError(f"every row to analyse has the weight zero in {weights!r}.")
    return complete_rows(frame, needed, among), int(among.sum())


def describe_survey(analysis: Analysis) -> str:
    """Empty without strata or clusters."""
    roles = [f"{r} {name}" for r in ("strata", "cluster") if (name := getattr(analysis, r))]
    lonely = "; a lonely cluster is centred on the mean of all" if analysis.lonely_cluster else ""
    return f", with {' and '.join(roles)}{lonely}" if roles else ""


def sampling_of(frame: pd.DataFrame, analysis: Analysis) -> Sampling:
    """Without `cluster`, each row is one. A cluster's id may be used again in other strata."""
    strata, cluster = analysis.strata, analysis.cluster
    stratum, labels = np.zeros(len(frame), np.intp), pd.Index([])
    if strata is not None:
        stratum, labels = pd.factorize(column_of(frame, strata))
    ids = np.arange(len(frame))
    if cluster is not None:
        ids, _ = pd.factorize(column_of(frame, cluster))
    placed = (stratum >= 0) & (ids >= 0)
    clusters = np.full(len(frame), -1)
    clusters[placed], keys = pd.factorize((stratum * len(frame) + ids)[placed])
    names = [as_level(label) for label in labels]
    return Sampling(clusters, keys // max(len(frame), 1), names, bool(analysis.lonely_cluster))


@dataclass(frozen=True)
class WeightedTable:
    """A release's one set of rows, whose replicate weights carry every variance."""

    frame: pd.DataFrame
    replicates: Replicates
    maybe_empty: Mapping[str, Sequence[Hashable]]
    """By column, the levels that the noise cannot tell from empty. Their rows are guesses."""

    def guessed(self, columns: Collection[str]) -> Flags:
        """The rows that have such a level in any of these columns."""
        found = np.zeros(len(self.frame), dtype=bool)
        for name in self.maybe_empty.keys() & columns:
            found |= members(self.frame, {name: list(self.maybe_empty[name])})
        return found

    def sure(self, columns: Collection[str]) -> Self:
        """Without the `guessed` rows, so that a term of such a level has no estimate."""
        if not (rows := self.guessed(columns)).any():
            return self
        return replace(self, frame=self.frame[~rows], replicates=self.replicates.take(~rows))

    def notes(self, columns: Collection[str]) -> list[str]:
        """What an analyst is told of the `guessed` rows that are left out."""
        levels = [f"{c} = {as_level(v)}" for c in columns for v in self.maybe_empty.get(c, ())]
        note = (
            f"The release cannot tell whether anyone has {some(levels)}. So those rows are left "
            "out, and there is no estimate for them."
        )
        return [note] if levels else []
