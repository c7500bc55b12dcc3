"""The published cells that suggested the variant `likely_authors` of the study of class sizes.

The list was fixed before the variant first ran. A hypothesis is not tested by the figures that
suggested it, so these cells can never count as explained by it.
"""

import math
from typing import Any

SUGGESTED_BY: list[dict[str, list[Any]]] = [
    # An early stop: the sizes that an untrained generator's equal classes come close to.
    {
        "published_model": ["published_dpwgan"],
        "setting": ["majority_25", "majority_10"],
        "epsilon": [0.5],
        "measure": ["size_rmse"],
    },
    # Width: the recall that both GANs lose even without noise.
    {"epsilon": [math.inf], "measure": ["recall_trmse"]},
    # Width again: the cells that single full-size trials had been compared with.
    {"published_model": ["published_dpwgan"], "setting": ["balanced", "majority_10"]},
    {"published_model": ["published_pategan"], "setting": ["balanced"], "epsilon": [0.5, 5]},
    {"published_model": ["published_pategan"], "setting": ["minority_10"], "epsilon": [5]},
]
"""A cell is on the list if it has one of the given values in every column of some entry."""
