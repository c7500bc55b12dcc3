"""An order of levels that the analyst gives, for files that cannot declare one."""

from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from dipstick.formulas.columns import factorise, match_level
from dipstick.pooling.copies import blaming, some

Orders = Mapping[str, Sequence[Hashable]]


def checked(orders: Orders | None) -> Orders:
    orders = {} if orders is None else orders
    if not (isinstance(orders, Mapping) and all(map(pd.api.types.is_list_like, orders.values()))):
        raise ValueError('Give levels by column, such as {"health": ["poor", "fair", "good"]}.')
    for name, levels in orders.items():
        if len(set(levels)) < len(levels):
            raise ValueError(f"The levels given for {name} repeat one. List each once.")
    return orders


def in_orders(name: str, frame: pd.DataFrame, orders: Orders) -> pd.DataFrame:
    """The copy, with these columns as ordered factors."""
    if not isinstance(frame, pd.DataFrame):
        return frame  # which the analysis refuses, as it does a column that is absent
    with blaming(name):
        ordered = {c: _ordered(frame[c], levels) for c, levels in orders.items() if c in frame}
    return frame.assign(**ordered)


def _ordered(column: pd.Series, levels: Sequence[Hashable]) -> pd.Categorical:
    _, seen = factorise(str(column.name), column.dropna())
    matches = [match_level(level, seen) for level in levels]
    if unlisted := [repr(level) for level in seen if level not in matches]:
        raise ValueError(f"{column.name} has {some(unlisted)}, which its given levels lack.")
    order = [
        level if found is None else found for level, found in zip(levels, matches, strict=True)
    ]
    return pd.Categorical(column.astype(object), pd.Index(order, dtype=object), ordered=True)
