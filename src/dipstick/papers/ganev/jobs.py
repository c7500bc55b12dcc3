"""The units of the study: its seven settings, its conditions, and the training of one model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from dipstick.privacy.budget import Budget
from dipstick.runs.jobs import Job
from dipstick.runs.methods import METHODS
from dipstick.synthesizers.protocol import Column, Domain, Synthesizer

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
SHEET_SETTING = "minority_10"
"""The one whose generated images the record keeps."""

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


@dataclass(frozen=True)
class Condition:
    """A row of the results, in the published table's labels. DP-WGAN has no teachers."""

    setting: str
    model: str
    epsilon: float
    teachers: int | None = None

    @property
    def trained_as(self) -> "Condition":
        """Whose models serve this condition: without noise the two DP-WGANs are one method."""
        if self.model == "dpwgan_calibrated" and self.epsilon == float("inf"):
            return Condition(self.setting, "dpwgan", self.epsilon)
        return self

    def fit_name(self, replicate: int) -> str:
        """Where one of its models is filed, and the address of its random streams."""
        own = self.trained_as
        teachers = f"_teachers{own.teachers}" if own.teachers else ""
        return f"{own.setting}/{own.model}/epsilon{float(own.epsilon)}{teachers}/{replicate}"


@dataclass(frozen=True)
class Training(Job):
    """All that one model depends on besides the images, the master seed and the device."""

    name: str
    setting: str
    model: str
    options: dict[str, Any]
    epsilon: float
    delta: float
    sets: int
    snapshots: int
    longer: int = 1
    """Train this many times the reported length, for the snapshots alone."""

    @property
    def budget(self) -> Budget:
        return Budget(self.epsilon, self.delta)

    def method(self, device: str = "cpu", height: int = 28) -> Synthesizer:
        """A GAN is told the device, and `mixture` the images' height."""
        kind = METHODS[self.model]
        told: dict[str, Any] = {"device": device, "height": height}
        return kind(**self.options | {f.name: told[f.name] for f in fields(kind) if f.name in told})


def image_domain(pixels: int, classes: int) -> Domain:
    columns = (Column(f"pixel_{i}", 0, 255) for i in range(pixels))
    return (*columns, Column.categorical("label", classes))
