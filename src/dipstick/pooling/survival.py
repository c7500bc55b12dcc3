"""Kaplan–Meier curves, with limits on the log-log scale."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.columns import number_of
from dipstick.formulas.design import Design
from dipstick.formulas.formula import parse_formula
from dipstick.models.arrays import Arrays, Flags, Floats
from dipstick.models.sampling import Spread
from dipstick.pooling.copies import Copies, Orders, Walk, listed
from dipstick.pooling.per_copy import Keyed, PerCopy
from dipstick.pooling.result import Pooled, announced
from dipstick.pooling.rows import CountedRows, Group, Sample, as_regression, check_cells
from dipstick.render.text import some

STEPS = 120  # of a drawn curve
MOST_DRAWN = 12
GROUP = "dp_group"


def pool_survival(
    copies: Copies,
    formula: str,
    times: Sequence[Any] | float | None = None,
    *,
    event: Hashable | None = None,
    weights: str | None = None,
    subgroup: Mapping[str, Any] | str | None = None,
    levels: Orders | None = None,
    rule: str | None = None,
    level: float = 0.95,
    n_original: int | None = None,
    copy_column: str | None = None,
) -> "Curves":
    """The share that survives each of `times`, in the groups of "Surv(time, event) ~ g".

    Write "~ 1" for one curve. By default the times are a few round ones. The other arguments are
    those of `pool`.
    """
    walk = Walk(copies, copy_column, levels, rule, level, n_original)
    options: dict[str, Any] = {"weights": weights, "subgroup": subgroup}
    analysis = Analysis(formula, event=event, **options)
    design = Design(analysis)
    if design.family != "cox" or (not design.factors and design.predictor_columns):
        raise ValueError(f'Curves need a formula like "Surv(time, event) ~ g", not {formula!r}.')
    # Cox's model reads the times and events, with the group's number as its one predictor.
    numbered = replace(analysis, formula=f"{formula.partition('~')[0]} ~ {GROUP}")
    reader = Design(numbered, dates=walk.dates)
    if lost := set(design.columns) - {*reader.columns, *design.predictor_columns}:
        raise ValueError(f"Name {some(lost)} without strata(): each group gets its own curve.")
    sample = Sample(walk, analysis, list(design.factors.values()), design.outcome.columns)
    time, asked, drawn = parse_formula(formula).survival[0], _checked(times), None

    def curves(copy: str, frame: pd.DataFrame) -> list[Keyed]:
        nonlocal asked, drawn
        rows, _ = sample.rows(copy, frame)
        numbers = np.full(len(frame), np.nan)
        numbers[rows.positions] = rows.group
        arrays = reader.encode(frame.assign(**{GROUP: numbers}))
        if time.code is None and time.text in reader.dates:
            raise ValueError(
                f"{time.text} holds dates, but a curve needs the length of follow-up. Subtract "
                "the starting date, as in Surv(end - start, event)."
            )
        if drawn is None:
            asked, drawn = _grids(arrays.y, asked, len(rows.groups))
        members = (np.flatnonzero(rows.group == j) for j in range(len(rows.groups)))
        grid = np.union1d(asked, drawn)
        return [_kaplan_meier(rows.take(at), arrays.take(at), grid) for at in members]

    codes = [part.text for part in design.factors.values() if part.code is None] + design.codes
    walk.take_orders(codes)
    with walk.opened(analysis, design.columns, sample.compared, codes):
        found = dict(walk.each(curves))
    facts = {key: text for key, text in reader.facts.items() if key in ("Event", "Dates")}
    # A declared Cox model keeps no baseline, so the curves rest on the whole joint distribution.
    first, *others = listed([*design.outcome.columns, *design.predictor_columns])

    def pooled(at: Floats) -> Curves:
        terms = {
            (group, time): f"S({time:.10g})" + (label and f" | {label}")
            for (group, label), time in product(sample.labels.items(), at)
        }
        per_copy = PerCopy.gathered({c: _together(own, at) for c, own in found.items()}, terms)
        per_copy.facts = sample.facts(f"Kaplan–Meier survival, {formula}", **facts)
        joint = as_regression(first, others, True, **options)
        return Curves(sample.finished(per_copy, joint), list(terms))

    result = pooled(asked)
    if drawn is not None and len(drawn):
        result.curves = pooled(drawn).table[["group", "time", "estimate", "lower", "upper"]]
    result._axes = design.outcome.columns[0], ", ".join(design.factors)
    return announced(result)


class Curves(Pooled):
    """Its `table` also has each row's `group` and `time`. `curves` holds what `plot` draws."""

    curves: pd.DataFrame | None = None
    _axes = ("", "")

    def __init__(self, per_copy: PerCopy, cells: Sequence[tuple[Group, float]]) -> None:
        super().__init__(per_copy)
        table = self.table
        table["p_value"] = np.nan
        table["group"] = [", ".join(map(str, group)) for group, _ in cells]
        table["time"] = [time for _, time in cells]
        for chosen, why in [
            (table["estimate"].isna(), "lie beyond a group's follow-up, and are left empty"),
            (table["estimate"].isin([0, 1]), "are exactly 1 or 0, which has no log-log interval"),
        ]:
            if chosen.any():
                self.warnings.append(f"These {why}: {some(table['term'][chosen])}.")

    def _bound_limits(self) -> Flags:
        table = self.table
        inside = table["estimate"].where(table["estimate"].between(0, 1, inclusive="neither"))
        reach = self._quantile() * table["std_error"]
        with np.errstate(over="ignore", divide="ignore"):
            power = np.exp(-reach / (inside * np.log(inside)))
        table["lower"], table["upper"] = inside**power, inside ** (1 / power)
        return np.ones(len(table), dtype=bool)

    def plot(self, path: str | Path) -> None:
        """Save the curves and their intervals, as PNG, PDF or SVG by the path's ending."""
        from dipstick.pooling.plots import draw_curves, save_plot

        if self.curves is None:
            raise ValueError(f"A plot holds {MOST_DRAWN} curves. Merge groups, or take a subgroup.")
        save_plot(draw_curves(self._report(), self.curves, *self._axes), Path(path))


