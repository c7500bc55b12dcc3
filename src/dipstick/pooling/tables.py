"""A paper's Table 1 and two-way tables: means and shares by group, with a test across groups."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse, special

from dipstick.formulas import columns as cols
from dipstick.formulas.formula import MAX_TERMS
from dipstick.formulas.sample import eligible_rows, sampling_of
from dipstick.models.arrays import Flags, Floats
from dipstick.models.replicates import Replicates
from dipstick.pooling import display, entrances
from dipstick.pooling.copies import Inspection, blaming, doubtful_levels, some, with_progress
from dipstick.pooling.entrances import Copies, Wanted, listed
from dipstick.pooling.inputs import Orders, Source, checked, open_copies
from dipstick.pooling.means import (
    Factors,
    Group,
    Means,
    cells_of,
    grouped,
    numbers_in,
    rows_facts,
    weights_of,
)
from dipstick.pooling.per_copy import Keyed, PerCopy
from dipstick.pooling.result import Pooled, Settings, announced, tested
from dipstick.pooling.rules import JointTest, share_limits

UNKEPT_GAPS = (
    "The copies share an error in how missing values differ between groups, so those intervals are "
    "too narrow and those tests reject too often. Use the release's weighted table."
)
NO_TEST = "There is no test"
MOST_LEVELS = 50  # past which a column that nobody asked for is taken for an identifier


def describe(
    copies: Copies,
    by: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
    *,
    weights: str | None = None,
    subgroup: Mapping[str, Any] | str | None = None,
    levels: Orders | None = None,
    rule: str | None = None,
    level: float = 0.95,
    n_original: int | None = None,
    copy_column: str | None = None,
) -> "Tabulated":
    """Table 1: each column's mean or shares, and its missing values, in the groups of `by`.

    Numbers get shares if they are only 0 and 1, or if the release or `levels` lists them.
    The other arguments are those of `pool`.
    """
    source, groups = open_copies(copies, copy_column), listed(() if by is None else by)
    named = listed(() if columns is None else columns)
    roles = *groups, weights, source.person
    names = named or [name for name in source.columns() if name not in roles]
    if not names:
        raise ValueError("There is no column to describe, besides the groups and the weights.")
    asked = [Means(name, groups, weights=weights, subgroup=subgroup) for name in names]
    settings = entrances.settings_for(source, rule, level, n_original)
    tally = _Tally(asked, most_levels=cols.MAX_LEVELS if named else MOST_LEVELS)
    tally.read(source, settings, checked(levels))
    return announced(tally.result(source, settings, within=True))


def pool_crosstab(
    copies: Copies,
    a: str,
    b: str,
    *,
    within: str | None = None,
    weights: str | None = None,
    subgroup: Mapping[str, Any] | str | None = None,
    levels: Orders | None = None,
    rule: str | None = None,
    level: float = 0.95,
    n_original: int | None = None,
    copy_column: str | None = None,
) -> "Tabulated":
    """The shares of a two-way table, whose `.test()` is of independence.

    They are shares of the whole, unless `within` names one of the two columns.
    The other arguments are those of `pool`.
    """
    if within not in (None, a, b):
        raise ValueError(f"Shares can be within {a!r} or {b!r}, but not within {within!r}.")
    a, b = (b, a) if within == a else (a, b)
    source = open_copies(copies, copy_column)
    settings = entrances.settings_for(source, rule, level, n_original)
    tally = _Tally([Means(a, [b], True, weights=weights, subgroup=subgroup)])
    tally.read(source, settings, checked(levels))
    return announced(tally.result(source, settings, within is not None))


class Tabulated(Pooled):
    """Its `table` also names each row's `column`, `level` and `group`.

    A row's `p_value` is that of its column's test across the groups, which is in `tests`.
    """

    def __init__(
        self, per_copy: PerCopy, settings: Settings, rows: pd.DataFrame, tests: dict[str, JointTest]
    ) -> None:
        self._rows, self.tests = rows, tests
        super().__init__(per_copy, settings)
        self.table["p_value"] = rows["test"].map({k: t.p_value for k, t in tests.items()})
        self.table[["column", "level", "group"]] = rows[["column", "level", "group"]]

    def _bound_limits(self) -> Flags:
        table, shares = self.table, self._rows["size"].notna()
        quantile = special.stdtrit(table["df"], (1 + self._settings.level) / 2)
        sampling = np.minimum(self._size_ratio * table["ubar"], table["variance"])
        size = self._rows["size"] / self._size_ratio
        lower, upper = share_limits(table["estimate"], sampling, table["variance"], size, quantile)
        table.loc[shares, "lower"], table.loc[shares, "upper"] = lower[shares], upper[shares]
        return shares.to_numpy()

    def test(self, *terms: str) -> JointTest:
        """Wald's test that a column is alike in all groups. A two-way table needs no name."""
        names = list(terms or self.tests)
        if len(names) == 1 and names[0] in self.tests:
            return self.tests[names[0]]
        if self.tests:
            raise ValueError(f"Name one column to test, among {some(map(repr, self.tests), 20)}.")
        reasons = [text for text in self.warnings if text.startswith(NO_TEST)]
        raise ValueError(" ".join(reasons) or "A test needs two groups, and two levels.")

    def _report(self, tests: Sequence[JointTest] = ()) -> display.Report:
        layout = [["", *self._rows["heading"].unique(), "p"]]
        rows = self._rows.join(self.table[["estimate", "lower", "upper", "p_value"]])
        for _, block in rows.groupby("test", sort=False):
            p = (
                ""
                if np.isnan(block["p_value"].iloc[0])
                else display.p_text(block["p_value"].iloc[0])
            )
            for subject, line in block.groupby("subject", sort=False):
                layout.append([str(subject), *map(_cell, line.itertuples()), p])
                p = ""
        shown = layout if self.tests else [line[:-1] for line in layout]
        return replace(super()._report(list(self.tests.values())), layout=shown)


