"""Log densities and h-functions in closed form for the copulas that are not elliptical.

A uniform u comes as the `Logs` log u and log(1 − u), which keep both tails exact.
"""

from math import exp, expm1, log, log1p

import numpy as np

from dipstick.replicas.compiled.kernels import kernel

GAUSSIAN, STUDENT, FRANK, CLAYTON, GUMBEL, JOE, BB1, BB6, BB7, BB8, TAWN = range(11)
LOGIT_LIMIT = 23.0  # of an inverse, which so stays 1e-10 from 0 and 1

Logs = tuple[float, float]
Values = tuple[float, float]
"""The log density and the h-function."""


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
def conditional(form: int, parameters: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    p, h = padded(parameters), np.empty(len(u))
    for i in range(len(u)):
        h[i] = evaluate(form, p, (log(u[i]), log(1 - u[i])), (log(v[i]), log(1 - v[i])))[1]
    return h


@kernel
def quantile(form: int, parameters: np.ndarray, u: np.ndarray, h: np.ndarray) -> np.ndarray:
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
