"""Noisy first and second moments of the numeric columns, within cells of the categorical ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from dipstick.synthesizers.protocol import MISSING_FLAG, Domain, Engine, GaussianSynthesizer, Group

if TYPE_CHECKING:
    from dipstick.formulas.analysis import Analysis
    from dipstick.schemas.schema import Schema

FEW_CELLS = 64
MOST_CELLS = 2_000
MOST_SUMS = 50_000


def terms(columns: int) -> int:
    """How many first and second moments this many numeric columns have."""
    return columns * (columns + 3) // 2


def count_weight(columns: int) -> float:
    """Counts divide every other sum, so they get about a quarter of the budget."""
    return max(1, round(math.sqrt(terms(columns) / 3)))


@dataclass(frozen=True)
class Moments(GaussianSynthesizer):
    """Rows are normal within each cell and are not clipped, so they may fall outside the bounds."""

    name = "moments"
    label = "Moments"
    guarantee = (
        "(ε, δ)-differential privacy for all copies together, when a row is added or removed: the "
        "Gaussian mechanism on counts, sums and cross-products within public bounds."
    )
    engines: ClassVar = {"fast": Engine(f"{__name__}.measure", "core")}

    integers: Group = ()
    """Numeric columns to be drawn as whole numbers."""

    def told(self, schema: Schema, analyses: Sequence[Analysis]) -> Self:
        whole = (field.name for field in schema.fields if field.whole and not field.levels)
        return replace(super().told(schema, analyses), integers=(*self.integers, *whole))

    def groups(self, domain: Domain) -> list[Group]:
        """The columns modelled jointly, then any categorical column that is left on its own.

        Every cell adds noise, so when there are many, only the declared analyses define them.
        """
        declared = {name for group in self.analyses for name in group}
        apart = []
        if declared and math.prod(column.levels or 1 for column in domain) > FEW_CELLS:
            apart = [c.name for c in domain if c.levels and c.name not in declared]
        # Only its own cells keep a missing value's placeholder out of the column's moments.
        apart = [name for name in apart if not name.endswith(MISSING_FLAG)]
        return [tuple(c.name for c in domain if c.name not in apart), *((name,) for name in apart)]

    def cells(self, domain: Domain) -> int:
        joint = self.groups(domain)[0]
        return math.prod(c.levels or 1 for c in domain if c.name in joint)

    def sensitivity(self, domain: Domain) -> float:
        """A row adds its weight to one cell's count, at most 1 to each other sum of that cell,
        and 1 to one count of each column that is on its own."""
        numeric = sum(not c.levels for c in domain)
        alone = len(self.groups(domain)) - 1
        return math.sqrt(count_weight(numeric) ** 2 + terms(numeric) + alone)

    def obstacle(self, domain: Domain) -> str | None:
        cells = self.cells(domain)
        sums = cells * (1 + terms(sum(not c.levels for c in domain)))
        if cells <= MOST_CELLS and sums <= MOST_SUMS:
            return None
        return (
            f"moments would measure {sums:,} sums in {cells:,} cells, and its limits are "
            f"{MOST_SUMS:,} and {MOST_CELLS:,}; declare analyses with fewer categorical columns, "
            "leave columns out of the schema, or use marginals or tailored"
        )
