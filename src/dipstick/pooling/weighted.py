"""A release's weighted table: one set of rows, whose replicate weights carry every variance."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from dipstick.formulas.columns import as_level
from dipstick.formulas.design import Design
from dipstick.formulas.sample import members
from dipstick.models.arrays import Arrays, Flags
from dipstick.models.fits import Fit
from dipstick.models.replicates import Replicates
from dipstick.render.text import some


@dataclass(frozen=True)
class WeightedTable:
    frame: pd.DataFrame
    replicates: Replicates
    maybe_empty: Mapping[str, Sequence[Hashable]] = field(default_factory=dict)
    """By column, the levels that the noise cannot tell from empty. Their rows are guesses."""

    def guessed(self, columns: Collection[str]) -> Flags:
        """The rows that have such a level in any of these columns."""
        found = np.zeros(len(self.frame), dtype=bool)
        for name in self.maybe_empty.keys() & columns:
            found |= members(self.frame, {name: list(self.maybe_empty[name])})
        return found

    def without(self, rows: Flags) -> Self:
        if not rows.any():
            return self
        return replace(self, frame=self.frame[~rows], replicates=self.replicates.take(~rows))

    def notes(self, columns: Collection[str]) -> list[str]:
        """What an analyst is told of the `guessed` rows that are left out."""
        levels = [f"{c} = {as_level(v)}" for c in columns for v in self.maybe_empty.get(c, ())]
        note = (
            f"The release cannot tell whether anyone has {some(levels)}. So those rows are left "
            "out, and there is no estimate for them."
        )
        return [note] if levels else []

    def fit(self, design: Design, arrays: Arrays) -> Fit:
        """Fit the arrays of `frame`. A term of a level that may be empty is NaN."""
        if (guessed := self.guessed(compared(design))[arrays.positions]).any():
            arrays = arrays.take(~guessed)
        return design.fit(arrays, allow_aliased=True, replicates=self.replicates)


def compared(design: Design) -> list[str]:
    """The columns whose levels a model compares. A share of a level needs no row to have it."""
    averaged = design.outcome.columns if design.model.outcome == "number" else ()
    return [name for name in design.columns if name not in averaged]
