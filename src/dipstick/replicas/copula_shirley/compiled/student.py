"""Student's t quantiles from normal scores and back, many times faster than SciPy's.

With ν degrees of freedom, w = √(ν log(1 + t² / ν)) is close to the normal score z of t. So w / z
and z / w are smooth, and polynomials through a few exact values give them to five digits.
"""

from math import copysign, exp, lgamma, log, sqrt

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from dipstick.replicas.compiled.kernels import kernel

WIDEST = 7.0  # |z| and |w|
TERMS = 14, 8  # in that argument, and in 1 / ν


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
def log_likelihood(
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
