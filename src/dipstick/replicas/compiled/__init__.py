"""How the fast engines have numba compile their loops. The loops that they share lie beside it."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

# Sums may be reordered, so that they fill the vector lanes. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}
_SHARED = Path(__file__).parent


@cache
def _digest(*packages: Path) -> str:
    files = (file for package in packages for file in sorted(package.glob("*.py")))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code on disk.

    numba notices an edit only in the function's own file, and freezes the values of globals. So the
    cache is named after this package and the function's own. A kernel may call only the kernels of
    those two, and constants from anywhere else must come in as arguments.
    """
    function.__qualname__ += "_" + _digest(_SHARED, Path(function.__code__.co_filename).parent)
    return numba.njit(cache=True, fastmath=_FAST_MATH, error_model="numpy")(function)
