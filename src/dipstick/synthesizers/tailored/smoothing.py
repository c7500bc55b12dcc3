"""From a noisy histogram to counts that are positive, and that thin out plausibly in the tails.

The far tail lies below the noise, so its shape is an assumption: the log density goes on in a
straight line along an axis that is logarithmic far from the centre, which is a power law.
"""

import numpy as np
from scipy import ndimage

from dipstick.analyses.arrays import Floats

SHOULDER, FAR = 1.2, 2.3
"""Positions on the axis: about 1.5 and 5 times the column's scale from its centre."""
FREE, RISING, STRAIGHT = 10.0, 1.0, 0.4
"""How much the log density may bend: in general, upward beyond the shoulder, and far out."""


def smoothed(noisy: Floats, noise: float, positions: Floats, widths: Floats) -> Floats:
    """The smooth curve where the noise drowns a count, and the count itself where it does not."""
    nearby = ndimage.uniform_filter1d(noisy, 5, mode="constant")
    excess = noisy - 2 * ndimage.median_filter(noisy, 5, mode="nearest").clip(0)
    # The curve need not follow roughness that is real, nor a spike.
    variances = noise**2 + (0.1 * nearby) ** 2 + (0.5 * excess * (excess > 4 * noise)) ** 2
    gaps = np.diff(positions)
    slopes = np.diff(np.eye(len(noisy)), axis=0) / gaps[:, None]
    bends = np.diff(slopes, axis=0) / np.sqrt((gaps[1:] + gaps[:-1]) / 2)[:, None]
    distance = np.abs(positions[1:-1])
    shape = -1.2 * positions**2 / np.sqrt(1 + positions**2 / 4)
    density = shape + np.log(max(noisy.sum(), noise) / (widths @ np.exp(shape)))
    for _ in range(3):
        rising = (bends @ density > 0) & (distance > SHOULDER)
        stiff = bends / np.select([distance > FAR, rising], [STRAIGHT, RISING], FREE)[:, None]
        density = _penalised_fit(noisy, variances, widths, stiff.T @ stiff, density)
    curve = widths * np.exp(density)
    signal = np.maximum(curve, nearby - noise) / (2 * noise)
    trust = np.where(np.abs(noisy - curve) > 4 * noise, 1, 1 - 1 / (1 + signal**4))
    return np.maximum(curve + trust * (noisy - curve), np.minimum(0.02 * curve, 0.1 * noise))


def _penalised_fit(
    noisy: Floats, variances: Floats, widths: Floats, penalty: Floats, density: Floats
) -> Floats:
    """Minimise Σ (noisy − widths·exp(density))²/variances + density′·penalty·density."""

    def loss(density: Floats) -> float:
        fitted = widths * np.exp(np.minimum(density, 50))
        return float(np.sum((noisy - fitted) ** 2 / variances) + density @ penalty @ density)

    current = loss(density)
    for _ in range(50):
        fitted = widths * np.exp(density)
        gradient = fitted * (fitted - noisy) / variances + penalty @ density
        curvature = fitted * np.maximum(fitted, 2 * fitted - noisy) / variances + 1e-6
        step = np.linalg.solve(penalty + np.diag(curvature), gradient)
        trials = ((loss(density - size * step), size) for size in 0.5 ** np.arange(14))
        lower, size = next((trial for trial in trials if trial[0] < current), (current, 0))
        density, gain, current = density - size * step, current - lower, lower
        if gain < 0.01:
            break
    return density


def adding_up(counts: Floats, rows: float, noise: float) -> Floats:
    """Shares that sum to 1. The gap to `rows` is spread over the bins whose noise made it."""
    for _ in range(3):
        filled = counts**2 / (counts**2 + 4 * noise**2)
        counts = np.maximum(
            counts + (rows - counts.sum()) * filled / (filled.sum() + 1), counts / 5
        )
    return counts / counts.sum()
