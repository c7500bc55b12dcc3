"""The vectors that are summed over the real rows. Each is a function of one row, at most 1 long.

Cutting long vectors biases a sum, but the pool's own vectors are cut alike, so making the two sums
agree undoes the bias as far as the pool's tails are right.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.general import General, Shapes
from dipstick.synthesizers.tailored.features.scores import Linearised, Rows, all_scores
from dipstick.synthesizers.tailored.numerics import beside, cut, lengths, single

Factor = tuple[int, float | None]
"""A shape, and a threshold that turns it into ±1, or None to take it as it is."""


@dataclass(frozen=True)
class Axes:
    """Sums of shapes, along which a row may lie far out."""

    loadings: np.ndarray
    needs: np.ndarray
    """Axes × columns. A row that lacks a column which an axis needs lies at 0 on it."""

    def __len__(self) -> int:
        return len(self.loadings)

    def __call__(self, values: Floats, shapes: np.ndarray) -> np.ndarray:
        """Rows × axes."""
        return (self.loadings @ shapes * (single(self.needs) @ np.isnan(values).T == 0)).T


@dataclass(frozen=True)
class Question:
    """A row's tails, declared scores, core and detail, each within the length that is left.

    Most rows' first parts are far shorter than their radius, so all get nearly the whole share.
    A tail's entry is a ramp, from 0 at 1 on its axis to 1 at 2.
    """

    shapes: Shapes
    axes: Axes
    analyses: Sequence[Linearised]
    general: General
    radii: Sequence[float]
    """Of each part after the tails."""

    @property
    def sizes(self) -> list[int]:
        """Of each block of entries."""
        return [len(self.axes), sum(map(len, self.analyses)), *map(len, self.general.blocks)]

    def parts(self, rows: Rows) -> list[np.ndarray]:
        shapes = self.shapes(rows.values)
        ramps = np.log2(self.axes(rows.values, shapes).clip(1, 2))
        tails = cut(c.TAIL_WEIGHT * rows.people.mean(ramps), c.TAIL_LENGTH)
        return [tails, all_scores(rows, self.analyses), *self.general(shapes, rows.people)]

    def joined(self, tails: np.ndarray, *parts: np.ndarray) -> np.ndarray:
        room = 1 - lengths(tails) ** 2
        # The longest rows keep some room for their detail, or it could not see how they err.
        shares = 1, c.MOST_CORE if parts[-1].size else 1, 1
        for part, radius, share in zip(parts, self.radii, shares, strict=True):
            part /= np.float32(radius)
            room -= lengths(cut(part, np.sqrt(share * np.maximum(room, 0)))) ** 2
        return beside([tails, *parts])

    def __call__(self, rows: Rows) -> np.ndarray:
        return self.joined(*self.parts(rows))


def stepped_products(shapes: np.ndarray, terms: Sequence[Sequence[Factor]]) -> np.ndarray:
    found = np.ones((len(terms), shapes.shape[1]), np.float32)
    for product, factors in zip(found, terms, strict=True):
        for at, step in factors:
            product *= shapes[at] if step is None else np.float32(2) * (shapes[at] > step) - 1
    return found.T


@dataclass(frozen=True)
class Probes:
    """Random products like an analyst's influence, less what a question's features explain.

    The pool was not made to match them, so its error on them stands for its error on any analysis.
    """

    question: Question
    terms: Sequence[Sequence[Factor]]
    means: np.ndarray
    slopes: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    def __call__(self, rows: Rows) -> np.ndarray:
        raw = stepped_products(self.question.shapes(rows.values), self.terms)
        raw = rows.people.centred(raw, self.means)
        return cut((raw - self.question(rows) @ self.slopes - self.centre) / self.scale)
