"""A column's bins in a few classes. Columns depend on each other through their classes alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, special

from dipstick.analyses.arrays import Floats
from dipstick.synthesizers.tailored.margins import Margin

CLASS_WIDTH = 0.4
"""In normal scores, so that the tails are cut finely."""
MIDDLE, OUTERMOST = 1.8, 3.0
OWN_CLASS = 0.04
"""A value with this share of the rows is a class of its own."""


@dataclass(frozen=True)
class Classes:
    margin: Margin
    of_bin: np.ndarray
    """Each bin's class. A bin with no share has the class of a neighbour."""
    shares: Floats
    contrasts: int
    """How many of a categorical column's classes, from the first, are told apart by scores."""

    @classmethod
    def of(cls, margin: Margin, most_contrasts: int, every_level: bool) -> "Classes":
        """`every_level` gives even a rare level its own class, as a rule on the column needs."""
        shares = margin.shares
        if margin.ordered:
            present = shares[:-1] / max(shares[:-1].sum(), 1e-300)
            scores = special.ndtri((np.cumsum(present) - present / 2).clip(1e-9, 1 - 1e-9))
            band = np.rint(scores.clip(-OUTERMOST, OUTERMOST) / CLASS_WIDTH)
            single = margin.bins.heaps | (np.diff(margin.bins.edges) == 1)
            alone = single & (present > OWN_CLASS)
            new = (np.diff(band) > 0) | alone[1:] | alone[:-1]
            labels = np.cumsum([0, *new, 1])
        else:
            labels = np.argsort(np.argsort(-shares, kind="stable"))
            labels = labels if every_level else np.minimum(labels, most_contrasts)
        used = np.unique(labels[shares > 0])
        of_bin = np.searchsorted(used, labels).clip(max=len(used) - 1)
        if margin.ordered and shares[-1] > 0:  # no value may share the class of the missing ones
            of_bin[:-1] = of_bin[:-1].clip(max=max(len(used) - 2, 0))
        totals = np.bincount(of_bin, shares).astype(float)
        return cls(margin, of_bin, totals, min(most_contrasts, len(used) - 1))

    def __len__(self) -> int:
        return len(self.shares)

    def with_shares(self, shares: Floats) -> "Classes":
        return replace(self, shares=shares / shares.sum())

    def scores(self, bounded: bool) -> Floats:
        """What stands for each class in the dependence between columns: a row of length 1 if
        `bounded`, so that it can be measured, and otherwise one that follows the tails better."""
        if len(self) == 1:
            return np.zeros((1, 0))
        if not self.margin.ordered:
            corners = linalg.helmert(self.contrasts + 1).T * np.sqrt(1 + 1 / self.contrasts)
            return corners[np.minimum(np.arange(len(self)), self.contrasts)]
        gap = int(self.margin.shares[-1] > 0)
        present = self.shares[: len(self) - gap] / self.shares[: len(self) - gap].sum()
        rank = np.cumsum(present) - present / 2
        if bounded:
            scores = np.column_stack([-np.cos(np.pi * rank), np.sin(np.pi * rank)])
        else:
            normal = special.ndtri(rank.clip(1e-4, 1 - 1e-4))
            # The far tails get a score of their own, so that they need not follow the middle.
            middle = normal.clip(-MIDDLE, MIDDLE)
            scores = np.column_stack([middle, np.sqrt(1 + middle**2), normal - middle])
        return linalg.block_diag(scores, 1) if gap else scores

    @cached_property
    def _ladder(self) -> tuple[np.ndarray, Floats, Floats]:
        """The bins in order of class, and the rung where each starts and its height: class k
        fills the stretch from k to k + 1."""
        order = np.argsort(self.of_bin, kind="stable")
        order = order[self.margin.shares[order] > 0]
        shares, classes = self.margin.shares[order], self.of_bin[order]
        heights = shares / np.bincount(classes, shares)[classes]
        return order, np.cumsum(heights) - heights, heights

    def values(self, classes: np.ndarray, quantiles: Floats) -> Floats:
        """The value at each of these quantiles of these classes."""
        order, rungs, heights = self._ladder
        reached = classes + quantiles.clip(1e-9, 1 - 1e-9)
        at = np.searchsorted(rungs, reached, "right") - 1
        fractions = ((reached - rungs[at]) / heights[at]).clip(0, 1 - 1e-9)
        return self.margin.bins.values(order[at], fractions)

    def find(self, values: Floats) -> np.ndarray:
        return self.of_bin[self.margin.bins.find(values)]
