"""NIST's k-marginal score, as SDNist 2.4 defines it."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from dipstick.schemas.schema import Schema

RANK_BINS = 20


def _cuts(values: np.ndarray) -> np.ndarray:
    """The largest value of each twentieth of the ranks but the last. Ties share their mean rank."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    ranks = (counts.cumsum() - (counts - 1) / 2) / counts.sum()
    bins = np.minimum((RANK_BINS * ranks).astype(int), RANK_BINS - 1)
    return distinct[np.flatnonzero(np.diff(bins))]


class KMarginal:
    """1,000 times one less the mean total variation distance over all tables of two columns.

    Every table is also split by the column `within`, which is NIST's area. A level is a bin, and so
    is being missing, and each value of an integer with at most twenty. Other numbers are cut by
    the original's ranks, unless `cuts` gives the upper limits of their bins.
    """

    def __init__(
        self,
        schema: Schema,
        original: np.ndarray,
        within: str | None = None,
        cuts: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self._cuts = []
        for field, values in zip(schema.fields, original.T, strict=True):
            low, high = field.bounds
            few = field.levels or (field.whole and high - low < RANK_BINS)
            own = np.arange(low, high) + 0.5 if few else _cuts(values)
            self._cuts.append((cuts or {}).get(field.name, own))
        self._within = [j for j, name in enumerate(schema.names) if name == within]
        self._original = self._tables(original)

    def _tables(self, table: np.ndarray) -> list[np.ndarray]:
        bins, sizes = binned(table, self._cuts), [len(cuts) + 2 for cuts in self._cuts]
        area, areas = next(((bins[j], sizes[j]) for j in self._within), (0, 1))
        pairs = combinations((j for j in range(len(sizes)) if j not in self._within), 2)
        return [
            np.bincount(
                (area * sizes[j] + bins[j]) * sizes[k] + bins[k], None, areas * sizes[j] * sizes[k]
            )
            / len(table)
            for j, k in pairs
        ]

    def of(self, copy: np.ndarray) -> float:
        tables = zip(self._tables(copy), self._original, strict=True)
        return float(1000 - 500 * np.mean([np.abs(own - true).sum() for own, true in tables]))


def binned(table: np.ndarray, cuts: list[np.ndarray]) -> list[np.ndarray]:
    """Each column's bins, which end at its cuts. Missing values come last."""
    # A copy may have been stored in single precision, and must still tie with a cut.
    return [
        np.where(np.isnan(column), len(own) + 1, own.astype(np.float32).searchsorted(column))
        for own, column in zip(cuts, table.T.astype(np.float32), strict=True)
    ]
