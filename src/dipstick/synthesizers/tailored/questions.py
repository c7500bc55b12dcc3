"""The vectors that are summed over the real rows. Each is a function of one row, at most 1 long.

Their constants come from a weighted pool of synthetic rows. Cutting long vectors biases a sum, but
the pool's own vectors are cut alike, so making the two sums agree undoes the bias as far as the
pool's tails are right.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize

from dipstick.analyses.arrays import Floats
from dipstick.synthesizers.tailored.declared import Linearised, Rows
from dipstick.synthesizers.tailored.general import General
from dipstick.synthesizers.tailored.numerics import cut, lengths, quantile, single

PILOT_WEIGHTS = (0.5, 0.2, 0.3)
"""Of the squared length: the scores, the curvature, and the squared influences."""
PILOT_QUANTILES = (0.998, 0.99, 0.99)
MOST_CURVATURE_ENTRIES = 300
EXCESS = 0.7
"""The last cut takes this many radii off the lengths of the table's rows, all told."""
FREE_NOISE = 0.04
"""Noise with this share of the sampling variance goes unnoticed, so no cut need be tighter."""
GENERAL_LENGTH = 0.9


class Joined:
    """Several vectors side by side, each centred and scaled by its own radius, then by the whole's."""

    def __init__(
        self, parts: Sequence[np.ndarray], weights: Floats, radius: Callable[[np.ndarray], float]
    ) -> None:
        self._centre = np.concatenate([single(weights) @ part for part in parts])
        sizes = [lengths(part - single(weights) @ part) for part in parts]
        radii = np.array([max(radius(size), 1e-3) for size in sizes])
        whole = np.linalg.norm(np.array(sizes) / radii[:, None], axis=0)
        self.radii = radii * max(radius(whole * radii.max()) / radii.max(), 1)
        self._scale = single(np.repeat(1 / self.radii, [part.shape[1] for part in parts]))

    def __len__(self) -> int:
        return len(self._scale)

    def __call__(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        joined = np.hstack(parts)
        joined -= self._centre
        joined *= self._scale
        return cut(joined)


class Pilot:
    """Moves the pool's fits toward the table's, and their standard errors too."""

    def __init__(self, analyses: Sequence[Linearised], pool: Rows, weights: Floats) -> None:
        self._analyses = analyses
        self._blocks = [
            Joined(parts, weights, lambda size, level=level: quantile(size, weights, level))  # type: ignore[misc]
            for parts, level in zip(self._parts(pool), PILOT_QUANTILES, strict=True)
        ]
        self.declared = len(self._blocks[0])
        self.shape = slice(self.declared, None)
        """The entries that bear on standard errors rather than on estimates."""

    def __len__(self) -> int:
        return sum(map(len, self._blocks))

    def _parts(self, rows: Rows) -> tuple[list[np.ndarray], ...]:
        most = MOST_CURVATURE_ENTRIES / len(self._analyses)
        scores, influences = zip(*(one.scores(rows) for one in self._analyses), strict=True)
        curvatures = [one.curvature(rows, len(one) ** 2 / 2 < most) for one in self._analyses]
        return list(scores), curvatures, [influence**2 for influence in influences]

    def __call__(self, rows: Rows) -> np.ndarray:
        blocks = zip(self._blocks, self._parts(rows), PILOT_WEIGHTS, strict=True)
        return np.hstack(
            [block(parts) * np.float32(weight**0.5) for block, parts, weight in blocks]
        )


class Last:
    """The declared scores, and the general features within whatever length a row has left.

    Most rows' scores are far shorter than the radius, so both get nearly the whole share.
    """

    def __init__(
        self,
        analyses: Sequence[Linearised],
        general: General,
        pool: Rows,
        weights: Floats,
        rows: float,
        noise: float,
    ) -> None:
        self._analyses, self._general = analyses, general
        least = np.sqrt(FREE_NOISE * rows) / noise
        general.radius = max(general.radius, least)

        def radius(sizes: np.ndarray) -> float:
            def surplus(radius: float) -> float:
                return rows * weights @ np.maximum(sizes - radius, 0) - EXCESS * radius

            found = optimize.brentq(surplus, 0, sizes.max() + 1, rtol=1e-3) if sizes.any() else 1
            return max(found, least)

        self.joined = Joined(self.scores(pool), weights, radius) if analyses else None
        self.declared = len(self.joined) if self.joined else 0
        """How many of the entries, from the first, are declared scores."""

    def __len__(self) -> int:
        return self.declared + len(self._general)

    def scores(self, rows: Rows) -> list[np.ndarray]:
        return [one.scores(rows)[0] for one in self._analyses]

    def __call__(self, rows: Rows) -> np.ndarray:
        general = self._general(rows.values)
        if not self.joined:
            return cut(general)
        scores = self.joined(self.scores(rows))
        left = np.sqrt(np.maximum(1 - lengths(scores) ** 2, 0))
        general *= np.float32(GENERAL_LENGTH)
        return np.hstack([scores, cut(general, np.minimum(left, GENERAL_LENGTH))])
