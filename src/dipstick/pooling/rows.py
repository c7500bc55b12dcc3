"""The rows that an analysis counts in each copy, their groups, and how their totals vary.

Means, shares and survival curves are all functions of weighted totals. Each says what a row adds to
those totals, and `CountedRows.linearised` gives their variance, however the rows were sampled.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from dipstick.formulas import columns
from dipstick.formulas.analysis import Analysis, describe_subgroup
from dipstick.formulas.factors import Levels, Reading
from dipstick.formulas.formula import MAX_TERMS, Expression
from dipstick.formulas.matrices import check_size
from dipstick.formulas.sample import counted_rows, sampling_of
from dipstick.models.arrays import Floats, Integers
from dipstick.models.sampling import Replicates, Sampling, Spread
from dipstick.pooling.copies import Walk, listed
from dipstick.pooling.inputs.inspection import Inspection, doubtful_levels
from dipstick.pooling.per_copy import Keyed, PerCopy

Group = tuple[Hashable, ...]


@dataclass(frozen=True)
class CountedRows:
    """Some rows of one copy. Their estimates are keyed by (level, group); a mean has no level."""

    positions: Integers
    weights: Floats
    """A survey's, or ones."""
    counts: Floats
    """How many of the original's rows each stands for."""
    group: Integers
    groups: list[Group]
    sampling: Replicates | Sampling | None
    """None if they were drawn independently."""
    drawn: int
    """The rows of the sample that these belong to. A survey's is the whole copy."""
    is_survey: bool

    def take(self, at: Any) -> Self:
        by_row = ("positions", "weights", "counts", "group")
        return replace(self, **{name: getattr(self, name)[at] for name in by_row})

    @cached_property
    def df(self) -> Floats:
        """The design's in each group. It is zero in one that has under two rows, or clusters."""
        if not isinstance(survey := self.sampling, Sampling):
            return np.where(self._sizes < 2, 0, np.inf)
        domains = (self.positions[self.group == j] for j in range(len(self.groups)))
        return np.array([survey.df(at) if np.ptp(survey.clusters[at]) else 0 for at in domains])

    @cached_property
    def _sizes(self) -> Integers:
        return np.bincount(self.group, minlength=len(self.groups))

    @property
    def effective_size(self) -> float:
        """Kish's."""
        return float((self.counts @ self.weights) ** 2 / (self.counts @ self.weights**2))

    def linearised(
        self, cells: Integers, influences: Floats, size: int, gradient: Any = None
    ) -> tuple[Floats, Spread | None]:
        """The sampling covariance, and any spread, of `size` totals or of functions of them.

        Each row adds its influence to the total of its cell. It may have a column of several.
        """
        sampling, positions, spread = self.sampling, self.positions, None

        def added(rows: int) -> sparse.coo_array:
            places = np.resize(positions, cells.size), cells.ravel()
            return sparse.coo_array((influences.ravel(), places), (rows, size))

        if isinstance(sampling, Replicates):
            every = added(len(sampling.weights))  # the others as zeros, so no weights are copied
            covariance = sampling.squares(every).toarray()
            spread = sampling.spread(every, np.arange(len(sampling.weights)))
        elif sampling:
            check_size(size, len(positions))
            own = added(len(sampling.clusters)).tocsr()[positions]
            covariance = sampling.covariance(own.toarray(), positions)
        elif cells.ndim > 1:
            every = added(positions[-1] + 1)
            covariance = (every.T @ every).toarray()
        else:
            covariance = np.diag(np.bincount(cells, influences**2, size))
        if gradient is None:
            return covariance, spread
        return gradient @ covariance @ gradient.T, spread and spread.through(gradient)

    def totals(self, codes: Integers, levels: Sequence[Hashable]) -> Keyed:
        """Of each level in each group, in units of their sum."""
        keys, cells = self._cells(codes, levels)
        influences = self.weights / (self.weights @ self.counts)
        totals = np.bincount(cells, self.counts * influences, len(keys)).astype(float)
        covariance, spread = self.linearised(cells, influences, len(keys))
        if self.sampling is None:
            n = max(self.drawn, 2)
            covariance = (n * covariance - np.outer(totals, totals)) / (n - 1)
        return Keyed(keys, totals, covariance, spread)

    def means(self, numbers: Floats) -> Keyed:
        """A row's influence on its group's mean is w(y − ȳ)/Σw."""
        group, width, (totals, influences) = self.group, len(self.groups), self._in_groups()
        # Measured from a value in each group, so that a constant column has no variance at all.
        origin = np.zeros(width)
        origin[group] = numbers
        sums = np.bincount(group, self.weights * self.counts * (numbers - origin[group]), width)
        means = origin + sums / totals
        variation = self.linearised(group, influences * (numbers - means[group]), width)
        return Keyed(
            list(product([None], self.groups)), np.where(self.df, means, np.nan), *variation
        )

    def proportions(self, codes: Integers, levels: Sequence[Hashable]) -> Keyed:
        """The means of each level's indicator, without a column for each."""
        (keys, cells), (totals, influences) = self._cells(codes, levels), self._in_groups()
        sums = np.bincount(cells, self.weights * self.counts, len(keys))
        shares = sums.reshape(len(totals), -1) / totals[:, None]
        centring = sparse.block_diag([np.eye(len(p)) - p[:, None] for p in shares], "csr")
        return Keyed(keys, shares.ravel(), *self.linearised(cells, influences, len(keys), centring))

    def _cells(self, codes: Integers, levels: Sequence[Hashable]) -> tuple[list[Any], Integers]:
        check_cells(len(self.groups) * len(levels))
        keys = [(level, group) for group in self.groups for level in levels]
        return keys, self.group * len(levels) + codes

    def _in_groups(self) -> tuple[Floats, Floats]:
        """Each group's Σw, and each row's w/Σw, which independent rows scale by √(n/(n − 1)).

        Outside a survey n is the group's own, so that its mean has the variance s²/n.
        """
        sums = np.bincount(self.group, self.weights * self.counts, len(self.groups))
        totals = np.where(self._sizes, sums, np.nan)
        n = np.maximum(self.drawn if self.is_survey else self._sizes, 2)
        scale = 1 if self.sampling else np.sqrt(n / (n - 1))
        return totals, self.weights * (scale / totals)[self.group]


