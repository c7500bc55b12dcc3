"""What numba compiles for the CPU: chiefly the steps of DPGAN and PATE-GAN, for one model.

Their networks are so small that torch spends most of a step between its operations. Here one call
trains a model for many steps, within the core's cache. The weights are the stacked engines' own
tensors, and a batch is (features, rows) in float32.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
# Sums may be reordered, so that they fill the vector lanes. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code on disk.

    numba notices an edit only in the function's own file, and freezes the values of globals. So the
    cache is named after this whole package, and constants from outside it come in as arguments.
    """
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES).hexdigest()[:8]
    return numba.njit(cache=True, fastmath=_FAST_MATH, error_model="numpy")(function)
