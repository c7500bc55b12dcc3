"""The library's parametric pair copulas, within the bounds that it searches.

Bounds at which a formula divides by zero are moved slightly inwards.
A uniform u comes as the `Logs` log u and log(1 − u), which keep both tails exact.

Student's t quantiles come from normal scores, many times faster than SciPy's. With ν degrees of
freedom, w = √(ν log(1 + t² / ν)) is close to the normal score z of t. So w / z and z / w are
smooth, and polynomials through a few exact values give them to five digits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import copysign, cos, exp, expm1, lgamma, log, log1p, pi, sqrt
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from dipstick.replicas.compiled import kernel
from dipstick.replicas.copula_shirley.pairs import Pair

GAUSSIAN, STUDENT, FRANK, CLAYTON, GUMBEL, JOE, BB1, BB6, BB7, BB8, TAWN = range(11)
LOGIT_LIMIT = 23.0  # of an inverse, which so stays 1e-10 from 0 and 1

Logs = tuple[float, float]
Values = tuple[float, float]
"""The log density and the h-function."""
WIDEST = 7.0  # |z| and |w|
TERMS = 14, 8  # in that argument, and in 1 / ν


@kernel
def _log_norm(log_x: float, log_y: float, power: float) -> float:
    """The log of (x^power + y^power)^(1 / power)."""
    return max(log_x, log_y) + log(1 + exp(-power * abs(log_x - log_y))) / power


@kernel
def _frank(theta: float, u: Logs, v: Logs) -> Values:
    x, y = theta * exp(u[0]), theta * exp(v[0])
    a, b, corner = exp(-x), exp(-y), exp(-theta)
    mix = a - corner + b * (1 - a)
    return log(theta * (1 - corner) / mix**2) - x - y, a * (1 - b) / mix


@kernel
def _bb1(theta: float, delta: float, u: Logs, v: Logs) -> Values:
    log_x, log_y = log(expm1(-theta * u[0])), log(expm1(-theta * v[0]))
    log_r = _log_norm(log_x, log_y, delta)
    r = exp(log_r)
    log_base = log(1 + r)
    log_h = (delta - 1) * (log_x - log_r) - (1 + theta) * (u[0] + log_base / theta)
    rest = (delta - 1) * (log_y - log_r) - (1 + theta) * v[0] - log_base
    return log_h + rest + log(1 + theta + theta * (delta - 1) * (1 + 1 / r)), exp(log_h)


@kernel
def _joe_generator(theta: float, u: Logs) -> tuple[float, float]:
    """φ(u) = −log(1 − (1 − u)^θ), and log(|φ′| / θ)."""
    power = theta * u[1]
    x = -log1p(-exp(power)) if power < -1e-3 else -log(-expm1(power))
    return x, x + power - u[1]


@kernel
def _joe_inverse(theta: float, r: float) -> tuple[float, float]:
    """For the inverse ψ of that generator, log(θ |ψ′|) and ψ″ / |ψ′|."""
    m = -expm1(-r)
    return (1 / theta - 1) * log(m) - r, 1 + (1 - 1 / theta) * (1 - m) / m


@kernel
def _bb6(theta: float, delta: float, u: Logs, v: Logs) -> Values:
    (x, slope_x), (y, slope_y) = _joe_generator(theta, u), _joe_generator(theta, v)
    log_x, log_y = log(x), log(y)
    log_r = _log_norm(log_x, log_y, delta)
    r = exp(log_r)
    slope, bend = _joe_inverse(theta, r)
    log_h = slope + slope_x + (delta - 1) * (log_x - log_r)
    rest = slope_y + (delta - 1) * (log_y - log_r)
    return log_h + rest + log(theta * (bend + (delta - 1) / r)), exp(log_h)


@kernel
def _bb7(theta: float, delta: float, u: Logs, v: Logs) -> Values:
    (x, slope_x), (y, slope_y) = _joe_generator(theta, u), _joe_generator(theta, v)
    log_sum = log1p(expm1(delta * x) + expm1(delta * y))
    slope, bend = _joe_inverse(theta, log_sum / delta)
    log_h = slope + slope_x + delta * x - log_sum
    return log_h + slope_y + delta * y - log_sum + log(theta * (bend + delta)), exp(log_h)


@kernel
def _bb8(theta: float, delta: float, u: Logs, v: Logs) -> Values:
    log_x, log_y = log(1 - delta + delta * exp(u[1])), log(1 - delta + delta * exp(v[1]))
    a, b, corner = exp(theta * log_x), exp(theta * log_y), (1 - delta) ** theta
    m = (max(a - corner, 0.0) + b * (1 - a)) / (1 - corner)
    shared = (1 / theta - 1) * log(m) + (theta - 1) * log_x
    rest = (theta - 1) * log_y + log(delta * (1 + (theta - 1) / m) / (1 - corner))
    return shared + rest, exp(shared) * (1 - b) / (1 - corner)


@kernel
def _tawn(psi_u: float, psi_v: float, theta: float, u: Logs, v: Logs) -> Values:
    x, y = -psi_u * u[0], -psi_v * v[0]
    log_x, log_y = log(x), log(y)
    log_r = _log_norm(log_x, log_y, theta)
    r = exp(log_r)
    a, b = psi_u * exp((theta - 1) * (log_x - log_r)), psi_v * exp((theta - 1) * (log_y - log_r))
    slope_u, slope_v = a + (1 - psi_u), b + (1 - psi_v)
    log_density = x + y - r + log(slope_u * slope_v + (theta - 1) * a * b / r)
    return log_density, exp(x + y - r + v[0]) * slope_u


@kernel
def evaluate(form: int, p: tuple[float, float, float], u: Logs, v: Logs) -> Values:
    """Any form but the two elliptical ones. Three are special cases of others."""
    if form == FRANK:
        return _frank(p[0], u, v)
    if form in (CLAYTON, BB1):
        return _bb1(p[0], p[1] if form == BB1 else 1.0, u, v)
    if form in (JOE, BB8):
        return _bb8(p[0], p[1] if form == BB8 else 1.0, u, v)
    if form == BB6:
        return _bb6(p[0], p[1], u, v)
    if form == BB7:
        return _bb7(p[0], p[1], u, v)
    return _tawn(p[0], p[1], p[2], u, v) if form == TAWN else _tawn(1.0, 1.0, p[0], u, v)


@kernel
def padded(parameters: np.ndarray) -> tuple[float, float, float]:
    """As a tuple, which costs nothing to pass. A form ignores those past its own."""
    return parameters[0], parameters[min(1, len(parameters) - 1)], parameters[-1]


@kernel
def _conditional(form: int, parameters: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    p, h = padded(parameters), np.empty(len(u))
    for i in range(len(u)):
        h[i] = evaluate(form, p, (log(u[i]), log(1 - u[i])), (log(v[i]), log(1 - v[i])))[1]
    return h


@kernel
def _quantile(form: int, parameters: np.ndarray, u: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Invert the h-function by Newton's method on logits, where it is nearly straight."""
    p, v = padded(parameters), np.empty(len(u))
    for i in range(len(u)):
        given, goal = (log(u[i]), log(1 - u[i])), log(h[i] / (1 - h[i]))
        low, high = -LOGIT_LIMIT, LOGIT_LIMIT
        logit = min(max(0.7 * (given[0] - given[1] + goal), low), high)
        for attempt in range(60):
            log_rest = -log(1 + exp(logit))
            log_density, reached = evaluate(form, p, given, (logit + log_rest, log_rest))
            low, high = (logit, high) if reached < h[i] else (low, logit)
            slope = exp(log_density + logit + 2 * log_rest) / (reached * (1 - reached))
            miss = goal - log(reached / (1 - reached))
            logit += miss / slope
            if not low <= logit <= high or attempt % 8 == 7:  # Newton's steps can leave, or cycle
                logit = (low + high) / 2
            elif abs(miss) < 1e-3:  # the step just taken leaves about the square of this
                break
        v[i] = 1 / (1 + exp(-logit))
    return v


