"""Reading the table of a release, in which no row may change how another is read.

Layout and types come from the schema and the header, and each row is then read by itself. What
other rows show can get the file refused, but never changes a reading.
"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dipstick.tables import compression, labels
from dipstick.tables.lines import read_lines
from dipstick.tables.read import WORKBOOKS, Dialect, read_stored, reading
from dipstick.tables.schema import Schema


def read_confidential(
    path: Path, schema: Schema, dialect: Dialect, others: Sequence[str] = ()
) -> pd.DataFrame:
    """The schema's columns and any `others`, as text unless the file stores types.

    In its `attrs` are the names of all "columns", and any "separator" and "notes" left out.
    """
    levels = {str(level) for field in schema.fields for level in (*field.levels, *field.labels)}
    wanted, separator = [*schema.names, *others], ""
    notes: list[str] = []
    with reading(path, dialect):
        if stored := read_stored(path, wanted, dialect):
            frame, names = stored.frame, stored.names
            for field in schema.fields:
                if field.type == "date" and field.name in stored.local:
                    _refuse_doubtful_days(field.name, frame[field.name].dropna())
                if known := stored.labels.get(field.name):
                    column = frame[field.name]
                    frame[field.name] = labels.for_field(column, known, field, schema.blanks(field))
        elif compression.suffix(path) in WORKBOOKS:
            from dipstick.tables.workbook import read_cells

            frame, names, notes = read_cells(path, wanted, levels, dialect.sheet)
        else:
            cells, names, separator, notes = read_lines(
                path, wanted, levels, dialect.encoding, schema.storage.delimiter
            )
            frame = pd.DataFrame({n: pd.array(cells[n], "string[pyarrow]") for n in wanted})
        if not len(frame):
            raise ValueError("it has a header but no rows.")
    frame.attrs = {"columns": tuple(filter(None, names)), "separator": separator, "notes": notes}
    return frame


def _refuse_doubtful_days(name: str, times: pd.Series) -> None:
    """Days that were saved in another time zone are not midnight here, and may be a day out."""
    if times.dt.hour.any() or times.dt.minute.any():
        raise ValueError(
            f"column {name!r} has times with no time zone, so their day depends on where they are "
            "read. In R, make them dates with as.Date(format(x))."
        )
