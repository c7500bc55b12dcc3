"""From tables to the arrays of one analysis, under one coding that every copy shares."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dipstick.analyses import columns, subgroups
from dipstick.analyses.analysis import Analysis
from dipstick.analyses.arrays import Arrays, Integers
from dipstick.analyses.dating import Dating
from dipstick.analyses.expression import Expression
from dipstick.analyses.formula import parse_expression, parse_formula
from dipstick.analyses.levels import Declared, Levels
from dipstick.analyses.models import model_for
from dipstick.analyses.predictors import Predictors, check_size
from dipstick.analyses.python_code import Statistics
from dipstick.analyses.reading import Reading
from dipstick.analyses.response import Response
from dipstick.analyses.settling import check_against, settled
from dipstick.analyses.survey import Sampling, domain
from dipstick.analyses.template import Template
from dipstick.schemas.schema import Schema


class Coding:
    """An analysis, and the levels of its factors in all the tables that it has seen.

    `encode` learns levels as it goes, and counts each change of coding in `revision`. Arrays are
    comparable if they were made under one revision. Declared levels fix the coding at once.
    """

    def __init__(
        self,
        formula: str,
        family: str | None = None,
        *,
        schema: Schema | None = None,
        levels: Declared | None = None,
        dates: Collection[str] = (),
        **options: Any,
    ) -> None:
        asked = Analysis(formula, family, **options)
        self._parsed = parsed = parse_formula(formula)
        self.analysis = analysis = settled(asked, parsed, schema)
        self.formula, self.family = formula, str(analysis.family)
        settings = {} if analysis.quantile is None else {"quantile": analysis.quantile}
        self.model = model_for(self.family, **settings)
        self.outcome, self.factors = parsed.outcome, parsed.factors
        offset, weights = analysis.offset, analysis.weights
        self.offset = None if offset is None else parse_expression(offset, "The offset")
        self.weights = None if weights is None else Expression(weights, [weights])

        right = [part for part in (*self.factors.values(), self.offset) if part]
        self._parts = [*(parsed.survival or [parsed.outcome]), *right, *parsed.strata]
        self._parts += [self.weights] if self.weights else []
        self.predictor_columns = _columns_of(right)
        self._coded = _columns_of(self._parts)
        if not self._coded:
            raise ValueError(f"{formula!r} names no column.")
        self._survey = [name for name in (analysis.strata, analysis.cluster) if name is not None]
        used = [*self._coded, *self._survey, *(analysis.subgroup or ())]
        self.columns = list(dict.fromkeys(used))
        computed = _columns_of([part for part in self._parts if not part.is_code])
        self.codes = [name for name in self._coded if name not in computed]
        """The columns that are used only in C()."""

        fields = check_against(schema, analysis, self.columns) if schema else []
        texts = {field.name: field.levels for field in fields if field.type == "string"}
        allowed = {field.name: field.levels for field in fields if field.levels and field.numeric}
        coded = {f.name: f.levels for f in fields if f.categories and f.name in self.factors}
        self._texts = set(texts)
        self._levels = Levels({**texts, **coded, **(levels or {})}, allowed)
        wishes = analysis.reference or {}
        self._predictors = Predictors(parsed, self._levels, wishes, self.model.has_intercept)
        self._response = Response(parsed, self.model, self._levels, analysis.event, wishes)
        self.levels, self.references = self._levels.known, self._predictors.references
        self._dating = self._dating_for([*dates, *(f.name for f in fields if f.temporal)])
        self._template: Template | None = None
        self.statistics: dict[str, Statistics] = {}
        """What the formula took from the whole of the last table, such as `x.mean()`."""

    def _dating_for(self, declared: Collection[str]) -> Dating:
        numeric = [part for part in (*self._parsed.survival[:1], self.offset) if part]
        factors = {*self.codes, *self._levels.declared, *(self.analysis.reference or ())}
        if self.model.outcome == "number" and self.analysis.event is None:
            numeric.append(self.outcome)
        elif self.outcome.code is None:
            factors.add(self.outcome.text)
        return Dating(self._parts, numeric, factors, declared)

    @property
    def dates(self) -> list[str]:
        """The columns that are read as days."""
        return self._dating.dates

    @property
    def revision(self) -> int:
        return self._levels.revision

    @property
    def event(self) -> Hashable | None:
        return self._response.event

    @property
    def term_columns(self) -> list[list[str]]:
        """For each term but the intercept, the table's columns that it is made of."""
        terms = [[self.factors.get(f.expr) for f in term.factors] for term in self._parsed.terms]
        return [names for parts in terms if (names := _columns_of([p for p in parts if p]))]

    def encode(self, frame: pd.DataFrame) -> Arrays:
        """The arrays for the complete rows of a table's subgroup."""
        return self._learn(frame, strict=True)

    def encode_new(
        self,
        frame: pd.DataFrame,
        statistics: dict[str, Statistics] | None = None,
        changed: str | None = None,
    ) -> Arrays:
        """Every row's predictors, coded as those of the table that gave these `statistics`.

        If these are that table's own rows but for one column, name it as `changed`.
        """
        statistics = self.statistics if statistics is None else statistics
        for part in filter(None, (*self.factors.values(), self.offset)):
            stuck = part.text in statistics and not statistics[part.text].suffice
            if stuck and changed in (None, *part.columns):
                raise ValueError(
                    f"{part.text} depends on the other rows of a copy, so it has no value at a "
                    "new one. Make it a column of the copies, and name that in the formula."
                )
        table, days = self._require_table().interpret(frame, self.predictor_columns)
        reading = Reading.of(table, days, dict(statistics), learn=False, strict=True)
        x, terms, blocks = self._predictors.encode(reading)
        offset = reading.numbers(self.offset) if self.offset else None
        nothing, levels = np.full(len(x), np.nan), self._response.levels
        return Arrays(x, nothing, offset, None, terms, blocks, levels=levels)

    @property
    def row_wise_obstacle(self) -> str | None:
        """Why this analysis may not be run on confidential rows, or None if it may."""
        texts = {*self._texts, *(self._template.texts if self._template else ())}
        found = (part.obstacle(texts, self.dates) for part in self._parts)
        return next(filter(None, found), None)

    def freeze(self, frame: pd.DataFrame) -> tuple[Arrays, Integers]:
        """Learn the coding from a public table, and give what `encode_rows` then gives for it."""
        if not len(self._learn(frame, strict=False).y):
            raise ValueError("the formula is undefined in every row.")
        return self.encode_rows(frame)

    def encode_rows(self, frame: pd.DataFrame) -> tuple[Arrays, Integers]:
        """The usable rows and their positions, under the coding that is already learned.

        Each row's numbers depend on that row alone. Nothing that the cells hold makes this raise,
        warn or learn: a row that cannot be coded, or that the model cannot have, is left out.
        """
        template = self._require_table()
        if obstacle := self.row_wise_obstacle:
            raise ValueError(f"{self.formula} cannot be run on confidential rows: {obstacle}.")
        with np.errstate(all="ignore"):
            among = subgroups.members(frame, self.analysis.subgroup)
            for name in self._survey:
                among &= columns.column_of(frame, name).notna().to_numpy()
            (cells, positions), dates = template.conform(frame, among), self.dates
            reading = Reading(
                lambda e: e.interpret(cells, dates), positions, learn=False, strict=False
            )
            reading.dropped |= positions < 0
            arrays = self._arrays(reading)
        return arrays, arrays.positions

    def check_choices(self) -> None:
        """After the last table: was each reference level that was asked for found and used?"""
        parts, used = dict(self.factors), dict(self.references)
        if self._response.levels and self.model.has_intercept:
            parts[self.outcome.text] = self.outcome
            used[self.outcome.text] = self._response.levels[0]
        for name, level in self._predictors.wishes.items():
            factors = [f for f in parts if f in self.levels and name in (f, *parts[f].columns)]
            if not factors:
                raise ValueError(f"A reference is given for {name!r}, but that is not a factor.")
            if any(columns.match_level(level, [used.get(f)]) is None for f in factors):
                listed = ", ".join(map(repr, self.levels[factors[0]][:20]))
                raise ValueError(f"{level!r} cannot be the reference of {name}. It has {listed}.")

    def _require_table(self) -> Template:
        if self._template is None:
            raise RuntimeError("The design has no coding until it has encoded a table.")
        return self._template

    def _learn(self, frame: pd.DataFrame, strict: bool) -> Arrays:
        among = domain(frame, self.analysis)
        table = columns.complete_rows(frame, [*self._coded, *self._survey], among)
        days = self._dating.days(table)
        factors = {*self._levels.declared, *days, *(part.text for part in self._parsed.strata)}
        for name in [p.text for p in self._parts if p.code is None and p.text not in factors]:
            if columns.is_text(table[name]):
                columns.refuse_stray_text(name, frame[name], f"write C({name}) for a factor")
        self.statistics = {}
        arrays = self._arrays(Reading.of(table, days, self.statistics, learn=True, strict=strict))
        if not arrays.terms and not self.model.thresholds(arrays):
            raise ValueError("the formula leaves nothing to estimate.")
        check_size(len(arrays.terms) * len(self.model.equations(arrays)), len(arrays.y))
        if self._template is None:
            self._template = Template(table, self._coded, days, self._levels.declared)
        absent = self._levels.absent
        return replace(
            arrays,
            absent=[f"{f} = {level!r}" for f, lost in absent.items() for level in lost],
            eligible=len(frame) if among is None else int(among.sum()),
            sampling=Sampling.of(frame, self.analysis) if self._survey else None,
        )

    def _arrays(self, reading: Reading) -> Arrays:
        x, terms, blocks = self._predictors.encode(reading)
        offset = reading.numbers(self.offset) if self.offset else None
        weights = reading.numbers(self.weights) if self.weights else None
        if weights is not None:
            reading.refuse(weights < 0, "a weight is negative. Correct it, or drop those rows.")
            reading.dropped |= weights == 0
        y, events = self._response.encode(reading)
        strata = self._parsed.strata
        risk_sets = self._levels.strata(strata, reading) if strata else None
        if not reading.strict:
            reading.dropped |= columns.unusable(x) | ~self.model.allows(y)
        arrays = Arrays(
            x,
            y,
            offset,
            weights,
            terms,
            blocks,
            levels=self._response.levels,
            events=events,
            risk_sets=risk_sets,
            positions=reading.positions,
        )
        return arrays.take(~reading.dropped) if reading.dropped.any() else arrays


def _columns_of(parts: list[Expression]) -> list[str]:
    return list(dict.fromkeys(name for part in parts for name in part.columns))
