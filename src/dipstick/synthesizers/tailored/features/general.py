"""The general features, which support analyses that nobody declared.

Each column has a few functions, its *shapes*, and each feature is a product of shapes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from dipstick.models.arrays import Floats
from dipstick.privacy.people import People
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.bins import Margin
from dipstick.synthesizers.tailored.numerics import tamed

GAP, LINEAR = -1, 0
"""The degrees of being missing, and of what a main effect uses: a value, or a level. Shapes of a
higher degree are nearly bounded."""
Block = np.ndarray
"""Products × factors: the positions of the shapes that each product multiplies."""


@dataclass(frozen=True)
class Shapes:
    margins: Sequence[Margin]
    numbers: dict[int, tuple[float, float]]
    """The mean and spread of each column whose first shape is its value."""
    tables: Sequence[np.ndarray]
    """For each column, its other shapes × its bins."""
    owners: np.ndarray
    degrees: np.ndarray

    @property
    def is_value(self) -> np.ndarray:
        return (self.degrees == LINEAR) & np.isin(self.owners, list(self.numbers))

    def __call__(self, values: Floats) -> np.ndarray:
        """Shapes × rows. A missing value counts as the column's mean."""
        size = len(self.numbers) + sum(map(len, self.tables))
        shapes, at = np.empty((size, len(values)), np.float32), 0
        for j, (margin, table) in enumerate(zip(self.margins, self.tables, strict=True)):
            if j in self.numbers:
                mean, spread = self.numbers[j]
                standard = np.nan_to_num((values[:, j] - mean) / spread)
                shapes[at], at = tamed(standard, c.VALUE_KNEE), at + 1
            bins = margin.bins.find(values[:, j]).astype(np.intp)
            table.take(bins, axis=1, out=shapes[at : at + len(table)], mode="clip")  # unbuffered
            at += len(table)
        return shapes

    def pairs(self, pairs: Block) -> Block:
        """The core's products of two shapes, given those of a row's own."""
        return pairs


def products(shapes: np.ndarray, blocks: Sequence[Block], knee: float) -> np.ndarray:
    """Rows × products, from shapes × rows."""
    terms = [term for block in blocks for term in block.tolist()]
    found = np.empty((len(terms), shapes.shape[1]), np.float32)
    for product, (first, *others) in zip(found, terms, strict=True):
        product[:] = shapes[first]
        for other in others:
            product *= shapes[other]
        if others:
            tamed(product, knee)
    return found.T


@dataclass(frozen=True)
class General:
    """Products, centred and then whitened by a triangular matrix."""

    blocks: Sequence[Block]
    """The first two are the core: the means and the pairs. The others are the detail."""
    centre: np.ndarray
    matrix: np.ndarray

    def __call__(self, shapes: np.ndarray, people: People) -> list[np.ndarray]:
        """The core and the detail, each as people × features."""
        found = products(shapes, self.blocks, c.PRODUCT_KNEE)
        found -= self.centre
        found = people.total(found)
        if found.size:
            found = linalg.blas.strmm(1, self.matrix, found, side=1, overwrite_b=True)
        return np.hsplit(found, [len(self.blocks[0]) + len(self.blocks[1])])
