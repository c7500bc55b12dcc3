"""Weights on synthetic rows that give chosen features their measured means, and rows by them.

Each old weight is multiplied by exp(λ₀ + features · λ), which departs least from the old weights in
relative entropy. Past a knee the factor grows in a straight line instead, and then stops, so that
no outlying row takes over. A ridge on λ lets a noisy target be missed by about its noise.
"""

import numpy as np
from scipy import linalg

from dipstick.models.arrays import Floats
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.numerics import covariance, minimise, single


class Tilt:
    """Remembers its curvature, which serves again for like rows and targets.

    No weight falls below `floor` times its old value.
    """

    def __init__(self, ridge: Floats, rows: float, floor: float = 0) -> None:
        # The whole gap, over all features, is well within the sampling error of one of their means.
        self._tolerance = 0.4 / np.sqrt(rows)
        self._ridge, self._floor, self._root = np.append(0, ridge), floor, np.zeros((0, 0))

    def weights(
        self, features: np.ndarray, old: Floats, target: Floats, start: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The new weights, and their λ."""
        fixed = self._floor * old
        target = np.append(1 - self._floor, target - (self._floor and single(fixed) @ features))
        old = old - fixed
        multipliers = np.zeros(len(target)) if start is None else start

        weights = old

        def objective(step: Floats) -> tuple[float, Floats]:
            nonlocal weights
            trial = multipliers + self._root @ step
            exponents = (features @ single(trial[1:])).astype(float) + trial[0]
            beyond = np.maximum(exponents - c.TILT_KNEE, 0)
            grown = np.minimum(beyond, c.MOST_GROWTH)
            slopes = old * np.exp(exponents.clip(-30, c.TILT_KNEE))
            weights = slopes * (1 + grown)
            sums = np.append(weights.sum(), single(weights) @ features)
            value = sums[0] + slopes @ ((1 + grown) * beyond - grown - grown**2 / 2)
            value += trial @ (self._ridge * trial / 2 - target)
            return value, (sums - target + self._ridge * trial) @ self._root

        # From an earlier λ the gap is this batch's own sampling error, which batches average out.
        tolerance = self._tolerance * (1 if start is None else 7)
        for attempt in range(c.TILT_ROUNDS):
            if attempt or not self._root.size:
                knee = old * np.exp(c.TILT_KNEE)
                stopped = weights > 0.999 * (1 + c.MOST_GROWTH) * knee
                self._precondition(features, np.minimum(weights, knee) * ~stopped)
            relative = c.FIRST_ACCURACY if start is None and not attempt else 1
            step, reached = minimise(objective, len(target), tolerance, c.TILT_STEPS, relative)
            if not reached:
                objective(step)
            multipliers = multipliers + self._root @ step
            if reached:
                break
        return (weights + fixed) / (weights.sum() + self._floor), multipliers

    def _precondition(self, features: np.ndarray, slopes: Floats) -> None:
        """The inverse root of the objective's Hessian, when the weights have these slopes."""
        mass = slopes.sum()
        hessian = mass * covariance(features, slopes / mass)
        hessian[np.diag_indices_from(hessian)] += self._ridge[1:] + 1e-4 * np.diag(hessian) + 1e-12
        root = np.linalg.inv(np.linalg.cholesky(hessian)).T
        self._root = linalg.block_diag(mass**-0.5, root)
        self._root[0, 1:] = -(single(slopes / mass) @ features) @ root


def _systematic(chances: Floats, rng: np.random.Generator) -> np.ndarray:
    """Counts with these means, whose running sum stays within 1 of the means' running sum."""
    return np.diff(np.floor(np.cumsum(chances) + rng.random()), prepend=0).astype(np.intp)


def select(weights: Floats, balance: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    """The positions of `rows` candidates, whose mean of `balance` is close to its weighted mean.

    Candidates are decided in stages, in order, and after each stage the chances of those left are
    shifted to make up its error. `balance` begins with a column of ones. A candidate is taken
    twice only if its weight is worth more than a row.
    """
    chances, certain = np.modf(weights * rows)
    counts, decided, gap = certain.astype(np.intp), 0, np.zeros(balance.shape[1])
    for share in c.UNDECIDED:
        now = slice(decided, round(len(weights) * (1 - share)))
        taken = _systematic(chances[now], rng)
        counts[now] += taken
        gap += (chances[now] - taken) @ balance[now]
        decided, rest = now.stop, balance[now.stop :]
        room = chances[decided:] * (1 - chances[decided:])
        shift = np.linalg.solve(rest.T * room @ rest + 3 * np.eye(len(gap)), gap)
        shifted = (chances[decided:] + room * (rest @ shift)).clip(0, 1)
        gap -= (shifted - chances[decided:]) @ rest
        chances[decided:] = shifted
    lacking = rows - counts.sum()
    if lacking > 0:
        last = chances[decided:] + 1e-12
        counts[decided:] += _systematic(last * lacking / last.sum(), rng)
    # Rounding can leave the count a little off.
    return np.resize(rng.permutation(np.repeat(np.arange(len(weights)), counts)), rows)
