"""What a family provides, how its fit fails, and the numerics that families share.

A model is solved on whitened rows: the predictors have been rotated to uncorrelated columns with
a mean square of 1, and the weights, if any, have a mean of 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from dipstick.models.arrays import Arrays, Flags, Floats, gram

MAX_ITERATIONS = 100
TOLERANCE = 1e-7
VANISHING = 1e-11  # of the information that a direction typically has
STUCK = "the fit does not converge. Look for extreme values, or use fewer terms."
FAR = 30  # in the linear predictor, for one standard deviation of a predictor

Kernel = Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]


class FitError(ValueError):
    """This table gives the model no finite, unique estimates."""


class Solution(ABC):
    """A model at given parameters, on the reference rows that it is fitted to.

    The parameters are the coefficients, then any thresholds, then any nuisance parameters.
    """

    parameters: Floats
    information: Floats
    """Minus the derivative of the reference rows' weighted sum of scores."""
    notes: Sequence[str] = ()
    nuisance: Mapping[str, float] = {}

    @abstractmethod
    def scores(self, rows: Arrays) -> Floats:
        """Rows × parameters, for any rows: each from itself and the reference, with no weight."""

    def bread(self) -> Floats:
        """The outer part of the sandwich covariance."""
        return np.linalg.inv(self.information).astype(float)

    def covariance(self) -> Floats:
        """Under the model, for unweighted rows."""
        return self.bread()

    def jumps(self, shifts: Floats) -> Floats | None:
        """How the parameters move if each of `shifts` is added to the sum of scores.

        None if they move smoothly, so that the information tells.
        """
        return None

    def dispersion(self) -> float:
        """Pearson's statistic over its degrees of freedom, where the model has one."""
        return np.nan


class Likelihood(Solution):
    """A solution that Newton's method can improve."""

    value: float
    """The weighted log likelihood."""

    @abstractmethod
    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient and the information."""


class Glm(Likelihood):
    """A likelihood in which each row enters through its linear predictor alone.

    From the outcome and that predictor, `kernel` gives each row's log likelihood, its derivative,
    and minus its second derivative.
    """

    def __init__(self, kernel: Kernel, rows: Arrays, parameters: Floats) -> None:
        self._kernel, self._rows, self.parameters = kernel, rows, parameters
        values, self._slope, curvature = kernel(rows.y, rows.linear(parameters))
        self._curvature = np.maximum(curvature, 1e-300)
        self.value = float(np.sum(rows.prior * values))

    def derivatives(self) -> tuple[Floats, Floats]:
        rows = self._rows
        return rows.x.T @ (rows.prior * self._slope), gram(rows.x, rows.prior * self._curvature)

    def scores(self, rows: Arrays) -> Floats:
        _, slope, _ = self._kernel(rows.y, rows.linear(self.parameters))
        return rows.x * slope[:, None]

    def dispersion(self) -> float:
        pearson = np.sum(self._rows.prior * self._slope**2 / self._curvature)
        return float(pearson) / (len(self._slope) - len(self.parameters))


class Prediction(NamedTuple):
    labels: list[str]
    """The outcome's levels, or one empty label."""
    values: Floats
    """Rows × labels."""
    gradient: Floats
    """Rows × labels × terms."""


class Model(ABC):
    title: str
    ratio: str = "exp(estimate)"
    """What an exponentiated coefficient is called."""
    outcome: Literal["number", "binary", "levels", "survival"] = "number"
    has_intercept = True
    """False if a baseline hazard or thresholds take the intercept's place."""
    hc1 = False
    """Whether a sandwich is scaled by n/(n − p), as is usual for GLMs, or by n/(n − 1)."""
    nuisances = 0
    """The most parameters that may follow the reported ones."""
    unbounded = "the likelihood rises for ever with {terms}"
    """The cause of an infinite estimate."""

    def allows(self, y: Floats) -> Flags:
        """Which values of the outcome the family can have."""
        return np.ones(len(y), dtype=bool)

    def check(self, rows: Arrays) -> None:
        """Raise a FitError if the outcome alone shows that there is no fit."""
        if self.outcome != "levels":
            return
        if len(rows.levels) < 2:
            raise FitError("the outcome has the same level in every row.")
        if not (shares := level_shares(rows)).all():
            raise FitError(
                f"the outcome's level {rows.levels[int(shares.argmin())]!r} is empty, so an "
                "estimate is infinite. Merge it with another."
            )

    def equations(self, rows: Arrays) -> list[str]:
        """A prefix for the terms of each vector of coefficients."""
        return [""]

    def thresholds(self, rows: Arrays) -> list[str]:
        return []

    @abstractmethod
    def solve(self, rows: Arrays, start: Floats | None) -> Solution: ...

    def choose(self, estimates: Floats, rows: Arrays) -> Floats:
        """The estimates to report, if others fit these rows, not whitened, equally well."""
        return estimates

    def inverse_link(self, linear: Floats) -> tuple[Floats, Floats]:
        """The prediction, and its derivative."""
        return linear, np.ones_like(linear)

    def predict(self, estimates: Floats, rows: Arrays) -> Prediction:
        """Each row's mean, quantile, probabilities or log hazard."""
        values, slope = self.inverse_link(rows.linear(estimates))
        return Prediction([""], values[:, None], (rows.x * slope[:, None])[:, None])


class Unbounded(Exception):
    """Carries the direction in which the likelihood rises for ever."""


def newton(at: Callable[[Floats], Likelihood], start: Floats, typical: float) -> Likelihood:
    """The maximum of a concave likelihood, whose information is `typical` in each direction."""
    with np.errstate(all="ignore"):  # a step too far gives a value that is not finite
        point, least, direction = at(start), typical, start
        for _ in range(MAX_ITERATIONS):
            if not np.isfinite(point.value):
                break
            gradient, information = point.derivatives()
            if not np.isfinite(information).all():
                break
            values, vectors = np.linalg.eigh(information)
            least, direction = values[0], vectors[:, 0]
            if least < VANISHING * typical:
                raise Unbounded(direction)
            step = vectors @ (vectors.T @ gradient / values)
            # Under separation the likelihood settles but the parameters do not, so watch these.
            if np.abs(step).max() < TOLERANCE:
                point.parameters, point.information = point.parameters + step, information
                return point
            for shrink in 0.5 ** np.arange(40):
                proposed = at(point.parameters + shrink * step)
                if np.inf > proposed.value >= point.value - 1e-10 * abs(point.value):
                    break
            else:
                break
            point = proposed
    # It may have overflowed on the way to infinity, before the information vanished.
    if least < 1e-4 * typical:
        raise Unbounded(direction)
    if np.abs(point.parameters - start).max() > FAR:
        raise Unbounded(point.parameters - start)
    raise FitError(STUCK)


def level_shares(rows: Arrays) -> Floats:
    """The weighted share of each level of the outcome."""
    totals = np.bincount(rows.y.astype(np.intp), rows.weights, len(rows.levels))
    return totals / totals.sum()


def first_guess(rows: Arrays, link: Callable[[Floats], Floats], typical: float) -> Floats:
    """Least squares on the link's scale, with each outcome moved halfway to the mean."""
    target = link((rows.y + typical) / 2) - (0 if rows.offset is None else rows.offset)
    return rows.x.T @ (rows.prior * target) / len(target)
