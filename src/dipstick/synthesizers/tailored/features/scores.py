"""The declared analyses, linearised on synthetic rows and then read off any rows."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from dipstick.formulas.design import Design
from dipstick.models.arrays import Arrays, Floats
from dipstick.privacy.people import Alone, People
from dipstick.schemas.arrays import to_frame
from dipstick.schemas.schema import Schema
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.numerics import beside, single, whitener

LARGEST = 1e9
"""A whitened score is held to this, so that its square is still a finite float32."""


class Rows:
    """A coded table, real or synthetic, which remembers how each design encodes it.

    Its length is its number of `people`, who have a weight and a vector each.
    """

    def __init__(self, values: Floats, schema: Schema) -> None:
        self.values, self.schema = values, schema
        self._encoded: dict[Design, tuple[Arrays, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self.people)

    @cached_property
    def people(self) -> People:
        return People.counted(self.values[:, 0]) if self.schema.person else Alone(len(self.values))

    def head(self, people: int) -> "Rows":
        return Rows(self.values[: self.people.sizes[:people].sum()], self.schema)

    @cached_property
    def frame(self) -> pd.DataFrame:
        return to_frame(self.values, self.schema)

    def encoded(self, design: Design) -> tuple[Arrays, np.ndarray]:
        if design not in self._encoded:
            self._encoded[design] = design.encode_rows(self.frame)
        return self._encoded[design]

    def scores(self, analysis: "Linearised") -> list[np.ndarray]:
        return analysis.scores(self)


class SyntheticRows(Rows):
    """Only these may fix a design's constants, and have their latest scores remembered."""

    def __init__(self, values: Floats, schema: Schema) -> None:
        super().__init__(values, schema)
        self._scored: dict[Design, tuple[Linearised, list[np.ndarray]]] = {}

    def freeze(self, design: Design) -> None:
        """Fix the design's constants, such as a spline's knots."""
        self._encoded[design] = design.freeze(self.frame)

    def scores(self, analysis: "Linearised") -> list[np.ndarray]:
        if self._scored.get(analysis.design, [None])[0] is not analysis:
            self._scored[analysis.design] = analysis, analysis.scores(self)
        return self._scored[analysis.design][1]


class Linearised:
    """One analysis near its fit on a weighted pool. Rows that it does not use get zeros.

    It leaves out the rows of a level that is `unsure`, which gives their codes for each column.
    """

    def __init__(
        self,
        design: Design,
        pool: SyntheticRows,
        weights: Floats,
        unsure: Mapping[int, np.ndarray],
        start: Floats | None,
    ) -> None:
        arrays, used = pool.encoded(design)
        outcome = design.outcome.columns if design.model.outcome != "levels" else ()
        others = set(design.columns) - set(outcome)
        self._unsure = {j: codes for j, codes in unsure.items() if pool.schema.names[j] in others}
        weights = (pool.people.each(weights) * self._kept(pool))[used]
        self.design, self.fit = design, design.linearise(arrays, weights, start)
        scores = self.fit.scores(arrays)
        bread = np.linalg.inv(self.fit.curvature).T
        people = pool.people.among(used)
        influence = bread.T @ (scores.T * weights @ people.each(people.total(scores))) @ bread
        if not (np.isfinite(influence).all() and np.diag(influence).min() > 0):
            raise ValueError("an estimate has no variance")
        self._whiten = bread @ whitener(influence)
        self._standardise = bread / np.sqrt(np.diag(influence))

    def __len__(self) -> int:
        return len(self.fit.parameters)

    def _kept(self, rows: Rows) -> np.ndarray:
        kept = np.ones(len(rows.values), bool)
        for j, codes in self._unsure.items():
            kept &= ~np.isin(rows.values[:, j], codes)
        return kept

    def _spread(self, rows: Rows, raw: Floats, *matrices: Floats) -> list[np.ndarray]:
        _, used = rows.encoded(self.design)
        with np.errstate(all="ignore"):
            whole = np.zeros((len(self), len(rows.values)))
            whole[:, used] = np.where(np.isfinite(raw.sum(axis=1)), raw.T.clip(-1e150, 1e150), 0)
            whole *= self._kept(rows)
            whole = rows.people.total(whole.T).T
            return [single((matrix.T @ whole).clip(-LARGEST, LARGEST)).T for matrix in matrices]

    def scores(self, rows: Rows) -> list[np.ndarray]:
        """The scores with unit covariance, and each row's influence on each parameter with unit
        variance. The mean square of the latter is what the standard errors rest on."""
        raw = self.fit.scores(rows.encoded(self.design)[0])
        return self._spread(rows, raw, self._whiten, self._standardise)

    def tail_terms(self, pool: Rows, weights: Floats, rows: float) -> tuple[str, ...]:
        carried = tail_shares(pool.scores(self)[1], weights, rows)
        return tuple(t for t, share in zip(self.fit.terms, carried, strict=False) if share > 0.5)


def all_scores(rows: Rows, analyses: Sequence[Linearised]) -> np.ndarray:
    return beside([np.zeros((len(rows), 0)), *(rows.scores(one)[0] for one in analyses)])


def tail_shares(scores: np.ndarray, weights: Floats, rows: float) -> Floats:
    """For each column of variance 1, the share of it that the largest TAIL_ROWS of `rows` carry.

    A term that rests on a small group gets fewer rows, or any small group would look heavy-tailed.
    """
    shares = []
    for squares in (scores**2).T:
        top = min(c.TAIL_ROWS / rows, c.MOST_TAIL_SHARE * weights @ (squares > c.NEGLIGIBLE**2))
        order = np.argsort(-squares)
        mass, variance = (np.append(0, np.cumsum(x[order])) for x in (weights, weights * squares))
        shares.append(np.interp(top, mass, variance) / max(variance[-1], 1e-300))
    return np.array(shares)
