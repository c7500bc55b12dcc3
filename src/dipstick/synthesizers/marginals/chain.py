"""A distribution over many columns, held as tables that are sampled one after another."""

from dataclasses import dataclass

import numpy as np

from dipstick.synthesizers.counts import cell_index

Tables = dict[tuple[int, ...], np.ndarray]
"""Counts by the positions of their columns, one axis for each."""


@dataclass(frozen=True)
class TableChain:
    """Each table draws its new columns given the ones that earlier tables have drawn."""

    tables: Tables
    lower: np.ndarray
    step: np.ndarray
    """A column's value is lower + step × code."""

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        codes = np.zeros((rows, len(self.lower)), dtype=np.intp)
        drawn: set[int] = set()
        for columns, counts in self.tables.items():
            given = [c for c in columns if c in drawn]
            new = [c for c in columns if c not in drawn]
            counts = counts.transpose([columns.index(c) for c in given + new])
            given_shape, new_shape = counts.shape[: len(given)], counts.shape[len(given) :]
            weights = counts.reshape(-1, np.prod(new_shape)) + 1e-100
            # Condition i's distribution function runs from i to i + 1, so one search serves all.
            edges = (weights / weights.sum(1, keepdims=True)).cumsum()
            points = cell_index(codes[:, given], given_shape) + rng.random(rows)
            cells = np.searchsorted(edges, points) % weights.shape[1]
            codes[:, new] = np.column_stack(np.unravel_index(cells, new_shape))
            drawn.update(new)
        return self.lower + self.step * codes
