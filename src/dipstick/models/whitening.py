"""Which coefficients the rows can tell apart, and the rotation on which every model is solved.

Rotating the predictors to uncorrelated columns keeps badly scaled ones accurate, and gives
separation one scale-free sign: a direction in which the information vanishes.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from dipstick.models.arrays import BLOCK_ROWS, Arrays, Flags, Floats
from dipstick.models.base import FitError, Model, Solution, Unbounded
from dipstick.render.text import some

COLLINEAR = 1e-10


class Whitening:
    """The rotation that suits these rows, whose weights have a mean of 1."""

    def __init__(self, model: Model, rows: Arrays) -> None:
        if not len(rows.y):
            raise FitError("there are no rows to fit.")
        model.check(rows)
        self._model, self._rows = model, rows
        self._equations, thresholds = model.equations(rows), model.thresholds(rows)
        self.terms = [prefix + term for prefix in self._equations for term in rows.terms]
        self.terms += thresholds
        self._centre = None
        x = rows.x
        if not model.has_intercept:
            self._centre = _mean(x, rows)
            x = _within_strata(rows)
        weighted = x if rows.weights is None else x * np.sqrt(rows.weights)[:, None]
        self._r, self._norms = _triangle(weighted)
        _, singular, directions = np.linalg.svd(self._r, full_matrices=len(self._r) < x.shape[1])
        rank = int(np.sum(singular > COLLINEAR * singular[:1]))
        self._rotation = directions[:rank].T / singular[:rank] / self._norms[:, None]
        self._rotation *= np.sqrt(len(x))
        self._back = self._block_diagonal(len(thresholds))
        self.aliased = self._undetermined(directions[rank:], len(thresholds))
        """Which terms the rows do not determine."""
        self.rank = self._back.shape[1]
        if len(x) <= self.rank:
            raise FitError(
                f"{len(x)} rows are too few for {len(self.terms)} terms. Use fewer terms."
            )

    def _block_diagonal(self, thresholds: int) -> Floats:
        (width, rank), count = self._rotation.shape, len(self._equations)
        back = np.zeros((count * width + thresholds, count * rank + thresholds))
        for j in range(count):
            back[j * width : (j + 1) * width, j * rank : (j + 1) * rank] = self._rotation
        if thresholds:
            back[width:, :rank] = self._centre @ self._rotation  # they took up the centring
            back[width:, rank:] = np.eye(thresholds)
        return back

    def _undetermined(self, null: Floats, thresholds: int) -> Flags:
        lost = [np.linalg.norm(null, axis=0) > 1e-7] * len(self._equations)
        if thresholds and self._centre is not None:
            centre = self._centre / self._norms
            moved = np.linalg.norm(null @ centre) > 1e-7 * np.linalg.norm(centre)
            lost.append(np.full(thresholds, moved))
        return np.concatenate(lost)

    def refusal(self) -> FitError:
        return FitError(
            f"{some(np.array(self.terms)[self.aliased])} cannot be estimated: a level is absent, "
            "or predictors are constant or collinear. Merge rare levels, or drop the term."
        )

    def independent_columns(self) -> list[int]:
        """The columns of x that earlier ones do not explain."""
        kept: list[int] = []
        for j in range(self._r.shape[1]):
            if _rank(self._r, [*kept, j]) > len(kept):
                kept.append(j)
        return kept

    def apply(self, rows: Arrays) -> Arrays:
        x = rows.x if self._centre is None else rows.x - self._centre
        return replace(rows, x=(self._rotation.T @ x.T).T)  # column-major, which is quickest

    def back(self, size: int) -> Floats:
        """From this many whitened parameters to the model's own. Nuisance ones do not change."""
        extra = size - self.rank
        if not extra:
            return self._back
        matrix = np.pad(self._back, (0, extra))
        matrix[-extra:, -extra:] = np.eye(extra)
        return matrix

    def solve(self, start: Floats | None = None) -> tuple[Solution, Arrays]:
        """The solution, and the whitened rows. `start` is in the model's own parameters."""
        rows = self.apply(self._rows)
        if start is not None:
            start = np.linalg.solve(self.back(len(start)), start).astype(float)
        try:
            return self._model.solve(rows, start), rows
        except Unbounded as error:
            raise self._unbounded(error.args[0]) from None

    def _unbounded(self, direction: Floats) -> FitError:
        scales = np.tile(self._norms, len(self._equations))
        pull = np.abs(self._back @ direction[: self.rank])[: len(scales)] * scales
        names = np.array(self.terms[: len(scales)])[pull >= 0.1 * pull.max(initial=0)]
        remedy = "Merge rare levels, or drop the predictor."
        cause = self._model.unbounded.format(terms=some(names))
        return FitError(f"{cause}, so an estimate is infinite. {remedy}")


