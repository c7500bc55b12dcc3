"""Estimates made elsewhere: numbers, or tables such as R's broom and Stata's parmest write."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dipstick.formulas.columns import as_level
from dipstick.pooling.inputs.inspection import blaming, check_count, identical
from dipstick.pooling.per_copy import PerCopy
from dipstick.render.text import some

# A fit that reports a robust error beside the usual one was asked for the robust one.
ROBUST = ("robust.se", "robust_se", "robust se")
SPREADS = (*ROBUST, "variance", "std_error", "std.error", "stderr", "se")
SPREAD = "std_error or variance"
TERMS = ("term", "parm")
NAMING = ("y.level", "response", "outcome", "eq", "component", "group", "term", "contrast")
"""The headings that can name a row together, in the order in which a name lists them."""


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


def headed(table: pd.DataFrame, headings: Iterable[str]) -> list[str]:
    """The table's columns that have these headings, in any case, and hold something."""
    present = {name.lower(): name for name in table.columns if table[name].notna().any()}
    return [present[heading.lower()] for heading in headings if heading.lower() in present]


def from_tables(given: Mapping[str, pd.DataFrame]) -> PerCopy:
    """From each copy's table, which has a row for each term."""
    tables = {name: _standard(name, table) for name, table in given.items()}
    spreads = {name: headed(table, SPREADS) for name, table in given.items()}
    first, keys = next(iter(given)), _naming_columns(list(tables.values()))
    if not keys:
        raise _lacking(first, given[first])
    robust = [name for name, found in spreads.items() if found[0].lower() in ROBUST]
    if robust and (plain := [name for name in given if name not in robust]):
        raise ValueError(
            f"In {plain[0]}, there is no column {spreads[robust[0]][0]!r}, as there is in "
            f"{robust[0]}. Give every copy the same kind of standard error."
        )
    tables = {name: table.set_index(_terms(table, keys)) for name, table in tables.items()}
    with_error = {term for table in tables.values() for term in table[SPREAD].dropna().index}
    estimates, variances = [], []
    for name, table in tables.items():
        table, spread = table[table.index.isin(with_error)], spreads[name][0]
        with blaming(name):
            _check_terms(table.index)
            estimates.append(_numbers(table["estimate"], "estimate"))
            values = _numbers(table[SPREAD], spread)
        # The sign is kept, so that a negative standard error is refused.
        variances.append(values if spread.lower() == "variance" else values * values.abs())
    per_copy = from_numbers(estimates, variances, names=list(tables))
    used, *unused = spreads[first]
    per_copy.facts["Errors"] = f"from the column {used}"
    if robust and unused:
        per_copy.warnings.append(f"The standard errors are those in {used}, not {unused[0]}.")
    if bare := [term for term in tables[first].index.unique() if term and term not in with_error]:
        per_copy.warnings.append(f"These have no standard error, so are left out: {some(bare)}.")
    if _are_ratios(tables[first]):
        per_copy.warnings.append(
            "The estimates seem to be ratios, beside standard errors of their logarithms, and then "
            "these intervals are wrong. Save them without exponentiating, and use --exponentiate."
        )
    return per_copy


def _standard(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The table under one set of headings, whichever program wrote it."""
    spreads = headed(table, SPREADS)
    if not (spreads and headed(table, ["estimate"])):
        raise _lacking(name, table)
    headings = {found: found.lower() for found in headed(table, [*NAMING, "estimate", "statistic"])}
    headings |= dict.fromkeys(headed(table, TERMS)[:1], "term") | {spreads[0]: SPREAD}
    return table.drop(columns=spreads[1:]).rename(columns=headings)


def _lacking(name: str, table: pd.DataFrame) -> ValueError:
    return ValueError(
        f"{name} needs the columns term, estimate, and std_error or variance. "
        f"It has {some(map(repr, table.columns), 20)}."
    )


def _naming_columns(tables: Sequence[pd.DataFrame]) -> list[str]:
    """The term's column, and as many others as it takes to tell one copy's rows apart."""
    first = tables[0]
    common = [name for name in first.columns if all(name in table for table in tables)]
    term = [name for name in ("term", "contrast") if name in common][:1]
    varying = [name for name in common if first[name].nunique(dropna=False) > 1]
    known = [name for name in NAMING if name in term or name in varying]
    # A column of groups, unlike one of statistics, holds the same values in every copy.
    groups = [
        name
        for name in varying
        if name not in (*NAMING, "estimate", SPREAD)
        and len(tables) > 1
        and len({frozenset(table[name].dropna()) for table in tables}) == 1
    ]
    # Labels come first, since a column of counts, such as df, may also agree between copies.
    groups.sort(key=lambda name: pd.api.types.is_numeric_dtype(first[name]))
    for keys in (term, *(known + groups[:count] for count in range(len(groups) + 1))):
        if keys and not first.duplicated(keys).any():
            return keys
    return known


def _terms(table: pd.DataFrame, keys: Sequence[str]) -> pd.Index:
    """Such as "bus: x", or "b - a | sex = f"."""

    def term(row: Sequence[object]) -> str:
        cells = {k: as_level(v) for k, v in zip(keys, row, strict=True) if pd.notna(v)}
        name = ": ".join(str(value) for key, value in cells.items() if key in NAMING)
        group = ", ".join(f"{key} = {value}" for key, value in cells.items() if key not in NAMING)
        return " | ".join(filter(None, (name, group)))

    return pd.Index([term(row) for row in table[list(keys)].itertuples(index=False)])


def _check_terms(terms: pd.Index) -> None:
    if "" in terms:
        raise ValueError("a row has no term.")
    if len(twice := terms[terms.duplicated()]):
        raise ValueError(f"{twice[0]!r} occurs twice. Name the copy column.")


def _numbers(column: pd.Series, heading: str) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if len(stray := column[numbers.isna()].dropna()):
        raise ValueError(f"the {heading} of {stray.index[0]} is {stray.iloc[0]!r}.")
    return numbers


def _are_ratios(table: pd.DataFrame) -> bool:
    """broom exponentiates an estimate but not its error, and the test statistic shows it."""
    if "statistic" not in table:
        return False
    cells = table[["estimate", SPREAD, "statistic"]].apply(pd.to_numeric, errors="coerce").dropna()
    estimate, implied = cells["estimate"], cells[SPREAD] * cells["statistic"]
    positive = len(cells) > 0 and bool((estimate > 0).all())
    return positive and bool(np.allclose(np.log(estimate), implied, rtol=0.02, atol=0.005))
