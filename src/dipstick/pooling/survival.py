"""Kaplan–Meier curves, with limits on the log-log scale."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.linalg import block_diag

from dipstick.formulas import columns
from dipstick.formulas.analysis import Analysis, checked_subgroup
from dipstick.formulas.design import Design, Encoded
from dipstick.formulas.formula import MAX_TERMS, parse_formula
from dipstick.models.arrays import Flags, Floats
from dipstick.models.replicates import Replicates, Spread
from dipstick.pooling import entrances
from dipstick.pooling.copies import Inspection, blaming, doubtful_levels, some, with_progress
from dipstick.pooling.entrances import Copies, Wanted, listed
from dipstick.pooling.inputs import Orders, checked, open_copies
from dipstick.pooling.means import Factors, Group, Means, grouped, rows_facts
from dipstick.pooling.per_copy import Keyed, PerCopy
from dipstick.pooling.result import Pooled, Settings, announced
from dipstick.render.text import printable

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
    source = open_copies(copies, copy_column)
    settings = entrances.settings_for(source, rule, level, n_original)
    analysis = Analysis(formula, weights=weights, subgroup=checked_subgroup(subgroup), event=event)
    design = Design(analysis)
    if design.family != "cox" or (not design.factors and design.predictor_columns):
        raise ValueError(f'Curves need a formula like "Surv(time, event) ~ g", not {formula!r}.')
    # Cox's model reads the times and events, with the group's number as its one predictor.
    numbered = replace(analysis, formula=f"{formula.partition('~')[0]} ~ {GROUP}")
    reader = Design(numbered, dates=entrances.dated(source))
    if lost := set(design.columns) - {*reader.columns, *design.predictor_columns}:
        raise ValueError(f"Name {some(lost)} without strata(): each group gets its own curve.")
    codes = [part.text for part in design.factors.values() if part.code is None] + design.codes
    orders = {**entrances.coded(source, codes), **checked(levels)}
    compared = [*design.predictor_columns, *(analysis.subgroup or ())]
    wanted = Wanted(design.columns, codes, (), orders, compared)
    time = parse_formula(formula).survival[0]
    factors, inspection = Factors(), Inspection(design.columns)
    found: dict[str, dict[Group, Keyed]] = {}
    asked, drawn = _checked(times), np.empty(0)
    with entrances.opened(source, analysis, wanted, settings) as (tables, replicates, notes):
        for copy in with_progress(tables, len(tables)):
            frame = tables[copy]
            with blaming(copy):
                numbers, groups = _groups(frame, design, factors)
                rows = reader.encode(frame.assign(**{GROUP: numbers}))
                if time.code is None and time.columns[0] in reader.dates:
                    raise ValueError(
                        f"{time.columns[0]} holds dates, but a curve needs the length of "
                        "follow-up. Subtract the starting date, as in Surv(end - start, event)."
                    )
                if not found:
                    asked, drawn = _grids(rows.y, asked, len(groups))
                found[copy] = _curves(rows, groups, np.union1d(asked, drawn), replicates)
            inspection.add(copy, frame, len(rows.y), rows.eligible)
            inspection.stands_for = replicates.weights[rows.positions].sum() if replicates else None
    seen = {group for curves in found.values() for group in curves}
    labels = factors.labelled(list(design.factors), seen)
    facts = {"Estimates": f"Kaplan–Meier survival, {formula}"}
    facts |= {key: text for key, text in reader.facts.items() if key in ("Event", "Dates")}

    # A declared Cox model keeps no baseline, so the curves rest on the whole joint distribution.
    first, *others = listed([*design.outcome.columns, *design.predictor_columns])
    joint = Means(first, others, True, weights, subgroup=subgroup)

    def pooled(at: Floats) -> Curves:
        cells = [(group, time) for group in labels for time in at]
        terms = {(g, t): " | ".join(filter(None, (f"S({t:.10g})", labels[g]))) for g, t in cells}
        per_copy = PerCopy.gathered({c: _together(own, at) for c, own in found.items()}, terms)
        per_copy.rows, per_copy.facts = (
            inspection.mean_rows,
            facts | rows_facts(analysis, inspection),
        )
        per_copy.warnings = notes + inspection.warnings() + doubtful_levels(factors.ordered)
        entrances.add_release(per_copy, source, joint.analysis, settings)
        return Curves(per_copy, entrances.sized(settings, per_copy, source), cells)

    result = pooled(asked)
    if len(drawn):
        result.curves = pooled(drawn).table[["group", "time", "estimate", "lower", "upper"]]
    result._axes = design.outcome.columns[0], ", ".join(design.factors)
    return announced(result)


class Curves(Pooled):
    """Its `table` also has each row's `group` and `time`. `curves` holds what `plot` draws."""

    curves: pd.DataFrame | None = None
    _axes = ("", "")

    def __init__(
        self, per_copy: PerCopy, settings: Settings, cells: Sequence[tuple[Group, float]]
    ) -> None:
        super().__init__(per_copy, settings)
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
        reach = special.stdtrit(table["df"], (1 + self._settings.level) / 2) * table["std_error"]
        with np.errstate(over="ignore", divide="ignore"):
            power = np.exp(-reach / (inside * np.log(inside)))
        table["lower"], table["upper"] = inside**power, inside ** (1 / power)
        return np.ones(len(table), dtype=bool)

    def plot(self, path: str | Path) -> None:
        """Save the curves and their intervals, as PNG, PDF or SVG by the path's ending."""
        from matplotlib.figure import Figure

        from dipstick.pooling.forest import save_plot, titled
        from dipstick.render.style import series

        if self.curves is None:
            raise ValueError(f"A plot holds {MOST_DRAWN} curves. Merge groups, or take a subgroup.")
        figure, report, lines = Figure(figsize=(8, 5), layout="constrained"), self._report(), {}
        axes = figure.subplots()
        for j, (group, curve) in enumerate(self.curves.groupby("group", sort=False)):
            colour, dashes = series(j).colour, ("-", "--", "-.", ":")[j % 4]
            [lines[group]] = axes.step(
                "time", "estimate", dashes, data=curve, where="post", c=colour
            )
            # Near 1, noise sends the log-log limit to 0; but a curve is never below its later self.
            limits = curve["time"], curve["lower"][::-1].cummax()[::-1], curve["upper"]
            axes.fill_between(*limits, step="post", color=colour, alpha=0.15, linewidth=0)
        bands = f", with pointwise {report.percent} intervals" * bool(self.curves["lower"].count())
        axes.set(ylim=(0, 1.02), xmargin=0, ylabel=f"Survival{bands}")
        axes.set_xlabel(printable(self._axes[0]), parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        if title := printable(self._axes[1]):
            names = [printable(str(group))[:60] for group in lines]
            legend = axes.legend(lines.values(), names, title=title, frameon=False)
            for text in (legend.get_title(), *legend.get_texts()):
                text.set_parse_math(False)
        save_plot(titled(figure, report), Path(path))


def _checked(times: Any) -> Floats:
    if times is None:
        return np.empty(0)
    given = listed(times)
    numbers = list(map(columns.number_of, given))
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
    if (count := groups * len(asked)) > MAX_TERMS:
        raise ValueError(f"there would be {count:,} estimates. The limit is {MAX_TERMS:,}.")
    drawn = np.union1d(0, follow_up)
    drawn = drawn if len(drawn) <= STEPS else np.linspace(0, last, STEPS)
    return asked, drawn if groups <= MOST_DRAWN else np.empty(0)


def _groups(frame: pd.DataFrame, design: Design, factors: Factors) -> tuple[Floats, list[Group]]:
    """The number of each row's group, which is NaN if it has none, and the groups."""
    table, keys = columns.complete_rows(frame, design.predictor_columns), []
    for name, part in design.factors.items():
        values = part.evaluate(table, {}, True, {})
        values = values.data if isinstance(values, columns.Categorical) else values
        keys.append(factors.read(name, pd.Series(values)))
    numbers = np.full(len(frame), np.nan)
    numbers[table.index], groups = grouped(keys, len(table))
    return numbers, groups


def _curves(
    rows: Encoded, groups: Sequence[Group], times: Floats, replicates: Replicates | None
) -> dict[Group, Keyed]:
    found = {}
    for j in np.unique(rows.x[:, -1]):
        group = groups[int(j)]
        curve = _kaplan_meier(rows.take(rows.x[:, -1] == j), times, replicates)
        found[group] = curve._replace(keys=[(group, time) for time in times])
    return found


def _together(curves: Mapping[Group, Keyed], times: Floats) -> Keyed:
    parts = [own.at([(group, time) for time in times], np.nan) for group, own in curves.items()]
    deviations = [part.spread.deviations for part in parts if part.spread]
    return Keyed(
        [key for part in parts for key in part.keys],
        np.hstack([part.estimates for part in parts]),
        block_diag(*(part.covariance for part in parts)),
        Spread(np.hstack(deviations)) if deviations else None,
    )


def _kaplan_meier(rows: Any, times: Floats, replicates: Replicates | None) -> Keyed:
    """The variance is the infinitesimal jackknife's, which without weights is Greenwood's.

    With d deaths among y at risk, let A(t) = Σ d/(y(y − d)) up to t. A row moves log S(t) by A(t)
    while it is at risk, and afterwards by its own A, less 1/(y − d) if it died. So two totals for
    each span between `times` carry every influence.
    """
    own = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    counts = replicates.weights[rows.positions] if replicates else np.ones(len(own))
    distinct, place = np.unique(rows.y, return_inverse=True)
    deaths = np.bincount(place, own * counts * rows.events)
    censored = np.bincount(place, own * counts * (1 - rows.events))
    later = np.append((deaths + censored)[::-1].cumsum()[-2::-1], 0)
    left = later + censored
    inverse = np.divide(1, left, out=np.zeros(len(left)), where=left > 0)
    greenwood = np.append(0, np.cumsum(deaths / (left + deaths) * inverse))
    reached = distinct.searchsorted(times, side="right")
    survival = np.append(1, np.cumprod(left / (left + deaths)))[reached]

    span, spans = times.searchsorted(distinct)[place], len(times) + 1
    values = np.append(own * (greenwood[place + 1] - rows.events * inverse[place]), own)
    where = np.tile(rows.positions, 2), np.append(span, span + spans)
    everyone = np.arange(len(replicates.weights) if replicates else rows.positions[-1] + 1)
    basis = sparse.coo_array((values, where), (len(everyone), 2 * spans))
    ended = np.arange(spans)[:, None] <= np.arange(len(times))
    mixing = np.vstack([ended, ~ended * greenwood[reached]]) * survival
    squares = replicates.squares(basis) if replicates else basis.T @ basis
    spread = replicates.spread(basis, everyone).through(mixing.T) if replicates else None
    followed = (times <= distinct[-1]) | (survival == 0)
    return Keyed((), np.where(followed, survival, np.nan), mixing.T @ (squares @ mixing), spread)
