"""A release's files, with the names, levels and types that the steward declared."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from dipstick.formats.read import Dialect, read_table
from dipstick.formulas.sample import WeightedTable
from dipstick.models.sampling import Replicates
from dipstick.releases.manifest import WEIGHT, Manifest, StoredField
from dipstick.render.text import some

TYPES = {"number": pa.float64(), "integer": pa.float64(), "boolean": pa.bool_()}


def read_copy(
    path: Path, manifest: Manifest, columns: Sequence[str], codes: Sequence[str], dialect: Dialect
) -> pd.DataFrame:
    fields = _fields(manifest, columns)
    headers = {name: fields[name].header if name in fields else name for name in columns}
    table = read_table(
        path,
        list(headers.values()),
        text=[field.header for field in fields.values() if field.type == "string"],
        codes=[headers[name] for name in codes],
        dialect=replace(dialect, missing=_missing(fields, dialect)),
    )
    frame = pd.DataFrame({name: table[header] for name, header in headers.items()}, copy=False)
    # A person may lack every value. The reader takes such a row for a gap in a spreadsheet.
    blank = rb"\n" + b"," * (len(manifest.fields) - 1) + rb"(?=\r?\n)"
    if gaps := len(re.findall(blank, path.read_bytes())):
        frame = frame.reindex(range(len(frame) + gaps))
    frame.attrs["columns"] = table.attrs["columns"]
    return _restored(frame, fields)


def read_weighted(
    path: Path, manifest: Manifest, columns: Sequence[str], dialect: Dialect
) -> WeightedTable:
    """Its types are known, so Arrow reads them directly, at several times `read_table`'s speed."""
    fields = _fields(manifest, columns)
    _check_columns(manifest, columns)
    types = {field.header: TYPES.get(field.type, pa.string()) for field in fields.values()}
    types |= dict.fromkeys(_weight_columns(manifest), pa.float64())
    try:
        table = pyarrow.csv.read_csv(
            path,
            parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=["", *_missing(fields, dialect)],
                strings_can_be_null=True,
            ),
        )
    except (pa.ArrowInvalid, pa.ArrowKeyError) as error:
        raise ValueError(
            f"Cannot read {path}: it is not as the release wrote it ({str(error)[:150]}). Fetch "
            "it again, or name a rule to pool the copies."
        ) from error
    cells = {name: table[field.header].to_pandas() for name, field in fields.items()}
    return _weighted(_restored(pd.DataFrame(cells, copy=False), fields), table, manifest)


def held_weighted(table: pd.DataFrame, manifest: Manifest, columns: Sequence[str]) -> WeightedTable:
    """From `Release.weighted`."""
    _check_columns(manifest, columns)
    return _weighted(table.filter(manifest.fields), table, manifest)


def _weighted(
    frame: pd.DataFrame, table: pa.Table | pd.DataFrame, manifest: Manifest
) -> WeightedTable:
    weights, *others = (table[name].to_numpy() for name in _weight_columns(manifest))
    if not all(len(w) and w.min() > 0 and w.max() < np.inf for w in (weights, *others)):
        raise ValueError("The weighted table lacks some of its weights. Fetch the release again.")
    assert manifest.details.replicates
    person, scale = manifest.details.identifier, manifest.details.replicates.scale
    people = pd.factorize(frame[person], use_na_sentinel=False)[0] if person in frame else None
    replicates = Replicates(weights, np.column_stack(others), scale, people)
    return WeightedTable(frame, replicates, manifest.details.maybe_empty)


def _weight_columns(manifest: Manifest) -> list[str]:
    assert manifest.details.replicates
    return [WEIGHT, *manifest.details.replicates.columns]


def _check_columns(manifest: Manifest, columns: Sequence[str]) -> None:
    known = _fields(manifest, columns)
    for name in (name for name in columns if name not in known):
        if name in _weight_columns(manifest):
            raise ValueError(f"Leave {name} out: the weighted table's own weights are always used.")
        listed = some(map(repr, manifest.fields), 20)
        raise ValueError(f"The release has no column {name!r}. It has {listed}.")


def _fields(manifest: Manifest, columns: Sequence[str]) -> dict[str, StoredField]:
    """A column may also be asked for as the file spells it."""
    known = {field.header: field for field in manifest.fields.values()} | dict(manifest.fields)
    return {name: known[name] for name in columns if name in known}


def _missing(fields: Mapping[str, StoredField], dialect: Dialect) -> tuple[str, ...]:
    levels = (pair for field in fields.values() for pair in field.levels.items())
    return (*dialect.missing, *(written for written, own in levels if own in dialect.missing))


def _restored(frame: pd.DataFrame, fields: Mapping[str, StoredField]) -> pd.DataFrame:
    """As a `Release` holds it: with booleans, and without a file's apostrophes, as in '+."""
    for name, field in fields.items():
        if field.type == "boolean" and frame[name].dropna().isin([0, 1]).all():
            frame[name] = frame[name].astype("boolean" if frame[name].hasnans else bool)
        elif field.type == "string":
            written = dict.fromkeys([*field.levels, *frame[name].dropna().unique()])
            frame[name] = pd.Categorical(frame[name], list(written)).map(
                {level: field.levels.get(level, level) for level in written}, na_action="ignore"
            )
    return frame
