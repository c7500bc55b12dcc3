"""Quantile regression (Koenker and Bassett, 1978).

The curvature is Σ w f x x′, where f is the outcome's density at a row's fitted quantile. Standard
errors take f from fits at τ ± h (Hendricks and Koenker, 1992), as R's se="nid" does. Scores come
with a kernel estimate (Powell, 1991), which is a sum over rows and needs no further fits.

The first estimate supposes that the fit at τ + h lies above that at τ − h. Where they meet, it
gives a few rows a vast density, and the errors can be half what they should be. That draws a
warning. The kernel's estimate takes its place only if it does not exist, or if the fits are the
wrong way round in so many rows that the supposition is plainly false.
"""

from functools import cached_property

import numpy as np
from scipy import special

from dipstick.models.arrays import Arrays, Floats, gram
from dipstick.models.base import STUCK, FitError, Model, Solution

MAX_ITERATIONS = 200
GAP = 1e-10  # of a typical residual
TOLERANCE = 1e-10
PIVOTS = 50  # for each coefficient; ties in the rows could make the simplex method cycle
ON_THE_LINE = 1e-7  # of a typical residual
MOST_SIMPLEX_CELLS, MOST_SIMPLEX_TERMS = 200_000, 50  # past which the simplex method is slow
HEAP = 0.002  # of the rows; a value that has fewer makes too small a step to matter
CROSSED_ROWS, CROSSED_SHARE = 10, 0.01  # chance reverses the fits only at a few outlying rows
TIED = (
    "The outcome has ties at this quantile, or a group is very small, so the standard errors come "
    "from a kernel estimate and are rough."
)
CROSSED = (
    f"Fits at nearby quantiles cross in over {CROSSED_SHARE:.0%} of the rows, so the standard "
    'errors come from a kernel estimate. Those of R\'s se="nid" would be too small here.'
)
CLOSE = (
    "Fits at nearby quantiles meet at the edge of the data, so the standard errors, which are "
    'those of R\'s se="nid", may be too small. Taking logs of a skewed column often cures this.'
)


def _normal_density(z: Floats) -> Floats:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


def _bandwidth(tau: float, rows: float) -> float:
    """Hall and Sheather's (1988), for a 95% interval, halved until τ ± h lies within (0, 1)."""
    z = special.ndtri(tau)
    width = (special.ndtri(0.975) ** 2 * 1.5 * _normal_density(z) ** 2 / (2 * z**2 + 1)) ** (1 / 3)
    width /= rows ** (1 / 3)
    while width >= min(tau, 1 - tau):
        width /= 2
    return float(width)


