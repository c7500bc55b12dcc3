"""A numeric column as whole numbers, and a rough private look at where they lie."""

import math
from dataclasses import dataclass, field

import numpy as np

from dipstick.privacy.ledger import Ledger

DIGITS = 12
"""The significant digits that are told apart, counted from the larger bound."""
BRANCHES = 32
ZOOM_SHARES = (0.12, 0.26, 0.22, 0.16, 0.12, 0.12)
"""How the zoom's budget is spread over its depths. Few columns reach the last ones."""
MOST_FOLLOWED = 24
"""The cells of a column that are split at one depth."""
MOST_EXACT = 32
"""A column with at most this many possible values gets a bin for each."""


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


def coarsened(
    lattice: Lattice, values: np.ndarray, rows: float, ledger: Ledger, share: float
) -> Lattice:
    """The lattice of the unit that the column was recorded in, such as 0.1 or 500, if it shows.

    Each row votes for the largest number of the form 2^a·5^b that divides its point.
    """
    if ledger.noise(share) > rows / 30:
        return lattice
    points = lattice.points(values)
    inner = points[(points != 0) & ~np.isin(points, lattice.ends)]
    powers = np.arange(DIGITS + 1)
    units = np.sort(np.outer(2**powers, 5**powers), axis=None)
    votes = np.searchsorted(units, np.gcd(inner, units[-1]))
    counts, noise = ledger.counts(votes, len(units), share)
    seen = counts > 4 * noise
    # A heap on a round number is a single vote, and says nothing of the values around it.
    if seen.sum() < 2:
        return lattice
    step = int(np.gcd.reduce(units[seen]))
    # The finest unit of a column takes 40% of its votes, so one that went unseen would be rare.
    if counts[units == step].sum() < 0.1 * counts[seen].sum() and counts[seen].sum() < rows / 2:
        return lattice
    return Lattice(lattice.lower, lattice.upper, lattice.decimals, step)


@dataclass
class Zoom:
    """A tree of histograms, in which each well-filled cell is split again.

    It finds the column within bounds however loose, and a cell that stays full to the bottom is a
    heap: a value that many rows share.
    """

    open: np.ndarray
    """The cells to split next, in order: each a first point, an end point and a count."""
    leaves: list[np.ndarray] = field(default_factory=list)
    heaps: list[tuple[int, int]] = field(default_factory=list)

    @classmethod
    def of(cls, lattice: Lattice, rows: float) -> "Zoom":
        first, last = lattice.ends
        cells = [[first + 1, last, rows]] if lattice.size > MOST_EXACT else []
        return cls(np.array(cells, dtype=float).reshape(-1, 3))

    def deepen(self, points: np.ndarray, ledger: Ledger, share: float, last: bool) -> np.ndarray:
        """Split the open cells, and return the points that may lie in those that stay open."""
        starts, ends, masses = self.open.T
        widths = np.ceil((ends - starts) / BRANCHES)
        parent = np.searchsorted(starts, points, "right") - 1
        inside = (parent >= 0) & (points < ends[parent])
        points, parent = points[inside], parent[inside]
        cells = parent * BRANCHES + ((points - starts[parent]) // widths[parent]).astype(int)
        noisy, noise = ledger.counts(cells, len(starts) * BRANCHES, share)
        edges = np.minimum(
            starts[:, None] + widths[:, None] * np.arange(BRANCHES + 1), ends[:, None]
        )
        real = (np.diff(edges) > 0).ravel()
        clear = (real * (np.maximum(noisy - 1.5 * noise, 0) + 1e-3 * noise)).reshape(-1, BRANCHES)
        counts = clear * (masses / clear.sum(axis=1))[:, None]
        children = np.column_stack([edges[:, :-1].ravel(), edges[:, 1:].ravel(), counts.ravel()])
        full = real & (noisy > max((2.7 if self.leaves else 2) * noise, 10))
        full[np.argsort(-noisy * real)[MOST_FOLLOWED:]] = False
        bottom = full & (children[:, 1] - children[:, 0] == 1)
        if last:  # What is still spread over several cells is no heap.
            full = bottom = bottom | full & (counts > 0.7 * masses[:, None]).ravel()
        self.heaps += [(int(start), int(end)) for start, end, _ in children[bottom]]
        # A true point mass says nothing of the spread of the values around it.
        self.leaves.append(children[real & ~full | bottom & (counts.ravel() < 0.2 * self.rows)])
        self.open = children[full & ~bottom]
        return points

    @property
    def rows(self) -> float:
        return sum(cells[:, 2].sum() for cells in (self.open, *self.leaves))

    def quantiles(self, levels: list[float]) -> np.ndarray:
        starts, ends, counts = np.vstack(self.leaves).T
        order = np.argsort(starts)
        reached = np.cumsum(counts[order])
        knots = np.column_stack([reached - counts[order], reached]).ravel() / reached[-1]
        return np.interp(levels, knots, np.column_stack([starts, ends])[order].ravel())


def zoom_in(zooms: list[Zoom], points: list[np.ndarray], ledger: Ledger, share: float) -> None:
    """Deepen all columns in step, so that each depth's budget goes to those that need it."""
    points = list(points)
    for depth, part in enumerate(ZOOM_SHARES, start=1):
        active = [j for j, zoom in enumerate(zooms) if len(zoom.open)]
        for j in active:
            each = share * part / max(len(active), len(zooms) / 3)
            points[j] = zooms[j].deepen(points[j], ledger, each, depth == len(ZOOM_SHARES))


def roundest(start: int, end: int) -> int:
    """The point in [start, end) that ends in the most zeros."""
    multiples = (-(-start // 10**power) * 10**power for power in range(16, -1, -1))
    return next(point for point in multiples if point < end)
