"""Files that store each column's type: Parquet, Stata, SPSS, SAS and R.

Values that the file declares missing become NaN.
"""

import struct
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa

from dipstick.formats import MAX_R_BYTES, MAX_ROWS, check_shape, layout, unpacked
from dipstick.formats.cells import Dialect, RawTable

_R_CLASSES = ("data.frame", "factor", "ordered", "Date", "POSIXct", "haven_labelled", "integer64")
READSTAT = {".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def _optional_library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise ValueError(
            f"this format needs {name}. Install dipstick[formats], which brings it."
        ) from None


def _refuse_nested(name: str) -> ValueError:
    return ValueError(f"column {name!r} holds lists or records. Give each cell one value.")


def read_parquet(path: Path, wanted: Collection[str] | None, dialect: Dialect) -> RawTable:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        check_shape(file.metadata.num_rows, len(names))
        table = file.read(list(layout.positions(names, wanted)))
    nested = [column.name for column in table.schema if pa.types.is_nested(column.type)]
    if nested and wanted is not None:
        raise _refuse_nested(nested[0])
    decimals = {column.name: float for column in table.schema if pa.types.is_decimal(column.type)}
    return RawTable(table.to_pandas(ignore_metadata=True).astype(decimals), names)


def read_stata(path: Path, wanted: Collection[str] | None, dialect: Dialect) -> RawTable:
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
    return RawTable(frame, names, labels={n: labels[sets[n]] for n in frame if sets[n] in labels})


def read_spss_or_sas(path: Path, wanted: Collection[str] | None, dialect: Dialect) -> RawTable:
    library, kind = _optional_library("pyreadstat"), READSTAT[path.suffix.lower()]
    read = getattr(library, f"read_{kind}")
    options = {"encoding": dialect.encoding} if dialect.encoding and kind != "por" else {}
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
    if kind == "xport" and set(about.readstat_variable_types.values()) == {"string"}:
        # Blank rows at the end pass for padding, so a last row would decide whether they count.
        frame = frame[frame.ne("").any(axis=1)].reset_index(drop=True)
    for name in frame.select_dtypes(object, exclude="string"):  # dates, which come one by one
        if pd.api.types.infer_dtype(frame[name]) in ("date", "datetime"):
            frame[name] = frame[name].astype("datetime64[us]")
    return RawTable(frame, names, labels=about.variable_value_labels)


@dataclass(frozen=True)
class _RObject:
    """An object as R holds it. Only the columns that are wanted are converted."""

    value: Any
    attributes: Mapping[str, Any]

    def is_a(self, kind: str) -> bool:
        return kind in self.attributes["class"]

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.attributes.get("names", ())]

    @property
    def zone(self) -> str | None:
        """None if the times have no zone, or one that is not known here."""
        zone = str(next(iter(self.attributes.get("tzone", ())), ""))
        return zone if zone == "UTC" or (zone and zone in available_timezones()) else None


def read_r(path: Path, wanted: Collection[str] | None, dialect: Dialect) -> RawTable:
    rdata = _optional_library("rdata")
    if path.stat().st_size > MAX_R_BYTES:
        raise ValueError(f"an R file's limit is {MAX_R_BYTES // 10**9} GB. Save it as Parquet.")
    content = unpacked(path, MAX_R_BYTES) or path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):  # one for each class that it does not know
            parsed = rdata.parser.parse_data(content)
            found = _converted(rdata, parsed, dialect.encoding or parsed.extra.encoding or "utf-8")
    except MemoryError:
        raise
    except Exception as error:  # a damaged file can raise almost anything in the parser
        raise ValueError("it is not a whole file of R's saveRDS() or save().") from error
    table = _choose_frame(found, dialect.sheet, wanted or ())
    columns, labels, local = {}, {}, []
    for column in layout.positions(table.names, wanted):
        vector = table.value[column]
        if (cells := _r_cells(vector)) is not None:
            columns[column] = cells
        elif wanted is not None:
            raise _refuse_nested(column)
        if not isinstance(vector, _RObject):
            continue
        if (codes := vector.attributes.get("labels")) is not None:
            named = codes if isinstance(codes, pd.Series) else codes.to_series()
            labels[column] = dict(zip(named.tolist(), named.index.astype("str"), strict=True))
        if vector.is_a("POSIXct") and not vector.zone:
            local.append(column)
    frame = pd.DataFrame(columns, copy=False)
    return RawTable(frame, table.names, labels=labels, local=local)


