"""Linear, logistic and Poisson regression on arrays, quick enough to run thousands of times.

The predictors are first rotated to orthonormal columns. That shows which coefficients the data
can tell apart, keeps badly scaled predictors accurate, and gives separation one scale-free sign:
a direction in which the information vanishes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from dipstick.analyses.arrays import Floats

FAMILIES = ("gaussian", "binomial", "poisson")
MAX_ITERATIONS = 100
BLOCK_ROWS = 4096  # a block of predictors stays in the processor's cache


class FitError(ValueError):
    """This table gives the model no finite, unique estimates."""


@dataclass(frozen=True)
class Fit:
    estimates: Floats
    covariance: Floats
    dispersion: float  # Pearson's statistic over its degrees of freedom

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.covariance)


def check_family(family: str) -> None:
    if family not in FAMILIES:
        raise ValueError(f"There is no family {family!r}. Choose from {', '.join(FAMILIES)}.")


def fit(
    x: Floats,
    y: Floats,
    family: str = "gaussian",
    *,
    offset: Floats | None = None,
    weights: Floats | None = None,
    robust: bool = False,
    terms: Sequence[str] | None = None,
    allow_aliased: bool = False,
) -> Fit:
    """Maximum likelihood with the canonical link, on finite `x` (rows × terms) and `y`.

    `robust` gives the sandwich covariance, times n/(n − p) (HC1). `weights` are sampling weights:
    their scale does not matter, and they imply `robust`. A coefficient that the data do not
    determine is a FitError, or NaN if `allow_aliased`. `terms` name the columns in messages.
    """
    check_family(family)
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    names = np.array(terms if terms is not None else [f"column {j}" for j in range(x.shape[1])])
    _check_outcome(y, family)
    rotation, aliased, norms = _orthonormalise(x)
    residual_df = len(y) - rotation.shape[1]
    if residual_df < 1:
        raise FitError(f"{len(y)} rows are too few for {x.shape[1]} terms. Use fewer terms.")
    if aliased.all() or (aliased.any() and not allow_aliased):
        raise FitError(
            f"{_listed(names[aliased])} cannot be estimated: a level is absent, or predictors "
            "are constant or collinear. Merge rare levels, or drop the term."
        )
    z = (rotation.T @ x.T).T  # column-major, which the products below are quickest on
    shift = 0.0 if offset is None else offset
    prior = 1.0 if weights is None else weights / weights.mean()
    spread: Floats | float
    if family == "gaussian":
        information = z.T @ z if weights is None else _gram(z, prior)
        coefficients = np.linalg.solve(information, z.T @ (prior * (y - shift)))
        residuals, spread = y - shift - z @ coefficients, 1.0
    else:
        try:
            coefficients, information, mean, spread = _newton(z, y, family, shift, prior)
        except _Separated as error:
            pull = np.abs(rotation @ error.args[0]) * norms
            cause = "predicted perfectly" if family == "binomial" else "predicted to be zero"
            raise FitError(
                f"the fit separates: the outcome is {cause} in some rows by "
                f"{_listed(names[pull > 0.1 * pull.max()])}, so an estimate is infinite. "
                "Merge rare levels, or drop the predictor."
            ) from None
        residuals = y - mean
    dispersion = float(np.sum(prior * residuals**2 / spread)) / residual_df
    inner = np.linalg.inv(information)
    if robust or weights is not None:
        inner = inner @ _gram(z, (prior * residuals) ** 2) @ inner * len(y) / residual_df
    elif family == "gaussian":
        inner *= dispersion
    rotation[aliased] = np.nan
    return Fit(rotation @ coefficients, rotation @ inner @ rotation.T, dispersion)


def _check_outcome(y: Floats, family: str) -> None:
    if not len(y):
        raise FitError("there are no rows to fit.")
    if family == "binomial" and ((y != 0) & (y != 1)).any():
        raise FitError("a binomial outcome must be 0 or 1. Name the event, with --event.")
    if family == "poisson" and y.min() < 0:
        raise FitError(f"a Poisson outcome cannot be negative, but one is {y.min():g}.")
    if (family == "binomial" and y.min() == y.max()) or (family == "poisson" and not y.any()):
        raise FitError("the fit separates: the outcome is the same in every row.")


def _orthonormalise(x: Floats) -> tuple[Floats, np.ndarray, Floats]:
    """A matrix W with x W orthonormal, which coefficients are undetermined, and x's norms."""
    step = max(BLOCK_ROWS, 8 * x.shape[1])
    r = np.vstack([np.linalg.qr(x[i : i + step], mode="r") for i in range(0, len(x), step)])
    if not np.isfinite(r).all():
        raise FitError("a predictor is missing, infinite or too large to compute with.")
    norms = np.linalg.norm(r, axis=0)
    norms[norms == 0] = 1
    _, singular, directions = np.linalg.svd(r / norms, full_matrices=len(r) < x.shape[1])
    rank = int(np.sum(singular > 1e-10 * singular[0]))
    aliased = np.linalg.norm(directions[rank:], axis=0) > 1e-7
    return directions[:rank].T / singular[:rank] / norms[:, None], aliased, norms


