"""How the fast engines have numba compile their inner loops."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

# Sums may be reordered, so that they fill the vector lanes. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}


@cache
def _digest(package: Path) -> str:
    sources = b"".join(file.read_bytes() for file in sorted(package.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code on disk.

    numba notices an edit only in the function's own file, and freezes the values of globals. So the
    cache is named after its whole package, and constants from outside that come in as arguments.
    """
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    return numba.njit(cache=True, fastmath=_FAST_MATH, error_model="numpy")(function)
