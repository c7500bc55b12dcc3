"""What each copy's fit predicts at new rows, and how its predictions change with one column.

Average marginal effects are taken over a copy's own rows. Their standard errors are those of the
delta method, which takes the rows as given. A weighted table's replicates also vary the rows.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dipstick.formulas.columns import as_days, as_level, is_text
from dipstick.formulas.design import Arrays, Design
from dipstick.formulas.formula import MAX_TERMS
from dipstick.models.arrays import Floats
from dipstick.pooling.copies import blaming, some, with_progress
from dipstick.pooling.per_copy import PerCopy
from dipstick.pooling.regression import Fits

SCALES = {
    "binomial": "probability",
    "multinomial": "probabilities",
    "ordinal": "probabilities",
    "quantile": "quantile",
    "cox": "log hazard",
}
BLOCK_CELLS = 10**6  # of the gradients that are held at once
STEP = 1e-4  # of a column's standard deviation


def predictions(per_copy: PerCopy, fits: Fits, newdata: Any) -> PerCopy:
    design = fits.design
    with blaming("the new data"):
        rows = _as_rows(newdata, design.predictor_columns)
        first = design.encode_new(rows, fits.statistics[0])
    labels = [
        ", ".join(f"{name} = {_shown(value)}" for name, value in row.items())
        for row in rows.to_dict("records") or [{}] * len(rows)
    ]
    if len(set(labels)) < len(labels) or "" in labels:
        labels = [f"row {i}: {label}".removesuffix(": ") for i, label in enumerate(labels, 1)]
    outcomes = design.predict(fits.estimates[0], first.take([0]), fits.on_log_scale).labels
    if len(rows) * len(outcomes) > MAX_TERMS:
        raise ValueError(
            f"There would be {len(rows) * len(outcomes):,} predictions, and the limit is "
            f"{MAX_TERMS:,}. Give fewer rows at a time."
        )
    with blaming("the new data"):
        each = [
            design.predict(
                estimates, design.encode_new(rows, own) if own else first, fits.on_log_scale
            )
            for estimates, own in zip(fits.estimates, fits.statistics, strict=True)
        ]
    outcome = design.outcome.text
    terms = [
        f"{outcome} = {level} | {label}" if len(outcomes) > 1 else label
        for label in labels
        for level in outcomes
    ]
    what = f"predicted {scale(design)}"
    derived = per_copy.derive(
        what + (", relative to a row whose terms are all zero" if fits.on_log_scale else ""),
        terms,
        np.array([one.values.ravel() for one in each]),
        np.array([one.gradient.reshape(len(terms), -1) for one in each]),
        fits.covariances,
    )
    return replace(derived, effects=fits.on_log_scale)


def scale(design: Design) -> str:
    return SCALES.get(design.family, f"mean of {design.outcome.text}")


def _as_rows(newdata: Any, columns: Sequence[str]) -> pd.DataFrame:
    if isinstance(newdata, pd.Series):
        newdata = newdata.to_dict()
    if isinstance(newdata, Mapping) and not any(map(pd.api.types.is_list_like, newdata.values())):
        newdata = [newdata]
    if not isinstance(newdata, pd.DataFrame | Mapping | list | tuple):
        raise ValueError('there is no table. Give a DataFrame, or a mapping such as {"x": [0, 1]}.')
    rows = pd.DataFrame(newdata)
    if lacking := [repr(name) for name in columns if name not in rows]:
        raise ValueError(f"there is no column {some(lacking)}. Give a value of each predictor.")
    if not len(rows):
        raise ValueError("there are no rows.")
    return rows[list(columns)].reset_index(drop=True)


def _shown(value: Any) -> Hashable:
    return as_level(float(f"{value:.10g}") if isinstance(value, float) else value)


@dataclass(frozen=True)
class Change:
    """A change of one column: from its reference to another level, or else by a small step."""

    term: str
    column: str
    levels: tuple[Hashable, Hashable] | None = None


class Average(NamedTuple):
    """One effect on each of the outcome's levels."""

    outcomes: list[str]
    values: Floats
    gradient: Floats
    deviations: Floats
    """In each replicate, if any, from its weights on the rows alone."""


def marginal_effects(per_copy: PerCopy, fits: Fits, wishes: Sequence[str]) -> PerCopy:
    design, averages = fits.design, []
    effects: list[Change] = []
    columns = [_column(wish, design) for wish in wishes] or _predictors(design)
    if not columns:
        raise ValueError("The model has no predictor, so it has no marginal effect.")
    for (name, rows, weights), estimates in zip(_fitted_rows(fits), fits.estimates, strict=True):
        with blaming(name):
            effects = effects or [
                effect
                for column in dict.fromkeys(columns)
                for effect in _effects(rows[column], design)
            ]
            averages.append([_average(e, rows, weights, estimates, fits) for e in effects])
    outcomes = averages[0][0].outcomes
    terms = [
        f"{level}: {e.term}" if outcomes[1:] else e.term for e in effects for level in outcomes
    ]
    derived = per_copy.derive(
        f"average marginal effects on the {scale(design)}",
        terms,
        np.array([np.concatenate([a.values for a in one]) for one in averages]),
        np.array([np.concatenate([a.gradient for a in one]) for one in averages]),
        fits.covariances,
    )
    if derived.spread:
        derived.spread = derived.spread.plus(np.hstack([a.deviations for a in averages[0]]))
    owners = [effect.column for effect in effects for _ in outcomes]
    derived.blocks = {c: [j for j, owner in enumerate(owners) if owner == c] for c in columns}
    if switches := [e.term for e in effects if e.levels and e.term == e.column]:
        derived.facts["Estimates"] += f", with {some(switches)} changed from 0 to 1"
    return derived


