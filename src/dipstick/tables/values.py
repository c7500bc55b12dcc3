"""Between a steward's table and an array of numbers, with levels as codes and NaN for missing."""

import warnings
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from dipstick.tables.cells import MISSING_NUMBERS
from dipstick.tables.confidential import read_confidential
from dipstick.tables.field import Field
from dipstick.tables.layout import positions
from dipstick.tables.limits import check_shape
from dipstick.tables.numerals import refuse_doubtful_marks
from dipstick.tables.parsing import parse, written
from dipstick.tables.read import Dialect
from dipstick.tables.records import describe_notes
from dipstick.tables.rules import compile_rules
from dipstick.tables.schema import Schema


def tell_steward(message: str) -> None:
    """Warnings are the one channel for facts about the rows: no output file or object has them."""
    warnings.warn(f"For the steward only: {message}", stacklevel=3)


def read_data(path: Path, schema: Schema, encoding: str | None, sheet: str | None) -> pd.DataFrame:
    """The schema's columns of a file, as text unless the file itself declares their types."""
    dialect = Dialect(encoding or schema.storage.encoding, sheet=sheet or schema.storage.sheet_name)
    frame = read_confidential(path, schema, dialect)
    _mention_others(frame.attrs.pop("columns"), schema)
    if notes := frame.attrs.pop("notes"):
        tell_steward(describe_notes(notes))
    return frame


def _mention_others(columns: Collection[str], schema: Schema) -> None:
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
    """One column for each field, not yet clipped. Tells the steward what breaks the schema."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"The table must be a pandas DataFrame, not {type(frame).__name__}.")
    names = list(map(str, frame.columns))
    try:
        check_shape(len(frame), len(names))
        where = positions(names, schema.names)
    except ValueError as error:
        raise ValueError(f"The table cannot be used: {error}") from None
    _mention_others(names, schema)
    cells = {name: frame.iloc[:, j] for name, j in where.items()}
    numeric = [f for f in schema.fields if f.numeric and cells[f.name].dtype.kind not in "biuf"]
    texts = {f.name: (f, written(cells[f.name], schema.blanks(f))) for f in numeric}
    refuse_doubtful_marks(texts, frame.attrs.get("separator", ""))
    columns = []
    for field in schema.fields:
        values, unreadable = parse(cells[field.name], field, schema.blanks(field))
        _refuse_misreading(field, values, unreadable)
        example = str(unreadable.iloc[0])[:40] if len(unreadable) else ""
        low, high = field.bounds
        fill = "its first level" if field.levels else "the middle of its bounds"
        counts = {
            f"not allowed by the schema, such as {example!r}, taken as missing": len(unreadable),
            f"missing but required, set to {fill}": field.constraints.required
            * np.isnan(values).sum(),
            "outside the bounds, clipped": np.sum((values < low) | (values > high)),
            "not whole, rounded": field.whole * np.sum(values % 1 > 0),
        }
        if faults := [f"{count:,} {what}" for what, count in counts.items() if count]:
            tell_steward(f"values in column {field.name!r}: {'; '.join(faults)}.")
        columns.append(values.round() if field.whole else values)
    array = np.column_stack(columns)
    for rule in compile_rules(schema):
        if broken := np.sum(~rule.holds(array)):
            tell_steward(f'{broken:,} rows break the rule "{rule.text[:200]}".')
    return array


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
                f"guessed. {_remedy(field)}"
            )
    if np.isnan(values).all():
        raise ValueError(
            f"No value in column {field.name!r}, such as {str(unreadable.iloc[0])[:40]!r}, can be "
            f"read under its schema. {_remedy(field)}"
        )


def _remedy(field: Field) -> str:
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


def to_frame(array: np.ndarray, schema: Schema) -> pd.DataFrame:
    """The schema decides every type, because the confidential table's own types could leak."""
    columns = {f.name: _series(array[:, j], f) for j, f in enumerate(schema.fields)}
    return pd.DataFrame(columns, copy=False)
