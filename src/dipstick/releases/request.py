"""What a steward asks for. All of it is public, and all of it is checked before a row is read."""

import re
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

from dipstick.formats import MAX_ROWS
from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import Design
from dipstick.privacy.budget import Budget, Neighbours
from dipstick.releases.manifest import MOST_ANALYSES, MOST_COPIES, REPLICATE, WEIGHT
from dipstick.schemas.contradictions import check_satisfiable
from dipstick.schemas.rules import compile_rules
from dipstick.schemas.schema import Schema
from dipstick.synthesizers.marginals import Marginals
from dipstick.synthesizers.moments import Moments
from dipstick.synthesizers.protocol import Synthesizer
from dipstick.synthesizers.tailored import Tailored

METHODS: dict[str, type[Synthesizer]] = {
    method.name: method for method in (Tailored, Moments, Marginals)
}
DEFAULT_METHOD = Tailored.name


class Infeasible(ValueError):
    """The method cannot take this schema, these analyses or this budget."""


def check_range(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    right_kind = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (right_kind and low <= value <= high):  # type: ignore[operator]
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be {kind} from {low:,} to {high:,}, not {value!r}.")


def check_budget(total: Budget, copies: int) -> None:
    check_range("epsilon", total.epsilon, 0.001, 10**7)
    check_range("delta", total.delta, 1e-30, 0.1)
    check_range("copies, whose spread shows the noise,", copies, 2, MOST_COPIES, True)


@dataclass(frozen=True)
class Request:
    schema: Schema
    total: Budget
    copies: int
    method: str
    analyses: tuple[Analysis | str, ...] = ()
    rows: int | None = None
    """A row count that the steward declares public. Tables then differ by a replaced row."""
    accept: tuple[str, ...] = ()
    """The columns and rules whose misfits do not stop the release."""
    one_row_each: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in METHODS:
            raise ValueError(
                f"A release offers only private methods: {', '.join(METHODS)}, not {self.method!r}."
            )
        check_budget(self.total, self.copies)
        check_range("The number of analyses", len(self.analyses), 0, MOST_ANALYSES)
        if self.rows is not None:
            check_range("rows", self.rows, 1, MAX_ROWS, whole=True)
        if not isinstance(self.one_row_each, bool):
            raise ValueError(f"one_row_each must be True or False, not {self.one_row_each!r}.")
        for name in self.accept:
            if name not in (*self.schema.names, *map(str, self.schema.rules)):
                raise ValueError(
                    f"{name!r} cannot be accepted: it is no column of the schema, nor the text of "
                    "one of its rules."
                )
        for name in self.schema.names if METHODS[self.method]().weighs else ():
            if re.fullmatch(rf"{WEIGHT}|{REPLICATE}\d+", name):
                raise ValueError(
                    f"The weighted table keeps the names {WEIGHT} and {REPLICATE}1 onwards for its "
                    f"weights. Rename the column {name!r}, in the table and in the schema."
                )
        check_satisfiable(self.schema)
        if self.schema.rules and not METHODS[self.method].keeps_rules:
            raise ValueError(
                f"The method {self.method} cannot keep the schema's rules. Use {DEFAULT_METHOD}, "
                "or take the rules out of the schema."
            )
        if self.schema.person:
            self._check_people()
        for analysis in self.declared:
            _refuse_survey_design(analysis, self.schema.identifier)

    def _check_people(self) -> None:
        if not METHODS[self.method].protects_people:
            raise ValueError(
                f"The method {self.method} protects rows, so it cannot take a schema with a "
                f'"person". Use {DEFAULT_METHOD}.'
            )
        if self.rows is not None:
            raise ValueError(
                'A schema with a "person" cannot have a public number of rows, which would show '
                "how many rows one person has. Leave out --rows (rows= in Python)."
            )
        if self.one_row_each:
            raise ValueError(
                '--one-row-each (one_row_each= in Python) contradicts the schema\'s "person". '
                "Leave out one of them."
            )
        for rule in compile_rules(self.schema):
            if self.schema.identifier in [self.schema.names[j] for j in rule.columns]:
                raise ValueError(
                    f'The rule "{rule.text[:200]}" uses the identifier, which is not released. '
                    "Delete the rule."
                )

    @property
    def neighbours(self) -> Neighbours:
        if self.schema.person:
            return Neighbours.PERSON
        return Neighbours.REPLACED if self.rows else Neighbours.ADDED

    @cached_property
    def designs(self) -> list[Design]:
        """One for each distinct analysis, checked against the schema. Nothing is evaluated."""
        designs = (Design(analysis, self.schema) for analysis in self.analyses)
        return list({design.analysis: design for design in designs}.values())

    @property
    def declared(self) -> list[Analysis]:
        """The analyses, with their families resolved."""
        return [design.analysis for design in self.designs]

    @cached_property
    def synthesizer(self) -> Synthesizer:
        return METHODS[self.method]().told(self.schema, self.declared)


def _refuse_survey_design(analysis: Analysis, person: str | None) -> None:
    parts = {"strata": analysis.strata, "cluster": analysis.cluster != person and analysis.cluster}
    if named := [f"{role} {column!r}" for role, column in parts.items() if column]:
        raise ValueError(
            f"The analysis {analysis.label!r} has {' and '.join(named)}. A release cannot keep "
            "survey strata or clusters, because its rows are drawn independently. Declare it with "
            "its weights alone, and tell analysts the survey's design effect."
        )