def _converted(rdata: ModuleType, parsed: Any, encoding: str) -> Any:
    """rdata drops the names of a vector of text, and leaves text that it cannot decode as bytes."""

    class Converter(rdata.conversion.SimpleConverter):  # type: ignore[name-defined]
        def _convert_next(self, data: Any) -> Any:
            value = super()._convert_next(data)
            if isinstance(value, bytes):  # a bad byte fails later, and only in a wanted column
                return value.decode(encoding, "surrogateescape")
            if isinstance(value, np.ndarray) and value.dtype.kind in "UO":
                names = rdata.conversion.convert_attrs(data, self._convert_next).get("names")
                return value if names is None else pd.Series(value, pd.Index(names, object), object)
            return value

    return Converter(dict.fromkeys(_R_CLASSES, _RObject), default_encoding=encoding).convert(parsed)


def _choose_frame(found: Any, name: str | None, wanted: Collection[str]) -> _RObject:
    """The named data frame, or else the only one that could be meant."""
    objects = found if isinstance(found, dict) else {name: found}
    if isinstance(found, list):
        objects = {str(number): each for number, each in enumerate(found, start=1)}
    frames = {k: v for k, v in objects.items() if isinstance(v, _RObject) and v.is_a("data.frame")}
    if not frames:
        raise ValueError("it holds no data frame. Save one with saveRDS().")
    fitting = [frame for key, frame in frames.items() if name in (None, key)]
    if len(fitting) > 1:
        fitting = [frame for frame in fitting if set(wanted) <= set(frame.names)]
    if len(fitting) != 1:
        listed = ", ".join(repr(str(key)) for key in list(frames)[:20])
        raise ValueError(f"it has the data frames {listed}. Choose one with --sheet.")
    return fitting[0]


def _r_cells(vector: Any) -> pd.Series | None:
    """None unless the column has one plain value a row."""
    if not isinstance(vector, _RObject):
        vector = _RObject(vector, {"class": ()})
    values, attributes = vector.value, vector.attributes
    if getattr(values, "ndim", 0) == 2 and values.shape[1] == 1:  # as scale() returns
        values = values[:, 0]
    if getattr(values, "ndim", 0) != 1:
        return None
    values = values if isinstance(values, np.ndarray) else values.to_numpy()  # it has names
    if vector.is_a("integer64"):
        whole = values.view(np.int64)
        return pd.Series(whole, dtype=float).mask(whole == np.iinfo(np.int64).min)
    if values.dtype.kind in "biuf":
        values = np.ma.filled(values.astype(float), np.nan)
        values[np.isnan(values)] = np.nan  # R's NA is a NaN at which arithmetic warns
    cells = pd.Series(values)
    if vector.is_a("factor"):
        levels = pd.Series([*np.asarray(attributes["levels"]), None])
        texts = levels[cells.fillna(len(levels)).astype(int) - 1].to_numpy()
        return pd.Series(pd.Categorical(texts, levels.dropna().unique(), vector.is_a("ordered")))
    if vector.is_a("Date") or vector.is_a("POSIXct"):
        seconds = np.floor(cells) * (86_400 if vector.is_a("Date") else 1)
        moments = pd.Series(seconds.where(seconds.abs() < 1e11).to_numpy().astype("datetime64[s]"))
        if vector.is_a("Date"):
            return moments
        # Without a zone, R shows the times in that of the computer, which is dateutil's default.
        return moments.dt.tz_localize("UTC").dt.tz_convert(vector.zone or "dateutil/")
    absent = cells.isin(attributes.get("na_values", ()))
    if "na_range" in attributes:
        absent |= cells.between(*attributes["na_range"])
    return cells.mask(absent)
