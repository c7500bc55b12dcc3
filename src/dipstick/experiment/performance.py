"""The usual performance measures of any simulation, from its estimates and standard errors."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from dipstick.experiment import measures
from dipstick.experiment.measures import Measure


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
    spread = np.sqrt(measures.monte_carlo_variance(q).value)
    empirical = Measure(spread, spread / np.sqrt(2 * (count - 1)))
    claimed = measures.mean(se**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        model = Measure(np.sqrt(claimed.value), claimed.mcse / (2 * np.sqrt(claimed.value)))
        ratio = model.value / spread
        ratio_mcse = ratio * np.hypot(model.mcse / model.value, empirical.mcse / spread)
    rows = {
        "bias": measures.bias(q, truth),
        "empirical_se": empirical,
        "mse": measures.mean((q - truth) ** 2),
        "model_se": model,
        "relative_error_model_se": Measure(ratio - 1, ratio_mcse).times(100),
        "coverage": measures.coverage(lower, upper, truth),
        "bias_eliminated_coverage": measures.bias_eliminated_coverage(lower, upper, q),
        "power": measures.proportion(np.abs(q) >= half_width),
    }
    return pd.DataFrame([(k, *v) for k, v in rows.items()], columns=["measure", "value", "mcse"])
