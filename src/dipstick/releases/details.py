"""The `dipstick` entry of a release's datapackage.json."""

from typing import Any, Literal

import pydantic

from dipstick.releases.keeps import Keeps

FORMAT_VERSION = 2
MOST_COPIES = 100
MOST_ANALYSES = 100
DECLARED_COUNT = "declared public"
UNIT = "The unit that is protected is one row, so a person with several rows is protected less."


class Guarantee(pydantic.BaseModel):
    epsilon: float
    delta: float
    statement: str
    neighbours: str = "add or remove one row"
    composition: str = "gaussian"
    noise: str
    row_count: str


class Declared(pydantic.BaseModel):
    analysis: dict[str, Any]
    """The arguments of `pool`."""
    obstacle: str | None = None
    """Why it counts as undeclared, if it does."""
    tail_terms: list[str] = []
    """Its terms that lean on an extrapolated tail."""


class Details(pydantic.BaseModel):
    format_version: int = pydantic.Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    for_publication: bool
    guarantee: Guarantee
    method: str
    copies: int
    rule: Literal["tp", "ts", "ts_ppd", "naive", "tf"]
    analyses: list[str] = pydantic.Field(max_length=MOST_ANALYSES)
    """The declared formulas, which is all that format 1 knows of the analyses."""
    declared: list[Declared] = pydantic.Field([], max_length=MOST_ANALYSES)
    keeps: Keeps
    mostly_noise: bool | None = None
    """From noisy values alone. Format 1 does not say."""
    rules: list[str] = []
    accepted: list[str] = []
    """As the steward gave them, whether or not a check found fault. So is `one_row_each`."""
    one_row_each: bool = False
    size_ratio: float = pydantic.Field(default=1, gt=0, allow_inf_nan=False)
    """A copy's number of rows, over the table's noisy number."""
    bounds: dict[str, list[Any]]
    may_fall_outside_bounds: list[str]

    @property
    def summary(self) -> str:
        return (
            f"{self.copies} copies by {self.method}, with ε = {self.guarantee.epsilon:g} and "
            f"δ = {self.guarantee.delta:g} in total"
            + ("" if self.for_publication else "; seeded, so not for publication")
        )
