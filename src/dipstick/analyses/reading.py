"""One pass of a design over a table's complete rows."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from dipstick.analyses import columns
from dipstick.analyses.arrays import Flags, Floats, Integers
from dipstick.analyses.columns import Categorical
from dipstick.analyses.expression import Expression
from dipstick.analyses.python_code import Statistics


class Reading:
    """The rows at some positions, and what to do with them.

    If `learn`, they add to the known levels and set the constants of transforms. If `strict`, a
    row that cannot be coded is an error; otherwise it is marked as `dropped`.
    """

    def __init__(
        self, evaluate: Callable[[Expression], Any], positions: Integers, learn: bool, strict: bool
    ) -> None:
        self.evaluate, self.positions, self.learn, self.strict = evaluate, positions, learn, strict
        self.dropped = np.zeros(len(positions), dtype=bool)

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        days: Mapping[str, pd.Series],
        statistics: dict[str, Statistics],
        *,
        learn: bool,
        strict: bool,
    ) -> Self:
        """Of a table that is not confidential."""
        positions = table.index.to_numpy()
        return cls(lambda e: e.evaluate(table, days, learn, statistics), positions, learn, strict)

    def refuse(self, rows: Flags, message: str) -> None:
        if self.strict and rows.any():
            raise ValueError(message)
        self.dropped |= rows

    def finite(self, name: str, values: Any) -> Floats:
        if self.strict or np.shape(values)[:1] != self.dropped.shape:
            return columns.finite(name, values, self.positions)
        floats = np.asarray(values, dtype=float)
        self.dropped |= columns.unusable(floats)
        return floats

    def numbers(self, part: Expression) -> Floats:
        value = self.evaluate(part)
        if isinstance(value, Categorical) or columns.is_text(value) or np.ndim(value) != 1:
            raise ValueError(f"{part.text} must be one column of numbers.")
        return self.finite(part.text, value)
