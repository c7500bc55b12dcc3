"""The units of the study: the conditions that it compares, and the training of one model."""

from dataclasses import dataclass
from typing import Any

from dipstick.privacy.budget import Budget
from dipstick.runs.jobs import Job
from dipstick.runs.methods import METHODS
from dipstick.synthesizers.protocol import Column, Domain, Synthesizer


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

    def method(self, device: str = "cpu") -> Synthesizer:
        return METHODS[self.model](**self.options | {"device": device})


def image_domain(pixels: int, classes: int) -> Domain:
    columns = (Column(f"pixel_{i}", 0, 255) for i in range(pixels))
    return (*columns, Column.categorical("label", classes))
