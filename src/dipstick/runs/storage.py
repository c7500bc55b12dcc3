"""The study's result tables on disk, and the version of their format."""

from pathlib import Path

import pandas as pd

from dipstick.files import atomic

FORMAT_VERSION = 1


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Parquet holds the format version itself; for CSV it is in config.json, beside the results."""
    with atomic(path) as scratch:
        if path.suffix == ".csv":
            table.to_csv(scratch, index=False)
        else:
            table.attrs["format_version"] = FORMAT_VERSION
            table.to_parquet(scratch, index=False, compression="zstd")