def _interpolants() -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of w / z and of z / w, for ν ≥ 2, with both arguments scaled to ±1."""
    across, down = map(chebyshev.chebpts1, TERMS)
    size, nu = (across[:, None] + 1) * WIDEST / 2, 4 / (down + 1)
    w = np.sqrt(nu * np.log1p(stdtrit(nu, ndtr(-size)) ** 2 / nu))
    z = -ndtri(stdtr(nu, -np.sqrt(nu * np.expm1(size**2 / nu))))

    def through(ratios: np.ndarray) -> np.ndarray:
        by_nu = polynomial.polyfit(across, ratios, TERMS[0] - 1)
        return np.ascontiguousarray(polynomial.polyfit(down, by_nu.T, TERMS[1] - 1))

    return through(w / size), through(z / size)


W_OVER_Z, Z_OVER_W = _interpolants()


@kernel
def _rescaled(values: np.ndarray, nu: float, ratio: np.ndarray) -> np.ndarray:
    terms, result = np.zeros(TERMS[0]), np.empty(len(values))
    for j in range(TERMS[1] - 1, -1, -1):
        for k in range(TERMS[0]):
            terms[k] = terms[k] * (4 / nu - 1) + ratio[j, k]
    for i in range(len(values)):
        size, total = 2 * min(abs(values[i]), WIDEST) / WIDEST - 1, 0.0
        for k in range(TERMS[0] - 1, -1, -1):
            total = total * size + terms[k]
        result[i] = total * values[i]
    return result


def from_scores(z: np.ndarray, nu: float) -> np.ndarray:
    w = _rescaled(z, nu, W_OVER_Z)
    return np.copysign(np.sqrt(nu * np.expm1(w**2 / nu)), z)


def to_scores(t: np.ndarray, nu: float) -> np.ndarray:
    return _rescaled(np.copysign(np.sqrt(nu * np.log1p(t**2 / nu)), t), nu, Z_OVER_W)


@kernel
def student_likelihood(
    rho: float, nu: float, z_u: np.ndarray, z_v: np.ndarray, weights: np.ndarray
) -> float:
    """Of the t copula, at these normal scores."""
    w_u, w_v = _rescaled(z_u, nu, W_OVER_Z), _rescaled(z_v, nu, W_OVER_Z)
    constant = lgamma(nu / 2 + 1) + lgamma(nu / 2) - 2 * lgamma((nu + 1) / 2) - log(1 - rho**2) / 2
    total = 0.0
    for i in range(len(weights)):
        a, b = w_u[i] ** 2 / nu, w_v[i] ** 2 / nu
        xx, yy = exp(a) - 1, exp(b) - 1
        xy = copysign(sqrt(xx * yy), z_u[i] * z_v[i])
        joint = log(1 + (xx + yy - 2 * rho * xy) / (1 - rho**2))
        total += weights[i] * (constant + (nu + 1) / 2 * (a + b) - (nu + 2) / 2 * joint)
    return total


Flips = tuple[bool, bool]
"""Whether u, and whether v, is replaced by one minus itself."""


class Family(NamedTuple):
    form: int
    lower: Sequence[float]
    upper: Sequence[float]
    start: Callable[[float], Sequence[float]]
    """A first guess from g = 1 / (1 − |τ|), the Gumbel parameter that has Kendall's τ."""
    symmetric: bool = False
    """Whether flipping both u and v changes nothing."""


