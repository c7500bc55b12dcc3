"""Each column's own distribution: its bins, and their noisy shares of the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import make_interp_spline

from dipstick.analyses.arrays import Floats
from dipstick.privacy.ledger import Answer, Ledger
from dipstick.synthesizers.tailored import shares
from dipstick.synthesizers.tailored.lattice import (
    MOST_EXACT,
    Lattice,
    Zoom,
    coarsened,
    roundest,
    zoom_in,
)
from dipstick.synthesizers.tailored.smoothing import adding_up, smoothed
from dipstick.tables.schema import Field

BIN_WIDTH = 0.125
"""On the axis: an eighth of the column's scale at its centre, and 13% of the distance far out."""
CELL_GROWTH, WIDEST_CELL = 1.1, 1.0
"""A cell is one bin at the centre and two at CELL_GROWTH, and then grows to WIDEST_CELL."""
THRESHOLD = 3.3
"""In standard deviations, for heaps and missing values: noise passes it once in 2,000 tries."""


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
            positions[0], positions[-1], math.ceil(np.ptp(positions) / BIN_WIDTH) + 1
        )
        return np.rint(np.interp(even, positions, dense)).clip(first, end).astype(np.int64)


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
            starts[j], widths[j] = roundest(int(starts[j]), int(self.edges[j + 1])), 0
        grains = np.where(widths > 10 * self.grain, self.grain, 1)[bins]
        points = starts[bins] + np.floor(fractions * widths[bins])
        points = np.maximum(points // grains, -(-starts[bins] // grains)) * grains
        return np.where(bins == len(self) - 1, np.nan, self.lattice.values(points))


@dataclass(frozen=True)
class Margin:
    bins: Bins
    shares: Floats
    ordered: bool


def _bins(lattice: Lattice, zoom: Zoom | None) -> tuple[Bins, Axis | None]:
    first, last = lattice.ends
    if zoom is None or lattice.size <= MOST_EXACT:
        return Bins(lattice, np.arange(first, last + 2), np.zeros(lattice.size, bool)), None
    axis = Axis.through(zoom.quantiles([0.15, 0.5, 0.85]), lattice)
    heaps = [(first, first + 1), (last, last + 1), *zoom.heaps]
    if first < 0 < last and not any(start <= 0 < end for start, end in heaps):
        heaps.append((0, 1))
    starts, ends = np.array(sorted(heaps)).T
    edges = axis.edges(first, last + 1)
    outside = edges >= ends[np.searchsorted(starts, edges, "right") - 1]
    edges = np.unique(np.concatenate([edges[outside], starts, ends]))
    grain = 10 ** max(math.floor(math.log10(axis.scale)) - 5, 0)
    return Bins(lattice, edges, np.isin(edges[:-1], starts), grain), axis


def _cells(bins: Bins, axis: Axis | None) -> np.ndarray:
    """The histogram's cell for each bin. Thin bins share one, so that a tail shows above the noise
    of a few counts rather than drowning in that of many."""
    if axis is None:
        return np.arange(len(bins))
    marks = axis(bins.edges - 0.5)
    new, start = np.ones(len(bins), bool), marks[0]
    for j, (left, right) in enumerate(pairwise(marks)):
        widest = min(BIN_WIDTH * (1 + ((start + right) / 2 / CELL_GROWTH) ** 2), WIDEST_CELL)
        new[j] = not j or bins.heaps[j] or bins.heaps[j - 1] or right - start > widest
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
    counts = np.where(noisy > THRESHOLD * noise, noisy, 0)
    if plain.sum() < 5:
        return np.where(plain, np.maximum(noisy, noise / 4), counts)[cells] * spans / widths[cells]
    counts[plain] = smoothed(noisy[plain], noise, positions[plain], widths[plain])
    logs = np.log(np.maximum(counts[plain], 1e-30) / widths[plain])
    shape = spans * np.exp(make_interp_spline(positions[plain], logs, k=1)(middles).clip(-80, 80))
    # A heap that does not show is an ordinary value.
    ordinary = np.minimum(shape, noise)
    return np.where(
        counts[cells] > 0, shape * (counts / np.bincount(cells, shape))[cells], ordinary
    )


def _margin(
    field: Field, bins: Bins, axis: Axis | None, cells: np.ndarray, answer: Answer, rows: float
) -> Margin:
    noisy, noise = answer
    # Missing values are kept on less evidence when leaving them out would show.
    least = np.clip(0.02 * rows, (THRESHOLD - 1) * noise, THRESHOLD * noise)
    absent = 0.0 if field.constraints.required or noisy[-1] < least else noisy[-1]
    if field.levels or len(bins) < 4:
        counts = _level_counts(noisy[:-1], noise, rows)
    else:
        counts = _number_counts(noisy[:-1], noise, bins, axis, cells[:-1])
    # Where heaps or missing values account for all the rows, the rest is noise.
    certain = np.append(bins.heaps, absent > 0) & (noisy[cells] > THRESHOLD * noise)
    rest = rows - noisy[cells][certain].sum()
    if rest < min(2 * noise * math.sqrt(certain.sum() + 1), rows / 10):
        counts = np.where((certain | (noisy[cells] > 4 * noise))[:-1], counts, 0)
    return Margin(bins, adding_up(np.append(counts, absent), rows, noise), not field.levels)


def measure_margins(
    table: Floats, fields: Sequence[Field], rows: float, ledger: Ledger
) -> tuple[list[Margin], np.ndarray]:
    """The margins, and each real row's bins, which are not private."""
    lattices = [Lattice.finest(*f.bounds, whole=f.whole or bool(f.levels)) for f in fields]
    wide = [j for j, f in enumerate(fields) if not f.levels and lattices[j].size > MOST_EXACT]
    present = {j: table[~np.isnan(table[:, j]), j] for j in wide}
    fine = [j for j in wide if lattices[j].size > 4 * MOST_EXACT]
    for j in fine:
        lattices[j] = coarsened(lattices[j], present[j], rows, ledger, shares.UNITS / len(fine))
    zooms = {j: Zoom.of(lattices[j], rows) for j in wide}
    points = [lattices[j].points(present.pop(j)) for j in wide]
    zoom_in(list(zooms.values()), points, ledger, shares.ZOOM)
    del points
    costs = np.array([1 if f.levels else 2 for f in fields])
    margins, found = [], np.empty(table.shape, np.int16, order="F")
    for j, (field, lattice) in enumerate(zip(fields, lattices, strict=True)):
        bins, axis = _bins(lattice, zooms.get(j))
        found[:, j] = bins.find(table[:, j])
        cells, share = _cells(bins, axis), shares.MARGINS * costs[j] / costs.sum()
        answer = ledger.counts(cells[found[:, j]], cells[-1] + 1, share)
        margins.append(_margin(field, bins, axis, cells, answer, rows))
    return margins, found
