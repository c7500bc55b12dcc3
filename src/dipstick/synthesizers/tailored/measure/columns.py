"""Counting each column's values, and measuring how the columns vary together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.privacy.budget import Answer
from dipstick.privacy.people import People
from dipstick.privacy.table import PrivateTable
from dipstick.schemas.schema import Constraints, Field, Schema
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.bins import UNITS, Lattice, Margin
from dipstick.synthesizers.tailored.features.changes import Changes
from dipstick.synthesizers.tailored.generate.drawing.dependence import Classes, Dependence, Products
from dipstick.synthesizers.tailored.generate.drawing.margins import (
    Histogram,
    Zoom,
    coarsened,
)
from dipstick.synthesizers.tailored.generate.shapes import shapes_of


def _points(table: PrivateTable, j: int, lattice: Lattice) -> PrivateTable:
    present = table.map(lambda rows: rows[:, j]).where(lambda values: ~np.isnan(values))
    return present.map(lattice.points)


def _branches(points: PrivateTable, zoom: Zoom, share: float) -> tuple[PrivateTable, Answer]:
    """The points that lie in the zoom's open cells, and the counts of those cells' branches."""
    (starts, ends, _), widths = zoom.open.T, zoom.widths

    def inside(points: np.ndarray) -> np.ndarray:
        parent = np.searchsorted(starts, points, "right") - 1
        return (parent >= 0) & (points < ends[parent])

    def branch(points: np.ndarray) -> np.ndarray:
        parent = np.searchsorted(starts, points, "right") - 1
        return parent * c.BRANCHES + ((points - starts[parent]) // widths[parent]).astype(int)

    points = points.where(inside)
    return points, points.counts(branch, len(starts) * c.BRANCHES).noisy(share)


def _zooms(table: PrivateTable, lattices: dict[int, Lattice], rows: float) -> dict[int, Zoom]:
    """Deepen all columns in step, so that each depth's budget goes to those that need it."""
    zooms = {j: Zoom.of(lattice, rows) for j, lattice in lattices.items()}
    points = {j: _points(table, j, lattice) for j, lattice in lattices.items()}
    for depth, part in enumerate(c.DEPTH_SHARES, start=1):
        active = [j for j, zoom in zooms.items() if len(zoom.open)]
        for j in active:
            share = c.ZOOM_SHARE * part / max(len(active), len(zooms) / 3)
            points[j], answer = _branches(points[j], zooms[j], share)
            zooms[j].deepen(answer, last=depth == len(c.DEPTH_SHARES))
    return zooms


def measure_margins(
    table: PrivateTable, fields: Sequence[Field], rows: float
) -> tuple[list[Margin], PrivateTable]:
    """The margins, and the table of each row's bins."""
    lattices = [Lattice.finest(*f.bounds, whole=f.whole or bool(f.levels)) for f in fields]
    wide = [j for j, f in enumerate(fields) if not f.levels and lattices[j].size > c.MOST_EXACT]
    fine = [j for j in wide if lattices[j].size > 4 * c.MOST_EXACT]
    for j in fine:
        if table.noise(share := c.UNITS_SHARE / len(fine), counts=True) <= rows / 30:
            votes = _points(table, j, lattices[j]).counts(lattices[j].votes, len(UNITS))
            lattices[j] = coarsened(lattices[j], votes.noisy(share), rows)
    zooms = _zooms(table, {j: lattices[j] for j in wide}, rows)
    histograms = [Histogram(f, lattices[j], zooms.get(j)) for j, f in enumerate(fields)]
    binned = table.map(
        lambda part: np.array([h.bins.find(part[:, j]) for j, h in enumerate(histograms)]).T
    )
    costs = np.array([1 if f.levels else 2 for f in fields])

    def margin(j: int) -> Margin:
        cells = histograms[j].cells
        counts = binned.counts(lambda bins: cells[bins[:, j]], cells[-1] + 1)
        return histograms[j].margin(counts.noisy(c.MARGINS_SHARE * costs[j] / costs.sum()), rows)

    return list(map(margin, range(len(fields)))), binned


def _likely_sizes(table: PrivateTable, sizes: Field) -> Field:
    """The field of people's numbers of rows, up to twice the last power of two that shows. Under a
    loose bound, noise would pass for a few people who hold most of the rows."""
    if (most := int(sizes.bounds[1])) <= c.MOST_EXACT:
        return sizes
    powers = table.counts(
        lambda part: np.ceil(np.log2(part[:, 0])).astype(int), most.bit_length() + 1
    )
    counts, noise = powers.noisy(c.SIZES_SHARE)
    last = np.flatnonzero(counts > c.THRESHOLD * noise).max(initial=counts.argmax())
    bounds = Constraints(required=True, minimum=1, maximum=min(most, 2 << int(last)))
    return Field(name=sizes.name, type=sizes.type, constraints=bounds)


def measure_panel_margins(
    table: PrivateTable, schema: Schema, rows: float
) -> tuple[list[Margin], PrivateTable]:
    """The same for people, whose order is ranked even if it has levels."""
    sizes, *others = schema.fields
    margins, binned = measure_margins(table, [_likely_sizes(table, sizes), *others], rows)
    if order := schema.unit and schema.unit.order:
        margins[order] = replace(margins[order], ordered=True)
    return margins, binned


def measure_unrest(
    table: PrivateTable, schema: Schema, margins: Sequence[Margin], rows: float
) -> tuple[np.ndarray, Floats]:
    """The columns from the steadiest, and how much each changes within a person. A column that was
    drawn after a restless one would inherit some of its changes."""
    changes = Changes.of(shapes_of(margins), schema)

    def vectors(values: Floats) -> np.ndarray:
        return People.counted(values[:, 0]).in_first_rows(changes.unrest(values))

    sums = table.sums(vectors, 6 * len(margins)).noisy(c.UNREST_SHARE).values
    unrest, first = sums.reshape(3, -1, 2) / rows, schema.fixed + bool(changes.order)
    order = np.append(np.arange(first), first + np.argsort(unrest[1, first:, 0]))
    return order, unrest[:, order]


def measure_dependence(binned: PrivateTable, columns: Sequence[Classes], rows: float) -> Dependence:
    products = Products(columns)
    if len(products.of_bin) < 2:
        return products.dependence(None, rows)

    def vectors(bins: np.ndarray) -> Floats:
        scores = (of_bin[bins[:, j]] for j, of_bin in products.of_bin.items())
        return np.hstack([*scores, np.full((len(bins), 1), products.constant)])

    answer = binned.products(vectors, products.wanted).noisy(c.DEPENDENCE_SHARE)
    return products.dependence(answer, rows)