class Pinball(Solution):
    def __init__(self, rows: Arrays, tau: float, start: Floats | None) -> None:
        self._rows, self._tau = rows, tau
        self._y = rows.net
        self._weights = weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
        self.parameters = minimise(rows.x, self._y, weights, tau, start)
        self._residuals = residuals = self._y - rows.x @ self.parameters
        self._size = weights.sum() ** 2 / (weights @ weights)
        self._h = _bandwidth(tau, self._size)
        self._zero = ON_THE_LINE * np.mean(weights * np.abs(residuals))
        self._zero += 1e-12 * np.mean(weights * np.abs(self._y)) + 1e-300
        # Rows on the line, which a heap makes many, count as below it by the share that balances.
        below, on = weights @ (residuals < -self._zero), weights @ (abs(residuals) <= self._zero)
        self._share = float(np.clip((tau * weights.sum() - below) / on, 0, 1)) if on else tau

    def scores(self, rows: Arrays) -> Floats:
        residuals = rows.y - rows.linear(self.parameters)
        below = np.where(np.abs(residuals) <= self._zero, self._share, residuals < 0)
        return rows.x * (self._tau - below)[:, None]

    @cached_property
    def _kernel_width(self) -> float:
        """Half the span of the residuals within τ ± h, with h widened past any heap."""
        for h in self._h * 2.0 ** np.arange(30):
            shares = np.clip([self._tau - h, self._tau + h], 0, 1)
            low, high = (_weighted_quantile(self._residuals, self._weights, s) for s in shares)
            if high - low > 2 * self._zero:
                return (high - low) / 2
        return max(self._zero, 1e-100)

    @cached_property
    def information(self) -> Floats:  # type: ignore[override]
        rows, width = self._rows, self._kernel_width
        density = _normal_density((rows.y - rows.linear(self.parameters)) / width) / width
        return gram(rows.x * np.sqrt(density)[:, None], self._weights)

    def jumps(self, shifts: Floats) -> Floats | None:
        """Woodruff's (1952) idea, for regression as in Parzen, Wei and Ying (1994).

        One more row, far above the line, adds τ times its x to the sum of scores.
        """
        _, values = np.unique(self._rows.y, return_inverse=True)
        if np.bincount(values).max() < max(HEAP * len(values), 2):
            return None
        cells = np.column_stack([self._rows.x, self._residuals])
        cells, at = np.unique(cells, axis=0, return_inverse=True)
        x, y = np.vstack([cells[:, :-1], cells[0, :-1]]), np.append(cells[:, -1], 0)
        weights, far = np.append(np.bincount(at, self._weights), 1), 10 * np.abs(y).max()
        moved = np.zeros_like(shifts)
        for j, shift in enumerate(shifts / self._tau):
            x[-1], y[-1] = shift, far * np.linalg.norm(shift)
            moved[j] = minimise(x, y, weights, self._tau, np.zeros(len(shift)))
        return moved

    def bread(self) -> Floats:
        x, weights = self._rows.x, self._weights
        low, high = (
            minimise(x, self._y, weights, self._tau + h, self.parameters)
            for h in (-self._h, self._h)
        )
        rise = x @ (high - low)
        curvature = gram(x, weights * 2 * self._h / np.where(rise > self._zero, rise, np.inf))
        if np.linalg.matrix_rank(curvature, rtol=1e-10, hermitian=True) < len(curvature):
            self.notes, curvature = [TIED], self.information
        elif rise.min() < 0.1 * np.median(rise) and self._overstates(curvature):
            self.notes = [CLOSE]
            if np.sum(rise < -self._zero) > max(CROSSED_ROWS, CROSSED_SHARE * len(rise)):
                self.notes, curvature = [CROSSED], self.information
        return np.linalg.inv(curvature).astype(float)

    def _overstates(self, curvature: Floats) -> bool:
        """Whether this exceeds the kernel's curvature, in some direction, by more than chance."""
        ratios = np.linalg.eigvals(np.linalg.solve(self.information, curvature)).real
        return bool(ratios.max() > 1 + 6 / np.sqrt(2 * self._h * self._size))

    def covariance(self) -> Floats:
        bread = self.bread()
        return self._tau * (1 - self._tau) * len(self._y) * bread @ bread


class Quantile(Model):
    def __init__(self, quantile: float = 0.5) -> None:
        self.tau = quantile
        self.title = "median" if quantile == 0.5 else f"{quantile:g} quantile"

    def solve(self, rows: Arrays, start: Floats | None) -> Solution:
        return Pinball(rows, self.tau, start)

    def choose(self, estimates: Floats, rows: Arrays) -> Floats:
        if rows.x.size > MOST_SIMPLEX_CELLS or len(estimates) > MOST_SIMPLEX_TERMS:
            return estimates
        x, y = rows.x * np.reshape(rows.prior, (-1, 1)), rows.prior * rows.net
        corner = _vertex(x, y, self.tau)

        def loss(coefficients: Floats) -> float:
            residuals = y - x @ coefficients
            return float(residuals @ (self.tau - (residuals < 0)))

        if corner is None or loss(corner) > loss(estimates) * (1 + 1e-12):
            return estimates
        return corner


def minimise(x: Floats, y: Floats, weights: Floats, tau: float, start: Floats | None) -> Floats:
    """The minimum of Σ w·ρ_τ(y − xβ) for whitened x, or near the middle of many that tie.

    After Portnoy and Koenker (1997): on a large table, the rows that lie far above or below a first
    guess are summed into two, and the answer is checked against their signs.
    """
    rows, width = x.shape
    size = int(np.sqrt(width) * rows ** (2 / 3))
    if 3 * size < rows:
        if start is None:
            marks = (np.arange(size) + 0.5) / size * weights.sum()
            chosen = weights.cumsum().searchsorted(marks)
            start = _interior_point(x[chosen], y[chosen], tau, 1e-2)
        residuals = y - x @ start
        residuals -= _weighted_quantile(residuals, weights, tau)
        distance = np.abs(residuals) / np.sqrt(np.einsum("ij,ij->i", x, x) + 1e-300)
        near = np.zeros(rows, dtype=bool)
        while 2 * size < rows:
            near[np.argpartition(distance, size)[:size]] = True
            sides = np.where(near, 0, np.where(residuals > 0, 1, -1))
            sums = np.array([weights * (sides > 0), weights * (sides < 0)])
            coefficients = _interior_point(
                np.vstack([x[near] * weights[near, None], sums @ x]),
                np.r_[y[near] * weights[near], sums @ y],
                tau,
                GAP,
            )
            left = y - x @ coefficients
            crossed = sides * left < -GAP * np.mean(weights * np.abs(left))
            if not crossed.any():
                return coefficients
            if crossed.sum() < size / 10:
                near |= crossed
                size += size // 10
            else:
                size *= 2
    return _interior_point(x * weights[:, None], y * weights, tau, GAP)