class _Separated(Exception):
    """Carries the direction in which the likelihood rises for ever."""


def _newton(
    z: Floats, y: Floats, family: str, offset: Floats | float, prior: Floats | float
) -> tuple[Floats, Floats, Floats, Floats]:
    """Coefficients, information, fitted means and their variances at the maximum."""
    binomial = family == "binomial"
    typical = y.mean()
    start = special.logit((y + typical) / 2) if binomial else np.log((y + typical) / 2)
    coefficients = z.T @ (start - offset)
    floor = 1e-11 * (typical * (1 - typical) if binomial else typical)

    def evaluate(linear: Floats) -> tuple[Floats, Floats, float]:
        with np.errstate(over="ignore", invalid="ignore"):
            if binomial:
                odds = np.exp(-np.abs(linear))
                mean, spread = np.where(linear > 0, 1, odds) / (1 + odds), odds / (1 + odds) ** 2
                cumulant = np.maximum(linear, 0) + np.log1p(odds)
            else:
                mean = spread = cumulant = np.exp(linear)
            return mean, np.maximum(spread, 1e-300), float(np.sum(prior * (y * linear - cumulant)))

    linear = z @ coefficients + offset
    mean, spread, likelihood = evaluate(linear)
    for _ in range(MAX_ITERATIONS):
        if not np.isfinite(likelihood):
            break
        information = _gram(z, prior * spread)
        values, vectors = np.linalg.eigh(information)
        if values[0] < floor:
            raise _Separated(vectors[:, 0])
        step = vectors @ (vectors.T @ (z.T @ (prior * (y - mean))) / values)
        change = z @ step
        # Under separation the likelihood settles but the predictions do not, so watch these.
        if np.abs(change).max() < 1e-7:
            return coefficients + step, information, mean, spread
        for shrink in 0.5 ** np.arange(40):
            mean, spread, proposed = evaluate(linear + shrink * change)
            if proposed >= likelihood - 1e-10 * abs(likelihood):
                break
        coefficients, linear = coefficients + shrink * step, linear + shrink * change
        likelihood = proposed
    raise FitError("the fit does not converge. Look for extreme values, or use fewer terms.")


def _gram(z: Floats, weights: Floats | float) -> Floats:
    """z′ diag(weights) z."""
    weights = np.broadcast_to(weights, len(z))
    total = np.zeros((z.shape[1], z.shape[1]))
    for i in range(0, len(z), BLOCK_ROWS):
        block = z[i : i + BLOCK_ROWS]
        total += (block.T * weights[i : i + BLOCK_ROWS]) @ block
    return total


def _listed(names: np.ndarray) -> str:
    return ", ".join(names[:6]) + (" and others" if len(names) > 6 else "")
