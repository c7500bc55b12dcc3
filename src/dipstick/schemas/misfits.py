"""Where a table does not fit its schema, and whether that is enough to bias a release."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from dipstick.formats.cells import as_text
from dipstick.schemas.conditions.rules import compile_rules
from dipstick.schemas.field import Field
from dipstick.schemas.schema import Schema

TOLERATED_SHARE = 0.01
ROWS_OF_A_CODE = 10
"""So many rows that share one value outside the bounds are more likely a code than a mishap."""


class Misfit(NamedTuple):
    """It counts rows, so it is not private."""

    name: str
    """The column or the rule."""
    finding: str
    remedy: str
    """Empty if the misfit is too slight to refuse a release."""

    @property
    def refusal(self) -> str:
        return (
            f"{self.finding} {self.remedy} To release it as it is, give --accept "
            f"{shlex.quote(self.name)} (accept= in Python)."
        )


def of_column(
    field: Field, cells: pd.Series, values: np.ndarray, unreadable: pd.Series
) -> Iterator[Misfit]:
    """`values` and `unreadable` are what `parse` made of the `cells`."""
    low, high = field.bounds
    outside = np.flatnonzero((values < low) | (values > high))
    required = field.constraints.required
    blank = required * (np.isnan(values).sum() - len(unreadable))
    filled = "set to " + ("its first level" if field.levels else "the middle of its bounds")
    example = str(unreadable.iloc[0])[:40] if len(unreadable) else ""
    unread = f"such as {example!r}, {filled if required else 'taken as missing'}"
    counts = {
        f"not allowed by the schema, {unread}": len(unreadable),
        f"missing but required, {filled}": blank,
        "outside the bounds, clipped": len(outside),
        "not whole, rounded": field.whole * np.sum(values % 1 > 0),
    }
    if not any(counts.values()):
        return
    remedies = []
    _, first, repeats = np.unique(values[outside], return_index=True, return_counts=True)
    if coded := repeats.max(initial=0) >= ROWS_OF_A_CODE:
        code = as_text(cells.iloc[outside[first[repeats.argmax()]]]).strip()[:40]
        remedies.append(
            f"{repeats.max():,} rows have {code}. If that is a code, list it in the field's "
            '"missingValues", and otherwise widen the bounds from public knowledge.'
        )
    if len(unreadable) + blank + len(outside) > TOLERATED_SHARE * len(values):
        if len(unreadable):
            remedies += [spelling_remedy(field), 'List what means missing in "missingValues".']
        if blank:
            remedies.append('Take "required" off that field.')
        if len(outside) and not coded:
            remedies.append("Check its unit, or widen the bounds from public knowledge.")
    listed = "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    yield Misfit(field.name, f"values in column {field.name!r}: {listed}.", " ".join(remedies))


def of_rules(array: np.ndarray, schema: Schema) -> Iterator[Misfit]:
    for rule in compile_rules(schema):
        if broken := np.sum(~rule.holds(array)):
            grave = broken > TOLERATED_SHARE * len(array)
            yield Misfit(
                rule.text,
                f'{broken:,} rows break the rule "{rule.text[:200]}".',
                "Correct the rule or the rows, or delete the rule." if grave else "",
            )


def spelling_remedy(field: Field) -> str:
    if field.type == "boolean":
        return 'Give that field its "trueValues" and "falseValues".'
    if field.levels:
        return "List its levels as the table spells them."
    if field.temporal:
        return 'Write it as YYYY-MM-DD, or give that field a "format" such as "%d/%m/%Y".'
    return (
        'Give that field the right "type", its "decimalChar" and "groupChar", or "bareNumber": '
        "false if its numbers have a sign such as € or %."
    )
