"""The pool, reweighted to a noisy sum by as much as it is in doubt.

A feature's *doubt* is the squared gap between the pool's mean and the real rows', in units of the
latter's sampling variance. It sets how far the pool is trusted against the noise.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import linalg

from dipstick.models.arrays import Floats
from dipstick.privacy.budget import Answer
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.generate.weights import Tilt
from dipstick.synthesizers.tailored.numerics import covariance, single


def gaps(
    features: np.ndarray, weights: Floats, means: Floats, rows: float
) -> tuple[Floats, Floats]:
    """How far each measured mean is from the pool's, and its sampling variance."""
    even = single(weights)
    own = even @ features
    variances = np.einsum("i,ij,ij->j", even, features, features) - own**2
    return means - own, np.maximum(variances.astype(float), 1e-12) / rows


def mean_doubt(gap: Floats, unit: Floats, noise: float) -> float:
    """The least-squares fit of gap² − noise² to `unit`, plus the error that the noise gives it."""
    excess = max(float((gap**2 - noise**2) @ unit), 0)
    return float((excess + np.sqrt(2 * unit @ unit) * noise**2) / (unit @ unit))


def typical_doubt(gap: Floats, unit: Floats, noise: float) -> float:
    """The mean doubt, once no gap counts for more than a few times the usual one."""
    usual = np.median(np.abs(gap)) / 0.6745
    return mean_doubt(gap.clip(-c.WIDEST_GAP * usual, c.WIDEST_GAP * usual), unit, noise)


def _doubts(gap: Floats, unit: Floats, noise: float, sizes: Sequence[int]) -> Floats:
    """Each feature's doubt: its block's, moved by its own gap as under a t prior."""
    blocks = np.repeat(np.arange(len(sizes)), sizes)
    usual = np.where(blocks < 3, c.CORE_DOUBT, 1.0)
    for block in np.unique(blocks):
        at = blocks == block
        usual[at] *= max(mean_doubt(gap[at], unit[at], noise), c.LEAST_DOUBT)
    doubts = usual
    for _ in range(8):
        kept = doubts * unit / (doubts * unit + noise**2)
        doubts = (c.DOUBT_DF * usual + ((kept * gap) ** 2 + kept * noise**2) / unit) / (
            c.DOUBT_DF + 1
        )
    return doubts


class Calibration:
    """`answer` holds the real rows' means of the `features`, which come in blocks of `sizes`."""

    def __init__(
        self, features: np.ndarray, sizes: Sequence[int], old: Floats, answer: Answer, rows: float
    ) -> None:
        self.rows, self._answer = rows, answer
        gap, unit = gaps(features, old, answer.values, rows)
        self.doubts = _doubts(gap, unit, answer.noise, sizes)
        # With little noise, a feature that few synthetic rows have would be chased at any cost.
        is_score = np.repeat(np.arange(len(sizes)), sizes) == 1
        least = np.where(is_score, *c.LEAST_RIDGES) * np.maximum(
            unit, unit.sum() / max(len(unit), 1)
        )
        self._ridge = rows * (answer.noise**2 / self.doubts + least)
        self._tilt = Tilt(self._ridge, 10 * rows)  # to an eighth of a standard error
        self.apply(features, old)

    def apply(self, features: np.ndarray, old: Floats) -> None:
        """Calibrate these rows, in place of any before them."""
        means, noise = self._answer
        weights = self._tilt.weights(features, old, means)[0]
        weights = np.maximum(weights, c.LEAST_WEIGHT / len(weights))
        self.features, self.weights = features, weights / weights.sum()
        missed, self._unit = gaps(features, self.weights, means, self.rows)
        # A target that the pool could not reach is an error, however little the noise.
        self._noise = np.maximum(noise, np.abs(missed))

    @cached_property
    def _hessian(self) -> tuple[Floats, bool]:
        return linalg.cho_factor(covariance(self.features, self.weights) + np.diag(self._ridge))

    def slopes(self, columns: np.ndarray, target: Floats | float = 0) -> np.ndarray:
        """The ridge regression of each column on the features, after taking `target` off their
        covariances."""
        even = single(self.weights)
        weighted = (columns - even @ columns) * even[:, None]
        return single(linalg.cho_solve(self._hessian, self.features.T @ weighted - target))

    def along_features(self, doubts: Floats, signs: np.ndarray) -> np.ndarray:
        """Relative errors in the weights that put these doubts on the features."""
        return self.features @ single(signs * np.sqrt(doubts / self._unit)[:, None] / self.rows)

    def response(self, errors: np.ndarray, signs: np.ndarray) -> np.ndarray:
        """What calibrating again would leave of relative errors in the weights, to first order,
        if the noise on the sum had these signs."""
        return errors - self.features @ self.slopes(errors, self._noise[:, None] * signs)
