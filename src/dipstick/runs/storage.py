"""The files that jobs hand to one another, and the version of their format. Nothing is pickled."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dipstick.files import atomic

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Parquet holds the format version itself; for CSV it is in config.json, beside the results."""
    with atomic(path) as scratch:
        if path.suffix == ".csv":
            table.to_csv(scratch, index=False)
        else:
            table.attrs["format_version"] = FORMAT_VERSION
            table.to_parquet(scratch, index=False, compression="zstd")


def save_arrays(path: Path, **values: Any) -> None:
    with atomic(path) as scratch:
        np.savez(scratch, allow_pickle=False, format_version=FORMAT_VERSION, **values)


def load_arrays(path: Path) -> dict[str, Any]:
    """What was saved, with numbers and strings as such and sequences as arrays."""
    with np.load(path) as archive:
        values = {name: value if value.ndim else value.item() for name, value in archive.items()}
    if values.pop("format_version") > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a newer dipstick; upgrade to read it")
    return values
