"""The files that the study's jobs hand to one another: NumPy archives with a format version."""

from pathlib import Path
from typing import Any

import numpy as np

from dipstick.files import atomic

FORMAT_VERSION = 1


def save(path: Path, **values: Any) -> None:
    with atomic(path) as scratch:
        np.savez(scratch, allow_pickle=False, format_version=FORMAT_VERSION, **values)


def load(path: Path) -> dict[str, Any]:
    """What `save` was given, with numbers and strings as such and sequences as arrays."""
    with np.load(path) as archive:
        values = {name: value if value.ndim else value.item() for name, value in archive.items()}
    if values.pop("format_version") > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a newer dipstick; upgrade to read it")
    return values