def _rho(g: float) -> float:
    return cos(pi / (2 * g))


# Student's second parameter is 1 / ν, in which the likelihood is nearer to a quadratic.
FAMILIES = {
    "gaussian": Family(GAUSSIAN, [-0.9999], [0.9999], lambda g: [_rho(g)], True),
    "student": Family(STUDENT, [-0.9999, 0.02], [0.9999, 0.5], lambda g: [_rho(g), 0.1], True),
    "frank": Family(FRANK, [0.01], [35], lambda g: [4 * g - 2 - 2 / g], True),
    "gumbel": Family(GUMBEL, [1], [50], lambda g: [g]),
    "bb1": Family(BB1, [1e-4, 1], [7, 7], lambda g: [0.5 * (g - 1) / g, 0.8 * g + 0.2]),
    "bb8": Family(BB8, [1, 0.01], [8, 1], lambda g: [3 * g - 1.9, 0.8]),
    "bb7": Family(BB7, [1, 0.01], [6, 25], lambda g: [g, g - 1]),
    "clayton": Family(CLAYTON, [1e-4], [28], lambda g: [1.4 * (g - 1)]),
    "joe": Family(JOE, [1], [30], lambda g: [1.4 * g - 0.4]),
    "bb6": Family(BB6, [1, 1], [6, 8], lambda g: [1.1, 0.9 * g]),
    "tawn": Family(TAWN, [0.3, 0.3, 1.5], [1, 1, 7], lambda g: [0.9, 0.9, g]),
}


def _flipped(u: np.ndarray, flip: bool) -> np.ndarray:
    return 1 - u if flip else u


@dataclass(frozen=True)
class ParametricPair(Pair):
    family: str
    parameters: np.ndarray
    flips: Flips
    log_likelihood: float = 0.0

    @property
    def degrees(self) -> float:  # type: ignore[override]
        return 0 if self is INDEPENDENCE else len(self.parameters)

    def transposed(self) -> "ParametricPair":
        parameters = self.parameters[[1, 0, 2]] if self.family == "tawn" else self.parameters
        return replace(self, parameters=parameters, flips=self.flips[::-1])

    def conditional(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        u, v = map(_flipped, (u, v), self.flips)
        if self.family == "gaussian":
            centre, spread = self._regression(u)
            h = ndtr((ndtri(v) - centre) / spread)
        elif self.family == "student":
            (centre, spread), nu = self._regression(u), 1 / self.parameters[1]
            h = ndtr(to_scores((from_scores(ndtri(v), nu) - centre) / spread, nu + 1))
        else:
            h = _conditional(FAMILIES[self.family].form, self.parameters, u, v)
        return _flipped(h, self.flips[1])

    def quantile(self, u: np.ndarray, h: np.ndarray) -> np.ndarray:
        u, h = map(_flipped, (u, h), self.flips)
        if self.family == "gaussian":
            centre, spread = self._regression(u)
            v = ndtr(centre + spread * ndtri(h))
        elif self.family == "student":
            (centre, spread), nu = self._regression(u), 1 / self.parameters[1]
            v = ndtr(to_scores(centre + spread * from_scores(ndtri(h), nu + 1), nu))
        else:
            v = _quantile(FAMILIES[self.family].form, self.parameters, u, h)
        return _flipped(v, self.flips[1])

    def _regression(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In an elliptical copula, the centre and scale of the second variable given the first."""
        rho = self.parameters[0]
        if self.family == "gaussian":
            return rho * ndtri(u), np.sqrt(1 - rho**2)
        nu = 1 / self.parameters[1]
        t = from_scores(ndtri(u), nu)
        return rho * t, np.sqrt((nu + t**2) * (1 - rho**2) / (nu + 1))


INDEPENDENCE = ParametricPair("gaussian", np.zeros(1), (False, False))
