"""Telling collinear predictors from absent levels, which also cost a design matrix its rank."""

from collections.abc import Collection, Iterable

import numpy as np

from dipstick.analyses.arrays import Arrays, Floats
from dipstick.analyses.errors import FitError
from dipstick.analyses.whitening import COLLINEAR, triangle, within_strata


class Collinearity:
    """`centred` says that the model absorbs a constant, as an intercept or thresholds do."""

    def __init__(self, rows: Arrays, centred: bool) -> None:
        self._rows = rows
        self._blocks = {term: at for term, at in rows.blocks.items() if term != "1"}
        if not len(rows.x):
            raise FitError("there are no rows to fit.")
        # Without an intercept, the first factor has a column for every level, and spans one too.
        centred = centred or any(
            (rows.x[:, at].sum(axis=1) == 1).all() for at in self._blocks.values()
        )
        self._alone = self._in_model = _unit(rows.x - rows.x[0] if centred else rows.x)
        if rows.risk_sets is not None:
            self._in_model = _unit(within_strata(rows))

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


def _unit(x: Floats) -> Floats:
    """A few rows with the same dependences between columns, each of length 1 or 0."""
    r = triangle(x)
    lengths = np.linalg.norm(r, axis=0)
    return r / np.where(lengths > 0, lengths, 1)


def _rank(r: Floats, columns: Iterable[int]) -> int:
    part = r[:, list(columns)]
    return int(np.linalg.matrix_rank(part, tol=10 * COLLINEAR)) if part.size else 0