def _weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    equal = weights.min() == weights.max()
    return float(
        np.quantile(values, share, method="inverted_cdf", weights=None if equal else weights)
    )


def _interior_point(x: Floats, y: Floats, tau: float, tolerance: float) -> Floats:
    """Mehrotra's predictor and corrector, on the dual: maximise y′a, with x′a = (1 − τ) x′1.

    a and its complement s lie in (0, 1), and the residual is up − down, with both parts positive.
    At the solution a·down and s·up vanish.
    """
    x = np.asfortranarray(x)
    coefficients = np.linalg.lstsq(x.T @ x, x.T @ y)[0].astype(float)
    residuals = y - x @ coefficients
    scale = np.abs(residuals).mean()
    if scale <= 1e-14 * np.abs(y).mean():
        return coefficients
    a, s = np.full(len(y), 1 - tau), np.full(len(y), tau)
    up, down = np.maximum(residuals, 0) + scale / 10, np.maximum(-residuals, 0) + scale / 10
    target = x.T @ a
    for _ in range(MAX_ITERATIONS):
        gap = a @ down + s @ up
        if gap < tolerance * scale:
            return coefficients
        down_by_a, up_by_s = down / a, up / s
        q = 1 / (down_by_a + up_by_s)
        normal = gram(x, q)
        # Where the minimum is flat in some direction, the matrix tends to a singular one.
        normal.flat[:: len(normal) + 1] += 1e-14 * normal.trace()
        drift = x.T @ a - target
        aim_down, aim_up = -down, -up
        for predicting in (True, False):
            pull = aim_down - aim_up
            step = np.linalg.solve(normal, x.T @ (q * pull) + drift)
            d_a = q * (pull - x @ step)
            d_down, d_up = aim_down - down_by_a * d_a, aim_up + up_by_s * d_a
            primal, dual = _reach(-d_a / a, d_a / s), _reach(-d_down / down, -d_up / up)
            next_a, next_s = a + primal * d_a, s - primal * d_a
            next_down, next_up = down + dual * d_down, up + dual * d_up
            if predicting:
                centre = ((next_a @ next_down + next_s @ next_up) / gap) ** 3 * gap / (2 * len(y))
                aim_down = (centre - d_a * d_down) / a - down
                aim_up = (centre + d_a * d_up) / s - up
        a, s, down, up = next_a, next_s, next_down, next_up
        coefficients = coefficients + dual * step
    raise FitError(STUCK)


def _reach(*falls: Floats) -> float:
    """The longest step, up to 1, that keeps positive what falls by these shares of itself."""
    return 0.9995 / max(0.9995, *(fall.max() for fall in falls))


def _vertex(x: Floats, y: Floats, tau: float) -> Floats | None:
    """Where Barrodale and Roberts's (1973) simplex method ends from zero, or None if it does not.

    A group with an even number of rows has no single median. Any choice is valid, but an analyst
    who checks against R's rq expects its choice, which is this one.
    """
    width = x.shape[1]
    coefficients, edges = np.zeros(width), np.eye(width)
    held = np.full(width, -1)  # the row on the line that each edge would release
    sides = np.where(y < 0, -1, 1)  # and 0 for a row that is held
    for _ in range(PIVOTS * width):
        slopes = (np.abs(sides) * (tau - (sides < 0))) @ x @ edges
        if (held < 0).any():
            gains = np.where(held < 0, np.abs(slopes), -1)
        elif (gains := np.maximum(slopes - (1 - tau), -slopes - tau)).max() <= TOLERANCE:
            return coefficients
        j = int(gains.argmax())
        way = -1 if slopes[j] < 0 else 1
        rise = way * (x @ edges[:, j])
        met = np.flatnonzero(sides * rise > TOLERANCE)
        steps = (y - x @ coefficients)[met] / rise[met]
        order = np.argsort(steps, kind="stable")
        # Each row that the line passes slows the gain, and the line stops where none is left.
        stop = np.abs(rise[met[order]]).cumsum().searchsorted(gains[j] - TOLERANCE)
        if stop == len(met):
            break
        row = met[order[stop]]
        coefficients = coefficients + way * steps[order[stop]] * edges[:, j]
        sides[met[order[:stop]]] *= -1
        if held[j] >= 0:
            sides[held[j]] = -way
        held[j], sides[row] = row, 0
        edge = edges[:, j] / (x[row] @ edges[:, j])
        edges -= np.outer(edge, x[row] @ edges)
        edges[:, j] = edge
    return None