def _predictors(design: Design) -> list[str]:
    return list(dict.fromkeys(name for names in design.term_columns for name in names))


def _column(wish: str, design: Design) -> str:
    if isinstance(wish, str) and wish in design.factors and design.factors[wish].is_code:
        return design.factors[wish].columns[0]
    if not isinstance(wish, str) or wish.strip("`") not in _predictors(design):
        raise ValueError(
            f"A marginal effect is that of a predictor's column, and {wish!r} is not one. The "
            f"model has {some(_predictors(design), 20) or 'none'}."
        )
    return wish.strip("`")


def _fitted_rows(fits: Fits) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """Each copy's name, the rows that were fitted, and their shares of the weight by position.

    Until the next is taken, the design holds this copy's statistics, such as `x.mean()`.
    """
    if fits.copies is None:
        raise ValueError("A saved result lacks the copies that marginal effects need. Pool again.")
    for name in with_progress(fits.copies, len(fits.copies)):
        frame = fits.copies[name]
        if not fits.inspection.has_seen(name, frame):
            raise ValueError(f"{name} has changed since it was fitted. Pool the copies again.")
        counts = fits.replicates.weights if fits.replicates else None
        arrays = fits.design.encode(frame, counts)
        own = 1.0 if counts is None else counts[arrays.positions]
        weights = pd.Series(own * arrays.prior, arrays.positions)
        rows = frame[fits.design.predictor_columns].iloc[arrays.positions].reset_index(drop=True)
        yield name, rows, weights / weights.sum()


def _effects(values: pd.Series, design: Design) -> list[Change]:
    column = str(values.name)
    for name, factor in design.factors.items():
        if (
            name in design.levels
            and factor.columns == [column]
            and (factor.is_code or not factor.code)
        ):
            base = design.references.get(name, design.levels[name][0])
            others = [level for level in design.levels[name] if level != base]
            return [Change(f"{name}[T.{level}]", column, (base, level)) for level in others]
    if column not in design.dates and is_text(values):
        raise ValueError(f"{column} holds labels. Make it a term of its own, to have its effects.")
    return [Change(column, column, (0, 1) if values.isin([0, 1]).all() else None)]


def _average(
    effect: Change, rows: pd.DataFrame, weights: pd.Series, estimates: Floats, fits: Fits
) -> Average:
    low, high, distance = _ends(effect, rows, fits.design)
    shares, block = weights.to_numpy(), max(BLOCK_CELLS // len(estimates), 1)
    changes, gradient = [], np.zeros(())
    for start in range(0, len(rows), block):
        at = np.arange(start, min(start + block, len(rows)))
        before, after = (
            fits.design.predict(estimates, end.take(at), fits.on_log_scale) for end in (low, high)
        )
        changes.append((after.values - before.values) / distance[at, None])
        slopes = after.gradient - before.gradient
        gradient = gradient + np.tensordot(shares[at] / distance[at], slopes, 1)
    each = np.concatenate(changes)
    values, deviations = shares @ each, np.zeros(0)
    if fits.replicates:
        positions = weights.index.to_numpy()
        influences = (each - values) * (shares / fits.replicates.weights[positions])[:, None]
        deviations = fits.replicates.spread(influences, positions).deviations
    return Average(after.labels, values, gradient, deviations)


def _ends(effect: Change, rows: pd.DataFrame, design: Design) -> tuple[Arrays, Arrays, Floats]:
    """The rows before and after the change, and its size."""

    def coded(values: object) -> Arrays:
        return design.encode_new(rows.assign(**{effect.column: values}), changed=effect.column)

    if effect.levels:
        return coded(effect.levels[0]), coded(effect.levels[1]), np.ones(len(rows))
    days = as_days(rows[effect.column]) if effect.column in design.dates else None
    x = (rows[effect.column] if days is None else days).to_numpy(dtype=float)
    # A small value takes a smaller step, so that log(x) stays defined and accurate.
    step = STEP * np.clip(np.abs(x), 1e-4 * x.std(), x.std()) if x.std() else np.full(len(x), STEP)
    ends = x - step, x + step
    low, high = map(coded, ends)
    spans = np.ptp(high.x, axis=0)
    if ((np.abs(high.x - low.x).max(axis=0) > 0.5 * spans) & (spans > 0)).any():
        raise ValueError(
            f"the model jumps at some values of {effect.column}, so it has no slope there. "
            "Compare predictions at two values instead."
        )
    return low, high, ends[1] - ends[0]
