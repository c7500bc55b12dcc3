"""Densities that are given on a square grid of nodes, and are bilinear between them."""

from math import ceil, exp, pi, sqrt

import numpy as np

from dipstick.replicas.compiled.kernels import kernel

KERNEL_REACH = 5  # standard deviations
LARGEST_EXPONENT = 300  # of a term, which can so be squared without overflow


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
def conditional(nodes: np.ndarray, values: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    areas, h = _integrals(nodes, values), np.empty(len(u))
    for point in range(len(u)):
        (i, s), (j, t) = _locate(nodes, u[point]), _locate(nodes, v[point])
        left, right = _between(values, i, s, j), _between(values, i, s, j + 1)
        area = _between(areas, i, s, j) + (v[point] - nodes[j]) * (left + t * (right - left) / 2)
        h[point] = area / _between(areas, i, s, len(nodes) - 1)
    return h


@kernel
def quantile(nodes: np.ndarray, values: np.ndarray, u: np.ndarray, h: np.ndarray) -> np.ndarray:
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
