"""How the fast engines have numba compile their inner loops."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted

# Sums may be reordered, so that they fill the vector lanes. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}


@cache
def _digest(packages: frozenset[Path]) -> str:
    files = sorted(file for package in packages for file in package.glob("*.py"))
    sources = b"".join(file.read_bytes() for file in (Path(__file__), *files))
    return hashlib.sha256(sources).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code on disk.

    numba notices an edit only in the function's own file, and freezes the values of globals. So the
    cache is named after this file, the function's whole package, and the package of each kernel
    that its module imports by name. Constants from anywhere else must come in as arguments.
    """
    imported = (value.py_func for value in function.__globals__.values() if is_jitted(value))
    packages = frozenset(Path(each.__code__.co_filename).parent for each in (function, *imported))
    function.__qualname__ += "_" + _digest(packages)
    return numba.njit(cache=True, fastmath=_FAST_MATH, error_model="numpy")(function)
