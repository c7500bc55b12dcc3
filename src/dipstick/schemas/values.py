"""Between a steward's table and an array of numbers, with levels as codes and NaN for missing."""

import warnings
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from dipstick.formats.cells import MISSING_NUMBERS
from dipstick.formats.layout import positions
from dipstick.formats.limits import check_shape
from dipstick.formats.read import Dialect
from dipstick.formats.records import describe_notes
from dipstick.schemas import misfits
from dipstick.schemas.confidential import read_confidential
from dipstick.schemas.field import Field
from dipstick.schemas.identifiers import identifying
from dipstick.schemas.misfits import Misfit, spelling_remedy
from dipstick.schemas.parsing import parse, refuse_doubtful_marks, written
from dipstick.schemas.schema import Schema


def tell_steward(message: str) -> None:
    """Warnings are the one channel for facts about the rows: no output file or object has them."""
    warnings.warn(f"For the steward only: {message}", stacklevel=3)


def _dialect(schema: Schema, encoding: str | None, sheet: str | None) -> Dialect:
    return Dialect(encoding or schema.storage.encoding, sheet=sheet or schema.storage.sheet_name)


def read_data(path: Path, schema: Schema, encoding: str | None, sheet: str | None) -> pd.DataFrame:
    """The schema's columns of a file, as text unless the file itself declares their types."""
    frame = read_confidential(path, schema, _dialect(schema, encoding, sheet))
    _mention_others(frame.attrs["columns"], schema)
    if notes := frame.attrs.pop("notes"):
        tell_steward(describe_notes(notes))
    return frame


def read_identifiers(
    frame: pd.DataFrame, path: Path, schema: Schema, encoding: str | None, sheet: str | None
) -> pd.DataFrame:
    """The identifiers in the file that `read_data` gave this frame of, in its schema or not.

    They get a reading of their own, so that they have no say in how the released cells are read.
    """
    names = identifying(frame.attrs["columns"], schema)
    if others := [name for name in names if name not in schema.names]:
        frame = read_confidential(path, schema, _dialect(schema, encoding, sheet), others)
    return frame[names]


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
    _mention_others(names, schema)
    cells = {name: frame.iloc[:, j] for name, j in where.items()}
    numeric = [f for f in schema.fields if f.numeric and cells[f.name].dtype.kind not in "biuf"]
    texts = {f.name: (f, written(cells[f.name], schema.blanks(f))) for f in numeric}
    refuse_doubtful_marks(texts, frame.attrs.get("separator", ""))
    columns = []
    found: list[Misfit] = []
    for field in schema.fields:
        values, unreadable = parse(cells[field.name], field, schema.blanks(field))
        _refuse_misreading(field, values, unreadable)
        found += misfits.of_column(field, cells[field.name], values, unreadable)
        columns.append(values.round() if field.whole else values)
    array = np.column_stack(columns)
    return array, [*found, *misfits.of_rules(array, schema)]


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
                f"guessed. {spelling_remedy(field)}"
            )
    if np.isnan(values).all():
        raise ValueError(
            f"No value in column {field.name!r}, such as {str(unreadable.iloc[0])[:40]!r}, can be "
            f"read under its schema. {spelling_remedy(field)}"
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
