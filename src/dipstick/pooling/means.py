"""Means of a column of numbers, or proportions of a column of labels, in groups of every copy."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dipstick.formulas import columns
from dipstick.formulas.analysis import Analysis, describe_subgroup
from dipstick.formulas.columns import ORIGIN_NOTE, as_days
from dipstick.formulas.formula import MAX_TERMS
from dipstick.formulas.matrices import MAX_CELLS
from dipstick.formulas.sample import describe_survey, eligible_rows, sampling_of
from dipstick.models.arrays import Floats
from dipstick.models.replicates import Replicates, Spread
from dipstick.models.survey import Sampling
from dipstick.pooling.copies import Inspection, blaming, doubtful_levels, some, with_progress
from dipstick.pooling.inputs import Lazy
from dipstick.pooling.per_copy import Keyed, PerCopy

Group = tuple[Hashable, ...]
Outcome: TypeAlias = Floats | pd.Categorical


@dataclass(frozen=True)
class Means:
    """What `pool_means` is asked of one column."""

    column: str
    by: Sequence[str] = ()
    proportions: bool = False
    weights: str | None = None
    strata: str | None = None
    cluster: str | None = None
    subgroup: Mapping[str, object] | str | None = None
    lonely_cluster: str | None = None

    def __post_init__(self) -> None:
        if len({self.column, *self.by}) <= len(self.by):
            raise ValueError("Name each column once, as the one to summarise or as a group.")

    @property
    def analysis(self) -> Analysis:
        """The regression that rests on the same dependences."""
        outcome = f"C(`{self.column}`)" if self.proportions else f"`{self.column}`"
        cells = ":".join(f"C(`{name}`)" for name in self.by) or "1"
        options = ("weights", "strata", "cluster", "subgroup", "lonely_cluster")
        design = {name: getattr(self, name) for name in options}
        family = "multinomial" if self.proportions else "gaussian"
        return Analysis.of({"formula": f"{outcome} ~ {cells}", "family": family, **design})

    @property
    def codes(self) -> list[str]:
        return [*self.by, self.column] if self.proportions else list(self.by)

    @property
    def survey(self) -> list[str]:
        return [name for name in (self.weights, self.strata, self.cluster) if name is not None]

    @property
    def designed(self) -> bool:
        return self.strata is not None or self.cluster is not None

    @property
    def columns(self) -> list[str]:
        subgroup = self.analysis.subgroup or {}
        return list(dict.fromkeys([self.column, *self.by, *self.survey, *subgroup]))


@dataclass(frozen=True)
class Cells:
    groups: list[Group]
    levels: list[Hashable]  # [None] for a mean
    counts: NDArray[np.intp]  # of each group's rows, or of its clusters if the design has them
    estimates: Floats  # groups × levels
    covariance: sparse.coo_array  # of the estimates, row after row
    df: Floats  # of the design, in each group
    spread: Spread | None = None

    def keyed(self) -> Keyed:
        """By (level, group). A group that counts one has no estimate."""
        keys = [(level, group) for group, level in product(self.groups, self.levels)]
        estimates = np.where(self.counts[:, None] < 2, np.nan, self.estimates)
        return Keyed(keys, estimates.ravel(), self.covariance.toarray(), self.spread)


def group_means(
    copies: Mapping[str, pd.DataFrame], asked: Sequence[Means], replicates: Replicates | None
) -> list[PerCopy]:
    """Each copy is read once, and each column uses the rows that have it."""
    readers = [_Reader(means) for means in asked]
    for name in with_progress(copies, len(copies)):
        frame = copies[name]
        for reader in readers:
            with blaming(name):
                reader.add(name, frame, replicates)
    return [_gathered(reader) for reader in readers]


class _Reader:
    """Summarises one copy after another, and gathers the levels of them all."""

    def __init__(self, means: Means) -> None:
        self.means, self.inspection = means, Inspection(means.columns)
        self.summaries: dict[str, Cells] = {}
        self.factors, self.dated = Factors(), False

    def add(self, copy: str, frame: pd.DataFrame, replicates: Replicates | None) -> None:
        means, among = self.means, eligible_rows(frame, self.means.analysis)
        table = columns.complete_rows(frame, means.columns, among)
        weights = weights_of(table, means.weights)
        values = None if means.proportions else numbers_in(means.column, table[means.column], frame)
        self.dated |= values is not None and columns.kind_of_dates(table[means.column]) is not None
        keys = [self.factors.read(name, table[name]) for name in means.codes]
        if (count := prod(map(len, self.factors.seen.values()))) > MAX_TERMS:
            raise ValueError(f"there would be {count:,} cells. The limit is {MAX_TERMS:,}.")
        outcome = keys.pop() if values is None else values
        positions = table.index.to_numpy()
        if replicates:
            self.inspection.stands_for = replicates.weights[positions].sum()
        sampling = replicates or (sampling_of(frame, means.analysis) if means.survey else None)
        self.summaries[copy] = cells_of(outcome, keys, weights, sampling, positions)
        eligible = len(frame) if among is None else int(among.sum())
        self.inspection.add(copy, frame, len(table), eligible)


class Factors:
    """The levels that columns have in all the copies."""

    def __init__(self) -> None:
        self.seen: dict[str, set[Hashable]] = {}
        self._kinds: dict[str, bool] = {}
        self._orders: dict[str, list[tuple[Hashable, ...]]] = {}

    def read(self, name: str, values: pd.Series) -> pd.Categorical:
        columns.check_kind(self._kinds, name, columns.is_text(values))
        codes, levels = columns.factorise(name, values)
        self.seen.setdefault(name, set()).update(levels)
        self._orders.setdefault(name, []).append(columns.declared_order(values))
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))

    @property
    def ordered(self) -> dict[str, list[Hashable]]:
        return {key: columns.in_order(seen, self._orders[key]) for key, seen in self.seen.items()}

    def labelled(self, by: Sequence[str], groups: Iterable[Group]) -> dict[Group, str]:
        """These groups in the order of their levels, each with its name."""
        orders = [self.ordered[name] for name in by]
        ranked = sorted(set(groups), key=lambda group: list(map(list.index, orders, group)))
        return {group: ", ".join(map("{} = {}".format, by, group)) for group in ranked}


def numbers_in(name: str, values: pd.Series, frame: pd.DataFrame) -> Floats:
    """Some of a frame's column, with dates as days."""
    days = as_days(values)
    if days is None and columns.is_text(values):
        columns.refuse_stray_text(name, frame[name], "ask for proportions")
        raise ValueError(f"column {name!r} holds labels. Ask for its proportions.")
    return columns.finite(name, values if days is None else days, values.index)


