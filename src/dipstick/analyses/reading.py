"""One pass of a design over a table's complete rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dipstick.analyses import columns
from dipstick.analyses.arrays import Flags, Floats
from dipstick.analyses.expression import Categorical, Expression


class Reading:
    """The rows, and what to do with them.

    If `learn`, they add to the known levels and set the constants of transforms. If `strict`, a
    row that cannot be coded is an error; otherwise it is marked as `dropped`.
    """

    def __init__(
        self, table: pd.DataFrame, days: Mapping[str, pd.Series], *, learn: bool, strict: bool
    ) -> None:
        self.table, self.days, self.learn, self.strict = table, days, learn, strict
        self.dropped = np.zeros(len(table), dtype=bool)

    def evaluate(self, part: Expression) -> Any:
        return part.evaluate(self.table, self.days, self.learn)

    def refuse(self, rows: Flags, message: str) -> None:
        if self.strict and rows.any():
            raise ValueError(message)
        self.dropped |= rows

    def finite(self, name: str, values: Any) -> Floats:
        if self.strict or np.shape(values)[:1] != self.dropped.shape:
            return columns.finite(name, values, self.table.index)
        floats = np.asarray(values, dtype=float)
        self.dropped |= columns.unusable(floats)
        return floats

    def numbers(self, part: Expression) -> Floats:
        value = self.evaluate(part)
        if isinstance(value, Categorical) or columns.is_text(value) or np.ndim(value) != 1:
            raise ValueError(f"{part.text} must be one column of numbers.")
        return self.finite(part.text, value)
