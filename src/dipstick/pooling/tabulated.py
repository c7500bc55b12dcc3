"""Tables of estimates that another program wrote, such as R's broom or Stata's parmest."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from dipstick.analyses.columns import as_level
from dipstick.pooling.copies import blaming, some
from dipstick.pooling.estimates import from_numbers
from dipstick.pooling.per_copy import PerCopy

# A fit that reports a robust error beside the usual one was asked for the robust one.
SPREADS = (
    "robust.se",
    "robust_se",
    "robust se",
    "variance",
    "std_error",
    "std.error",
    "stderr",
    "se",
)
TERMS = ("term", "parm")
NAMING = ("y.level", "response", "outcome", "eq", "component", "group", *TERMS, "contrast")
"""The headings that can name a row together, in the order in which a name lists them."""


def headed(table: pd.DataFrame, headings: Iterable[str]) -> list[str]:
    """The table's columns that have these headings, in any case, and hold something."""
    present = {name.lower(): name for name in table.columns if table[name].notna().any()}
    return [present[heading.lower()] for heading in headings if heading.lower() in present]


def from_tables(tables: Mapping[str, pd.DataFrame]) -> PerCopy:
    """From each copy's table, which has a row for each term."""
    first, table = next(iter(tables.items()))
    estimate, spreads = headed(table, ["estimate"]), headed(table, SPREADS)
    if not (estimate and spreads):
        raise _lacking(first, table)
    spread, numbers = spreads[0], {}
    for name, table in tables.items():
        with blaming(name):
            if [c.lower() for c in headed(table, SPREADS)[:1]] != [spread.lower()]:
                raise ValueError(f"the errors are not in a column {spread!r}, as in {first}.")
        numbers[name] = table.rename(columns=str.lower)
    q, u = "estimate", spread.lower()
    keys = _naming_columns(list(numbers.values()), [q, *SPREADS])
    if not keys:
        raise _lacking(first, tables[first])
    terms = {name: _terms(table, keys) for name, table in numbers.items()}
    with_error = {term for name, table in numbers.items() for term in terms[name][table[u].notna()]}
    estimates, variances = [], []
    for name, table in numbers.items():
        table = table.set_index(terms[name])
        table = table[table.index.isin(with_error)]
        with blaming(name):
            _check_rows(table, [q, u])
        values = table[u].astype(float)
        estimates.append(table[q].astype(float))
        # The sign is kept, so that a negative standard error is refused.
        variances.append(values if u == "variance" else values * values.abs())
    per_copy = from_numbers(estimates, variances, names=list(tables))
    per_copy.facts["Errors"] = f"from the column {spread}"
    if u.startswith("robust") and spreads[1:]:
        per_copy.warnings.append(f"The standard errors are those in {spread}, not {spreads[1]}.")
    if bare := [term for term in dict.fromkeys(terms[first]) if term and term not in with_error]:
        per_copy.warnings.append(f"These have no standard error, so are left out: {some(bare)}.")
    if u != "variance" and _are_ratios(numbers[first], u):
        per_copy.warnings.append(
            "The estimates seem to be ratios, beside standard errors of their logarithms, and then "
            "these intervals are wrong. Save them without exponentiating, and use --exponentiate."
        )
    return per_copy


def _lacking(name: str, table: pd.DataFrame) -> ValueError:
    return ValueError(
        f"{name} needs the columns term, estimate, and std_error or variance. "
        f"It has {some(map(repr, table.columns), 20)}."
    )


def _naming_columns(tables: Sequence[pd.DataFrame], numeric: Sequence[str]) -> list[str]:
    """The term's column, and as many others as it takes to tell one copy's rows apart."""
    first = tables[0]
    common = [name for name in first.columns if all(name in table for table in tables)]
    term = [name for name in (*TERMS, "contrast") if name in common][:1]
    varying = [name for name in common if first[name].nunique(dropna=False) > 1]
    known = [name for name in NAMING if name in term or name in varying]
    # A column of groups, unlike one of statistics, holds the same values in every copy.
    groups = [
        name
        for name in varying
        if name not in (*NAMING, *numeric)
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


def _check_rows(table: pd.DataFrame, numeric: Sequence[str]) -> None:
    if "" in table.index:
        raise ValueError("a row has no term.")
    if len(twice := table.index[table.index.duplicated()]):
        raise ValueError(f"{twice[0]!r} occurs twice. Name the copy column.")
    for column in numeric:
        if column not in table:
            raise ValueError(f"there is no column {column!r}.")
        stray = table[column][pd.to_numeric(table[column], errors="coerce").isna()]
        if len(stray := stray.dropna()):
            raise ValueError(f"the {column} of {stray.index[0]} is {stray.iloc[0]!r}.")


def _are_ratios(table: pd.DataFrame, error: str) -> bool:
    """broom exponentiates an estimate but not its error, and the test statistic shows it."""
    if "statistic" not in table:
        return False
    cells = table[["estimate", error, "statistic"]].apply(pd.to_numeric, errors="coerce").dropna()
    estimate, implied = cells["estimate"], cells[error] * cells["statistic"]
    positive = len(cells) > 0 and bool((estimate > 0).all())
    return positive and bool(np.allclose(np.log(estimate), implied, rtol=0.02, atol=0.005))
