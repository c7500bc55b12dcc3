"""Means of a column of numbers, or proportions of a column of labels, in groups of every copy."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dipstick.formulas.columns import ORIGIN_NOTE, kind_of_dates
from dipstick.formulas.sample import describe_survey
from dipstick.pooling.copies import Copies, Orders, Walk, listed
from dipstick.pooling.per_copy import Keyed, PerCopy
from dipstick.pooling.result import Pooled, announced
from dipstick.pooling.rows import Group, Sample, as_regression, check_cells, numbers_in
from dipstick.render.text import some


def pool_means(
    copies: Copies,
    column: str | Sequence[str],
    by: str | Sequence[str] | None = (),
    *,
    proportions: bool = False,
    weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    subgroup: Mapping[str, Any] | str | None = None,
    levels: Orders | None = None,
    rule: str | None = None,
    level: float = 0.95,
    n_original: int | None = None,
    copy_column: str | None = None,
    lonely_cluster: str | None = None,
) -> Pooled:
    """Pool a column's mean, or the `proportions` of its levels, in each group of `by`.

    `column` may list several. The other arguments are those of `pool`.
    """
    walk = Walk(copies, copy_column, levels, rule, level, n_original)
    options = {
        "weights": weights,
        "strata": strata,
        "cluster": cluster or walk.source.person,
        "subgroup": subgroup,
        "lonely_cluster": lonely_cluster,
    }
    names, groups = listed(column), listed(by)
    if not names:
        raise ValueError("Name a column to summarise.")
    asked = [_Means(walk, name, groups, proportions, options) for name in names]
    columns = listed([name for means in asked for name in means.columns])
    codes = groups + names if proportions else groups
    walk.take_orders(codes)
    with walk.opened(asked[0].analysis, columns, asked[0].compared, codes, names):
        found = dict(walk.each(lambda name, frame: [means.of(name, frame) for means in asked]))
    parts = [means.gathered({c: found[c][j] for c in found}) for j, means in enumerate(asked)]
    return announced(Pooled(PerCopy.joined(parts)))


class _Means(Sample):
    """Those of one column, which uses the rows that have it."""

    def __init__(
        self, walk: Walk, column: str, by: list[str], shares: bool, options: Mapping[str, Any]
    ) -> None:
        super().__init__(walk, as_regression(column, by, shares, **options), by, [column])
        self._column, self._shares, self._dated = column, shares, False
        self._dfs: list[dict[Group, float]] = []

    def of(self, name: str, frame: pd.DataFrame) -> Keyed:
        rows, table = self.rows(name, frame)
        self._dfs.append(dict(zip(rows.groups, rows.df, strict=True)))
        values = table[self._column]
        factor = self.factor(self._column, table) if self._shares else None
        check_cells(prod(map(len, self.levels.values())))
        if factor:
            found = rows.proportions(*factor)
        else:
            self._dated |= kind_of_dates(values) is not None
            found = rows.means(numbers_in(self._column, values, frame))
        # Every copy's is kept, and groups seldom vary together.
        return found._replace(covariance=sparse.coo_array(found.covariance))

    def gathered(self, found: Mapping[str, Keyed]) -> PerCopy:
        """A level that a copy lacks has the proportion zero, but a group that it lacks has none."""
        column, analysis = self._column, self.analysis
        levels = self.levels.get(column, [None])
        terms = {
            (level, group): str(column) + f" = {level}" * self._shares + (label and f" | {label}")
            for (group, label), level in product(self.labels.items(), levels)
        }
        per_copy = PerCopy.gathered(found, terms, 0)
        dfs = np.array([[own.get(group, 0) for _, group in terms] for own in self._dfs])
        per_copy.estimates[dfs == 0] = per_copy.variances[dfs == 0] = np.nan
        per_copy.design_df = np.where(dfs == 0, np.inf, dfs).min(axis=0)
        if thin := [
            f"{label or 'the table'} in {some(np.array(per_copy.names)[copies])}"
            for label, copies in zip(self.labels.values(), dfs.T[:: len(levels)] == 0, strict=True)
            if copies.any()
        ]:
            unit = "clusters" if analysis.cluster else "rows"
            per_copy.warnings.append(
                f"A group needs two {unit} in every copy. These are left empty: {some(thin)}."
            )
        design, by = describe_survey(analysis), self.grouping
        linearised = bool(design or analysis.weights) and not per_copy.spread
        per_copy.facts = self.facts(
            f"{'proportions' if self._shares else 'mean'} of {column}" + (by and f", by {by}"),
            Errors=linearised and f"linearised within each copy{design}",
            Dates=self._dated and f"{column}, as {ORIGIN_NOTE}",
        )
        return self.finished(per_copy, analysis)
