"""An analyst's own statistic, whose variance comes from computing it again and again."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any
from warnings import catch_warnings

import numpy as np
import pandas as pd

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.formula import MAX_TERMS
from dipstick.formulas.sample import WeightedTable
from dipstick.models.arrays import Floats
from dipstick.models.sampling import Spread
from dipstick.pooling.copies import WEIGHTED, Copies, Walk, with_progress
from dipstick.pooling.per_copy import Keyed, PerCopy
from dipstick.pooling.result import Pooled, announced
from dipstick.pooling.rows import CountedRows, Sample

Function = Callable[[pd.DataFrame, Floats], Any]
FEWEST_RESAMPLES = 20
TIED = (
    "There is no interval for {}, because the replicates tie. The statistic moves only in steps, "
    'as a median does, or it ignores the weights. For a quantile, use pool(copies, "y ~ 1", '
    "quantile=0.5). Otherwise make it a smooth function of the weights."
)
OPAQUE = (
    "The copies keep only some features of the original, and this function may rest on others. "
    "Then its estimates are biased, and their intervals do not show it."
)
GUESSED = (
    "There is no estimate for {}, which rests on a level that the release cannot tell from empty. "
    "To leave that level out, choose the others with subgroup."
)
UNDEFINED = (
    "There is no interval for {}, because the function gave no finite value for some copy or "
    "replicate. Make it leave out missing values, and merge rare levels."
)


def pool_statistic(
    copies: Copies,
    function: Function,
    *,
    weights: str | None = None,
    subgroup: Mapping[str, Any] | str | None = None,
    rule: str | None = None,
    level: float = 0.95,
    n_original: int | None = None,
    resamples: int = 200,
    seed: int | None = 0,
    copy_column: str | None = None,
) -> Pooled:
    """Pool `function(table, weights)`, which gives a number or a Series, and must use the weights.

    It is called with each replicate's weights on a weighted table, and with `resamples` bootstrap
    samples of each copy otherwise. The table keeps its missing values, and the weights are an
    array. The other arguments are those of `pool`.
    """
    if not callable(function):
        raise ValueError(
            "Give a function of a table and its weights, such as lambda t, w: w @ t.y."
        )
    if not isinstance(resamples, Integral) or resamples < FEWEST_RESAMPLES:
        raise ValueError(f"Ask for at least {FEWEST_RESAMPLES} resamples, not {resamples!r}.")
    walk = Walk(copies, copy_column, None, rule, level, n_original)
    analysis = Analysis("dp_statistic ~ 1", weights=weights, subgroup=subgroup)
    names = walk.source.columns()
    sample = Sample(walk, analysis, by=(), others=names)

    def chosen(copy: str, frame: pd.DataFrame) -> tuple[CountedRows, pd.DataFrame]:
        rows, _ = sample.rows(copy, frame)
        table = frame[names].iloc[rows.positions].reset_index(drop=True)
        # A release's files give dates as text, and its `Release` gives them as dates.
        return rows, table.assign(**{name: _as_dates(table[name]) for name in walk.dates})

    found, ties, guessed, rng = {}, [], list[str](), np.random.default_rng(seed)
    with walk.opened(analysis, sample.columns, sample.compared):
        for copy, (rows, table) in walk.each(chosen):
            own, size = rows.weights, len(table)
            estimates = _called(function, table, own * rows.counts, copy)
            if (replicates := walk.replicates) and walk.manifest:
                held = WeightedTable(table, replicates, walk.manifest.details.maybe_empty)
                guessed = _guessed(function, held, own * rows.counts, estimates)
                draws = ((table, own * column[rows.positions]) for column in replicates.columns.T)
                moves = _moves(function, estimates, draws, replicates.columns.shape[1], copy)
                spread = Spread(np.sqrt(replicates.scale) * moves.fillna(0).to_numpy())
                covariance = spread.covariance()
                ties.append(moves.nunique() < len(moves) - 1)
            else:
                picks = (rng.integers(size, size=size) for _ in range(resamples))
                draws = ((table.iloc[at].reset_index(drop=True), own[at]) for at in picks)
                moves = _moves(function, estimates, draws, resamples, copy)
                spread, covariance = None, moves.fillna(0).cov().to_numpy(copy=True)
                ties.append((moves == 0).mean())
            covariance[np.diag_indices(len(estimates))] += np.where(moves.isna().any(), np.nan, 0)
            found[copy] = Keyed(list(estimates.index), estimates.to_numpy(), covariance, spread)
    per_copy = PerCopy.gathered(found, {key: key for one in found.values() for key in one.keys})
    undefined = np.isnan(per_copy.estimates + per_copy.variances).any(axis=0)
    tied = (pd.concat(ties, axis=1).mean(axis=1)[per_copy.terms] > 0.5).to_numpy() & ~undefined
    unsure = np.isin(per_copy.terms, guessed)
    per_copy.variances[:, tied] = per_copy.estimates[:, unsure] = np.nan
    for lacking, message in (tied, TIED), (undefined, UNDEFINED), (unsure, GUESSED):
        per_copy.warn_of(lacking, message)
    errors = not walk.replicates and f"from {resamples} bootstrap samples of each copy"
    per_copy.resampled, per_copy.facts = True, sample.facts(_name(function), Errors=errors)
    return announced(Pooled(sample.finished(per_copy, analysis, OPAQUE)))


def _as_dates(values: pd.Series) -> pd.Series:
    return pd.to_datetime(values, utc=True).dt.tz_localize(None).dt.as_unit("s")


def _guessed(
    function: Function, held: WeightedTable, weights: Floats, estimates: pd.Series
) -> list[str]:
    """The terms that have a value only thanks to the rows of a level that may be empty."""
    sure = ~held.guessed(held.maybe_empty)
    if sure.all():
        return []
    try:
        with catch_warnings(action="ignore"):
            table = held.frame[sure].reset_index(drop=True)
            rest = _called(function, table, weights[sure], WEIGHTED)
    except Exception:  # so it needs those rows
        return list(estimates.index)
    return list(estimates.dropna().index.difference(rest.dropna().index, sort=False))


def _moves(
    function: Function,
    estimates: pd.Series,
    draws: Iterable[tuple[pd.DataFrame, Floats]],
    count: int,
    copy: str,
) -> pd.DataFrame:
    """Replicates × terms: how far each moves the estimates."""
    places = with_progress([f"a replicate of {copy}"] * count)
    values = [_called(function, *draw, place) for place, draw in zip(places, draws, strict=True)]
    moves = pd.DataFrame([value.reindex(estimates.index) for value in values]) - estimates
    return moves.mask(moves.abs() <= 1e-14 * estimates.abs(), 0)  # rounding is no movement


def _called(function: Function, table: pd.DataFrame, weights: Floats, place: str) -> pd.Series:
    try:
        value = function(table.copy(), weights.copy())  # which it may sort or change in place
    except Exception as error:
        error.add_note(f"The function failed on {place}.")
        raise
    try:
        single = not pd.api.types.is_list_like(value)
        values = pd.Series({_name(function): float(value)} if single else value, dtype=float)
    except (TypeError, ValueError):
        values = pd.Series()
    if not (0 < len(values) <= MAX_TERMS and values.index.is_unique):
        raise ValueError(
            f"The function must return a number, or a Series of up to {MAX_TERMS:,} numbers with "
            f"distinct names. On {place} it returned {type(value).__name__}: {str(value)[:80]}"
        )
    values.index = [
        ", ".join(map(str, k)) if isinstance(k, tuple) else str(k) for k in values.index
    ]
    return values.where(np.isfinite(values))


def _name(function: Function) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "statistic"