def _cell(row: Any) -> str:
    def text(x: float) -> str:
        if row.dated:
            return str(cols.timestamps(np.array(x)).astype("datetime64[D]"))
        return display.number_text(x) if np.isnan(row.size) else f"{100 * x:.1f}"

    if np.isnan(row.estimate):
        return "-"
    limits = "" if np.isnan(row.lower) else f" ({text(row.lower)}, {text(row.upper)})"
    return text(row.estimate) + ("" if np.isnan(row.size) else "%") + limits


@dataclass
class _Block:
    """A column's means, or its cells' totals over the table's, by (level, group), in each copy."""

    means: Means
    missing: bool = False
    dated: bool = False
    found: dict[str, Keyed] = field(default_factory=dict)
    size: float = 0  # Kish's effective number of rows, summed over the copies

    @property
    def name(self) -> str:
        return f"{self.means.column} is missing" if self.missing else self.means.column


class _Rows:
    """The rows of one copy that have a group and a weight. `at` chooses among them."""

    def __init__(
        self, frame: pd.DataFrame, means: Means, factors: Factors, replicates: Replicates | None
    ) -> None:
        among = eligible_rows(frame, means.analysis)
        table = cols.complete_rows(frame, _needed(means), among)
        self.eligible = len(frame) if among is None else int(among.sum())
        self.positions, self.weights = table.index.to_numpy(), weights_of(table, means.weights)
        keys = [factors.read(name, table[name]) for name in means.by]
        self.group, self.groups = grouped(keys, len(table))
        self.counts = replicates.weights[self.positions] if replicates else np.ones(len(table))
        self.sampling = replicates or (sampling_of(frame, means.analysis) if means.survey else None)

    def means(self, numbers: Floats, at: Any) -> Keyed:
        key = pd.Categorical.from_codes(self.group[at], range(len(self.groups)))
        cells = cells_of(numbers, [key], self.weights[at], self.sampling, self.positions[at])
        groups = np.array(cells.groups).ravel()
        return replace(cells, groups=[self.groups[j] for j in groups]).keyed()

    def totals(self, codes: Any, levels: Sequence[Hashable], at: Any) -> tuple[Keyed, float]:
        """Each cell's total, in units of their sum; and the effective number of rows."""
        keys = [(level, group) for level in levels for group in self.groups]
        if len(keys) > MAX_TERMS:
            raise ValueError(f"there would be {len(keys):,} cells. The limit is {MAX_TERMS:,}.")
        cell, counts = codes.astype(np.intp) * len(self.groups) + self.group[at], self.counts[at]
        own = self.weights[at] / (self.weights[at] @ counts)
        totals: Floats = np.bincount(cell, counts * own, len(keys)).astype(float)
        squares = np.bincount(cell, counts * own**2, len(keys)).astype(float)
        if isinstance(self.sampling, Replicates):
            rows = np.arange(len(self.sampling.weights))
            influences = sparse.coo_array((own, (self.positions[at], cell)), (len(rows), len(keys)))
            spread = self.sampling.spread(influences, rows)
            covariance = self.sampling.squares(influences).toarray()
        else:
            n = max(len(self.group), 2)
            spread, covariance = None, (n * np.diag(squares) - np.outer(totals, totals)) / (n - 1)
        return Keyed(keys, totals, covariance, spread), 1 / squares.sum()


def _needed(means: Means) -> list[str]:
    return [*[means.column] * means.proportions, *means.by, *means.survey]


