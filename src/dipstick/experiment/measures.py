"""Performance measures of a simulation, each with its Monte Carlo standard error.

Every function takes one value per replication. The definitions are those of Morris, White and
Crowther (2019); `monte_carlo_variance` and `ratio_bias` have errors that allow for heavy tails.
What too few replications cannot give is NaN. Shares and ratios are not in percent.
"""

from math import nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Measure(NamedTuple):
    value: float
    mcse: float

    def times(self, factor: float) -> "Measure":
        return Measure(self.value * factor, self.mcse * abs(factor))


def _floats(values: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(values, dtype=float)


def _variance(values: NDArray[np.float64]) -> float:
    # Measured from the first value, so that equal values give exactly zero.
    return float((values - values[0]).var(ddof=1)) if len(values) > 1 else nan


def mean(values: ArrayLike) -> Measure:
    """The mean of any quantity over R replications, with error s/√R."""
    values = _floats(values)
    if not len(values):
        return Measure(nan, nan)
    return Measure(float(values.mean()), sqrt(_variance(values) / len(values)))


def proportion(events: ArrayLike) -> Measure:
    """The share p of replications in which something happened, with error √(p(1 − p)/R)."""
    events = _floats(events)
    p = mean(events).value
    return Measure(p, sqrt(p * (1 - p) / len(events)) if len(events) > 1 else nan)


def bias(estimates: ArrayLike, truth: ArrayLike) -> Measure:
    return mean(_floats(estimates) - _floats(truth))


def relative_bias(estimates: ArrayLike, truth: float) -> Measure:
    """Bias over the true value; NaN when that is zero."""
    return bias(estimates, truth).times(1 / truth if truth else nan)


def monte_carlo_variance(estimates: ArrayLike) -> Measure:
    """The variance s² of the estimates.

    Var(s²) = (μ₄ − σ⁴(R − 3)/(R − 1))/R for any distribution. A few replications understate μ₄,
    so the error is never taken below its value for normal estimates, s²√(2/(R − 1)).
    """
    estimates = _floats(estimates)
    variance = _variance(estimates)
    if not variance > 0:
        return Measure(variance, variance)
    count = len(estimates)
    kurtosis = max(float(np.mean(_standardised_squares(estimates) ** 2)), 3.0)
    return Measure(variance, variance * sqrt((kurtosis - (count - 3) / (count - 1)) / count))


def ratio_bias(estimates: ArrayLike, variances: ArrayLike) -> Measure:
    """The mean estimated variance over the Monte Carlo variance; 1 is unbiased.

    The error is the delta method's, with the covariance of the two: a replication that lands far
    out tends to report a large variance too. It is never taken below the normal-theory error,
    which has kurtosis 3 and no covariance.
    """
    estimates, variances = _floats(estimates), _floats(variances)
    claimed, actual = mean(variances), monte_carlo_variance(estimates)
    if not actual.value > 0:
        return Measure(nan, nan)
    count, ratio = len(estimates), claimed.value / actual.value
    numerator = (claimed.mcse / actual.value) ** 2
    covariance = np.cov(variances / actual.value, _standardised_squares(estimates))[0, 1] / count
    delta = numerator + (ratio * actual.mcse / actual.value) ** 2 - 2 * ratio * covariance
    normal = numerator + ratio**2 * 2 / (count - 1)
    return Measure(ratio, sqrt(max(delta, normal)))


def _standardised_squares(values: NDArray[np.float64]) -> NDArray[np.float64]:
    squares = (values - values.mean()) ** 2
    return squares / squares.mean()


def coverage(lower: ArrayLike, upper: ArrayLike, truth: ArrayLike) -> Measure:
    """The share of intervals that hold the truth, limits included."""
    return proportion((_floats(lower) <= _floats(truth)) & (_floats(truth) <= _floats(upper)))


def bias_eliminated_coverage(lower: ArrayLike, upper: ArrayLike, estimates: ArrayLike) -> Measure:
    """Coverage of the mean estimate: what the intervals would reach if there were no bias."""
    return coverage(lower, upper, mean(estimates).value)
