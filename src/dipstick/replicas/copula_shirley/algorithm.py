"""Noisy margins from one half of the rows, and a vine from the other. Engines supply the vine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.copula_shirley import CopulaShirley
from dipstick.synthesizers.protocol import Domain, Failure, Fits, each_table

MOST_SPLITS = 100
EDGE = 1e-10  # copula densities are not defined at 0 and 1


class Copula(Protocol):
    def inverse_rosenblatt(self, uniforms: np.ndarray, /) -> np.ndarray:
        """Turn rows of independent uniforms into a sample."""


def _search(table: np.ndarray, values: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
    """`searchsorted`, which is twice as fast on values that are in order."""
    order, places = np.argsort(values), np.empty(len(values), int)
    places[order] = np.searchsorted(table, values[order], side)
    return places


@dataclass(frozen=True)
class StepMargin:
    """A step distribution function on the distinct observed values."""

    support: np.ndarray
    cumulative: np.ndarray

    @classmethod
    def noisy(cls, values: np.ndarray, scale: float, rng: np.random.Generator) -> "StepMargin":
        support, counts = np.unique(values, return_counts=True)
        mass = np.clip(counts + rng.laplace(0, scale, len(counts)), 0, len(values))
        cumulative = np.cumsum(mass if mass.any() else mass + 1)
        return cls(support, cumulative / cumulative[-1])

    def cdf(self, values: np.ndarray) -> np.ndarray:
        return np.append(0, self.cumulative)[_search(self.support, values, "right")]

    def quantile(self, probabilities: np.ndarray) -> np.ndarray:
        return self.support[_search(self.cumulative, probabilities.clip(EDGE, 1), "left")]


@dataclass(frozen=True)
class VineModel:
    margins: Sequence[StepMargin]
    vine: Copula

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        uniforms = self.vine.inverse_rosenblatt(rng.random((rows, len(self.margins))))
        pairs = zip(self.margins, uniforms.T, strict=True)
        return np.column_stack([margin.quantile(column) for margin, column in pairs])


def split_and_rank(
    table: np.ndarray, scale: float, rng: np.random.Generator
) -> tuple[list[StepMargin], np.ndarray] | Failure:
    """Noisy margins from a random half, and the other half's pseudo-observations under them."""
    for _ in range(MOST_SPLITS):
        marginal, joint = np.array_split(table[rng.permutation(len(table))], 2)
        if np.ptp(marginal, axis=0).all():
            margins = [StepMargin.noisy(values, scale, rng) for values in marginal.T]
            ranks = [margin.cdf(values) for margin, values in zip(margins, joint.T, strict=True)]
            return margins, np.column_stack(ranks).clip(EDGE, 1 - EDGE)
    return Failure("a column is constant")


def engine(select_vine: Callable[[np.ndarray, bool], Copula]) -> Callable[..., Fits]:
    @each_table
    def fit(
        method: CopulaShirley, table: np.ndarray, _: Domain, share: Budget, noise: Noise
    ) -> VineModel | Failure:
        halves = split_and_rank(table, method.noise_factor * 2 / share.epsilon, noise.rng)
        if isinstance(halves, Failure):
            return halves
        margins, pseudo_observations = halves
        try:
            return VineModel(margins, select_vine(pseudo_observations, method.tawn))
        except RuntimeError as error:
            return Failure(f"pyvinecopulib raised: {error}")

    return fit
