"""A column as whole numbers, and as ranges of them."""

import math
from dataclasses import dataclass

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.schemas.schema import Schema

DIGITS = 12
"""The significant digits that are told apart, counted from the larger bound."""
UNITS = np.sort(np.outer(2 ** np.arange(DIGITS + 1), 5 ** np.arange(DIGITS + 1)), axis=None)
"""The units that a column may have been recorded in, counted in points."""


def within(table: Floats, schema: Schema) -> Floats:
    """The values as the schema allows them."""
    table = np.array(table, dtype=float, order="F")
    for values, field in zip(table.T, schema.fields, strict=True):
        low, high = field.bounds
        if field.constraints.required:
            values[np.isnan(values)] = field.filler
        np.clip(values.round() if field.whole or field.levels else values, low, high, out=values)
    return table


@dataclass(frozen=True)
class Lattice:
    """The values k·step/10^decimals. Its two end points stand for the bounds."""

    lower: float
    upper: float
    decimals: int
    step: int = 1

    @classmethod
    def finest(cls, lower: float, upper: float, whole: bool) -> "Lattice":
        size = max(abs(lower), abs(upper), 1e-250)
        # A narrow range far from zero needs more digits, up to those that a float holds.
        digits = min(DIGITS + math.log10(size / ((upper - lower) or size)), 15)
        return cls(lower, upper, 0 if whole else math.floor(digits - math.log10(size)))

    @property
    def ends(self) -> tuple[int, int]:
        # The allowance keeps a bound that is on the lattice from gaining a point by rounding.
        scale = 10.0**self.decimals / self.step
        return math.floor(self.lower * scale + 1e-3), math.ceil(self.upper * scale - 1e-3)

    @property
    def size(self) -> int:
        return self.ends[1] - self.ends[0] + 1

    def points(self, values: np.ndarray) -> np.ndarray:
        """Each value's nearest point. The values must not be missing."""
        first, last = self.ends
        points = np.rint(values * (10.0**self.decimals / self.step)).clip(first, last)
        points[values <= self.lower], points[values >= self.upper] = first, last
        return points.astype(np.int64)

    def values(self, points: np.ndarray) -> np.ndarray:
        # Dividing by an exact power of ten gives the float that is printed with few digits.
        whole, power = points * float(self.step), 10.0 ** abs(self.decimals)
        values = whole / power if self.decimals > 0 else whole * power
        return values.clip(self.lower, self.upper)

    def votes(self, points: np.ndarray) -> np.ndarray:
        """The position of the largest of UNITS that divides each point, or −1 at 0 and the ends."""
        votes = np.searchsorted(UNITS, np.gcd(points, UNITS[-1]))
        return np.where((points == 0) | np.isin(points, self.ends), -1, votes)


@dataclass(frozen=True)
class Bins:
    """Ranges of lattice points, and one more bin for a missing value. Levels are points too."""

    lattice: Lattice
    edges: np.ndarray
    heaps: np.ndarray
    """Which ranges stand for one value that many rows may share."""
    grain: int = 1
    """Drawn points are rounded to this, to spare a continuous column meaningless digits."""

    def __len__(self) -> int:
        return len(self.edges)

    def find(self, values: Floats) -> np.ndarray:
        missing = np.isnan(values)
        points = self.lattice.points(np.where(missing, self.lattice.lower, values))
        found = np.searchsorted(self.edges, points, "right") - 1
        return np.where(missing, len(self) - 1, found).astype(np.int16)

    def values(self, bins: np.ndarray, fractions: Floats) -> Floats:
        """The values that lie these fractions of the way through these bins."""
        starts, widths = np.append(self.edges[:-1], 0), np.append(np.diff(self.edges), 0)
        for j in np.flatnonzero(self.heaps):
            starts[j], widths[j] = _roundest(int(starts[j]), int(self.edges[j + 1])), 0
        grains = np.where(widths > 10 * self.grain, self.grain, 1)[bins]
        points = starts[bins] + np.floor(fractions * widths[bins])
        points = np.maximum(points // grains, -(-starts[bins] // grains)) * grains
        return np.where(bins == len(self) - 1, np.nan, self.lattice.values(points))


@dataclass(frozen=True)
class Margin:
    bins: Bins
    shares: Floats
    ordered: bool
    noise: float
    """On each of the counts that the shares come from."""


def _roundest(start: int, end: int) -> int:
    """The point in [start, end) that ends in the most zeros."""
    multiples = (-(-start // 10**power) * 10**power for power in range(16, -1, -1))
    return next(point for point in multiples if point < end)
