"""The paper's seven ways of making one class, the focus, a minority or the majority."""

from collections.abc import Sequence
from typing import Literal

Setting = Literal[
    "balanced",
    "minority_25",
    "minority_10",
    "majority_25",
    "majority_10",
    "mixed_minority",
    "mixed_majority",
]

MIXED_SMALLEST = 0.25

# The share of its images that the focus keeps, and the share that each other class keeps.
_TWO_LEVELS = {
    "balanced": (1.0, 1.0),
    "minority_25": (0.25, 1.0),
    "minority_10": (0.1, 1.0),
    "majority_25": (1.0, 0.25),
    "majority_10": (1.0, 0.1),
}


def kept_shares(setting: str, focus: int, others: Sequence[int]) -> dict[int, float]:
    """The share of its images that each class keeps.

    The mixed settings step evenly from 1 down to a quarter, through `others` in the order given,
    with the focus last (minority) or first (majority).

    >>> kept_shares("mixed_majority", 2, [3, 0, 1])
    {2: 1.0, 3: 0.75, 0: 0.5, 1: 0.25}
    """
    if setting in _TWO_LEVELS:
        own, rest = _TWO_LEVELS[setting]
        return {focus: own} | dict.fromkeys(others, rest)
    order = {"mixed_minority": [*others, focus], "mixed_majority": [focus, *others]}[setting]
    step = (1 - MIXED_SMALLEST) / len(others)
    return {label: 1 - rank * step for rank, label in enumerate(order)}