def rows_facts(analysis: Analysis, inspection: Inspection) -> dict[str, str]:
    facts = {
        "Subgroup": analysis.subgroup and describe_subgroup(analysis.subgroup),
        "Weights": analysis.weights and f"{analysis.weights}, as sampling weights",
        "Rows used": inspection.rows_used,
    }
    return {key: value for key, value in facts.items() if isinstance(value, str) and value}


def weights_of(table: pd.DataFrame, name: str | None) -> Floats:
    if name is None:
        return np.ones(len(table))
    if columns.is_text(table[name]):
        raise ValueError(f"{name} must be one column of numbers.")
    weights = columns.finite(name, table[name], table.index)
    if weights.min() < 0:
        raise ValueError("a weight is negative. Correct it, or drop those rows.")
    return weights


def _gathered(reader: _Reader) -> PerCopy:
    """A level that a copy lacks has the proportion zero, but a group that it lacks has none."""
    means, inspection, summaries = reader.means, reader.inspection, reader.summaries
    ordered, occupied = reader.factors.ordered, (g for s in summaries.values() for g in s.groups)
    labels, levels = reader.factors.labelled(means.by, occupied), ordered.get(means.column, [None])
    terms = {
        (level, group): means.column + f" = {level}" * means.proportions + (label and f" | {label}")
        for (group, label), level in product(labels.items(), levels)
    }
    per_copy = PerCopy.gathered(Lazy(summaries, lambda name: summaries[name].keyed()), terms, 0)
    counts = [dict(zip(one.groups, one.counts, strict=True)) for one in summaries.values()]
    thin = np.array([[own.get(group, 0) < 2 for group in labels] for own in counts])
    lost = thin.repeat(len(levels), axis=1)
    per_copy.estimates[lost] = per_copy.variances[lost] = np.nan
    per_copy.warnings = inspection.warnings() + doubtful_levels(ordered)
    if thin.any():
        places = (
            f"{label or 'the table'} in {some(np.array(per_copy.names)[copies])}"
            for label, copies in zip(labels.values(), thin.T, strict=True)
            if copies.any()
        )
        unit = "clusters" if means.cluster else "rows"
        per_copy.warnings.append(
            f"A group needs two {unit} in every copy. These are left empty: {some(places)}."
        )
    if means.designed:
        dfs = [dict(zip(one.groups, one.df, strict=True)) for one in summaries.values()]
        per_copy.design_df = np.array([min(df.get(g, np.inf) for df in dfs) for _, g in terms])
    per_copy.rows = inspection.mean_rows
    per_copy.facts = _facts(means, inspection, reader.dated, per_copy.spread is not None)
    return per_copy


