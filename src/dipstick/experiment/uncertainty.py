"""Monte Carlo intervals from a measure's value, standard error and replication count."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Limits = tuple[NDArray[np.float64], NDArray[np.float64]]


def binomial(percent: ArrayLike, replications: ArrayLike, level: float = 0.95) -> Limits:
    """Clopper and Pearson's exact interval, in percent. It keeps its width at 0% and 100%."""
    n = np.asarray(replications, float)
    hits = np.asarray(percent, float) * n / 100
    misses, tail = n - hits, (1 - level) / 2
    low = np.where(hits < 0.5, 0, special.betaincinv(hits, misses + 1, tail))
    high = np.where(misses < 0.5, 1, special.betaincinv(hits + 1, misses, 1 - tail))
    return 100 * low, 100 * high


def student(
    value: ArrayLike, mcse: ArrayLike, replications: ArrayLike, level: float = 0.95
) -> Limits:
    """value ± t·mcse on R − 1 degrees of freedom; NaN for one replication."""
    t = special.stdtrit(np.asarray(replications, float) - 1, (1 + level) / 2)
    value, half_width = np.asarray(value, float), t * np.asarray(mcse, float)
    return value - half_width, value + half_width


def logarithmic(
    value: ArrayLike, mcse: ArrayLike, replications: ArrayLike, level: float = 0.95
) -> Limits:
    """Student's interval for the logarithm, by the delta method: for variances and their ratios."""
    value, mcse = np.asarray(value, float), np.asarray(mcse, float)
    with np.errstate(all="ignore"):
        low, high = student(0, np.where(mcse == 0, 0, mcse / value), replications, level)
        return value * np.exp(low), value * np.exp(high)
