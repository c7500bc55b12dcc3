"""What a steward asks for. All of it is public, and all of it is checked before a row is read."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

from dipstick.analyses.design import Design
from dipstick.privacy.budget import Budget
from dipstick.releases.manifest import MOST_COPIES
from dipstick.synthesizers.marginals import Marginals
from dipstick.synthesizers.moments import Moments
from dipstick.tables.limits import MAX_ROWS
from dipstick.tables.schema import Schema

METHODS = (Moments.name, Marginals.name)
MOST_ANALYSES = 100


def check_range(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    right_kind = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (right_kind and low <= value <= high):  # type: ignore[operator]
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be {kind} from {low:,} to {high:,}, not {value!r}.")


@dataclass(frozen=True)
class Request:
    schema: Schema
    total: Budget
    copies: int
    method: str
    analyses: tuple[str, ...] = ()
    rows: int | None = None
    """A row count that the steward declares public, if there is one."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(
                f"A release offers only private methods: {' or '.join(METHODS)}, "
                f"not {self.method!r}."
            )
        check_range("epsilon", self.total.epsilon, 0.001, 10**7)
        check_range("delta", self.total.delta, 1e-30, 0.1)
        check_range("copies, whose spread shows the noise,", self.copies, 2, MOST_COPIES, True)
        check_range("The number of analyses", len(self.analyses), 0, MOST_ANALYSES)
        if self.rows is not None:
            check_range("rows", self.rows, 1, MAX_ROWS, whole=True)
        for formula, names in zip(self.analyses, self.analysis_columns, strict=True):
            for name in names:
                self.schema.field(name, f"The analysis {formula!r}")

    @cached_property
    def analysis_columns(self) -> list[list[str]]:
        """A release parses its formulas for their columns, and evaluates none."""
        return [Design(formula).columns for formula in self.analyses]
