"""Data frames that R has saved, alone in an .rds file or among the objects of an .RData file."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from dipstick.formats import layout
from dipstick.formats.compression import open_bytes
from dipstick.formats.limits import MAX_R_BYTES, check_shape
from dipstick.formats.stored import Stored, optional_library, refuse_nested

R_FILES = (".rds", ".rda", ".rdata")
_CLASSES = ("data.frame", "factor", "ordered", "Date", "POSIXct", "haven_labelled", "integer64")


@dataclass(frozen=True)
class _Classed:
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


def read_r(
    path: Path, wanted: Collection[str] | None, name: str | None, encoding: str | None
) -> Stored:
    rdata = optional_library("rdata")
    with open_bytes(path, MAX_R_BYTES) as file:
        content = file.read(MAX_R_BYTES + 1)
    if len(content) > MAX_R_BYTES:
        raise ValueError(f"an R file's limit is {MAX_R_BYTES // 10**9} GB. Save it as Parquet.")
    try:
        with warnings.catch_warnings(action="ignore"):  # one for each class that it does not know
            parsed = rdata.parser.parse_data(content)
            encoding = encoding or parsed.extra.encoding or "utf-8"
            found = _converted(rdata, parsed, encoding)
    except MemoryError:
        raise
    except Exception as error:  # a damaged file can raise almost anything in the parser
        raise ValueError("it is not a whole file of R's saveRDS() or save().") from error
    table = _choose_frame(found, name, wanted or ())
    columns, labels, local = {}, {}, []
    for column in layout.positions(table.names, wanted):
        vector = table.value[column]
        if (cells := _cells(vector)) is not None:
            columns[column] = cells
        elif wanted is not None:
            raise refuse_nested(column)
        if not isinstance(vector, _Classed):
            continue
        if (codes := vector.attributes.get("labels")) is not None:
            named = codes if isinstance(codes, pd.Series) else codes.to_series()
            labels[column] = dict(zip(named.tolist(), named.index.astype("str"), strict=True))
        if vector.is_a("POSIXct") and not vector.zone:
            local.append(column)
    frame = pd.DataFrame(columns, copy=False)
    check_shape(len(frame), len(table.names))
    return Stored(frame, table.names, labels, local)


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

    return Converter(dict.fromkeys(_CLASSES, _Classed), default_encoding=encoding).convert(parsed)


def _choose_frame(found: Any, name: str | None, wanted: Collection[str]) -> _Classed:
    """The named data frame, or else the only one that could be meant."""
    objects = found if isinstance(found, dict) else {name: found}
    if isinstance(found, list):
        objects = {str(number): each for number, each in enumerate(found, start=1)}
    frames = {k: v for k, v in objects.items() if isinstance(v, _Classed) and v.is_a("data.frame")}
    if not frames:
        raise ValueError("it holds no data frame. Save one with saveRDS().")
    fitting = [frame for key, frame in frames.items() if name in (None, key)]
    if len(fitting) > 1:
        fitting = [frame for frame in fitting if set(wanted) <= set(frame.names)]
    if len(fitting) != 1:
        listed = ", ".join(repr(str(key)) for key in list(frames)[:20])
        raise ValueError(f"it has the data frames {listed}. Choose one with --sheet.")
    return fitting[0]


def _cells(vector: Any) -> pd.Series | None:
    """None unless the column has one plain value a row."""
    if not isinstance(vector, _Classed):
        vector = _Classed(vector, {"class": ()})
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
