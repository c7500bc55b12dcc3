"""A release's copy, with the names, levels and types that the steward declared."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from dipstick.formats.read import Dialect, read_table
from dipstick.releases.manifest import Manifest


def read_stored(
    path: Path, manifest: Manifest, columns: Sequence[str], codes: Sequence[str], dialect: Dialect
) -> pd.DataFrame:
    """Undo what kept the file safe in a spreadsheet, such as the apostrophe in '+."""
    # A column may also be asked for as the file spells it.
    known = {field.header: field for field in manifest.fields.values()} | dict(manifest.fields)
    fields = {name: known[name] for name in columns if name in known}
    headers = {name: fields[name].header if name in fields else name for name in columns}
    levels = (pair for field in fields.values() for pair in field.levels.items())
    missing = (*dialect.missing, *(written for written, own in levels if own in dialect.missing))
    table = read_table(
        path,
        list(headers.values()),
        text=[field.header for field in fields.values() if field.type == "string"],
        codes=[headers[name] for name in codes],
        dialect=replace(dialect, missing=missing),
    )
    frame = pd.DataFrame({name: table[header] for name, header in headers.items()}, copy=False)
    for name, field in fields.items():
        if field.type == "string":
            written = dict.fromkeys([*field.levels, *frame[name].dropna().unique()])
            frame[name] = pd.Categorical(frame[name], list(written)).map(
                {level: field.levels.get(level, level) for level in written}, na_action="ignore"
            )
    frame.attrs["columns"] = table.attrs["columns"]
    return frame
