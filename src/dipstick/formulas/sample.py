"""Which rows are in a subgroup. Each row's own cells decide."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formulas import columns
from dipstick.formulas.analysis import Analysis, describe_subgroup
from dipstick.formulas.columns import as_level, column_of, day_of, days_of, numbers_of
from dipstick.models.arrays import Flags
from dipstick.models.survey import Sampling


def members(frame: pd.DataFrame, subgroup: Mapping[str, Any] | None) -> Flags:
    """The rows that meet every condition. A missing value meets none."""
    inside = np.ones(len(frame), dtype=bool)
    for name, wish in (subgroup or {}).items():
        column = columns.column_of(frame, name)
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
    return columns.by_cell(column, partial(_is_meant, wish)).astype(bool)


def _is_meant(wish: Any, cell: Any) -> bool:
    level = cell if isinstance(cell, str) else columns.as_level(columns.number_of(cell))
    return level == level and columns.match_level(wish, [level]) is not None


def _on_one_scale(column: pd.Series, limit: Any) -> tuple[np.ndarray, float]:
    if not np.isnan(day := day_of(limit)):
        days = days_of(column)
        return (np.floor(days) if day % 1 == 0 else days), day  # a date takes in its whole day
    if np.isnan(number := columns.number_of(limit)):
        raise ValueError(f"a subgroup's range needs numbers or dates, not {limit!r}.")
    return columns.numbers_of(column), number


def why_empty(frame: pd.DataFrame, subgroup: Mapping[str, Any]) -> str:
    """What a column holds, if its condition alone leaves no rows."""
    for name, wish in subgroup.items():
        if not members(frame, {name: wish}).any():
            held = [repr(columns.as_level(cell)) for cell in frame[name].dropna().unique()[:10]]
            return f" Column {name!r} has values such as {', '.join(held)}." if held else ""
    return ""


def domain(frame: pd.DataFrame, analysis: Analysis) -> Flags | None:
    """The rows that count: those in the subgroup, whose weight is not zero. None for all."""
    subgroup, weights = analysis.subgroup, analysis.weights
    among = members(frame, subgroup)
    if subgroup and not among.any():
        hint = why_empty(frame, subgroup)
        raise ValueError(f"no row is in the subgroup {describe_subgroup(subgroup)}.{hint}")
    if weights is not None:
        among &= numbers_of(column_of(frame, weights)) != 0
        if len(frame) and not among.any():
            raise ValueError(f"every row to analyse has the weight zero in {weights!r}.")
    return None if among.all() else among


def describe_design(analysis: Analysis) -> str:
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
