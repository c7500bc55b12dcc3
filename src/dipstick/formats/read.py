"""One entrance for every kind of table file."""

import lzma
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from dipstick.formats import MAX_BYTES, check_shape, columns
from dipstick.formats.cells import MISSING_NUMBERS, Dialect, RawTable, as_text
from dipstick.formats.delimited import read_delimited
from dipstick.formats.layout import NO_ROWS, describe_notes
from dipstick.formats.stored import READSTAT, read_parquet, read_r, read_spss_or_sas, read_stata
from dipstick.formats.workbook import read_workbook

READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".rds", ".rda", ".rdata"), read_r),
    **dict.fromkeys(READSTAT, read_spss_or_sas),
    ".dta": read_stata,
}
"""Any other file is read as delimited text."""
COMPRESSED = (".gz", ".bz2", ".xz")
UNREAD = (".json", ".pkl", ".feather", ".zip", ".tar", ".zst", ".pdf", ".docx")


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
    with opened(path, wanted, dialect) as found:
        if found.notes:
            warnings.warn(describe_notes(found.notes), stacklevel=2)
        if isinstance(found.table, pa.Table):
            read = dict(_from_text(found, text, codes, dialect))
        else:
            read = {}
            for name, stored in found.table.items():
                column = columns.without_missing(columns.widened(stored), dialect.missing)
                if known := found.labels.get(name):
                    role = name in codes or name in text, name in scales
                    column = columns.labelled_or_coded(column, known, dialect.missing, *role)
                if name in text:
                    column = column.astype(object).map(as_text, na_action="ignore")
                read[name] = column
        frame = pd.DataFrame(read, copy=False)
        for name in set(codes) - set(text):
            frame[name] = columns.as_factor(frame[name])
        for name in frame.columns.difference([*text, *codes]) if find_dates else ():
            if isinstance(frame[name].dtype, pd.StringDtype):
                frame[name] = columns.in_iso(name, frame[name])
            elif frame[name].dtype.kind in "if":
                columns.refuse_serials(name, frame[name])
    frame.attrs["columns"] = tuple(filter(None, found.names))
    return frame


@contextmanager
def opened(path: Path, wanted: Collection[str] | None, dialect: Dialect) -> Iterator[RawTable]:
    """The file's cells. Any fault, here or in the block, becomes a ValueError that names it."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES // 10**9} GB.")
        packed = path.suffix.lower() in COMPRESSED
        suffix = Path(path.stem if packed else path).suffix.lower()
        if suffix in UNREAD or not path.is_file():
            raise ValueError(
                "it is not a CSV, TSV, Parquet, Excel, Stata, SPSS, SAS or R file. Save it as one."
            )
        reader = READERS.get(suffix, read_delimited)
        if packed and reader not in (read_delimited, read_r):
            raise ValueError("only text and R files are read while compressed. Unpack it first.")
        cells = reader(path, wanted, dialect)
        check_shape(len(cells.table), len(cells.names))
        if not len(cells.table):
            raise ValueError(NO_ROWS)
        yield cells
        cells.table = None  # so that its memory is returned below, though the caller holds `cells`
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


def _from_text(
    found: RawTable, text: Collection[str], codes: Collection[str], dialect: Dialect
) -> Iterator[tuple[str, pd.Series]]:
    # A workbook has no separator, and stores numbers as numbers, whichever mark it shows.
    decimal = dialect.decimal if found.separator else dialect.decimal and "."
    usual = columns.usual_mark(found.table, found.separator)
    for name in found.table.column_names:
        column = columns.masked(found.table[name], dialect.missing)
        values = None if name in text else columns.numbers(name, column, decimal, usual)
        if values is not None and name in codes and columns.merges_codes(column, values):
            values, column = None, columns.masked(column, MISSING_NUMBERS)
        if values is None:
            yield name, (column if name in text else columns.composed(column)).to_pandas()
        else:  # -99 is missing also where it is written -99.0
            yield name, columns.without_missing(values.to_pandas(), dialect.missing)
