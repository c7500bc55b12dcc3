"""The vectors that are summed over the real rows. Each is a function of one row, at most 1 long.

Their constants come from a weighted pool of synthetic rows. Cutting long vectors biases a sum, but
the pool's own vectors are cut alike, so making the two sums agree undoes the bias as far as the
pool's tails are right.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import optimize

from dipstick.models.arrays import Floats
from dipstick.synthesizers.tailored.features.general import General
from dipstick.synthesizers.tailored.features.scores import Linearised, Rows, tail_shares
from dipstick.synthesizers.tailored.numerics import beside, cut, lengths, quantile, single

PILOT_WEIGHTS = (0.5, 0.2, 0.3)
"""Of the squared length: the scores, the curvature, and the squared influences."""
PILOT_QUANTILES = (0.998, 0.99, 0.99)
MOST_CURVATURE_ENTRIES = 300
DECLARED_EXCESS, GENERAL_EXCESS = 1.5, 5.0
"""The length that the last cut may take off all rows together, as a multiple of the noise."""
MOST_EXCESS = 0.02
"""The same as a share of the rows, which binds when the noise is very large."""
FREE_NOISE = 0.04
"""Noise with this share of the sampling variance goes unnoticed, so no cut need be tighter."""
EXTREME_WEIGHT, EXTREME_LENGTH = 0.3, 0.5
"""Of the entries that count the rows near or past a cut, and those far out in a column. The pool
then gets as many of them, which the histograms are too noisy to ensure."""
LEAST_TAIL_ROWS = 3
PILOT_RIDGE, DECLARED_RIDGE, GENERAL_RIDGE, EXTREME_RIDGE = 200, 2, 50, 200
"""Times the noise's variance. A ridge of r trusts the pool's mean to 1/√r standard deviations."""
FINEST = 0.007
"""In standard deviations: less noise than this is no reason to trust a pool's mean any less."""
USUAL_RADIUS, MOST_RADIUS = 30, 300
TAIL, USUAL_TAIL = 4.0, 0.22
"""A multiple of the sampling variance, for each share beyond the usual that the tail carries."""
ROUGHNESS, ROUGH_NOISE = 0.7, 0.003
"""A share of the noise's variance, which is reached when the noise on a mean is this large."""
CUT = 6
"""A multiple of the sampling variance of what the cut takes from a general feature."""


def _radius(sizes: np.ndarray, weights: Floats, excess: float, least: float) -> float:
    """The radius at which the mean length that is cut off is `excess` radii.

    No row counts for more than one radius, since the pool's very longest rows are guesswork.
    """

    def surplus(radius: float) -> float:
        return weights @ (sizes / radius - 1).clip(0, 1) - excess

    return optimize.brentq(surplus, least, sizes.max(), rtol=1e-3) if surplus(least) > 0 else least


