"""Means of a column of numbers, or proportions of a column of labels, in each group of each copy.

A group's variance is its own s²/n, so groups need not be equally variable.
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from dipstick.analyses import columns
from dipstick.analyses.formula import MAX_TERMS
from dipstick.pooling.copies import blaming, some, with_progress
from dipstick.pooling.inspection import Inspection, doubtful_levels, rows_used
from dipstick.pooling.result import Analysis

Cell = tuple[Hashable, ...]


def group_means(
    copies: Mapping[str, pd.DataFrame], column: str, by: Sequence[str], proportions: bool
) -> Analysis:
    if len({column, *by}) <= len(by):
        raise ValueError("Name each column once, as the one to summarise or as a group.")
    inspection = Inspection([column, *by])
    kinds: dict[str, bool] = {}
    seen: dict[str, set[Hashable]] = {}
    orders: dict[str, list[Cell]] = {}
    summaries, used = [], []
    for name in with_progress(copies, len(copies)):
        frame = copies[name]
        with blaming(name):
            table = columns.complete_rows(frame, [column, *by])
            if not proportions and columns.is_text(table[column]):
                columns.refuse_stray_text(column, frame[column], "ask for proportions")
                raise ValueError(f"column {column!r} holds labels. Ask for its proportions.")
            keys = {}
            for key in [*by, column] if proportions else by:
                columns.check_kind(kinds, key, columns.is_text(table[key]))
                codes, levels = columns.factorise(key, table[key])
                seen.setdefault(key, set()).update(levels)
                orders.setdefault(key, []).append(columns.declared_order(table[key]))
                keys[key] = pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))
            if (cells := prod(map(len, seen.values()))) > MAX_TERMS:
                raise ValueError(f"there would be {cells:,} cells. The limit is {MAX_TERMS:,}.")
            values = np.ones(len(table)) if proportions else table[column]
            summaries.append(_summarise(columns.finite(column, values, table.index), keys))
        inspection.add(name, frame, len(table))
        used.append(len(table))
    ordered = {key: columns.in_order(found, orders[key]) for key, found in seen.items()}
    occupied = {cell[: len(by)] for summary in summaries for cell in summary}
    groups = [group for group in product(*(ordered[key] for key in by)) if group in occupied]
    levels = ordered.get(column, [])
    # copies × groups × levels × (estimate, variance)
    results = np.array([[_estimate(s, group, levels) for group in groups] for s in summaries])
    labels = [", ".join(f"{k} = {v}" for k, v in zip(by, group, strict=True)) for group in groups]
    subjects = [f"{column} = {level}" for level in levels] or [column]
    what = f"proportions of {column}" if proportions else f"mean of {column}"
    found = inspection.warnings() + doubtful_levels(ordered)
    thin = [
        f"{label or 'the table'} in {some(np.array(list(copies))[lost])}"
        for label, lost in zip(labels, np.isnan(results[:, :, 0, 0]).T, strict=True)
        if lost.any()
    ]
    if thin:
        found.append(f"A group needs two rows in every copy. These are left empty: {some(thin)}.")
    return Analysis(
        list(copies),
        [f"{subject} | {label}" if by else subject for label in labels for subject in subjects],
        results[..., 0].reshape(len(copies), -1),
        results[..., 1].reshape(len(copies), -1),
        rows=float(np.mean(list(inspection.rows.values()))),
        facts={
            "Estimates": what + (f", by {', '.join(by)}" if by else ""),
            "Rows used": rows_used(used, inspection.rows.values()),
        },
        warnings=found,
    )


def _summarise(values: np.ndarray, keys: Mapping[str, pd.Categorical]) -> dict[Cell, list[float]]:
    """Each occupied cell's count, mean and variance."""
    codes = [np.zeros(len(values), dtype=int), *(key.codes for key in keys.values())]
    table = pd.Series(values).groupby(codes).agg(["count", "mean", "var"]).reset_index()
    levels = [list(key.categories) for key in keys.values()]
    return {
        tuple(known[int(code)] for known, code in zip(levels, at, strict=True)): [count, mean, var]
        for _, *at, count, mean, var in table.to_numpy().tolist()
    }


def _estimate(
    summary: Mapping[Cell, list[float]], group: Cell, levels: Sequence[Hashable]
) -> list[tuple[float, float]]:
    counts = [summary.get((*group, level), [0])[0] for level in levels]
    rows = sum(counts) if levels else summary.get(group, [0])[0]
    if rows < 2:
        return [(np.nan, np.nan)] * (len(levels) or 1)
    if levels:
        return [(count / rows, count / rows * (1 - count / rows) / (rows - 1)) for count in counts]
    return [(summary[group][1], summary[group][2] / rows)]