def _facts(means: Means, inspection: Inspection, dated: bool, replicated: bool) -> dict[str, str]:
    what = f"{'proportions' if means.proportions else 'mean'} of {means.column}"
    design = describe_survey(means.analysis)
    facts = {
        "Estimates": what + (f", by {', '.join(means.by)}" if means.by else ""),
        **rows_facts(means.analysis, inspection),
        "Errors": not replicated and means.survey and f"linearised within each copy{design}",
        "Dates": dated and f"{means.column}, as {ORIGIN_NOTE}",
    }
    return {key: value for key, value in facts.items() if isinstance(value, str) and value}


def cells_of(
    outcome: Outcome,
    keys: Sequence[pd.Categorical],
    weights: Floats,
    sampling: Replicates | Sampling | None,
    positions: NDArray[np.intp],
) -> Cells:
    """Weighted, a row's influence on its group's mean is w(y − ȳ)/Σw.

    That is kept as one number a row, times `centring`. Each group is a domain of a survey's design.
    """
    group, groups = grouped(keys, len(outcome))
    counts = sampling.weights[positions] if isinstance(sampling, Replicates) else 1
    estimates = _means(outcome, group, weights * counts)
    sizes, df, spread = np.bincount(group), np.full(len(groups), np.inf), None
    if sampling is None:
        covariance = _unweighted(outcome, group, estimates, sizes)
        return Cells(groups, _levels(outcome), sizes, estimates, covariance, df)
    own = weights / np.bincount(group, weights * counts)[group]
    if isinstance(outcome, pd.Categorical):
        cell = group * estimates.shape[1] + outcome.codes
        centring = sparse.block_diag([np.eye(len(p)) - p for p in estimates])
    else:
        cell, own = group, own * (outcome - estimates[group, 0])
        centring = sparse.eye_array(len(groups))
    if isinstance(sampling, Replicates):
        rows = np.arange(len(sampling.weights))  # all of them, so that no weights are copied
        influences = sparse.coo_array((own, (positions, cell)), (len(rows), estimates.size))
        covariance = centring.T @ sampling.squares(influences) @ centring
        spread = sampling.spread(influences, rows).through(centring.T)
    else:
        if len(own) * estimates.size > MAX_CELLS:
            raise ValueError(
                f"{estimates.size:,} cells on {len(own):,} rows of a survey are too many: the "
                f"limit of their product is {MAX_CELLS:,}. Ask for fewer groups at a time."
            )
        influences = sparse.csr_array(centring)[cell] * own[:, None]
        covariance = sampling.covariance(influences.toarray(), positions)
        domains = [positions[group == j] for j in range(len(groups))]
        sizes = np.array([len(np.unique(sampling.clusters[domain])) for domain in domains])
        df = np.array([sampling.df(domain) for domain in domains])
    covariance = sparse.coo_array(covariance)
    return Cells(groups, _levels(outcome), sizes, estimates, covariance, df, spread)


def _unweighted(
    outcome: Outcome, group: NDArray[np.intp], estimates: Floats, sizes: NDArray[np.intp]
) -> sparse.coo_array:
    """A group's variance is its own s²/n, so groups need not be equally variable."""
    spare = np.maximum(sizes - 1, 1)
    if isinstance(outcome, pd.Categorical):
        blocks = [(np.diag(p) - np.outer(p, p)) / n for p, n in zip(estimates, spare, strict=True)]
        return sparse.coo_array(sparse.block_diag(blocks))
    squares = np.bincount(group, (outcome - estimates[group, 0]) ** 2)
    return sparse.diags_array(squares / spare / sizes, format="coo")


def grouped(keys: Sequence[pd.Categorical], rows: int) -> tuple[NDArray[np.intp], list[Group]]:
    """Each row's group, and the groups that occur."""
    if not keys:
        return np.zeros(rows, dtype=np.intp), [()]
    shape = [len(key.categories) for key in keys]
    group, occupied = pd.factorize(np.ravel_multi_index([key.codes for key in keys], shape))
    codes = np.unravel_index(occupied, shape)
    levels = [key.categories[at] for key, at in zip(keys, codes, strict=True)]
    return group, list(zip(*levels, strict=True))


def _levels(outcome: Outcome) -> list[Hashable]:
    return list(outcome.categories) if isinstance(outcome, pd.Categorical) else [None]


def _means(outcome: Outcome, group: NDArray[np.intp], weights: Floats) -> Floats:
    totals = np.bincount(group, weights)[:, None]
    if isinstance(outcome, pd.Categorical):
        width = len(outcome.categories)
        sums = np.bincount(group * width + outcome.codes, weights, len(totals) * width)
        return sums.reshape(-1, width) / totals
    # Measured from a value in each group, so that a constant column has no variance at all.
    origin = np.empty(len(totals))
    origin[group] = outcome
    return (
        origin[:, None] + np.bincount(group, weights * (outcome - origin[group]))[:, None] / totals
    )