class Joined:
    """Vectors side by side, each centred and scaled by its own radius, then by the whole's."""

    def __init__(
        self, parts: Sequence[np.ndarray], weights: Floats, radius: Callable[[np.ndarray], float]
    ) -> None:
        self._centre = np.concatenate([single(weights) @ part for part in parts])
        sizes = [lengths(part - single(weights) @ part) for part in parts]
        radii = np.array([max(radius(size), 1e-3) for size in sizes])
        whole = np.linalg.norm(np.array(sizes) / radii[:, None], axis=0)
        self.radii = radii * max(radius(whole * radii.max()) / radii.max(), 1)
        self.scale = single(np.repeat(1 / self.radii, [part.shape[1] for part in parts]))

    def __len__(self) -> int:
        return len(self.scale)

    def __call__(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        joined = beside(parts)
        joined -= self._centre
        joined *= self.scale
        return cut(joined)


class Pilot:
    """Moves the pool's fits toward the table's, and their standard errors too."""

    def __init__(self, analyses: Sequence[Linearised], pool: Rows, weights: Floats) -> None:
        self._analyses = analyses
        self._blocks = [
            Joined(parts, weights, partial(quantile, weights=weights, level=level))
            for parts, level in zip(self._parts(pool), PILOT_QUANTILES, strict=True)
        ]
        self.declared = len(self._blocks[0])
        self.shape = slice(self.declared, None)
        """The entries that bear on standard errors rather than on estimates."""

    def __len__(self) -> int:
        return sum(map(len, self._blocks))

    def ridge(self, noise: float) -> Floats:
        return np.full(len(self), PILOT_RIDGE * max(noise, FINEST / USUAL_RADIUS) ** 2)

    def _parts(self, rows: Rows) -> tuple[list[np.ndarray], ...]:
        most = MOST_CURVATURE_ENTRIES / len(self._analyses)
        scores, influences = zip(*(rows.scores(one) for one in self._analyses), strict=True)
        curvatures = [one.curvature(rows, len(one) ** 2 / 2 < most) for one in self._analyses]
        return list(scores), curvatures, [influence**2 for influence in influences]

    def __call__(self, rows: Rows) -> np.ndarray:
        blocks = zip(self._blocks, self._parts(rows), PILOT_WEIGHTS, strict=True)
        return beside([block(parts) * np.float32(weight**0.5) for block, parts, weight in blocks])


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

        def radius(sizes: np.ndarray, excess: float) -> float:
            least = min(np.sqrt(FREE_NOISE * rows) / noise, MOST_RADIUS)
            return _radius(sizes, weights, min(excess * noise / rows, MOST_EXCESS), least)

        self._joined = None
        if analyses:
            parts = self.scores(pool)
            self._joined = Joined(parts, weights, lambda sizes: radius(sizes, DECLARED_EXCESS))
        self.declared = len(self._joined) if self._joined else 0
        """How many of the entries, from the first, are declared scores."""
        features, tails = general(pool.values)
        self._radius = radius(lengths(features), GENERAL_EXCESS)
        self._heavy = np.flatnonzero(rows * weights @ tails > LEAST_TAIL_ROWS)
        self.extremes = 2 + len(self._heavy)
        """How many of the entries, from the last, count extreme rows."""
        self.of_pool, self.allowance = self(pool), np.zeros(len(self))
        """Variance that is added to the spread between copies, for errors that the noise does not
        show. The pool's guess at the rows that are cut short is the same in every copy, and so is
        the error of linearising, but T_p counts only what differs between copies. The multiples
        were set on public tables, and are the same for every table."""
        at = slice(self.declared, -self.extremes)
        whole = features / np.float32(self._radius)
        self.allowance[at] = _general_allowance(whole, self.of_pool[:, at], weights, rows)
        if self._joined:
            scores, scale = beside(self.scores(pool)), self._joined.scale.astype(float)
            self.allowance[: at.start] = _scores_allowance(
                scores, scale, weights, rows, noise / rows
            )

    def __len__(self) -> int:
        return self.declared + len(self._general) + self.extremes

    def ridge(self, noise: float) -> Floats:
        sizes = self.declared, len(self._general), self.extremes
        radii = self._joined.radii.max() if self._joined else 1, self._radius, USUAL_RADIUS
        ridges = np.array([DECLARED_RIDGE, GENERAL_RIDGE, EXTREME_RIDGE])
        return np.repeat(ridges * np.maximum(noise, FINEST / np.array(radii)) ** 2, sizes)

    def scores(self, rows: Rows) -> list[np.ndarray]:
        return [rows.scores(one)[0] for one in self._analyses]

    def __call__(self, rows: Rows) -> np.ndarray:
        nothing = np.zeros((len(rows.values), 0), np.float32)
        scores = self._joined(self.scores(rows)) if self._joined else nothing
        general, tails = self._general(rows.values)
        general /= np.float32(self._radius)
        sizes = np.column_stack([lengths(scores), lengths(general)])
        extremes = beside([(2 * sizes - 1).clip(0, 1), tails[:, self._heavy]])
        cut(np.multiply(extremes, EXTREME_WEIGHT, out=extremes), EXTREME_LENGTH)
        cut(scores, np.sqrt(1 - lengths(extremes) ** 2))
        room = np.sqrt(np.maximum(1 - lengths(scores) ** 2 - lengths(extremes) ** 2, 0))
        return beside([scores, cut(general, room), extremes])


def _scores_allowance(
    scores: np.ndarray, scale: Floats, weights: Floats, rows: float, noise: float
) -> Floats:
    """For the means of whitened `scores` times `scale`, each of which gets this noise."""
    # A cut that lies far beyond every row leaves nothing to guess.
    near = np.minimum(2 * np.abs(scores).max(axis=0) * scale, 1) ** 2
    extra = (tail_shares(scores, weights, rows) - USUAL_TAIL).clip(0)
    rough = min(noise / ROUGH_NOISE, 1)
    return TAIL * near * extra * scale**2 / rows + ROUGHNESS * rough * noise**2


def _general_allowance(whole: np.ndarray, cut: np.ndarray, weights: Floats, rows: float) -> Floats:
    return CUT * (single(weights) @ (whole - cut) ** 2).astype(float) / rows
