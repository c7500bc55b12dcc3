"""An estimator as a sum over rows, to first order: what a private synthesizer measures.

Near a fit on weighted reference rows, the estimate on any other table is about
parameters + curvature⁻¹ · (the mean of that table's scores).
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from dipstick.analyses.arrays import Arrays, Floats
from dipstick.analyses.errors import FitError
from dipstick.analyses.models.base import Model, Solution
from dipstick.analyses.whitening import Whitening

NEGLIGIBLE = 1e-16  # of the mean weight; such a row adds nothing, but could overflow


class Linearisation:
    """A model's fit on reference rows, whose `weights` multiply their own survey weights.

    Columns that earlier ones explain in the reference, such as an absent level, are left out.
    Survey weights enter divided by their mean in the reference, so their scale does not matter.
    """

    def __init__(
        self, model: Model, rows: Arrays, weights: Floats, start: Floats | None = None
    ) -> None:
        weights = np.asarray(weights, dtype=float)
        if weights.shape != rows.y.shape or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("Give each row of the arrays one finite weight that is not negative.")
        if not weights.any():
            raise FitError("there are no rows to fit.")
        weights = weights / weights.max()
        self._unit = float(np.sum(weights * rows.prior) / weights.sum())
        weights = weights * rows.prior
        if not (matter := weights > NEGLIGIBLE * weights.mean()).all():
            rows, weights = rows.take(matter), weights[matter]
        rows = replace(rows, weights=weights / weights.mean())
        self._columns: list[int] | None = None
        self._whitening = Whitening(model, rows)
        if self._whitening.aliased.any():
            self._columns = self._whitening.independent_columns()
            if not self._columns:
                raise self._whitening.refusal()
            self._whitening = Whitening(model, self._narrowed(rows))
            if self._whitening.aliased.any():
                raise self._whitening.refusal()
        self.terms = self._whitening.terms
        """The names of the first parameters. Any others are nuisance parameters."""
        fits = start is not None and 0 <= len(start) - len(self.terms) <= model.nuisances
        self._solution = self._solve(start if fits else None)
        back = self._whitening.back(len(self._solution.parameters))
        self._forward = np.linalg.inv(back)
        self.parameters = back @ self._solution.parameters
        self.curvature = self._forward.T @ self._solution.information @ self._forward / len(weights)
        """Minus the derivative of the reference's weighted mean score."""

    def _solve(self, start: Floats | None) -> Solution:
        if start is not None and np.isfinite(start).all():
            with suppress(FitError):  # a poor start can look like separation
                return self._whitening.solve(np.asarray(start, dtype=float))[0]
        return self._whitening.solve()[0]

    def _narrowed(self, rows: Arrays) -> Arrays:
        if self._columns is None:
            return rows
        terms = [rows.terms[j] for j in self._columns]
        return replace(rows, x=rows.x[:, self._columns], terms=terms)

    def scores(self, rows: Arrays) -> Floats:
        """Rows × parameters, each from its own row and the reference. Extreme rows may overflow."""
        with np.errstate(all="ignore"):
            scores = self._solution.scores(self._whitening.apply(self._narrowed(rows)))
            return scores @ self._forward * np.reshape(rows.prior / self._unit, (-1, 1))

    def information_rows(self, rows: Arrays) -> Floats:
        """Rows × parameters R, row by row too, whose weighted mean of R′R is near the curvature."""
        with np.errstate(all="ignore"):
            roots = self._solution.information_rows(self._whitening.apply(self._narrowed(rows)))
            return roots @ self._forward * np.reshape(np.sqrt(rows.prior / self._unit), (-1, 1))