class Collinearity:
    """Tells collinear predictors from absent levels, which also cost a design matrix its rank.

    `centred` says that the model absorbs a constant, as an intercept or thresholds do.
    """

    def __init__(self, rows: Arrays, centred: bool) -> None:
        self._rows = rows
        self._blocks = {term: at for term, at in rows.blocks.items() if term != "1"}
        if not len(rows.x):
            raise FitError("there are no rows to fit.")
        # Without an intercept, the first factor has a column for every level, and spans one too.
        centred = centred or any(
            (rows.x[:, at].sum(axis=1) == 1).all() for at in self._blocks.values()
        )
        self._alone = self._in_model = _triangle(rows.x - rows.x[0] if centred else rows.x)[0]
        if rows.risk_sets is not None:
            self._in_model = _triangle(_within_strata(rows))[0]

    @property
    def full_rank(self) -> bool:
        columns = [j for at in self._blocks.values() for j in at]
        return _rank(self._in_model, columns) == len(columns)

    def redundant_term(self, coded: Collection[str]) -> str | None:
        """The first term that adds less to the terms before it than to its own margins.

        An absent level or an empty cell costs both the same. `coded` names the columns of numbers
        that stand for levels, and so are constant if the other levels are absent.
        """
        earlier: list[int] = []
        if _rank(self._in_model, range(self._rows.x.shape[1])) + 1 >= len(self._rows.x):
            return None  # so few rows make any predictors look collinear
        for term, own in self._blocks.items():
            factors = set(term.split(":"))
            lower = [j for t, at in self._blocks.items() if set(t.split(":")) < factors for j in at]
            due = _rank(self._alone, lower + own) - _rank(self._alone, lower)
            if len(own) == len(factors) == 1 and term not in coded:
                due |= self._rows.x[0, own[0]] not in (0, 1)  # a constant that is no indicator
            if _rank(self._in_model, earlier + own) - _rank(self._in_model, earlier) < due:
                return term
            earlier += own
        return None


def _triangle(x: Floats) -> tuple[Floats, Floats]:
    """A few rows R with R′R = x′x, as columns of length 1 or 0 and what they were divided by."""
    step = max(BLOCK_ROWS, 8 * x.shape[1])
    r = np.vstack([np.linalg.qr(x[i : i + step], mode="r") for i in range(0, len(x), step)])
    if not np.isfinite(r).all():
        raise FitError("a predictor is missing, infinite or too large to compute with.")
    norms = np.linalg.norm(r, axis=0)
    norms[norms == 0] = 1
    return r / norms, norms


def _mean(x: Floats, rows: Arrays) -> Floats:
    return np.broadcast_to(rows.prior, len(x)) @ x / len(x)


def _within_strata(rows: Arrays) -> Floats:
    """Deviations from each stratum's mean, which are exactly zero for a constant."""
    if rows.risk_sets is None:
        x = rows.x - rows.x[0]
        return x - _mean(x, rows)
    _, first, strata = np.unique(rows.risk_sets, return_index=True, return_inverse=True)
    x = rows.x - rows.x[first][strata]
    sums = np.array([np.bincount(strata, rows.prior * column) for column in x.T])
    return x - (sums / np.bincount(strata, rows.weights)).T[strata]


def _rank(r: Floats, columns: Iterable[int]) -> int:
    part = r[:, list(columns)]
    return int(np.linalg.matrix_rank(part, tol=10 * COLLINEAR)) if part.size else 0
