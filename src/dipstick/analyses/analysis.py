"""What an analyst asks of a table. Standard library only, since the config holds these."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Analysis:
    """A formula and the options of its fit, under the names that `pool` gives them."""

    formula: str
    family: str | None = None
    """None leaves it to the outcome: Cox for `Surv`, logistic if it is binary, and else linear."""
    robust: bool = False
    offset: str | None = None
    weights: str | None = None
    strata: str | None = None
    cluster: str | None = None
    quantile: float | None = None
    reference: Mapping[str, Hashable] | None = None
    event: Hashable | None = None
    subgroup: Mapping[str, Any] | None = None
    exponentiate: bool = False
    name: str | None = None

    @classmethod
    def of(cls, given: "str | Mapping[str, Any] | Analysis") -> Self:
        if isinstance(given, cls):
            return given
        return cls(**given) if isinstance(given, Mapping) else cls(str(given))

    def to_dict(self) -> dict[str, Any]:
        """The arguments of `pool` that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}

    @property
    def label(self) -> str:
        return self.name or self.formula
