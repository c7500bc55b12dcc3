"""A paper's Table 1 and two-way tables: means and shares by group, with a test across groups."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formulas import columns as cols
from dipstick.models.arrays import Flags, Floats
from dipstick.pooling import display
from dipstick.pooling.copies import Copies, Orders, Walk, listed
from dipstick.pooling.per_copy import Keyed, PerCopy
from dipstick.pooling.result import Pooled, announced
from dipstick.pooling.rows import Sample, as_regression, numbers_in
from dipstick.pooling.rules import JointTest, share_limits
from dipstick.render.text import some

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
    walk = Walk(copies, copy_column, levels, rule, level, n_original)
    groups, named = listed(by), listed(columns)
    roles = *groups, weights, walk.source.person
    names = named or [name for name in walk.source.columns() if name not in roles]
    if not names:
        raise ValueError("There is no column to describe, besides the groups and the weights.")
    most = cols.MAX_LEVELS if named else MOST_LEVELS
    tally = _Tally(walk, names, groups, most_levels=most, weights=weights, subgroup=subgroup)
    return announced(tally.result(within=True))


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
    walk = Walk(copies, copy_column, levels, rule, level, n_original)
    tally = _Tally(walk, [a], [b], crossed=True, weights=weights, subgroup=subgroup)
    return announced(tally.result(within is not None))


class Tabulated(Pooled):
    """Its `table` also names each row's `column`, `level` and `group`.

    A row's `p_value` is that of its column's test across the groups, which is in `tests`.
    """

    def __init__(self, per_copy: PerCopy, rows: pd.DataFrame, tests: dict[str, JointTest]) -> None:
        self._rows, self.tests = rows, tests
        super().__init__(per_copy)
        self.table["p_value"] = rows["test"].map({k: t.p_value for k, t in tests.items()})
        self.table[["column", "level", "group"]] = rows[["column", "level", "group"]]

    def _bound_limits(self) -> Flags:
        table, shares, ratio = self.table, self._rows["size"].notna(), self._per_copy.size_ratio
        sampling = np.minimum(ratio * table["ubar"], table["variance"])
        size, quantile = self._rows["size"] / ratio, self._quantile()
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
            p = display.p_text(block["p_value"].iloc[0]).strip("-")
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

    column: str
    shares: bool
    missing: bool = False
    dated: bool = False
    found: dict[str, Keyed] = field(default_factory=dict)
    size: float = 0  # Kish's effective number of rows, summed over the copies

    @property
    def name(self) -> str:
        return f"{self.column} is missing" if self.missing else str(self.column)


class _Tally(Sample):
    """Reads each copy once. If `crossed`, its one column is a factor that every row must have."""

    def __init__(
        self,
        walk: Walk,
        names: list[str],
        by: list[str],
        crossed: bool = False,
        most_levels: int = cols.MAX_LEVELS,
        **options: Any,
    ) -> None:
        analyses = [as_regression(name, by, crossed, **options) for name in names]
        super().__init__(walk, analyses[0], by, names if crossed else (), names)
        self._names, self._groups, self._options, self._crossed = names, by, options, crossed
        self._blocks: dict[str, tuple[_Block, _Block]] = {}
        self._most_levels, self._left_out = most_levels, list[str]()
        codes = by + names if crossed else by
        walk.take_orders(codes, names)
        with walk.opened(self.analysis, self.columns, listed(codes + self.compared), codes):
            list(walk.each(self._add))

    def _start(self, frame: pd.DataFrame) -> None:
        """The first copy decides which columns have shares."""
        for name in self._names:
            values = cols.column_of(frame, name).infer_objects()
            dated = not self._crossed and cols.kind_of_dates(values) is not None
            if text := cols.is_text(values) and not (dated or self._crossed):
                cols.refuse_stray_text(name, values, "list its levels")
            if text and values.nunique() > (most := self._most_levels):
                self._left_out.append(f"{name} is left out: it has over {most} levels.")
                continue
            binary = not (text or dated) and ((values == 0) | (values == 1) | values.isna()).all()
            shares = bool(self._crossed or text or binary)
            self._blocks[name] = _Block(name, shares, dated=dated), _Block(name, shares, True)
        if not self._blocks:
            raise ValueError(" ".join(self._left_out))

    def _add(self, copy: str, frame: pd.DataFrame) -> None:
        if not self._blocks:
            self._start(frame)
        everyone, _ = self.rows(copy, frame)
        complete = everyone.totals(np.zeros_like(everyone.group), [False])
        for name, (block, gaps) in self._blocks.items():
            rows, values = everyone, cols.column_of(frame, name).infer_objects()
            values = values if len(values) == len(rows.group) else values.iloc[rows.positions]
            gaps.found[copy], gaps.size = complete, gaps.size + rows.effective_size
            if (absent := values.isna().to_numpy()).any():
                gaps.found[copy] = rows.totals(absent, [False, True])
                rows, values = rows.take(np.flatnonzero(~absent)), values[~absent]
            if values.empty:
                block.found[copy] = Keyed([], np.empty(0), np.empty((0, 0)))
            elif block.shares:
                block.found[copy] = rows.totals(*self.factor(name, values.to_frame()))
                block.size += rows.effective_size
            else:
                block.found[copy] = rows.means(numbers_in(name, values, frame))

    def result(self, within: bool) -> Tabulated:
        by, parts, tests, untested = self.grouping, [], {}, defaultdict(list)
        groups, manifest, rows = len(self.labels), self._walk.manifest, list[dict[str, Any]]()
        only_general = manifest and manifest.details.keeps.general is not None
        for block in chain(*self._blocks.values()):
            seen = {key[0] for one in block.found.values() for key in one.keys}
            if not seen or (block.missing and True not in seen):
                continue
            levels = [False, True] if block.missing else self.levels.get(block.column, [None])
            cells = dict.fromkeys(product(levels, self.labels), "")
            part = self.finished(
                PerCopy.gathered(block.found, cells, np.nan if levels == [None] else 0),
                as_regression(block.column, self._groups, block.shares, **self._options),
                UNKEPT_GAPS if block.missing and by and only_general else "",
            )
            if levels == [None]:
                contrasts, sizes = _differences(part), np.full(groups, np.nan)
            else:
                each = np.array([one.at(list(cells), 0).covariance for one in block.found.values()])
                contrasts = _dependence(part, each, groups)
                part, sizes = _shares(part, each, groups, within, block)
            try:
                if contrasts.terms:
                    test = contrasts.test(range(len(contrasts.terms)))
                    tests[block.name] = replace(test, terms=(f"{block.name} by {by}",))
            except ValueError as error:
                untested[str(error)].append(block.name)
            parts.append(part)
            rows += self._named(block, levels[block.missing :], sizes)
        per_copy, joint = PerCopy.joined(parts), " | " if within else ", "
        per_copy.terms = [joint.join(filter(None, (row["subject"], row["label"]))) for row in rows]
        per_copy.effects, per_copy.facts = False, self._facts(within)
        per_copy.warnings += self._left_out
        per_copy.warnings += [f"{NO_TEST} of {some(v)}. {why}" for why, v in untested.items()]
        lost = np.isnan(per_copy.estimates).any(axis=0)
        per_copy.warn_of(lost, "These have too few values, and are left empty: {}.")
        return Tabulated(per_copy, pd.DataFrame(rows), tests)

    def _named(self, block: _Block, levels: Sequence[Hashable], sizes: Floats) -> Iterator[dict]:
        for level, (size, group) in product(levels, zip(sizes, self.labels, strict=True)):
            plain, count = block.missing or level is None, self.sizes[group] / len(block.found)
            yield {
                "column": block.column,
                "level": "(missing)" if block.missing else "" if plain else str(level),
                "group": ", ".join(map(str, group)),
                "subject": block.name if plain else f"{block.name} = {level}",
                "label": self.labels[group],
                "heading": f"{self.labels[group] or 'all'} (n = {count:,.0f})",
                "size": size,
                "dated": block.dated,
                "test": block.name,
            }

    def _facts(self, within: bool) -> dict[str, str]:
        what = f"shares of {self._names[0]}" if self._crossed else "means and shares"
        what += self.grouping and f"{', by' if within else ' and'} {self.grouping}"
        dates = ", ".join(str(name) for name, (block, _) in self._blocks.items() if block.dated)
        return self.facts(
            f"{what}, with {100 * self._walk.settings.level:g}% intervals",
            Dates=bool(dates) and f"{dates}; in CSV and JSON, as {cols.ORIGIN_NOTE}",
        )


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
    part = part.derive("", part.terms[shown], shares[:, shown], gradients[:, shown], covariances)
    return part, sizes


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
