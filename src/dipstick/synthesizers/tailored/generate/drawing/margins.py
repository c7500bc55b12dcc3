"""Each column's own distribution, from noisy counts: its unit, where it lies, and its bins' shares.

The far tail lies below the noise, so its shape is an assumption: the log density goes on in a
straight line along an axis that is logarithmic far from the centre, which is a power law.
"""

import dataclasses
import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.interpolate import make_interp_spline

from dipstick.models.arrays import Floats
from dipstick.privacy.budget import Answer
from dipstick.schemas.schema import Field
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.bins import UNITS, Bins, Lattice, Margin


def coarsened(lattice: Lattice, votes: Answer, rows: float) -> Lattice:
    """The lattice of the unit that the column was recorded in, such as 0.1 or 500, if it shows."""
    counts, noise = votes
    seen = counts > 4 * noise
    # A heap on a round number is a single vote, and says nothing of the values around it.
    if seen.sum() < 2:
        return lattice
    step = int(np.gcd.reduce(UNITS[seen]))
    # The finest unit of a column takes 40% of its votes, so one that went unseen would be rare.
    if counts[step == UNITS].sum() < 0.1 * counts[seen].sum() and counts[seen].sum() < rows / 2:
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
    leaves: list[np.ndarray] = dataclasses.field(default_factory=list)
    heaps: list[tuple[int, int]] = dataclasses.field(default_factory=list)

    @classmethod
    def of(cls, lattice: Lattice, rows: float) -> "Zoom":
        first, last = lattice.ends
        cells = [[first + 1, last, rows]] if lattice.size > c.MOST_EXACT else []
        return cls(np.array(cells, dtype=float).reshape(-1, 3))

    @property
    def widths(self) -> Floats:
        """Of the branches into which each open cell is split."""
        return np.ceil((self.open[:, 1] - self.open[:, 0]) / c.BRANCHES)

    def deepen(self, answer: Answer, last: bool) -> None:
        """Split the open cells, given the counts of their branches."""
        (starts, ends, masses), widths, (noisy, noise) = self.open.T, self.widths, answer
        edges = np.minimum(
            starts[:, None] + widths[:, None] * np.arange(c.BRANCHES + 1), ends[:, None]
        )
        real = (np.diff(edges) > 0).ravel()
        # Where the noise rivals a cell's whole count, a branch that stands out is a false one.
        rival = np.repeat(noise / np.maximum(masses, noise / 10), c.BRANCHES)
        clear = np.maximum(noisy - 1.5 * noise, 0) + (1e-3 + rival**3 / 2) * noise
        clear = (real * clear).reshape(-1, c.BRANCHES)
        counts = clear * (masses / clear.sum(axis=1))[:, None]
        children = np.column_stack([edges[:, :-1].ravel(), edges[:, 1:].ravel(), counts.ravel()])
        full = real & (rival < 0.5) & (noisy > max((2.7 if self.leaves else 2) * noise, 10))
        full[np.argsort(-noisy * real)[c.MOST_FOLLOWED :]] = False
        bottom = full & (children[:, 1] - children[:, 0] == 1)
        if last:  # What is still spread over several cells is no heap.
            full = bottom = bottom | full & (counts > 0.7 * masses[:, None]).ravel()
        self.heaps += [(int(start), int(end)) for start, end, _ in children[bottom]]
        # A true point mass says nothing of the spread of the values around it.
        self.leaves.append(children[real & ~full | bottom & (counts.ravel() < 0.2 * self.rows)])
        self.open = children[full & ~bottom]

    @property
    def rows(self) -> float:
        return sum(cells[:, 2].sum() for cells in (self.open, *self.leaves))

    @property
    def curve(self) -> tuple[Floats, Floats]:
        """Shares of the rows, and the points below which they lie."""
        starts, ends, counts = np.vstack(self.leaves).T
        order = np.argsort(starts)
        reached = np.cumsum(counts[order])
        shares = np.column_stack([reached - counts[order], reached]).ravel() / reached[-1]
        return shares, np.column_stack([starts, ends])[order].ravel()


@dataclass(frozen=True)
class Axis:
    """Linear near a column's centre and logarithmic far from it, and also toward a floor at 0."""

    centre: float
    scale: float
    positive: bool

    @classmethod
    def through(cls, quantiles: Floats, lattice: Lattice) -> "Axis":
        """From the points at 15%, 50% and 85%."""
        low, centre, high = quantiles
        return cls(centre, max((high - low) / 2, 1), lattice.lower >= 0 and centre > 100)

    def __call__(self, points: Floats) -> Floats:
        positions = np.arcsinh((points - self.centre) / self.scale)
        if not self.positive:
            return positions
        ratio = np.clip(points / self.centre, 0.003, 1)
        return positions + (np.log(ratio) + 1 - ratio) / 2

    def edges(self, first: int, end: int) -> np.ndarray:
        low, high = np.arcsinh((np.array([first, end]) - self.centre) / self.scale)
        dense = self.centre + self.scale * np.sinh(np.linspace(low, high, 2000))
        positions = self(dense)
        even = np.linspace(
            positions[0], positions[-1], math.ceil(np.ptp(positions) / c.BIN_WIDTH) + 1
        )
        return np.rint(np.interp(even, positions, dense)).clip(first, end).astype(np.int64)


