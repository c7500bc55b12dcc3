"""The published cells that suggested our settings, and those that suggested a hypothesis.

Each list was fixed before its models ran. A guess is not tested by the figures that suggested it,
so these cells never count as evidence. A cell is on a list if it has one of the given values in
every column of some entry.
"""

import math
from typing import Any

_DPWGAN, _PATEGAN = ({"published_model": [f"published_{name}"]} for name in ("dpwgan", "pategan"))

TRIED: list[dict[str, list[Any]]] = [
    # Full-size trials were compared with these while we chose the likely originals.
    _DPWGAN | {"setting": ["balanced", "majority_10"]},
    _DPWGAN | {"setting": ["minority_10"], "epsilon": [5, 15, math.inf]},
    _DPWGAN | {"setting": ["minority_25"], "epsilon": [math.inf]},
    _PATEGAN | {"setting": ["balanced", "majority_10"], "epsilon": [0.5, 5], "teachers": [10]},
    _PATEGAN | {"setting": ["minority_10"], "epsilon": [5], "teachers": [10]},
    _PATEGAN | {"setting": ["balanced"], "epsilon": [5], "teachers": [1]},
]
SUGGESTED_BY: list[dict[str, list[Any]]] = [
    *TRIED,
    # An early stop: the sizes that an untrained generator's equal classes come close to.
    _DPWGAN | {"setting": ["majority_25"], "epsilon": [0.5], "measure": ["size_rmse"]},
]
