"""Reading and slicing the tidy result files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

WORDS = ("simulation", "synthesizer", "variant", "estimand", "analysis", "term", "rule", "verdict")
NOTES = ("reason", "warning", "device", "commit", "explanation", "remark", "aside")


def read_table(path: Path) -> pd.DataFrame:
    """A result CSV. Names stay text, even "NA" or "2020", and only a number can be missing."""
    texts = WORDS + NOTES
    table = pd.read_csv(path, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values="")
    return table.fillna(dict.fromkeys(texts, ""))


def where(frame: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows whose columns have these values."""
    return frame[np.logical_and.reduce([frame[name] == value for name, value in values.items()])]


def extreme(rows: pd.DataFrame, highest: bool = False) -> Any:
    """The row with the lowest or the highest value."""
    return rows.loc[rows.value.idxmax() if highest else rows.value.idxmin()]


def how_many(rows: pd.DataFrame, verdict: str) -> int:
    return int((rows.verdict == verdict).sum())
