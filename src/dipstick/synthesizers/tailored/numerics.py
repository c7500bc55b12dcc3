"""Small tools for rows that carry weights.

Large matrices are float32 and lie column by column. Each of those halves the time of a product.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg, optimize

from dipstick.models.arrays import Floats


def single(values: np.ndarray) -> np.ndarray:
    return np.asarray(values, dtype=np.float32)


def beside(parts: Sequence[np.ndarray]) -> np.ndarray:
    shape = len(parts[0]), sum(part.shape[1] for part in parts)
    return np.concatenate(parts, axis=1, out=np.empty(shape, np.float32, order="F"))


def lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def cut(rows: np.ndarray, radius: np.ndarray | float = 1.0) -> np.ndarray:
    """Shorten, in place, each row that is longer than its radius."""
    rows *= np.minimum(1, radius / np.maximum(lengths(rows), 1e-30)).astype(rows.dtype)[:, None]
    return rows


def tamed(values: np.ndarray, knee: float) -> np.ndarray:
    """Make values grow, in place, only as a logarithm beyond the knee. One wild value would
    otherwise get its whole row cut short, to the harm of the other columns."""
    wild = np.flatnonzero(np.abs(values) > knee)
    values[wild] = np.copysign(knee * (1 + np.log(np.abs(values[wild]) / knee)), values[wild])
    return values


def quantile(values: np.ndarray, weights: Floats, level: float) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))


def covariance(rows: np.ndarray, weights: Floats) -> Floats:
    spread = rows - single(weights) @ rows
    spread *= single(np.sqrt(weights))[:, None]
    return (spread.T @ spread).astype(float)


def inverse_root(matrix: Floats, ridge: float = 0.0) -> Floats:
    """The symmetric W with W·(matrix + ridge·I)·W = I."""
    values, vectors = np.linalg.eigh(matrix)
    floor = 1e-13 * values.max(initial=1e-30)
    return (vectors / np.sqrt(np.maximum(values, floor) + ridge)) @ vectors.T


def whitener(moments: Floats) -> Floats:
    """W with W′·moments·W = I, whose columns stay as close as they can to the old coordinates."""
    scale = np.sqrt(np.maximum(np.diag(moments), 1e-300))
    return inverse_root(moments / scale / scale[:, None]) / scale[:, None]


def whitener_in_order(moments: Floats, ridge: Floats) -> Floats:
    """The triangular W that leaves of each feature what the earlier ones do not explain."""
    root = np.linalg.cholesky(moments + np.diag(ridge))
    return linalg.solve_triangular(root, np.eye(len(root)), lower=True).T


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    size: int,
    tolerance: float,
    steps: int,
    relative: float = 1,
) -> tuple[Floats, bool]:
    """The minimum of a convex function whose Hessian is near the identity, starting from zero,
    and whether the gradient's length there is within `tolerance`, and `relative` to its first."""
    start = objective(np.zeros(size))
    # L-BFGS tries a step of length 1 first. In these units, that is Newton's.
    unit = float(np.linalg.norm(start[1]))
    tolerance = min(tolerance, max(relative * unit, 1e-4))
    if unit <= tolerance:
        return np.zeros(size), True
    unit = min(unit, 1.0)

    def scaled(x: Floats) -> tuple[float, Floats]:
        value, gradient = objective(unit * x) if x.any() else start
        # A zero gradient is how a criterion on its length, not its largest entry, can stop it.
        return value / unit**2, gradient / unit * (np.linalg.norm(gradient) > tolerance)

    options = {"maxfun": steps, "ftol": 0, "gtol": 0, "maxls": 8}
    found = optimize.minimize(scaled, np.zeros(size), jac=True, method="L-BFGS-B", options=options)
    return unit * found.x, not found.jac.any()
