"""Performance measures of a simulation, each with its Monte Carlo standard error and interval.

Every measure takes one value per replication. The definitions are those of Morris, White and
Crowther (2019); `monte_carlo_variance` and `ratio_bias` have errors that allow for heavy tails.
What too few replications cannot give is NaN. Shares and ratios are not in percent.
"""

import warnings
from math import nan, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

Limits = tuple[NDArray[np.float64], NDArray[np.float64]]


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


def binomial(percent: ArrayLike, replications: ArrayLike, level: float = 0.95) -> Limits:
    """Clopper and Pearson's exact interval, in percent. It keeps its width at 0% and 100%."""
    n = _floats(replications)
    hits = _floats(percent) * n / 100
    misses, tail = n - hits, (1 - level) / 2
    low = np.where(hits < 0.5, 0, special.betaincinv(hits, misses + 1, tail))
    high = np.where(misses < 0.5, 1, special.betaincinv(hits + 1, misses, 1 - tail))
    return 100 * low, 100 * high


def student(
    value: ArrayLike, mcse: ArrayLike, replications: ArrayLike, level: float = 0.95
) -> Limits:
    """value ± t·mcse on R − 1 degrees of freedom; NaN for one replication."""
    t = special.stdtrit(_floats(replications) - 1, (1 + level) / 2)
    value, half_width = _floats(value), t * _floats(mcse)
    return value - half_width, value + half_width


def logarithmic(
    value: ArrayLike, mcse: ArrayLike, replications: ArrayLike, level: float = 0.95
) -> Limits:
    """Student's interval for the logarithm, by the delta method: for variances and their ratios."""
    value, mcse = _floats(value), _floats(mcse)
    with np.errstate(all="ignore"):
        low, high = student(0, np.where(mcse == 0, 0, mcse / value), replications, level)
        return value * np.exp(low), value * np.exp(high)


def performance(
    estimates: ArrayLike,
    std_errors: ArrayLike,
    truth: float,
    *,
    level: float = 0.95,
    df: ArrayLike = np.inf,
) -> pd.DataFrame:
    """A table of measure, value and mcse, from one estimate and standard error a replication.

    The formulas are those of Morris, White and Crowther (2019), so the errors of `empirical_se`
    and `relative_error_model_se` (in percent) assume normal estimates. Intervals and the test
    against zero use Student's t on `df`, which may differ by replication. Replications with a
    missing or infinite value are left out, and counted in a warning.
    """
    q, se, df = (np.asarray(x, dtype=float) for x in (estimates, std_errors, df))
    if q.ndim != 1 or se.shape != q.shape or df.shape not in ((), q.shape):
        raise ValueError("Give one estimate and one standard error for each replication.")
    if np.ndim(truth) or np.asarray(truth).dtype.kind not in "biuf" or not np.isfinite(truth):
        raise ValueError(
            f"The truth must be one finite number, not {truth!r}. Give the value that the "
            "simulation's estimates aim at."
        )
    if not 0 < level < 1:
        raise ValueError(f"The level must lie between 0 and 1, such as 0.95, but it is {level}.")
    if (se < 0).any() or (df <= 0).any():
        raise ValueError("Standard errors cannot be negative, and df must be positive.")
    ok = np.isfinite(q) & np.isfinite(se) & ~np.isnan(df)
    count = int(ok.sum())
    if count < 2:
        raise ValueError(f"At least two complete replications are needed, and there are {count}.")
    if count < len(q):
        warnings.warn(
            f"{len(q) - count} of {len(q)} replications are missing or infinite, and left out.",
            stacklevel=2,
        )
    half_width = (special.stdtrit(df, (1 + level) / 2) * se)[ok]
    q, se = q[ok], se[ok]
    lower, upper = q - half_width, q + half_width
    spread = np.sqrt(monte_carlo_variance(q).value)
    empirical = Measure(spread, spread / np.sqrt(2 * (count - 1)))
    claimed = mean(se**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        model = Measure(np.sqrt(claimed.value), claimed.mcse / (2 * np.sqrt(claimed.value)))
        ratio = model.value / spread
        ratio_mcse = ratio * np.hypot(model.mcse / model.value, empirical.mcse / spread)
    rows = {
        "bias": bias(q, truth),
        "empirical_se": empirical,
        "mse": mean((q - truth) ** 2),
        "model_se": model,
        "relative_error_model_se": Measure(ratio - 1, ratio_mcse).times(100),
        "coverage": coverage(lower, upper, truth),
        "bias_eliminated_coverage": bias_eliminated_coverage(lower, upper, q),
        "power": proportion(np.abs(q) >= half_width),
    }
    return pd.DataFrame([(k, *v) for k, v in rows.items()], columns=["measure", "value", "mcse"])
