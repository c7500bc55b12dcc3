"""The combining rules: from m estimates and their variances to one variance and interval.

With q̄ the mean estimate, b the variance between copies, ū the mean variance within them, and
r = k/n the size of a copy relative to the original:

    tp      r ū + b/m            t on (m − 1)(1 + m r ū / b)² df      Reiter (2003)
    ts      ū (r + 1/m)          normal                               Raab, Nowok and Dibben (2016)
    ts_ppd  ū (r + (1 + r)/m)    normal                               Raab, Nowok and Dibben (2016)
    naive   ū                    normal
    tf      (1 + 1/m) b − ū      t on (m − 1)(1 − ū/((1 + 1/m) b))²   Raghunathan, Reiter and Rubin
                                                                      (2003)

The ū that T_f subtracts is the sampling noise inside b, so it belongs to k rows and is not
rescaled. Where T_f is not positive, r ū takes its place (Reiter 2002), with a normal interval.
In a survey ū rests on few clusters, so no rule gets more degrees of freedom than the design has.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from dipstick.formulas.analysis import RULES
from dipstick.models.arrays import Floats

USES_BETWEEN_VARIANCE = ("tp", "tf")
LEAST_DENOMINATOR = 20  # with fewer degrees of freedom, a joint test has hardly any power


@dataclass(frozen=True)
class Interval:
    """What a rule gives, in the broadcast shape of its inputs."""

    variance: Floats
    df: Floats
    lower: Floats
    upper: Floats
    p_value: Floats
    substituted: NDArray[np.bool_]  # where T_f was not positive

    @property
    def std_error(self) -> Floats:
        return np.sqrt(self.variance)


@dataclass(frozen=True)
class JointTest:
    """An F test. With infinite `df_denominator`, `statistic` × `df_numerator` is χ²."""

    terms: tuple[str, ...]
    statistic: float
    df_numerator: float
    df_denominator: float
    p_value: float
    support: str | None = None


def check_rule(rule: str, level: float) -> None:
    if rule not in RULES:
        raise ValueError(f"There is no rule {rule!r}. Choose from {', '.join(RULES)}.")
    if not 0 < level < 1:
        raise ValueError(f"The level must lie between 0 and 1, such as 0.95, but it is {level}.")


def summarise(estimates: ArrayLike, variances: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """(q̄, ū, b) over the first axis, which holds the copies. One copy has no b: it is NaN."""
    q = np.asarray(estimates, dtype=float)
    # Measured from the first copy, so that equal estimates give b = 0 exactly.
    b = (q - q[0]).var(axis=0, ddof=1) if len(q) > 1 else np.full(q.shape[1:], np.nan)
    return q.mean(axis=0), np.asarray(variances, dtype=float).mean(axis=0), b


def apply_rule(
    rule: str,
    qbar: ArrayLike,
    ubar: ArrayLike,
    b: ArrayLike,
    m: ArrayLike,
    *,
    level: float = 0.95,
    size_ratio: ArrayLike = 1.0,
    design_df: ArrayLike = np.inf,
) -> Interval:
    """Apply a rule elementwise; `size_ratio` is k/n. The p-value is two-sided, against zero."""
    check_rule(rule, level)
    qbar, ubar, b, m, r = np.broadcast_arrays(
        *(np.asarray(x, dtype=float) for x in (qbar, ubar, b, m, size_ratio))
    )
    if rule in USES_BETWEEN_VARIANCE and (m < 2).any():
        raise ValueError(
            f"The rule {rule} needs at least two copies, to see how much they differ. Ask for "
            "more copies, or use the rule ts, which does not count privacy noise."
        )
    df = np.full(qbar.shape, np.inf)
    substituted = np.zeros(qbar.shape, dtype=bool)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if rule == "tp":
            variance = r * ubar + b / m
            df = np.where(b == 0, np.inf, (m - 1) * (1 + m * r * ubar / b) ** 2)
        elif rule == "tf":
            between = (1 + 1 / m) * b
            substituted = between <= ubar
            variance = np.where(substituted, r * ubar, between - ubar)
            df = np.where(substituted, np.inf, (m - 1) * (1 - ubar / between) ** 2)
        elif rule == "ts":
            variance = ubar * (r + 1 / m)
        elif rule == "ts_ppd":
            variance = ubar * (r + (1 + r) / m)
        else:
            variance = ubar.copy()
        df, std_error = np.minimum(df, design_df), np.sqrt(variance)
        half_width = special.stdtrit(df, (1 + level) / 2) * std_error
        p_value = 2 * special.stdtr(df, -np.abs(qbar) / std_error)
    return Interval(variance, df, qbar - half_width, qbar + half_width, p_value, substituted)


def replicate_interval(
    estimates: Floats, variances: Floats, df: int, level: float = 0.95
) -> Interval:
    """A weighted table needs no rule: its replicates give the whole variance."""
    return apply_rule("naive", estimates, variances, 0, 1, level=level, design_df=df)


def share_limits(
    share: Floats, sampling: Floats, variance: Floats, size: Floats, quantile: Floats
) -> tuple[Floats, Floats]:
    """The p for which (share − p)² ≤ quantile²·(p(1 − p)/n + b), within 0 and 1.

    This is Wilson's interval, widened by b, the `variance` that is not from `sampling`. n is the
    size that gives that sampling variance; a share of 0 or 1 has none, and takes `size`.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        pull = quantile**2 * np.where(sampling > 1e-20, sampling / (share * (1 - share)), 1 / size)
        noise = quantile**2 * (variance - sampling)
        half = np.sqrt(pull**2 / 4 + pull * share * (1 - share) + noise * (1 + pull))
        lower, upper = ((share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
    return np.clip(lower, 0, share), np.clip(upper, share, 1)


def replicate_test(
    terms: tuple[str, ...], estimates: Floats, covariance: Floats, df: int
) -> JointTest:
    """Hotelling's test, whose denominator has df − p + 1 degrees of freedom for p terms."""
    if len(terms) > (most := df + 1 - LEAST_DENOMINATOR):
        raise ValueError(
            f"{len(terms)} terms are too many to test together with {df + 1} replicates, which "
            f"allow {most}. Test fewer terms, or merge levels."
        )
    return joint_test(terms, estimates, covariance, "naive", 1, df)


def joint_test(
    terms: tuple[str, ...],
    estimates: Floats,
    within: Floats,
    rule: str,
    size_ratio: float,
    design_df: float = np.inf,
) -> JointTest:
    """That terms are all zero, from their estimates (copies × terms) and mean covariance.

    For the rules that scale ū it is Wald's χ². For T_p, B cannot be inverted with fewer copies than
    terms, so the statistic is Reiter's (2005): with U = Ū k/n, A = U⁻¹B/m and p terms,

        F = q̄′U⁻¹q̄ / (p + tr A).

    Reiter's reference distribution assumes that synthesis inflates every term's variance by the
    same factor. Privacy noise does not: it weighs most on rare levels. So both degrees of freedom
    are Satterthwaite's, with tr A² estimated as Huynh and Feldt (1976) do. For one term this is
    T_p's own t test.

    With d degrees of freedom in a survey's design, U is itself noisy, as in Hotelling's T². So F is
    multiplied by (d − p + 1)/d, and its denominator has at most d − p + 1 degrees of freedom.
    """
    if rule == "tf":
        raise ValueError("There is no joint test for the rule tf. Test each term by itself.")
    m, p = estimates.shape
    scale = size_ratio
    if rule != "tp":
        scale = float(apply_rule(rule, 0, 1, 0, m, size_ratio=size_ratio).variance)
    try:
        whitened = np.linalg.solve(np.linalg.cholesky(scale * within), estimates.T).T
    except np.linalg.LinAlgError:
        raise ValueError("These terms cannot be tested: their covariance is singular.") from None
    qbar = whitened.mean(axis=0)
    trace, df1, df2 = 0.0, float(p), np.inf
    if rule == "tp" and np.ptp(estimates, axis=0).any():
        between = np.atleast_2d(np.cov(whitened, rowvar=False)) / m
        trace = float(np.trace(between))
        squares = trace**2 / _dimensions(trace**2 / np.sum(between**2), m - 1, p)
        df1 = (p + trace) ** 2 / (p + 2 * trace + squares)
        df2 = (m - 1) * (p + trace) ** 2 / squares
    statistic = float(qbar @ qbar) / (p + trace)
    if p > design_df:
        raise ValueError(
            f"{p} terms cannot be tested together on a design with {design_df:g} degrees of "
            "freedom. Test fewer terms."
        )
    if design_df < np.inf:
        spare = design_df - p + 1
        statistic, df2 = statistic * spare / design_df, min(df2, spare)
    if df2 > 1e9:
        p_value = special.chdtrc(df1, df1 * statistic)
    else:
        p_value = special.fdtrc(df1, df2, statistic)
    return JointTest(terms, statistic, float(df1), float(df2), float(p_value))


def _dimensions(observed: float, df: int, p: int) -> float:
    """(tr A)²/tr A², the number of directions that the noise fills, less its small-sample bias."""
    if df == 1:  # two copies show one direction, whatever the truth: assume the worst
        return 1.0
    return float(np.clip(((df + 1) * observed - 2) / max(df - observed, 1e-12), 1, p))