class _Tally:
    """Reads each copy once. All of `asked` share their groups, weights and subgroup."""

    def __init__(self, asked: Sequence[Means], most_levels: int = cols.MAX_LEVELS) -> None:
        self.asked, self.shared, self.most_levels = asked, asked[0], most_levels
        self.columns = list(dict.fromkeys(name for means in asked for name in means.columns))
        self.factors, self.inspection = Factors(), Inspection(self.columns)
        self.blocks: dict[str, tuple[_Block, _Block]] = {}
        self.sizes: dict[Group, float] = defaultdict(float)
        self.notes: list[str] = []

    def read(self, source: Source, settings: Settings, orders: Orders) -> None:
        shared, measured = self.shared, [means.column for means in self.asked]
        orders = {**entrances.coded(source, shared.codes, measured), **orders}
        compared = [*shared.codes, *(shared.analysis.subgroup or ())]
        wanted = Wanted(self.columns, shared.codes, (), orders, compared)
        with entrances.opened(source, shared.analysis, wanted, settings) as opened:
            copies, replicates, self.notes = opened
            for copy in with_progress(copies, len(copies)):
                frame = copies[copy]
                with blaming(copy):
                    if not self.blocks:
                        self._start(frame)
                    self._add(copy, frame, replicates)
        self.notes += self.inspection.warnings() + doubtful_levels(self.factors.ordered)

    def _start(self, frame: pd.DataFrame) -> None:
        """The first copy decides which columns have shares."""
        for means in self.asked:
            name, values = means.column, cols.column_of(frame, means.column).infer_objects()
            dated = not means.proportions and cols.kind_of_dates(values) is not None
            if text := cols.is_text(values) and not (dated or means.proportions):
                cols.refuse_stray_text(name, values, "list its levels")
            if text and values.nunique() > self.most_levels:
                self.notes.append(f"{name} is left out: it has over {self.most_levels} levels.")
                continue
            binary = not (text or dated) and ((values == 0) | (values == 1) | values.isna()).all()
            own = replace(means, proportions=bool(means.proportions or text or binary))
            self.blocks[name] = _Block(own, dated=dated), _Block(own, missing=True)
        if not self.blocks:
            raise ValueError(" ".join(self.notes))

    def _add(self, copy: str, frame: pd.DataFrame, replicates: Replicates | None) -> None:
        rows, everyone = _Rows(frame, self.shared, self.factors, replicates), slice(None)
        self.inspection.stands_for = rows.counts.sum() if replicates else None
        for group, size in zip(rows.groups, np.bincount(rows.group, rows.counts), strict=True):
            self.sizes[group] += size
        complete, whole = rows.totals(np.zeros_like(rows.group), [False], everyone)
        for name, (block, gaps) in self.blocks.items():
            values = cols.column_of(frame, name).infer_objects()
            values = values if len(values) == len(rows.group) else values.iloc[rows.positions]
            absent, at = values.isna().to_numpy(), cast(Any, everyone)
            gaps.found[copy], gaps.size = complete, gaps.size + whole
            if absent.any():
                gaps.found[copy], _ = rows.totals(absent, [False, True], everyone)
                values, at = values[~absent], np.flatnonzero(~absent)
            if values.empty:
                block.found[copy] = Keyed([], np.empty(0), np.empty((0, 0)))
            elif block.means.proportions:
                factor = self.factors.read(name, values)
                block.found[copy], size = rows.totals(factor.codes, list(factor.categories), at)
                block.size += size
            else:
                block.found[copy] = rows.means(numbers_in(name, values, frame), at)
        self.inspection.add(copy, frame, len(rows.group), rows.eligible, _needed(self.shared))

    def result(self, source: Source, settings: Settings, within: bool) -> Tabulated:
        by, parts, tests, untested = ", ".join(self.shared.by), [], {}, defaultdict(list)
        groups, ordered = self.factors.labelled(self.shared.by, self.sizes), self.factors.ordered
        rows: list[dict[str, Any]] = []
        only_general = source.manifest and source.manifest.details.keeps.general is not None
        for block in chain(*self.blocks.values()):
            seen = {key[0] for one in block.found.values() for key in one.keys}
            if not seen or (block.missing and True not in seen):
                continue
            levels = [False, True] if block.missing else ordered.get(block.name, [None])
            cells = dict.fromkeys(product(levels, groups), "")
            part = PerCopy.gathered(block.found, cells, np.nan if levels == [None] else 0)
            part.rows, part.warnings = self.inspection.mean_rows, list(self.notes)
            unkept = UNKEPT_GAPS if block.missing and by and only_general else ""
            entrances.add_release(part, source, block.means.analysis, settings, unkept)
            sized, size = entrances.sized(settings, part, source), np.full(len(groups), np.nan)
            if levels == [None]:
                contrasts = _differences(part)
            else:
                covariances = np.array(
                    [one.at(list(cells), 0).covariance for one in block.found.values()]
                )
                contrasts = _dependence(part, covariances, len(groups))
                part, size = _shares(part, covariances, len(groups), within, block)
            try:
                if contrasts.terms:
                    test = tested(contrasts, sized, range(len(contrasts.terms)))
                    tests[block.name] = replace(test, terms=(f"{block.name} by {by}",))
            except ValueError as error:
                untested[str(error)].append(block.name)
            parts.append(part)
            rows += self._named(block, levels[block.missing :], groups, size)
        per_copy, joint = PerCopy.joined(parts), " | " if within else ", "
        per_copy.terms = [joint.join(filter(None, (row["subject"], row["label"]))) for row in rows]
        per_copy.effects, per_copy.facts = False, self._facts(within, settings.level)
        per_copy.warnings += [f"{NO_TEST} of {some(v)}. {why}" for why, v in untested.items()]
        if (lost := np.isnan(per_copy.estimates).any(axis=0)).any():
            empty = some(np.array(per_copy.terms)[lost])
            per_copy.warnings.append(f"These have too few values, and are left empty: {empty}.")
        return Tabulated(per_copy, sized, pd.DataFrame(rows), tests)

    def _named(
        self, block: _Block, levels: Sequence[Hashable], groups: Mapping[Group, str], sizes: Floats
    ) -> Iterator[dict[str, Any]]:
        for level, (size, group) in product(levels, zip(sizes, groups, strict=True)):
            plain = block.missing or level is None
            count = self.sizes[group] / len(block.found)
            yield {
                "column": block.means.column,
                "level": "(missing)" if block.missing else "" if plain else str(level),
                "group": ", ".join(map(str, group)),
                "subject": block.name if plain else f"{block.name} = {level}",
                "label": groups[group],
                "heading": f"{groups[group] or 'all'} (n = {count:,.0f})",
                "size": size,
                "dated": block.dated and not block.missing,
                "test": block.name,
            }

    def _facts(self, within: bool, level: float) -> dict[str, str]:
        shared = self.shared
        what = f"shares of {shared.column}" if shared.proportions else "means and shares"
        what += f"{', by' if within else ' and'} {', '.join(shared.by)}" if shared.by else ""
        facts = {"Estimates": f"{what}, with {100 * level:g}% intervals"}
        if dates := [name for name, (block, _) in self.blocks.items() if block.dated]:
            facts["Dates"] = f"{', '.join(dates)}; in CSV and JSON, as {cols.ORIGIN_NOTE}"
        return facts | rows_facts(shared.analysis, self.inspection)


