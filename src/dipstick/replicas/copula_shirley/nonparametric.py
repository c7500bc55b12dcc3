"""The library's nonparametric pair copula: a kernel estimate of the density of normal scores.

Geenens, Charpentier and Paindaveine (2017) call it the transformation estimator.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from dipstick.replicas.copula_shirley.compiled import grids
from dipstick.replicas.copula_shirley.compiled.ranks import Ranked

AXIS = np.linspace(-3.25, 3.25, 30)
NODES = np.r_[0, ndtr(AXIS[1:-1]), 1]
NORMAL = np.exp(-np.add.outer(AXIS**2, AXIS**2) / 2) / (2 * math.pi)
WIDTHS = np.convolve(np.diff(NODES), [0.5, 0.5])  # of the trapezoid rule
LEAST_DENSITY = 1e-20
MOST_INFLUENCE = 1.3


@dataclass(frozen=True)
class NonparametricPair:
    density: np.ndarray
    log_likelihood: float
    degrees: float
    """The effective number of parameters: the sum of each row's influence on its own density."""

    @property
    def merit(self) -> float:
        return self.log_likelihood - self.degrees

    def transposed(self) -> "NonparametricPair":
        return replace(self, density=self.density.T.copy())

    def conditional(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return grids.conditional(NODES, self.density, u, v)

    def quantile(self, u: np.ndarray, h: np.ndarray) -> np.ndarray:
        return grids.quantile(NODES, self.density, u, h)


@lru_cache(maxsize=1)
def _scores_and_shuffle(rows: int) -> tuple[np.ndarray, np.ndarray]:
    return ndtri(np.arange(1, rows + 1) / (rows + 1)), np.random.default_rng(0).permutation(rows)


def _window_means(values: np.ndarray) -> np.ndarray:
    """Standardised means over two fifths of the values, held level towards both ends."""
    half = math.ceil(len(values) / 5)
    sums, means = np.append(0, values.cumsum()), np.empty(len(values))
    inner = sums[2 * half + 1 :] - sums[: -2 * half - 1]
    means[:half], means[half:], means[half : half + len(inner)] = inner[0], inner[-1], inner
    means -= means.sum() / len(means)
    return means / math.sqrt(means @ means / len(means) or 1)


def _maximal_correlation(partners: np.ndarray) -> float:
    """By alternating conditional expectations (Breiman and Friedman, 1985).

    `partners` holds the ranks of one variable, in the order of the other.
    """
    inverse = np.empty_like(partners)
    inverse[partners] = np.arange(len(partners))
    first, correlation = np.arange(len(partners), dtype=float), 0.0
    for _ in range(100):
        second = _window_means(first[inverse])[partners]
        first, before = _window_means(second), correlation
        correlation = first @ second / len(partners)
        if abs(correlation - before) < 1e-4:
            break
    return correlation


def _with_uniform_margins(density: np.ndarray) -> np.ndarray:
    """Rescale rows and columns in turn (Sinkhorn, 1964)."""
    columns = np.ones(len(WIDTHS))
    for _ in range(200):
        before = columns
        for _ in range(10):
            rows = WIDTHS / (density @ columns)
            columns = WIDTHS / (rows @ density)
        if np.abs(columns / before - 1).max() < 1e-5:
            break
    return density * np.outer(rows / WIDTHS, columns / WIDTHS)


def fit_nonparametric(first: Ranked, second: Ranked) -> NonparametricPair:
    u, v = first.values, second.values
    scores, shuffle = _scores_and_shuffle(len(u))
    # Rows come in random order, so these break the ties of u and of v independently.
    by_u, by_v = first.order(np.arange(len(u))), second.order(shuffle)
    ranks = np.empty_like(by_v)
    ranks[by_v] = np.arange(len(v))
    partners = ranks[by_u]
    rho = min(max(scores @ scores[partners] / (scores @ scores), -0.95), 0.95)
    maximal = _maximal_correlation(partners)
    variance = len(u) ** (-1 / 3) * (abs(rho / maximal) ** (maximal / 2) if rho * maximal else 1)
    sums = grids.smooth(scores, scores[partners], AXIS, variance, rho) + LEAST_DENSITY
    density = _with_uniform_margins(sums / NORMAL)
    peak = 1 / (2 * math.pi * variance * math.sqrt(1 - rho**2))
    influence = grids.interpolate(NODES, np.minimum(peak / sums, MOST_INFLUENCE), u, v)
    log_likelihood = np.log(grids.interpolate(NODES, density, u, v)).sum()
    return NonparametricPair(density, log_likelihood, max(influence.sum(), 1))
