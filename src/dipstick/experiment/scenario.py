"""What the experiment runs on: a population, its schema and its analyses.

Importing this needs only the standard library, because a study is planned before any env exists
and a synthesizer's env may hold nothing but NumPy and its backend.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from dipstick.formulas.analysis import Analysis
from dipstick.synthesizers.protocol import Column, Domain, Synthesizer, domain_of

if TYPE_CHECKING:
    import numpy as np

    from dipstick.schemas.schema import Schema


class Population(Protocol):
    """A distribution of rows."""

    @property
    def truth(self) -> Mapping[str, float]:
        """The exact value of each estimand."""

    def draw(self, rows: int, rng: np.random.Generator) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Table:
    """A population that is a table: rows are drawn with replacement, and its fit is the truth."""

    array: np.ndarray
    identifier: int | None = None
    """With this column, people are drawn instead: as many as have that many rows on average."""

    def draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        if self.identifier is None:
            return rng.choice(self.array, rows)
        from dipstick.privacy.people import People

        table = self.array[self.array[:, self.identifier].argsort(kind="stable")]
        people = People.named(table[:, self.identifier])
        chosen = rng.integers(len(people), size=max(round(rows * len(people) / len(table)), 1))
        drawn = table[people.rows_of(chosen)]
        drawn[:, self.identifier] = People(people.sizes[chosen]).owners + 1
        return drawn


class Regression(NamedTuple):
    """An analysis that is a sum of columns, with each level after the first as an indicator."""

    analysis: Analysis
    columns: Sequence[str]
    """The outcome, and then the predictors."""
    terms: Sequence[str]


@dataclass(frozen=True)
class Scenario:
    domain: Domain
    declared: tuple[Analysis, ...]
    load: Callable[[], Population | Table]
    """Called on first use, so that planning and synthesis never read the population."""
    undeclared: tuple[Analysis, ...] = ()
    """Scored, but not told to the synthesizer."""
    battery: tuple[Analysis, ...] = ()
    """More of those, drawn at random. Each is named "kind: label"."""
    table_schema: Schema | Mapping[str, Any] | None = None
    """The Table Schema. Without one, the domain says all: numbers, and levels 0, 1, and so on."""
    regressions: tuple[Regression, ...] = ()
    """A built-in simulation's analyses, whose terms name its estimands."""

    @classmethod
    def of(
        cls,
        schema: Schema,
        declared: Sequence[Analysis],
        load: Callable[[], Population | Table],
        undeclared: Sequence[Analysis] = (),
    ) -> Scenario:
        return cls(domain_of(schema), tuple(declared), load, tuple(undeclared), (), schema)

    def with_battery(self, kinds: Mapping[str, Sequence[Analysis]]) -> Scenario:
        drawn = (replace(a, name=f"{kind}: {a.label}") for kind in kinds for a in kinds[kind])
        return replace(self, battery=tuple(drawn))

    @property
    def analyses(self) -> tuple[Analysis, ...]:
        return self.declared + self.undeclared + self.battery

    @property
    def estimands(self) -> tuple[str, ...]:
        return tuple(term for regression in self.regressions for term in regression.terms)

    @cached_property
    def population(self) -> Population | Table:
        found = self.load()
        if isinstance(found, Table):
            at = next((j for j, column in enumerate(self.domain) if column.identifies), None)
            return replace(found, identifier=at)
        return found

    @cached_property
    def schema(self) -> Schema:
        from dipstick.schemas.schema import load_schema

        given = self.table_schema or {"fields": list(map(_field, self.domain))}
        return load_schema(given) if isinstance(given, Mapping) else given

    def tell(self, method: Synthesizer) -> Synthesizer:
        """The method, knowing the schema and the declared analyses."""
        return method.told(self.schema, self.declared) if method.listens else method


def _field(column: Column) -> dict[str, Any]:
    values: dict[str, Any] = {"minimum": column.lower, "maximum": column.upper}
    if column.levels:
        values = {"enum": list(range(column.levels))}
    return {
        "name": column.name,
        "type": "integer" if column.levels else "number",
        "constraints": {"required": not column.missing, **values},
    }


def kind_of(label: str) -> str:
    """Of an analysis in the battery."""
    return label.partition(": ")[0]
