"""Estimates that were made elsewhere, as plain numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dipstick.pooling.copies import check_count, some
from dipstick.pooling.inspection import identical
from dipstick.pooling.per_copy import PerCopy


def from_numbers(
    estimates: Any,
    variances: ArrayLike,
    terms: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
) -> PerCopy:
    """The first axis holds the copies. Labelled columns are matched by their labels."""
    labelled, spreads = _labelled(estimates), _labelled(variances)
    terms = [terms] if isinstance(terms, str) else terms
    if labelled is not None:
        rows = estimates if isinstance(estimates, list | tuple) else ()
        orders = {tuple(dict(row)) for row in rows}
        reordered = len(orders) > len(set(map(frozenset, orders)))
        estimates, terms = labelled, list(labelled.columns) if terms is None else terms
        if spreads is not None:
            if unmatched := set(labelled.columns) ^ set(spreads.columns):
                raise ValueError(f"Only one of the estimates and variances has {some(unmatched)}.")
            variances = spreads[labelled.columns]
        elif reordered:
            raise ValueError(
                "The copies list their terms in different orders. Label the variances."
            )
    try:
        q, u = (np.atleast_1d(np.asarray(x, dtype=float)) for x in (estimates, variances))
    except (TypeError, ValueError) as error:
        raise ValueError(f"Give numbers, with the same terms in every copy ({error}).") from error
    if q.shape != u.shape:
        raise ValueError(f"The estimates have shape {q.shape}, but the variances {u.shape}.")
    check_count(len(q))
    q, u = q.reshape(len(q), -1), u.reshape(len(u), -1)
    terms = [str(term) for term in (range(q.shape[1]) if terms is None else terms)]
    if len(terms) != q.shape[1] or not terms:
        raise ValueError(f"There are {len(terms)} names for {q.shape[1]} terms.")
    names = list(names or (f"copy {i + 1}" for i in range(len(q))))
    for bad, cause in (
        (~np.isfinite(q), "estimate of {} is missing or infinite"),
        (~np.isfinite(u), "variance of {} is missing or infinite"),
        (u < 0, "variance of {} is negative"),
    ):
        if bad.any():
            i, j = np.argwhere(bad)[0]
            raise ValueError(
                f"In {names[i]}, the {cause.format(terms[j])}. Every copy must estimate every "
                "term, against the same reference level."
            )
    per_copy = PerCopy(names, terms, q, u)
    if q.shape[1] > 1:  # one number can repeat by chance
        twins: dict[bytes, list[str]] = {}
        for name, row in zip(names, np.hstack([q, u]), strict=True):
            twins.setdefault(row.tobytes(), []).append(name)
        per_copy.warnings += [identical(group) for group in twins.values() if len(group) > 1]
    # Software reports a dropped column as 0 with no error, and a separated one with a huge error.
    typical = np.median(u, axis=0)
    for odd, cause in (
        ((u == 0) & (typical > 0), "is zero. Was a level absent"),
        ((u > 1e4 * typical) & (typical > 0), "is over 100 times the usual. Did the fit separate"),
    ):
        if odd.any():
            i, j = np.argwhere(odd)[0]
            per_copy.warnings.append(f"In {names[i]}, the standard error of {terms[j]} {cause}?")
    return per_copy


def _labelled(values: Any) -> pd.DataFrame | None:
    if isinstance(values, list | tuple) and values and isinstance(values[0], pd.Series | Mapping):
        return pd.DataFrame([dict(row) for row in values])
    return values if isinstance(values, pd.DataFrame) else None
