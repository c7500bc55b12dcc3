"""An analyst's own statistic, whose variance comes from computing it again and again."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any
from warnings import catch_warnings

import numpy as np
import pandas as pd

from dipstick.formulas.analysis import Analysis, checked_subgroup
from dipstick.formulas.columns import column_of, complete_rows
from dipstick.formulas.formula import MAX_TERMS
from dipstick.formulas.sample import eligible_rows
from dipstick.models.arrays import Floats
from dipstick.models.replicates import Spread
from dipstick.pooling import entrances
from dipstick.pooling.copies import Inspection, blaming, some, with_progress
from dipstick.pooling.entrances import Copies, Wanted
from dipstick.pooling.inputs import open_copies
from dipstick.pooling.means import rows_facts, weights_of
from dipstick.pooling.per_copy import Keyed, PerCopy
from dipstick.pooling.result import Pooled, announced
from dipstick.pooling.weighted import NAME, WeightedTable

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
    source = open_copies(copies, copy_column)
    settings = entrances.settings_for(source, rule, level, n_original)
    analysis = Analysis("dp_statistic ~ 1", weights=weights, subgroup=checked_subgroup(subgroup))
    names, survey, chosen = source.columns(), [weights] if weights else [], analysis.subgroup or ()
    wanted = Wanted(list(dict.fromkeys([*names, *survey, *chosen])), (), (), {}, list(chosen))
    inspection, found, ties, rng = Inspection(names), {}, [], np.random.default_rng(seed)
    guessed: list[str] = []
    with entrances.opened(source, analysis, wanted, settings) as (tables, replicates, notes):
        for copy in with_progress(tables, len(tables)):
            frame = tables[copy]
            with blaming(copy):
                among = eligible_rows(frame, analysis)
                kept = complete_rows(frame, survey, among)
                own, rows = weights_of(kept, weights), kept.index.to_numpy()
                table = pd.DataFrame({name: column_of(frame, name) for name in names})
            # A release's files give dates as text, and its `Release` gives them as dates.
            dates = {name: _as_dates(table[name]) for name in entrances.dated(source)}
            table = table.assign(**dates).iloc[rows].reset_index(drop=True)
            eligible = len(frame) if among is None else int(among.sum())
            inspection.add(copy, frame, len(rows), eligible, survey)
            if replicates:
                inspection.stands_for = replicates.weights[rows].sum()
                whole = own * replicates.weights[rows]
                draws = ((table, own * column[rows]) for column in replicates.columns.T)
            else:
                whole, picks = (
                    own,
                    (rng.integers(len(own), size=len(own)) for _ in range(resamples)),
                )
                draws = ((table.iloc[at].reset_index(drop=True), own[at]) for at in picks)
            estimates = _called(function, table, whole, copy)
            if replicates and source.manifest:
                held = WeightedTable(table, replicates, source.manifest.details.maybe_empty)
                guessed = _guessed(function, held, whole, estimates)
            count = replicates.columns.shape[1] if replicates else resamples
            moves = _moves(function, estimates, draws, count, copy)
            if replicates:
                spread = Spread(np.sqrt(replicates.scale) * moves.fillna(0).to_numpy())
                covariance = spread.covariance()
                ties.append(moves.nunique() < count - 1)
            else:
                spread, covariance = None, moves.fillna(0).cov().to_numpy(copy=True)
                ties.append((moves == 0).mean())
            covariance[np.diag_indices(len(estimates))] += np.where(moves.isna().any(), np.nan, 0)
            found[copy] = Keyed(list(estimates.index), estimates.to_numpy(), covariance, spread)
    terms = {key: str(key) for one in found.values() for key in one.keys}
    per_copy = replace(PerCopy.gathered(found, terms), resampled=True, rows=inspection.mean_rows)
    undefined = np.isnan(per_copy.estimates + per_copy.variances).any(axis=0)
    tied = (pd.concat(ties, axis=1).mean(axis=1)[list(terms)] > 0.5).to_numpy() & ~undefined
    per_copy.variances[:, tied], per_copy.warnings = np.nan, notes + inspection.warnings()
    for lacking, message in (tied, TIED), (undefined, UNDEFINED):
        if lacking.any():
            per_copy.warnings.append(message.format(some(np.array(per_copy.terms)[lacking])))
    if guessed:
        per_copy.estimates[:, np.isin(per_copy.terms, guessed)] = np.nan
        per_copy.warnings.append(GUESSED.format(some(guessed)))
    per_copy.facts = {"Estimates": _name(function), **rows_facts(analysis, inspection)}
    if not replicates:
        per_copy.facts["Errors"] = f"from {resamples} bootstrap samples of each copy"
    entrances.add_release(per_copy, source, analysis, settings, OPAQUE)
    return announced(Pooled(per_copy, entrances.sized(settings, per_copy, source)))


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
            rest = _called(function, held.frame[sure].reset_index(drop=True), weights[sure], NAME)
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
    places = with_progress([f"a replicate of {copy}"] * count, count)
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
