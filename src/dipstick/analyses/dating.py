"""Which columns an analysis reads as days.

A column of a date type is days. Text that spells dates may instead name a survey's waves, so it
stays text wherever the formula makes sense of it as text.
"""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from dipstick.analyses.columns import is_text
from dipstick.analyses.dates import as_days, days_of, kind_of_dates
from dipstick.analyses.expression import Expression

MOST_WAVES = 60  # five years of monthly ones


class Dating:
    """The first table decides for all.

    The `numeric` parts must give numbers, the columns in `factors` have levels whatever they hold,
    and those in `declared` are known to be dates.
    """

    def __init__(
        self,
        parts: Sequence[Expression],
        numeric: Sequence[Expression],
        factors: Collection[str],
        declared: Collection[str],
    ) -> None:
        self._parts, self._numeric, self._declared = parts, numeric, declared
        self._names = list(dict.fromkeys(n for p in parts for n in p.columns if n not in factors))
        self._decided = False
        self.dates = [name for name in self._names if name in declared]
        self.waves: list[str] = []
        """The columns that spell dates, and yet are factors as they stand."""

    def days(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        kinds = {name: kind_of_dates(table[name]) for name in self._names}
        if not self._decided:
            self._decide(table, kinds)
        for name, kind in kinds.items():
            if kind == (None if name in self.dates else "dates"):
                here, earlier = ("", "no ") if kind else ("no ", "")
                raise ValueError(
                    f"{name} holds {here}dates, but an earlier table held {earlier}dates."
                )
        return {name: days for name in self.dates if (days := as_days(table[name])) is not None}

    def _decide(self, table: pd.DataFrame, kinds: Mapping[str, str | None]) -> None:
        labels = [name for name, kind in kinds.items() if kind == "labels"]
        typed = {n: pd.Series(days_of(table[n]), table.index) for n in kinds if kinds[n] == "dates"}
        counted = set(typed)
        for part in self._parts:
            if (own := set(labels) & set(part.columns)) and self._needs_days(part, table, typed):
                counted |= own
        bare = {part.text for part in self._parts if part.code is None}
        self.dates = [name for name in self._names if name in counted]
        self.waves = [name for name in labels if name in bare - counted]
        self._decided = True

    def _needs_days(
        self, part: Expression, table: pd.DataFrame, days: Mapping[str, pd.Series]
    ) -> bool:
        try:
            value = part.evaluate(table, days, learn=False, statistics={})
        except ValueError:
            return True
        if not is_text(value):
            return False
        if part in self._numeric or part.text in self._declared:
            return True
        return pd.Series(value).nunique() > min(MOST_WAVES, len(table) / 2)
