"""The units of the study. They travel from the Snakefile to a job as JSON."""

from dataclasses import dataclass
from typing import Any

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.image_gans import IMAGE_GANS, ImageGan
from dipstick.synthesizers.protocol import Column, Domain


@dataclass(frozen=True)
class Cell:
    """A row of the results, in the published table's labels. DP-WGAN has no teachers."""

    setting: str
    model: str
    epsilon: float
    teachers: int | None = None

    @property
    def trained_as(self) -> "Cell":
        """The cell whose models serve this one: without noise the two DP-WGANs are one method."""
        if self.model == "dpwgan_calibrated" and self.epsilon == float("inf"):
            return Cell(self.setting, "dpwgan", self.epsilon)
        return self

    def fit_name(self, replicate: int) -> str:
        """Where one of the cell's models is filed, and the address of its random streams."""
        cell = self.trained_as
        teachers = f"_teachers{cell.teachers}" if cell.teachers else ""
        return f"{cell.setting}/{cell.model}/epsilon{float(cell.epsilon)}{teachers}/{replicate}"


@dataclass(frozen=True)
class Fit:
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

    def method(self, device: str = "cpu") -> ImageGan:
        return IMAGE_GANS[self.model](device=device, **self.options)


def image_domain(pixels: int, classes: int) -> Domain:
    columns = (Column(f"pixel_{i}", 0, 255) for i in range(pixels))
    return (*columns, Column.categorical("label", classes))