def _shares(
    part: PerCopy, covariances: Floats, groups: int, within: bool, block: _Block
) -> tuple[PerCopy, Floats]:
    """Each cell's share of its group or of the whole, and the rows that each group's rest on."""
    cells, shown = len(part.terms), slice(groups * block.missing, None)
    together = np.tile(
        np.eye(groups) if within else np.ones((groups, groups)), [cells // groups] * 2
    )
    margins = part.estimates @ together
    sizes = block.size / len(margins) * margins.mean(axis=0)[:groups]
    margins[margins == 0] = np.nan
    shares = np.minimum(part.estimates / margins, 1)
    gradients = np.nan_to_num((np.eye(cells) - shares[..., None] * together) / margins[..., None])
    return part.derive(
        "", part.terms[shown], shares[:, shown], gradients[:, shown], covariances
    ), sizes


def _differences(part: PerCopy) -> PerCopy:
    """Between the means of the groups that have one."""
    steps = np.diff(np.eye(len(part.terms))[~np.isnan(part.estimates).any(axis=0)], axis=0)
    return part.derive("", [""] * len(steps), np.nan_to_num(part.estimates) @ steps.T, steps[None])


def _dependence(part: PerCopy, covariances: Floats, groups: int) -> PerCopy:
    """Each total less what independence would give it, as in the Wald test of R's svychisq."""
    level, group = np.divmod(np.arange(len(part.terms)), groups)
    same_level, same_group = level[:, None] == level, group[:, None] == group
    of_level, of_group = part.estimates @ same_level, part.estimates @ same_group
    expected = of_level * of_group
    occupied = expected.any(axis=0)
    free = occupied & (level != level[occupied.argmax()]) & (group != group[occupied.argmax()])
    gradients = np.eye(len(level))[free] + expected[:, free, None]
    gradients -= (
        of_group[:, free, None] * same_level[free] + of_level[:, free, None] * same_group[free]
    )
    gaps = (part.estimates - expected)[:, free]
    return part.derive("", [""] * free.sum(), gaps, gradients, covariances)
