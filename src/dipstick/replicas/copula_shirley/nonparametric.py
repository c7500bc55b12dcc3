"""The library's nonparametric pair copula: a kernel estimate of the density of normal scores.

Geenens, Charpentier and Paindaveine (2017) call it the transformation estimator. It is given on a
square grid of nodes, and is bilinear between them.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil, exp, pi, sqrt

import numpy as np
from scipy.special import ndtr, ndtri

from dipstick.replicas.compiled import kernel
from dipstick.replicas.copula_shirley.pairs import Pair, Ranked

AXIS = np.linspace(-3.25, 3.25, 30)
NODES = np.r_[0, ndtr(AXIS[1:-1]), 1]
NORMAL = np.exp(-np.add.outer(AXIS**2, AXIS**2) / 2) / (2 * math.pi)
WIDTHS = np.convolve(np.diff(NODES), [0.5, 0.5])  # of the trapezoid rule
LEAST_DENSITY = 1e-20
MOST_INFLUENCE = 1.3
KERNEL_REACH = 5  # standard deviations
LARGEST_EXPONENT = 300  # of a term, which can so be squared without overflow


@dataclass(frozen=True)
class NonparametricPair(Pair):
    density: np.ndarray
    log_likelihood: float
    degrees: float
    """The effective number of parameters: the sum of each row's influence on its own density."""

    def transposed(self) -> "NonparametricPair":
        return replace(self, density=self.density.T.copy())

    def conditional(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return _conditional(NODES, self.density, u, v)

    def quantile(self, u: np.ndarray, h: np.ndarray) -> np.ndarray:
        return _quantile(NODES, self.density, u, h)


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
    sums = smooth(scores, scores[partners], AXIS, variance, rho) + LEAST_DENSITY
    density = _with_uniform_margins(sums / NORMAL)
    peak = 1 / (2 * math.pi * variance * math.sqrt(1 - rho**2))
    influence = interpolate(NODES, np.minimum(peak / sums, MOST_INFLUENCE), u, v)
    log_likelihood = np.log(interpolate(NODES, density, u, v)).sum()
    return NonparametricPair(density, log_likelihood, max(influence.sum(), 1))


@kernel
def _bell(a: float, b: float, precision: float, rho: float) -> float:
    return exp(-precision * (a * a + b * b - 2 * rho * a * b) / 2)


@kernel
def smooth(
    x: np.ndarray, y: np.ndarray, axis: np.ndarray, variance: float, rho: float
) -> np.ndarray:
    """The sum of normal kernels around the points, at the nodes of an evenly spaced grid.

    Measured from a point's nearest node, a kernel is a product of a term for the row, a term for
    the column and a table that all points share. So a point needs three exponentials, unless it
    lies so many deviations from its node that those terms would overflow.
    """
    size, gap, precision = len(axis), axis[1] - axis[0], 1 / (variance * (1 - rho**2))
    reach = min(ceil(KERNEL_REACH * sqrt(variance) / gap), size)
    width = 2 * reach + 1
    table, columns = np.empty((width, width)), np.empty(width)
    for k in range(width):
        for m in range(width):
            table[k, m] = _bell((k - reach) * gap, (m - reach) * gap, precision, rho)
    sums = np.zeros((size + width, size + width))
    for point in range(len(x)):
        i = min(max(round((x[point] - axis[0]) / gap), 0), size - 1)
        j = min(max(round((y[point] - axis[0]) / gap), 0), size - 1)
        a, b = x[point] - axis[i], y[point] - axis[j]
        pull_a, pull_b = precision * (a - rho * b), precision * (b - rho * a)
        if reach * gap * (abs(pull_a) + abs(pull_b)) > LARGEST_EXPONENT:
            for k in range(width):
                for m in range(width):
                    across, down = (k - reach) * gap - a, (m - reach) * gap - b
                    sums[i + k, j + m] += _bell(across, down, precision, rho)
            continue
        row = exp(-(a * pull_a + b * pull_b) / 2 - reach * gap * (pull_a + pull_b))
        next_row, next_column, columns[0] = exp(gap * pull_a), exp(gap * pull_b), 1.0
        for m in range(1, width):
            columns[m] = columns[m - 1] * next_column
        for k in range(width):
            for m in range(width):
                sums[np.uint64(i + k), np.uint64(j + m)] += row * columns[m] * table[k, m]
            row *= next_row
    return sums[reach : reach + size, reach : reach + size] * (
        sqrt(precision / variance) / (2 * pi)
    )


@kernel
def _locate(nodes: np.ndarray, u: float) -> tuple[int, float]:
    """The interval that holds u, and how far along it u lies."""
    cell = 0
    for k in range(1, len(nodes) - 1):
        cell += nodes[k] <= u
    return cell, (u - nodes[cell]) / (nodes[cell + 1] - nodes[cell])


@kernel
def _between(values: np.ndarray, i: int, along: float, j: int) -> float:
    return values[i, j] + along * (values[i + 1, j] - values[i, j])


@kernel
def interpolate(nodes: np.ndarray, values: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    result = np.empty(len(u))
    for point in range(len(u)):
        (i, s), (j, t) = _locate(nodes, u[point]), _locate(nodes, v[point])
        result[point] = (1 - t) * _between(values, i, s, j) + t * _between(values, i, s, j + 1)
    return result


@kernel
def _integrals(nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of each row, from 0 to each node."""
    areas = np.zeros(values.shape)
    for i in range(len(nodes)):
        for j in range(1, len(nodes)):
            mean = (values[i, j - 1] + values[i, j]) / 2
            areas[i, j] = areas[i, j - 1] + mean * (nodes[j] - nodes[j - 1])
    return areas


@kernel
def _conditional(nodes: np.ndarray, values: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    areas, h = _integrals(nodes, values), np.empty(len(u))
    for point in range(len(u)):
        (i, s), (j, t) = _locate(nodes, u[point]), _locate(nodes, v[point])
        left, right = _between(values, i, s, j), _between(values, i, s, j + 1)
        area = _between(areas, i, s, j) + (v[point] - nodes[j]) * (left + t * (right - left) / 2)
        h[point] = area / _between(areas, i, s, len(nodes) - 1)
    return h


@kernel
def _quantile(nodes: np.ndarray, values: np.ndarray, u: np.ndarray, h: np.ndarray) -> np.ndarray:
    """The h-function is quadratic between nodes, so its inverse has a closed form."""
    areas, v = _integrals(nodes, values), np.empty(len(u))
    for point in range(len(u)):
        (i, s), j = _locate(nodes, u[point]), 0
        goal = h[point] * _between(areas, i, s, len(nodes) - 1)
        for k in range(1, len(nodes) - 1):
            j += _between(areas, i, s, k) < goal
        left, rest = _between(values, i, s, j), goal - _between(areas, i, s, j)
        slope = (_between(values, i, s, j + 1) - left) / (nodes[j + 1] - nodes[j])
        v[point] = nodes[j] + 2 * rest / (left + sqrt(max(left**2 + 2 * slope * rest, 0.0)))
    return v
