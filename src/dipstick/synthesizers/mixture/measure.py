"""The engine of `mixture`: means, covariances and k-means in each class, all with noise.

Inside the table, a row is its component followed by its residual from that component's mean. A
component starts as a whole class. docs/disparity.md says how the constants were chosen.
"""

import math

import numpy as np

from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.synthesizers.mixture import Mixture
from dipstick.synthesizers.mixture.generate import (
    Components,
    Cosines,
    class_roots,
    shrunk_means,
    spectrum,
)
from dipstick.synthesizers.protocol import Domain, each_table

# Shares of μ². A covariance is measured before the classes are split, and again after.
COUNTS, CENTRE, MEANS, COVARIANCE, ROUND, OWN, RADIUS = 0.04, 0.02, 0.4, 0.12, 0.04, 0.1, 0.002
UNSPLIT = 0.35
"""The covariance's share if no class is large enough to split."""
ROUNDS, MOST_COMPONENTS, SPLIT_AXES, OWN_AXES = 4, 16, 20, 60
COMPONENT_ROWS = 300
"""A class gets a component for every so many rows, divided by μ."""
REACH = 0.9
"""Vectors are cut to this share of their mean length."""
STEP_VARIANCE = 0.1
"""The prior variance of a component's move in a round, as a share of the common variance."""


def _moments(
    table: PrivateTable, sizes: np.ndarray, size: int, radius: float, share: float, power: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean vector or mean square, and its noise. With one size, all are one group."""
    total = table.grouped(
        lambda rows: rows[:, 0].astype(int) % len(sizes),
        lambda rows: rows[:, 1:] / radius,
        len(sizes),
        size,
        squared=power == 2,
    )
    sums, noise = total.noisy(share)
    if power == 2:
        sums, noise = (sums + sums.swapaxes(1, 2)) / 2, noise / math.sqrt(2)
    return (sums.T * radius**power / sizes).T, noise * radius**power / sizes


def _less(table: PrivateTable, means: np.ndarray) -> PrivateTable:
    offsets = np.pad(means, [(0, 0), (1, 0)]).astype(np.float32)
    return table.map(lambda rows: rows - offsets[rows[:, 0].astype(int)])


def _nearest(
    table: PrivateTable, classes: np.ndarray, centres: np.ndarray, axes: np.ndarray
) -> PrivateTable:
    """Each row with the nearest component of its class, along these axes, in place of the class."""
    seen = (centres @ axes @ axes.T).astype(np.float32)

    def assigned(rows: np.ndarray) -> np.ndarray:
        distances = (seen**2).sum(1) - 2 * rows[:, 1:] @ seen.T
        nearest = np.where(classes == rows[:, :1], distances, np.inf).argmin(1)
        return np.column_stack([nearest.astype(np.float32), rows[:, 1:]])

    return _less(table.map(assigned), centres)


def _counts(table: PrivateTable, size: int, share: float) -> np.ndarray:
    return table.counts(lambda rows: rows[:, 0].astype(int), size).noisy(share).values.clip(1)


def model(
    method: Mixture, table: PrivateTable, domain: Domain, epsilon: float, rng: np.random.Generator
) -> Components:
    cosines, labels = Cosines(domain, method.height), domain[-1].levels
    size, longest = len(cosines.basis), math.sqrt(len(domain)) / 2
    table = table.map(lambda rows: np.column_stack([rows[:, -1], cosines.encode(rows[:, :-1])]))
    counts = _counts(table, labels, COUNTS)
    everyone = counts.sum(keepdims=True)

    def radius_of(residuals: PrivateTable) -> float:
        lengths = residuals.sums(lambda r: np.linalg.norm(r[:, 1:], axis=1)[:, None] / longest, 1)
        mean = lengths.noisy(RADIUS).values[0] / everyone[0]
        return REACH * longest * float(np.clip(mean, 0.01, 1))

    def common(residuals: PrivateTable, share: float) -> tuple[np.ndarray, np.ndarray, int]:
        (covariance,), (noise,) = _moments(
            residuals, everyone, size, radius_of(residuals), share, 2
        )
        return spectrum(covariance, noise)

    centre, _ = _moments(table, everyone, size, longest, CENTRE)
    centred = _less(table, centre.repeat(labels, 0))
    radius = radius_of(centred)
    seen, noise = _moments(centred, counts, size, radius, MEANS)
    means = shrunk_means(seen, noise**2)
    residuals = _less(centred, means)
    parts = (counts / table.noise(1) / COMPONENT_ROWS).clip(1, MOST_COMPONENTS).astype(int)
    variances, axes, clear = common(residuals, COVARIANCE if parts.max() > 1 else UNSPLIT)
    classes, sizes = np.arange(labels).repeat(parts), counts
    offsets = np.zeros((len(classes), size))
    if parts.max() > 1:
        prior, radius = STEP_VARIANCE * variances, radius_of(residuals)
        offsets = rng.normal(0, np.sqrt(prior), offsets.shape) * (parts[classes, None] > 1) @ axes.T
        for _ in range(ROUNDS):
            split = _nearest(residuals, classes, offsets, axes[:, :SPLIT_AXES])
            sizes = _counts(split, len(classes), 0.1 * ROUND)
            sizes *= (counts / np.bincount(classes, sizes))[classes]
            moves, noise = _moments(split, sizes, size, radius, 0.9 * ROUND)
            step = moves @ axes * prior / (prior + noise[:, None] ** 2) @ axes.T
            offsets += step
        residuals = _less(split, step)
        variances, axes, clear = common(residuals, table.left - OWN - 2 * RADIUS)

    # Half-whitened, the leading axes share a vector's length more evenly than they stand.
    own = min(max(clear, 1), OWN_AXES)
    scales = variances[:own] ** 0.25
    leading = residuals.map(
        lambda rows: np.column_stack(
            [classes[rows[:, 0].astype(int)], rows[:, 1:] @ axes[:, :own] / scales]
        )
    )
    radius = radius_of(leading)
    covariances, noise = _moments(leading, counts, own, radius, table.left, 2)
    unit = np.outer(scales, scales)
    roots = np.tile(np.eye(size), (labels, 1, 1))
    roots[:, :own, :own] = class_roots(covariances / unit, noise[:, None, None] / unit)
    roots = (axes * np.sqrt(variances) @ roots).swapaxes(1, 2)
    means = centre + means[classes] + offsets
    return Components(cosines, classes, sizes, means, roots, table.noise(COUNTS), epsilon)


@each_table
def fit(
    method: Mixture, rows: np.ndarray, domain: Domain, share: Budget, noise: Noise
) -> Components:
    return model(method, PrivateTable(rows, share, noise), domain, share.epsilon, noise.rng)
