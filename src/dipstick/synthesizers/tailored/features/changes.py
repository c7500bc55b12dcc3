"""How a person's rows differ from each other. These are functions of one person at a time.

Here a person's rows lie together and in order, and the first column holds their number.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.privacy.people import People
from dipstick.schemas.schema import Schema
from dipstick.synthesizers.tailored.features.bins import within
from dipstick.synthesizers.tailored.features.general import GAP, LINEAR, Block, Shapes
from dipstick.synthesizers.tailored.numerics import cut, single

CHANGE = 100
"""The degree of a shape that compares rows. No block of the detail asks for it."""


def laid_out(table: Floats, schema: Schema, inner: Schema) -> Floats:
    """The columns in the order of the `inner` schema, and the constant ones constant."""
    table = table[:, [schema.names.index(name) for name in inner.names]]
    people = People.counted(table[:, 0])
    for j in range(1, inner.fixed):
        table[:, j] = people.first(table[:, j])
    return within(table, inner)


@dataclass(frozen=True)
class Changes(Shapes):
    """After the columns' own shapes come those of the `sources` twice more: less the person's
    mean, and less the previous row. A missing value takes no part in either. Last come the shapes
    that are `shared` among a person's rows, so that everyone counts once in their totals."""

    sources: np.ndarray
    shared: np.ndarray
    order: int | None

    @classmethod
    def of(cls, shapes: Shapes, schema: Schema) -> "Changes":
        owners, degrees = shapes.owners, shapes.degrees
        sources = np.flatnonzero((degrees <= LINEAR) & (owners >= schema.fixed))
        shared = np.flatnonzero(np.where(owners == 0, degrees > LINEAR, degrees == LINEAR))
        owners = np.concatenate([owners, owners[sources], owners[sources], owners[shared]])
        degrees = np.append(degrees, [CHANGE] * 2 * len(sources) + [GAP] * len(shared)).astype(int)
        own = shapes.margins, shapes.numbers, shapes.tables
        return cls(*own, owners, degrees, sources, shared, schema.unit and schema.unit.order)

    def __call__(self, values: Floats) -> np.ndarray:
        shapes, people = super().__call__(values), People.counted(values[:, 0])
        own, gaps = shapes[self.sources].T, self.degrees[self.sources] == GAP
        seen = single(gaps | ~np.isnan(values[:, self.owners[self.sources]]))
        means = people.total(own * seen) / np.maximum(people.total(seen), 1)
        paired = seen * np.roll(seen, 1, axis=0) * (people.places > 0)[:, None]
        steps = (own - np.roll(own, 1, axis=0)) * paired * np.float32(0.5**0.5)
        shared = shapes[self.shared] / single(values[:, 0])
        return np.vstack([shapes, ((own - people.each(means)) * seen).T, steps.T, shared])

    def pairs(self, pairs: Block) -> Block:
        """Every change's square, and the same pairs as these within a person."""
        changes = np.flatnonzero(self.degrees == CHANGE)
        crossed = np.isin(pairs, self.sources).all(axis=1) & (pairs[:, 0] != pairs[:, 1])
        inside = changes[np.searchsorted(self.sources, pairs[crossed])]
        return np.vstack([np.column_stack([changes, changes]), pairs, inside])

    @cached_property
    def _traits(self) -> np.ndarray:
        """Sources × each column's two traits: its value, and its being missing."""
        traits = 2 * self.owners[self.sources] + (self.degrees[self.sources] == GAP)
        return np.eye(2 * len(self.margins), dtype=np.float32)[traits]

    @cached_property
    def _rising(self) -> np.ndarray:
        """Those traits that have a single shape, signed to rise with the column's classes."""
        rising = self._traits * (self._traits.sum(axis=0) == 1)
        for j, (margin, table) in enumerate(zip(self.margins, self.tables, strict=True)):
            if margin.ordered and j not in self.numbers and len(table):  # it marks the rarer value
                rising[:, 2 * j] *= np.sign(table[0].argmax() - margin.shares[:-1].argmax())
        return rising

    @property
    def radius(self) -> float:
        return float(np.sqrt(self._traits.any(axis=0).sum() + 1))

    def unrest(self, values: Floats) -> np.ndarray:
        """A vector for each person, at most 1 long. For each trait, it has the mean square of both
        kinds of change, and then the covariance with the order."""
        around, steps = np.hsplit(self(values)[self.degrees == CHANGE].T, 2)
        each = self._traits / np.maximum(self._traits.sum(axis=0), 1)
        rises = around @ self._rising
        trends = rises * (rises[:, [2 * self.order]] if self.order else 0)
        found = np.hstack([around**2 @ each, steps**2 @ each, trends])
        return cut(People.counted(values[:, 0]).mean(found) / np.float32(self.radius))
