"""What a family provides, how its fit fails, and the numerics that families share.

A model is solved on whitened rows: the predictors have been rotated to uncorrelated columns with
a mean square of 1, and the weights, if any, have a mean of 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeVar

import numpy as np

from dipstick.models.arrays import Arrays, Flags, Floats, gram

SHOWN = 6
MAX_ITERATIONS = 100
TOLERANCE = 1e-7
VANISHING = 1e-11  # of the information that a direction typically has
FAR = 30  # in the linear predictor, for one standard deviation of a predictor


class FitError(ValueError):
    """This table gives the model no finite, unique estimates."""


def listed(names: Iterable[object]) -> str:
    texts = list(map(str, names))
    return ", ".join(texts[:SHOWN]) + (" and others" if texts[SHOWN:] else "")


class Solution(ABC):
    """A model at given parameters, on the reference rows that it is fitted to.

    The parameters are the coefficients, then any thresholds, then any nuisance parameters.
    """

    parameters: Floats
    information: Floats
    """Minus the derivative of the reference rows' weighted sum of scores."""
    notes: Sequence[str] = ()

    @abstractmethod
    def scores(self, rows: Arrays) -> Floats:
        """Rows × parameters, for any rows: each from itself and the reference, with no weight."""

    def information_rows(self, rows: Arrays) -> Floats:
        """Rows × parameters R, where the weighted R′R is the information, or near it."""
        return self.scores(rows)

    def bread(self) -> Floats:
        """The outer part of the sandwich covariance."""
        return np.linalg.inv(self.information).astype(float)

    def covariance(self) -> Floats:
        """Under the model, for unweighted rows."""
        return self.bread()

    def dispersion(self) -> float:
        """Pearson's statistic over its degrees of freedom, where the model has one."""
        return np.nan

    def nuisance(self) -> dict[str, float]:
        return {}


class Likelihood(Solution):
    """A solution that Newton's method can improve."""

    value: float
    """The weighted log likelihood."""

    @abstractmethod
    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient and the information."""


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
    unbounded = "an estimate is infinite, because of {terms}"

    def allows(self, y: Floats) -> Flags:
        """Which values of the outcome the family can have."""
        return np.ones(len(y), dtype=bool)

    def check(self, rows: Arrays) -> None:  # noqa: B027
        """Raise a FitError if the outcome alone shows that there is no fit."""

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

    def predict(
        self, estimates: Floats, rows: Arrays, link: bool
    ) -> tuple[list[str], Floats, Floats]:
        """Labels for k predictions, their values (rows × k) and gradients (rows × k × terms)."""
        linear = rows.linear(estimates)
        values, slope = (linear, np.ones_like(linear)) if link else self.inverse_link(linear)
        return [""], values[:, None], (rows.x * slope[:, None])[:, None]


class Unbounded(Exception):
    """Carries the direction in which the likelihood rises for ever."""


Point = TypeVar("Point", bound=Likelihood)


def newton(at: Callable[[Floats], Point], start: Floats, typical: float) -> Point:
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
    raise FitError("the fit does not converge. Look for extreme values, or use fewer terms.")


def level_shares(rows: Arrays) -> Floats:
    """The weighted share of each level of the outcome."""
    totals = np.bincount(rows.y.astype(np.intp), rows.weights, len(rows.levels))
    return totals / totals.sum()


def check_levels(rows: Arrays) -> None:
    if len(rows.levels) < 2:
        raise FitError("the outcome has the same level in every row.")
    for level, share in zip(rows.levels, level_shares(rows), strict=True):
        if not share:
            raise FitError(
                f"the outcome's level {level!r} is empty, so an estimate is infinite. Merge it "
                "with another."
            )


Cumulant = Callable[[Floats], tuple[Floats, Floats, Floats]]
"""b(η) and its first two derivatives, which are the outcome's mean and variance."""


class Canonical(Likelihood):
    def __init__(self, cumulant: Cumulant, rows: Arrays, parameters: Floats) -> None:
        self._cumulant, self._rows, self.parameters = cumulant, rows, parameters
        linear = rows.linear(parameters)
        normaliser, self._mean, variance = cumulant(linear)
        self._variance = np.maximum(variance, 1e-300)
        self.value = float(np.sum(rows.prior * (rows.y * linear - normaliser)))

    def derivatives(self) -> tuple[Floats, Floats]:
        rows = self._rows
        gradient = rows.x.T @ (rows.prior * (rows.y - self._mean))
        return gradient, gram(rows.x, rows.prior * self._variance)

    def scores(self, rows: Arrays) -> Floats:
        _, mean, _ = self._cumulant(rows.linear(self.parameters))
        return rows.x * (rows.y - mean)[:, None]

    def information_rows(self, rows: Arrays) -> Floats:
        _, _, variance = self._cumulant(rows.linear(self.parameters))
        return rows.x * np.sqrt(variance)[:, None]

    def dispersion(self) -> float:
        rows = self._rows
        pearson = np.sum(rows.prior * (rows.y - self._mean) ** 2 / self._variance)
        return float(pearson) / (len(rows.y) - len(self.parameters))


def first_guess(rows: Arrays, link: Callable[[Floats], Floats], typical: float) -> Floats:
    """Least squares on the link's scale, with each outcome moved halfway to the mean."""
    target = link((rows.y + typical) / 2) - (0 if rows.offset is None else rows.offset)
    return rows.x.T @ (rows.prior * target) / len(target)
