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
DECLARED_EXCESS, GENERAL_EXCESS = 0.25, 3.0
"""The length that the last cut may take off the table's rows, all told, as a multiple of the noise."""
FREE_NOISE = 0.04
"""Noise with this share of the sampling variance goes unnoticed, so no cut need be tighter."""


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

        def radius(sizes: np.ndarray, excess: float, room: np.ndarray | float = 1.0) -> float:
            def surplus(radius: float) -> float:
                return rows * weights @ np.maximum(sizes / radius - room, 0) - excess * noise

            least = np.sqrt(FREE_NOISE * rows) / noise
            most = 1.5 * max(sizes.max(), least)
            if surplus(least) < 0 or surplus(most) > 0:
                return least if surplus(least) < 0 else most
            return optimize.brentq(surplus, least, most, rtol=1e-3)

        self._joined = None
        if analyses:
            parts = self.scores(pool)
            self._joined = Joined(parts, weights, lambda sizes: radius(sizes, DECLARED_EXCESS))
        scores, room = self._declared(pool)
        self.declared = scores.shape[1]
        """How many of the entries, from the first, are declared scores."""
        self._radius = radius(lengths(general(pool.values)), GENERAL_EXCESS, room)

    def __len__(self) -> int:
        return self.declared + len(self._general)

    def scores(self, rows: Rows) -> list[np.ndarray]:
        return [one.scores(rows)[0] for one in self._analyses]

    def _declared(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The cut scores, and the length that they leave."""
        nothing = np.zeros((len(rows.values), 0), np.float32)
        scores = self._joined(self.scores(rows)) if self._joined else nothing
        return scores, np.sqrt(np.maximum(1 - lengths(scores) ** 2, 0))

    def __call__(self, rows: Rows) -> np.ndarray:
        scores, room = self._declared(rows)
        general = self._general(rows.values)
        general /= np.float32(self._radius)
        return np.hstack([scores, cut(general, room)])
