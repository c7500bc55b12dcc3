"""Between a steward's table and an array of numbers, and what in it does not fit the schema.

In the array, levels are codes and a missing value is NaN.
"""

import shlex
import warnings
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from dipstick.formats import check_shape
from dipstick.formats.cells import MISSING_NUMBERS, as_text
from dipstick.formats.layout import positions
from dipstick.privacy.people import arranged
from dipstick.schemas.parsing import parse, refuse_doubtful_marks, written
from dipstick.schemas.rules import compile_rules
from dipstick.schemas.schema import Field, Schema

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


def tell_steward(message: str) -> None:
    """Warnings are the one channel for facts about the rows: no output file or object has them."""
    warnings.warn(f"For the steward only: {message}", stacklevel=3)


def mention_others(columns: Collection[str], schema: Schema) -> None:
    if others := [repr(name) for name in columns if name not in schema.names]:
        tell_steward(f"columns that are not in the schema are left out: {', '.join(others[:20])}.")


def mention_lost_levels(frame: pd.DataFrame, schema: Schema) -> None:
    """pandas reads a level called None or NA as missing, before dipstick sees it."""
    for name, column in frame.items():
        levels = schema.field(str(name), "The table").levels if str(name) in schema.names else ()
        doubtful = [level for level in levels if level in ("None", *MISSING_NUMBERS)]
        lost = [repr(level) for level in doubtful if not column.isin([level]).any()]
        if lost and column.isna().any():
            tell_steward(
                f"column {name!r} has missing values, and never has {', '.join(lost)}. If pandas "
                "took that for missing, read the file with keep_default_na=False."
            )


def to_array(frame: pd.DataFrame, schema: Schema) -> np.ndarray:
    """For a rehearsal or a study, which publishes nothing, so that a misfit is only a warning."""
    array, found = examine(frame, schema)
    for misfit in found:
        tell_steward(
            misfit.finding + (misfit.remedy and f" A release refuses this. {misfit.remedy}")
        )
    return array


