"""Files that store each column's type: Parquet, Stata, SPSS and SAS."""

import struct
from collections.abc import Collection
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd
import pyarrow as pa

from dipstick.formats import layout
from dipstick.formats.limits import MAX_ROWS, check_shape

READSTAT = {".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


@dataclass(frozen=True)
class Stored:
    """Values as they are stored, except that those which the file declares missing are NaN."""

    frame: pd.DataFrame
    names: list[str]  # of all the file's columns
    labels: dict[str, dict[Any, str]] = field(default_factory=dict)  # by column, then by code
    local: Collection[str] = ()  # the columns of times whose zone the file does not give


def optional_library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise ValueError(
            f"this format needs {name}. Install dipstick[formats], which brings it."
        ) from None


def refuse_nested(name: str) -> ValueError:
    return ValueError(f"column {name!r} holds lists or records. Give each cell one value.")


def read_parquet(path: Path, wanted: Collection[str] | None) -> Stored:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        check_shape(file.metadata.num_rows, len(names))
        table = file.read(list(layout.positions(names, wanted)))
    nested = [column.name for column in table.schema if pa.types.is_nested(column.type)]
    if nested and wanted is not None:
        raise refuse_nested(nested[0])
    decimals = {column.name: float for column in table.schema if pa.types.is_decimal(column.type)}
    return Stored(table.to_pandas(ignore_metadata=True).astype(decimals), names)


def read_stata(path: Path, wanted: Collection[str] | None) -> Stored:
    try:
        with pd.read_stata(path, iterator=True, convert_categoricals=False) as file:
            names = list(file.variable_labels())
            check_shape(0, len(names))
            # pandas has no public way to tell which set of labels belongs to which column.
            sets = dict(zip(names, file._lbllist, strict=True))
            frame = file.read(MAX_ROWS + 1, columns=list(layout.positions(names, wanted)))
            labels = file.value_labels()
    except (struct.error, StopIteration) as error:
        raise ValueError("it is not a whole Stata file with rows in it.") from error
    except OverflowError as error:
        raise ValueError("it has a date that is out of range. Correct it.") from error
    check_shape(len(frame), len(names))
    return Stored(frame, names, {n: labels[sets[n]] for n in frame if sets[n] in labels})


def read_spss_or_sas(path: Path, wanted: Collection[str] | None, encoding: str | None) -> Stored:
    library, kind = optional_library("pyreadstat"), READSTAT[path.suffix.lower()]
    read = getattr(library, f"read_{kind}")
    options = {"encoding": encoding} if encoding and kind != "por" else {}
    try:
        _, about = read(path, metadataonly=True, **options)
        names = about.column_names
        check_shape(about.number_rows or 0, len(names))
        columns = list(layout.positions(names, wanted))
        frame, about = read(path, usecols=columns, row_limit=MAX_ROWS + 1, **options)
    except (library.ReadstatError, library.PyreadstatError, OverflowError) as error:
        program = "SAS" if kind in ("sas7bdat", "xport") else "SPSS"
        raise ValueError(
            f"it does not open as a file of {program} ({error}). Save it again, or give --encoding "
            "if the fault is in its text."
        ) from error
    check_shape(len(frame), len(names))
    if kind == "xport" and set(about.readstat_variable_types.values()) == {"string"}:
        # Blank rows at the end pass for padding, so a last row would decide whether they count.
        frame = frame[frame.ne("").any(axis=1)].reset_index(drop=True)
    for name in frame.select_dtypes(object, exclude="string"):  # dates, which come one by one
        if pd.api.types.infer_dtype(frame[name]) in ("date", "datetime"):
            frame[name] = frame[name].astype("datetime64[us]")
    return Stored(frame, names, about.variable_value_labels)