class Histogram:
    """A column's bins, and the cells in which they are counted."""

    def __init__(self, field: Field, lattice: Lattice, zoom: Zoom | None) -> None:
        self._field = field
        self.bins, self._axis = _bins(lattice, zoom)
        self.cells = _cells(self.bins, self._axis, zoom)

    def margin(self, answer: Answer, rows: float) -> Margin:
        field, bins, axis, cells = self._field, self.bins, self._axis, self.cells
        noisy, noise = answer
        # Missing values are kept on less evidence when leaving them out would show.
        least = np.clip(0.02 * rows, (c.THRESHOLD - 1) * noise, c.THRESHOLD * noise)
        absent = 0.0 if field.constraints.required or noisy[-1] < least else noisy[-1]
        if field.levels or len(bins) < 4:
            counts = _level_counts(noisy[:-1], noise, rows)
        else:
            counts = _number_counts(noisy[:-1], noise, bins, axis, cells[:-1])
        # Where heaps or missing values account for all the rows, the rest is noise.
        certain = np.append(bins.heaps, absent > 0) & (noisy[cells] > c.THRESHOLD * noise)
        rest = rows - noisy[cells][certain].sum()
        if rest < min(2 * noise * math.sqrt(certain.sum() + 1), rows / 10):
            counts = np.where((certain | (noisy[cells] > 4 * noise))[:-1], counts, 0)
        # A histogram that is mostly noise must rule nothing out, or intervals would be too narrow.
        drowned = np.clip(noise * math.sqrt(len(noisy)) / rows - 0.5, 0, 1)
        counts = counts + drowned * (counts.mean() - counts)
        shares = _adding_up(np.append(counts, absent), rows, noise)
        return Margin(bins, shares, not field.levels, noise)


def _bins(lattice: Lattice, zoom: Zoom | None) -> tuple[Bins, Axis | None]:
    first, last = lattice.ends
    if zoom is None or lattice.size <= c.MOST_EXACT:
        return Bins(lattice, np.arange(first, last + 2), np.zeros(lattice.size, bool)), None
    axis = Axis.through(np.interp([0.15, 0.5, 0.85], *zoom.curve), lattice)
    heaps = [(first, first + 1), (last, last + 1), *zoom.heaps]
    if first < 0 < last and not any(start <= 0 < end for start, end in heaps):
        heaps.append((0, 1))
    starts, ends = np.array(sorted(heaps)).T
    edges = axis.edges(first, last + 1)
    outside = edges >= ends[np.searchsorted(starts, edges, "right") - 1]
    edges = np.unique(np.concatenate([edges[outside], starts, ends]))
    grain = 10 ** max(math.floor(math.log10(axis.scale)) - 5, 0)
    return Bins(lattice, edges, np.isin(edges[:-1], starts), grain), axis


def _cells(bins: Bins, axis: Axis | None, zoom: Zoom | None) -> np.ndarray:
    """The histogram's cell for each bin. Thin bins share one, so that a tail shows above the noise
    of a few counts rather than drowning in that of many. Full ones do not, however far out."""
    if axis is None or zoom is None:
        return np.arange(len(bins))
    marks = axis(bins.edges - 0.5)
    full = np.diff(np.interp(bins.edges, *zoom.curve[::-1])) > c.FULLEST_CELL
    alone, new, start = bins.heaps | full, np.ones(len(bins), bool), marks[0]
    for j, (left, right) in enumerate(pairwise(marks)):
        widest = min(c.BIN_WIDTH * (1 + ((start + right) / 2 / c.CELL_GROWTH) ** 2), c.WIDEST_CELL)
        new[j] = not j or alone[j] or alone[j - 1] or right - start > widest
        start = left if new[j] else start
    return np.cumsum(new) - 1


def _level_counts(noisy: Floats, noise: float, rows: float) -> Floats:
    """Levels that noise alone fills are emptied, but each stays possible."""
    if len(noisy) > 10:
        noisy = np.where(noisy > noise, noisy, 0)
    return np.maximum(noisy, min(noise / 2, 0.01 * rows / len(noisy)))