class Sample:
    """Chooses the rows of one copy after another, and gathers the levels and groups of them all.

    A row must have the `needed` columns and a group. It may lack the `others`.
    """

    def __init__(
        self,
        walk: Walk,
        analysis: Analysis,
        by: Sequence[str | Expression],
        needed: Sequence[str] = (),
        others: Sequence[str] = (),
    ) -> None:
        self._walk, self.analysis = walk, analysis
        self._by = list(map(_expression, by))
        self.grouping = ", ".join(str(part.text) for part in self._by)
        grouping = [name for part in self._by for name in part.columns]
        survey = filter(None, (analysis.weights, analysis.strata, analysis.cluster))
        self._needed = listed([*needed, *grouping, *survey])
        self.compared = listed([*grouping, *(analysis.subgroup or ())])
        self.columns = listed([*others, *self._needed, *self.compared])
        self._inspection = Inspection(self.columns, self._needed)
        self._levels = Levels({}, {})
        self.levels = self._levels.known
        self.sizes: dict[Group, float] = defaultdict(float)
        """The rows that each group stands for, summed over the copies."""

    def rows(self, name: str, frame: pd.DataFrame) -> tuple[CountedRows, pd.DataFrame]:
        """Those of this copy, and their cells in the columns that they all have."""
        analysis, replicates = self.analysis, self._walk.replicates
        table, eligible = counted_rows(frame, analysis, self._needed)
        positions, ones = table.index.to_numpy(), np.ones(len(table))
        self._inspection.add(name, frame, positions, eligible, replicates)
        weights = analysis.weights and _expression(analysis.weights)
        designed = analysis.strata or analysis.cluster
        rows = CountedRows(
            positions,
            Reading.public(table, {}, {}).weights(weights) if weights else ones,
            replicates.weights[positions] if replicates else ones,
            *self._grouped(table),
            sampling=replicates or (sampling_of(frame, analysis) if designed else None),
            drawn=len(frame if weights else table),
            is_survey=bool(weights),
        )
        for group, size in zip(rows.groups, np.bincount(rows.group, rows.counts), strict=True):
            self.sizes[group] += size
        return rows, table

    def factor(self, part: str | Expression, table: pd.DataFrame) -> tuple[Integers, list[Any]]:
        """Each row's code, and the levels that are known so far."""
        part, reading, levels = _expression(part), Reading.public(table, {}, {}), self._levels
        return levels.codes(part, levels.evaluate(part, reading), reading), levels.known[part.text]

    def _grouped(self, table: pd.DataFrame) -> tuple[Integers, list[Group]]:
        group, groups = np.zeros(len(table), np.intp), list[Group]([()])
        for part in self._by:
            codes, levels = self.factor(part, table)
            group, pairs = pd.factorize(group * len(levels) + codes)
            groups = [(*groups[pair // len(levels)], levels[pair % len(levels)]) for pair in pairs]
        return group, groups

    @cached_property
    def labels(self) -> dict[Group, str]:
        """The groups in the order of their levels, each with its name."""
        by = [part.text for part in self._by]
        orders = [self.levels[name] for name in by]
        ranked = sorted(self.sizes, key=lambda group: list(map(list.index, orders, group)))
        return {group: ", ".join(map("{} = {}".format, by, group)) for group in ranked}

    @cached_property
    def _warnings(self) -> list[str]:
        return self._inspection.warnings() + doubtful_levels(self.levels)

    def facts(self, estimates: str, **more: object) -> dict[str, str]:
        """What heads the result. Only those that are text are kept."""
        subgroup, weights = self.analysis.subgroup, self.analysis.weights
        facts = {
            "Estimates": estimates,
            "Subgroup": subgroup and describe_subgroup(subgroup),
            "Weights": weights and f"{weights}, as sampling weights",
            "Rows used": self._inspection.rows_used,
        }
        return {key: text for key, text in (facts | more).items() if isinstance(text, str)}

    def finished(self, per_copy: PerCopy, analysis: Analysis, unkept: str = "") -> PerCopy:
        """As `Walk.finished`, with the copies' size and what was noticed in them."""
        per_copy.rows = self._inspection.mean_rows
        per_copy.warnings = self._warnings + per_copy.warnings
        return self._walk.finished(per_copy, analysis, unkept)


def as_regression(column: str, by: Sequence[str], shares: bool, **options: Any) -> Analysis:
    """The regression that rests on the same dependences as a column's means, or its shares."""
    if len({column, *by}) <= len(by):
        raise ValueError("Name each column once, as the one to summarise or as a group.")
    outcome, family = (f"C(`{column}`)", "multinomial") if shares else (f"`{column}`", "gaussian")
    cells = ":".join(f"C(`{name}`)" for name in by) or "1"
    return Analysis(f"{outcome} ~ {cells}", family, **options)


def check_cells(count: int) -> None:
    if count > MAX_TERMS:
        raise ValueError(f"there would be {count:,} cells. The limit is {MAX_TERMS:,}.")


def numbers_in(name: str, values: pd.Series, frame: pd.DataFrame) -> Floats:
    """Some of a frame's column, with dates as days."""
    days = columns.as_days(values)
    if days is None and columns.is_text(values):
        columns.refuse_stray_text(name, frame[name], "ask for proportions")
        raise ValueError(f"column {name!r} holds labels. Ask for its proportions.")
    return columns.finite(name, values if days is None else days, values.index)


def _expression(part: str | Expression) -> Expression:
    return part if isinstance(part, Expression) else Expression(part, [part])
