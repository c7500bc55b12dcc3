"""One entrance for every kind of table file."""

import lzma
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from dipstick.formats import MAX_BYTES, cells, columns, compression
from dipstick.formats.delimited import read_delimited
from dipstick.formats.layout import NO_ROWS, describe_notes
from dipstick.formats.stored import (
    R_FILES,
    READSTAT,
    Stored,
    read_parquet,
    read_r,
    read_spss_or_sas,
    read_stata,
)

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
UNREAD = (".json", ".pkl", ".feather", ".zip", ".tar", ".zst", ".pdf", ".docx")


@dataclass(frozen=True)
class Dialect:
    """What a file cannot say about itself."""

    encoding: str | None = None  # UTF-8, unless a byte-order mark says otherwise
    decimal: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()  # cells that mean "missing", besides empty ones

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark is . or , but {self.decimal!r} was given.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"There is no encoding {self.encoding!r}. Try cp1252.") from None


def read_table(
    path: str | Path,
    wanted: Collection[str] | None = None,
    *,
    text: Collection[str] = (),
    codes: Collection[str] = (),
    scales: Collection[str] = (),
    find_dates: bool = False,
    dialect: Dialect | None = None,
) -> pd.DataFrame:
    """Read the `wanted` columns (by default all with names) as numbers, or else as labels.

    Columns in `text` stay as they are written, so that 007 is not 7. Columns in `codes` become
    factors whose levels agree between files: 2 is the same level with or without "3+" beside it,
    and 1.1 and 1.10 stay apart. Columns in `scales` are their codes even if all have labels. With
    `find_dates`, other columns' dates are respelt in ISO 8601. The names of all the file's columns
    are in the result's `attrs["columns"]`. Any fault is a ValueError that names the file.
    """
    path, dialect = Path(path), dialect or Dialect()
    with reading(path, dialect):
        frame, names = _read(path, wanted, text, codes, scales, dialect)
        if not len(frame):
            raise ValueError(NO_ROWS)
        for name in set(codes) - set(text):
            frame[name] = columns.as_factor(frame[name])
        for name in frame.columns.difference([*text, *codes]) if find_dates else ():
            if isinstance(frame[name].dtype, pd.StringDtype):
                frame[name] = columns.in_iso(name, frame[name])
            elif frame[name].dtype.kind in "if":
                columns.refuse_serials(name, frame[name])
    frame.attrs["columns"] = tuple(name for name in names if name)
    return frame


@contextmanager
def reading(path: Path, dialect: Dialect) -> Iterator[None]:
    """Refuse what is no table, and turn any fault in reading into a ValueError that names it."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES // 10**9} GB.")
        suffix = compression.suffix(path)
        if suffix in UNREAD or not path.is_file():
            raise ValueError(
                "it is not a CSV, TSV, Parquet, Excel, Stata, SPSS, SAS or R file. Save it as one."
            )
        if suffix != path.suffix.lower() and suffix in (*WORKBOOKS, *PARQUET, *READSTAT, ".dta"):
            raise ValueError("only text and R files are read while compressed. Unpack it first.")
        yield
    except MemoryError:  # of which Arrow has its own
        raise
    except (ValueError, pa.ArrowException) as error:
        cause = str(error)
        if isinstance(error, UnicodeError) or "invalid UTF8" in cause:
            cause = (
                f"its text is not {dialect.encoding or 'UTF-8'}. Save it as CSV UTF-8, or name its "
                "encoding, such as --encoding cp1252."
            )
        raise ValueError(f"Cannot read {path}: {cause}") from error
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"Cannot read {path}: it is cut short or damaged ({error}).") from error
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror or error}.") from error
    pa.default_memory_pool().release_unused()  # the cells as text, which Arrow would hold on to


def read_stored(path: Path, wanted: Collection[str] | None, dialect: Dialect) -> Stored | None:
    """None if the file is not of a format that stores its columns' types."""
    suffix = compression.suffix(path)
    if suffix in PARQUET:
        return read_parquet(path, wanted)
    if suffix in READSTAT:
        return read_spss_or_sas(path, wanted, dialect.encoding)
    if suffix in R_FILES:
        return read_r(path, wanted, dialect.sheet, dialect.encoding)
    return read_stata(path, wanted) if suffix == ".dta" else None


def _read(
    path: Path,
    wanted: Collection[str] | None,
    text: Collection[str],
    codes: Collection[str],
    scales: Collection[str],
    dialect: Dialect,
) -> tuple[pd.DataFrame, list[str]]:
    if stored := read_stored(path, wanted, dialect):
        tidied = {}
        for name in stored.frame:
            column = columns.without_missing(columns.widened(stored.frame[name]), dialect.missing)
            if known := stored.labels.get(name):
                factor = name in codes or name in text
                column = columns.labelled_or_coded(
                    column, known, dialect.missing, factor, name in scales
                )
            if name in text:
                column = column.astype(object).map(cells.as_text, na_action="ignore")
            tidied[name] = column
        return pd.DataFrame(tidied, copy=False), stored.names
    if compression.suffix(path) in WORKBOOKS:
        from dipstick.formats.workbook import read_workbook

        (table, names, notes), separator = read_workbook(path, wanted, dialect.sheet), ""
        # Numbers are stored as numbers, whichever mark the spreadsheet shows.
        decimal: str | None = dialect.decimal and "."
    else:
        table, names, separator, notes = read_delimited(path, wanted, dialect.encoding)
        decimal = dialect.decimal
    if notes:
        warnings.warn(describe_notes(notes), stacklevel=3)
    read, usual = {}, columns.usual_mark(table, separator)
    for name in table.column_names:
        column = columns.masked(table[name], dialect.missing)
        values = None if name in text else columns.numbers(name, column, decimal, usual)
        if values is not None and name in codes and columns.merges_codes(column, values):
            values, column = None, columns.masked(column, cells.MISSING_NUMBERS)
        if values is None:
            read[name] = (column if name in text else columns.composed(column)).to_pandas()
        else:  # -99 is missing also where it is written -99.0
            read[name] = columns.without_missing(values.to_pandas(), dialect.missing)
    return pd.DataFrame(read, copy=False), names
