"""Cross-tabulations of a few columns, each at some coarseness, and the cell in which a row lies."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Grouping:
    """One column's classes, merged into `size` groups."""

    column: int
    of_class: np.ndarray
    size: int
    ordered: bool


Crosstab = tuple[Grouping, ...]


def cells_in(crosstab: Crosstab) -> int:
    return math.prod(one.size for one in crosstab)


class Grouped:
    """Rows, from their classes, in each of these groupings."""

    def __init__(self, classes: np.ndarray, groupings: Iterable[Grouping]) -> None:
        self._rows = len(classes)
        self._groups = {g: g.of_class.astype(np.uint8)[classes[:, g.column]] for g in groupings}

    def __len__(self) -> int:
        return self._rows

    def cells(self, crosstab: Crosstab) -> np.ndarray:
        found = np.zeros(len(self), np.int32)
        for one in crosstab:
            found *= one.size
            found += self._groups[one]
        return found

    def counts(self, crosstab: Crosstab) -> np.ndarray:
        return np.bincount(self.cells(crosstab), minlength=cells_in(crosstab))