def _number_counts(
    noisy: Floats, noise: float, bins: Bins, axis: Axis | None, cells: np.ndarray
) -> Floats:
    """A count for each bin, from one for each cell."""
    edges = bins.edges - 0.5
    if axis is None:
        reached = np.cumsum([0, *(np.maximum(noisy - noise, 0) + 1e-3 * noise)])
        quantiles = np.interp([0.15, 0.5, 0.85], reached / reached[-1], edges)
        axis = Axis.through(quantiles, bins.lattice)
    marks = axis(edges)
    middles, spans = (marks[1:] + marks[:-1]) / 2, np.maximum(np.diff(marks), 1e-14)
    widths = np.bincount(cells, spans)
    positions = np.bincount(cells, spans * middles) / widths
    # A sliver between two heaps could hold no visible count, and would upset the smoother.
    plain = (np.bincount(cells, bins.heaps) == 0) & (widths > 1e-5)
    counts = np.where(noisy > c.THRESHOLD * noise, noisy, 0)
    if plain.sum() < 5:
        return np.where(plain, np.maximum(noisy, noise / 4), counts)[cells] * spans / widths[cells]
    counts[plain] = _smoothed(noisy[plain], noise, positions[plain], widths[plain])
    logs = np.log(np.maximum(counts[plain], 1e-30) / widths[plain])
    shape = spans * np.exp(make_interp_spline(positions[plain], logs, k=1)(middles).clip(-80, 80))
    # A heap that does not show is an ordinary value.
    ordinary = np.minimum(shape, noise)
    return np.where(
        counts[cells] > 0, shape * (counts / np.bincount(cells, shape))[cells], ordinary
    )


def _smoothed(noisy: Floats, noise: float, positions: Floats, widths: Floats) -> Floats:
    """The smooth curve where the noise drowns a count, and the count itself where it does not."""
    nearby = ndimage.uniform_filter1d(noisy, 5, mode="constant")
    excess = noisy - 2 * ndimage.median_filter(noisy, 5, mode="nearest").clip(0)
    # The curve need not follow roughness that is real, nor a spike.
    variances = noise**2 + (0.1 * nearby) ** 2 + (0.5 * excess * (excess > 4 * noise)) ** 2
    gaps = np.diff(positions)
    slopes = np.diff(np.eye(len(noisy)), axis=0) / gaps[:, None]
    bends = np.diff(slopes, axis=0) / np.sqrt((gaps[1:] + gaps[:-1]) / 2)[:, None]
    distance = np.abs(positions[1:-1])
    shape = -1.2 * positions**2 / np.sqrt(1 + positions**2 / 4)
    density = shape + np.log(max(noisy.sum(), noise) / (widths @ np.exp(shape)))
    for _ in range(3):
        rising = (bends @ density > 0) & (distance > c.SHOULDER)
        stiff = (
            bends / np.select([distance > c.FAR, rising], [c.STRAIGHT, c.RISING], c.FREE)[:, None]
        )
        density = _penalised_fit(noisy, variances, widths, stiff.T @ stiff, density)
    evident = noisy > 4 * noise
    density = _falling(density, positions, evident)
    density = _falling(density[::-1], -positions[::-1], evident[::-1])[::-1]
    curve = widths * np.exp(density)
    rough = (c.ROUGHNESS * curve) ** 2
    trust = np.where(np.abs(noisy - curve) > 4 * noise, 1, rough / (rough + noise**2))
    return np.maximum(curve + trust * (noisy - curve), np.minimum(0.02 * curve, 0.1 * noise))


def _falling(density: Floats, positions: Floats, evident: np.ndarray) -> Floats:
    """Past the last evident count, the log density keeps some of the slope with which it left.

    It would otherwise level off along the noise, and put a few rows decades from the others.
    """
    after = np.flatnonzero(evident).max(initial=-1) + 1
    if not 0 < after < len(density):
        return density
    slope = (density[after] - density[after - 1]) / (positions[after] - positions[after - 1])
    fall = min(c.KEPT_SLOPE * slope, -c.LEAST_FALL) * (positions - positions[after])
    return np.where(
        positions > positions[after], np.minimum(density, density[after] + fall), density
    )


def _penalised_fit(
    noisy: Floats, variances: Floats, widths: Floats, penalty: Floats, density: Floats
) -> Floats:
    """Minimise Σ (noisy − widths·exp(density))²/variances + density′·penalty·density."""

    def loss(density: Floats) -> float:
        fitted = widths * np.exp(np.minimum(density, 50))
        return float(np.sum((noisy - fitted) ** 2 / variances) + density @ penalty @ density)

    current = loss(density)
    for _ in range(50):
        fitted = widths * np.exp(density)
        gradient = fitted * (fitted - noisy) / variances + penalty @ density
        curvature = fitted * np.maximum(fitted, 2 * fitted - noisy) / variances + 1e-6
        step = np.linalg.solve(penalty + np.diag(curvature), gradient)
        trials = ((loss(density - size * step), size) for size in 0.5 ** np.arange(14))
        lower, size = next((trial for trial in trials if trial[0] < current), (current, 0))
        density, gain, current = density - size * step, current - lower, lower
        if gain < 0.01:
            break
    return density


def _adding_up(counts: Floats, rows: float, noise: float) -> Floats:
    """Shares that sum to 1. The gap to `rows` is spread over the bins whose noise made it."""
    for _ in range(3):
        filled = counts**2 / (counts**2 + 4 * noise**2)
        counts = np.maximum(
            counts + (rows - counts.sum()) * filled / (filled.sum() + 1), counts / 5
        )
    return counts / counts.sum()