def examine(frame: pd.DataFrame, schema: Schema) -> tuple[np.ndarray, list[Misfit]]:
    """One column for each field, not yet clipped, and what in them breaks the schema."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"The table must be a pandas DataFrame, not {type(frame).__name__}.")
    names = list(map(str, frame.columns))
    try:
        check_shape(len(frame), len(names))
        where = positions(names, schema.names)
    except ValueError as error:
        raise ValueError(f"The table cannot be used: {error}") from None
    mention_others(names, schema)
    cells = {name: frame.iloc[:, j] for name, j in where.items()}
    measured = [field for field in schema.fields if field.name != schema.identifier]
    numeric = [f for f in measured if f.numeric and cells[f.name].dtype.kind not in "biuf"]
    texts = {f.name: (f, written(cells[f.name], schema.blanks(f))) for f in numeric}
    refuse_doubtful_marks(texts, frame.attrs.get("separator", ""))
    columns = []
    found: list[Misfit] = []
    for field in schema.fields:
        if field.name == schema.identifier:
            columns.append(_identify(cells[field.name], field, schema))
            continue
        values, unreadable = parse(cells[field.name], field, schema.blanks(field))
        _refuse_misreading(field, values, unreadable)
        found += _column_misfits(field, cells[field.name], values, unreadable)
        columns.append(values.round() if field.whole else values)
    array = np.column_stack(columns)
    return array, [*found, *_row_misfits(array, schema)]


def _identify(cells: pd.Series, field: Field, schema: Schema) -> np.ndarray:
    """A number for each distinct text. It depends on other rows, so only its equality may count."""
    # Among objects, pandas would take True for 1, under whichever spelling came first.
    spelt = cells.map(as_text, na_action="ignore") if cells.dtype == object else cells
    codes, distinct = pd.factorize(spelt)
    texts = pd.Series([as_text(cell).strip() for cell in distinct.tolist()], dtype=object)
    blanks = ["", *schema.blanks(field), *(MISSING_NUMBERS * (field.missing_values is None))]
    numbers = np.append(pd.factorize(texts.mask(texts.isin(blanks)))[0], -1)[codes]
    if nameless := np.sum(numbers < 0):
        raise ValueError(
            f"In {nameless:,} of {len(cells):,} rows, {field.name!r} is blank or means missing, so "
            "their person cannot be protected. Fill in the identifier, or delete those rows."
        )
    return numbers + 1.0


def _refuse_misreading(field: Field, values: np.ndarray, unreadable: pd.Series) -> None:
    """Refuse where the fault lies with the schema, and not with some odd cells."""
    if not len(unreadable):
        return
    if field.temporal and field.format != "default" and not field.time_format:
        dates = unreadable[unreadable.astype(str).str.contains(r"\d\D+\d")]
        if len(dates):
            raise ValueError(
                f'The format "{field.format}" of column {field.name!r} is not supported for '
                f"{str(dates.iloc[0])[:40]!r}, because the order of day and month is never "
                f"guessed. {_spelling_remedy(field)}"
            )
    if np.isnan(values).all():
        raise ValueError(
            f"No value in column {field.name!r}, such as {str(unreadable.iloc[0])[:40]!r}, can be "
            f"read under its schema. {_spelling_remedy(field)}"
        )


def _column_misfits(
    field: Field, cells: pd.Series, values: np.ndarray, unreadable: pd.Series
) -> Iterator[Misfit]:
    """`values` and `unreadable` are what `parse` made of the `cells`."""
    low, high = field.bounds
    outside = np.flatnonzero((values < low) | (values > high))
    required = field.constraints.required
    fractions = field.whole * np.sum(values % 1 > 0)
    blank = required * (np.isnan(values).sum() - len(unreadable))
    filled = "set to " + ("its first level" if field.levels else "the middle of its bounds")
    example = str(unreadable.iloc[0])[:40] if len(unreadable) else ""
    unread = f"such as {example!r}, {filled if required else 'taken as missing'}"
    counts = {
        f"not allowed by the schema, {unread}": len(unreadable),
        f"missing but required, {filled}": blank,
        "outside the bounds, clipped": len(outside),
        "not whole, rounded": fractions,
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
    if sum(counts.values()) > TOLERATED_SHARE * len(values):
        if len(unreadable):
            remedies += [_spelling_remedy(field), 'List what means missing in "missingValues".']
        if blank:
            remedies.append('Take "required" off that field.')
        if fractions:
            remedies.append('Give that field the "type" "number".')
        if len(outside) and not coded:
            remedies.append("Check its unit, or widen the bounds from public knowledge.")
    listed = "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    yield Misfit(field.name, f"values in column {field.name!r}: {listed}.", " ".join(remedies))


def _row_misfits(array: np.ndarray, schema: Schema) -> Iterator[Misfit]:
    def found(name: str, count: int, what: str, remedy: str = "") -> Iterator[Misfit]:
        if count:
            grave = count > TOLERATED_SHARE * len(array)
            yield Misfit(name, f"{count:,} rows {what}.", remedy if grave else "")

    if (person := schema.person) and (unit := schema.unit):
        rows, people = arranged(array, unit)
        distinct = len(arranged(array, unit._replace(most_rows=len(array)))[0])
        what = f"are left out, because they repeat their person's {person.order!r}"
        remedy = 'Merge such rows, or take "order" out of the schema to keep them all.'
        yield from found(str(person.order), len(array) - distinct, what, remedy)
        what = f"are left out, because they come after their person's first {unit.most_rows}"
        yield from found(person.column, distinct - len(rows), what)
        for name in person.constant:
            values = rows[:, schema.names.index(name)]
            first, remedy = people.first(values), 'Take the column out of "constant".'
            what = f"differ from their person's first {name!r}, and take that value"
            yield from found(name, np.sum(np.abs(values - first) > 0), what, remedy)
            what = f"lack {name!r}, and take it from their person's other rows"
            yield from found(name, np.sum(np.isnan(values) & ~np.isnan(first)), what)
    for rule in compile_rules(schema):
        what = f'break the rule "{rule.text[:200]}"'
        remedy = "Correct the rule or the rows, or delete the rule."
        yield from found(rule.text, np.sum(~rule.holds(array)), what, remedy)


def _spelling_remedy(field: Field) -> str:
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


def to_frame(array: np.ndarray, schema: Schema) -> pd.DataFrame:
    """The schema decides every type, because the confidential table's own types could leak."""
    columns = {f.name: _series(array[:, j], f) for j, f in enumerate(schema.fields)}
    return pd.DataFrame(columns, copy=False)


def _series(values: np.ndarray, field: Field) -> object:
    missing = np.isnan(values)
    if field.levels:
        codes = np.where(missing, -1, values).astype(np.intp)
        if field.type == "string":
            return pd.Categorical.from_codes(codes, pd.Index(field.levels))
        values = np.array([*field.levels, np.nan], dtype=float)[codes]
    if field.type == "number":
        return values
    if field.temporal:
        return values.astype(f"datetime64[{'D' if field.type == 'date' else 's'}]").astype("M8[s]")
    plain, nullable = (bool, "boolean") if field.type == "boolean" else (np.int64, "Int64")
    return pd.Series(values).astype(nullable) if missing.any() else values.astype(plain)