def _checked(times: Any) -> Floats:
    if times is None:
        return np.empty(0)
    given = listed(times)
    numbers = list(map(number_of, given))
    if not (given and np.isfinite(numbers).all()):
        raise ValueError(f"The times must be numbers, such as 1, 5, not {some(given)!r}.")
    return np.unique(numbers)


def _grids(follow_up: Floats, asked: Floats, groups: int) -> tuple[Floats, Floats]:
    """The times to report and those to draw, from the first copy."""
    last = follow_up.max()
    if follow_up.min() < 0 or last == 0:
        raise ValueError("a time is negative, or all are zero. Count from the start of follow-up.")
    if not len(asked):
        steps = 10 ** np.floor(np.log10(last / 8)) * np.array([1, 2, 5, 10])
        step = steps[steps >= last / 8][0]
        asked = (step * np.arange(1, last // step + 1)).round(12)
    check_cells(groups * len(asked))
    drawn = np.union1d(0, follow_up)
    drawn = drawn if len(drawn) <= STEPS else np.linspace(0, last, STEPS)
    return asked, drawn if groups <= MOST_DRAWN else np.empty(0)


def _together(curves: Sequence[Keyed], times: Floats) -> Keyed:
    parts = [own.at([(own.keys[0][0], time) for time in times], np.nan) for own in curves]
    deviations = [part.spread.deviations for part in parts if part.spread]
    return Keyed(
        [key for part in parts for key in part.keys],
        np.hstack([part.estimates for part in parts]),
        block_diag(*(part.covariance for part in parts)),
        Spread(np.hstack(deviations)) if deviations else None,
    )


def _kaplan_meier(rows: CountedRows, arrays: Arrays, times: Floats) -> Keyed:
    """The variance is the infinitesimal jackknife's, which without weights is Greenwood's.

    With d deaths among y at risk, let A(t) = Σ d/(y(y − d)) up to t. A row moves log S(t) by A(t)
    while it is at risk, and afterwards by its own A, less 1/(y − d) if it died. So two totals for
    each span between `times` carry every influence.
    """
    assert arrays.events is not None
    own, events, group = rows.weights, arrays.events, rows.groups[rows.group[0]]
    distinct, place = np.unique(arrays.y, return_inverse=True)
    deaths = np.bincount(place, own * rows.counts * events)
    censored = np.bincount(place, own * rows.counts * (1 - events))
    later = np.append((deaths + censored)[::-1].cumsum()[-2::-1], 0)
    left = later + censored
    inverse = np.divide(1, left, out=np.zeros(len(left)), where=left > 0)
    greenwood = np.append(0, np.cumsum(deaths / (left + deaths) * inverse))
    reached = distinct.searchsorted(times, side="right")
    survival = np.append(1, np.cumprod(left / (left + deaths)))[reached]

    span, spans = times.searchsorted(distinct)[place], len(times) + 1
    influences = np.array([own * (greenwood[place + 1] - events * inverse[place]), own])
    ended = np.arange(spans) <= np.arange(len(times))[:, None]
    gradient = np.hstack([ended, ~ended * greenwood[reached, None]]) * survival[:, None]
    variation = rows.linearised(np.array([span, span + spans]), influences, 2 * spans, gradient)
    followed = (times <= distinct[-1]) | (survival == 0)
    return Keyed(list(product([group], times)), np.where(followed, survival, np.nan), *variation)
