"""How the GANs see a table: numbers scaled to [−1, 1], and categories one-hot."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from dipstick.synthesizers.protocol import Domain


@dataclass(frozen=True)
class Encoding:
    domain: Domain
    levels: tuple[tuple[int, ...], ...]
    """Each column's categories, or none for a number. As in the library, only those that occur."""

    @classmethod
    def of(cls, table: np.ndarray, domain: Domain, *, sort: bool = True) -> "Encoding":
        """Without `sort`, levels keep the order in which they first occur."""
        levels = (
            dict.fromkeys(values.astype(int).tolist() if column.levels else ())
            for column, values in zip(domain, table.T, strict=True)
        )
        return cls(domain, tuple(tuple(sorted(seen) if sort else seen) for seen in levels))

    @property
    def spans(self) -> list[slice]:
        """Each column's features."""
        return _consecutive([len(levels) or 1 for levels in self.levels])

    @property
    def width(self) -> int:
        return self.spans[-1].stop

    @property
    def categories(self) -> int:
        return sum(map(len, self.levels))

    @property
    def categorical(self) -> list[tuple[slice, slice]]:
        """Each categorical column's place among the features, and among all the categories."""
        spans = [span for span, levels in zip(self.spans, self.levels, strict=True) if levels]
        return list(zip(spans, _consecutive([s.stop - s.start for s in spans]), strict=True))

    def encode(self, table: np.ndarray) -> np.ndarray:
        """(rows, columns) to (features, rows)."""
        features = []
        for column, levels, values in zip(self.domain, self.levels, table.T, strict=True):
            if levels:
                features.append(np.equal.outer(levels, values))
            else:
                share = (values - column.lower) / (column.upper - column.lower)
                features.append(2 * share.clip(0, 1)[None] - 1)
        return np.concatenate(features, dtype=np.float32)

    def decode(self, features: np.ndarray) -> np.ndarray:
        """(features, rows) to (rows, columns): numbers clipped, and the highest category."""
        table = np.empty((len(self.domain), features.shape[1]))
        for i, (column, span) in enumerate(zip(self.domain, self.spans, strict=True)):
            if self.levels[i]:
                table[i] = np.take(self.levels[i], features[span].argmax(0))
            else:
                share = (features[span.start].astype(float) + 1) / 2
                values = column.lower + share * (column.upper - column.lower)
                table[i] = values.clip(column.lower, column.upper)
        return table.T


def _consecutive(widths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
