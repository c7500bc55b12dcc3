"""An analysis made ready to run: one coding of every table, and what its model does with them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formulas import columns
from dipstick.formulas.analysis import Analysis, describe_subgroup
from dipstick.formulas.columns import ORIGIN_NOTE
from dipstick.formulas.factors import DateColumns, DeclaredLevels, FirstTable, Levels, Reading
from dipstick.formulas.formula import Expression, Formula, parse_expression, parse_formula, quoted
from dipstick.formulas.matrices import Predictors, Response, check_size
from dipstick.formulas.python_code import Statistics
from dipstick.formulas.sample import (
    check_subgroup,
    counted_rows,
    describe_survey,
    members,
    sampling_of,
)
from dipstick.models import model_for
from dipstick.models.arrays import Arrays, Floats, Integers
from dipstick.models.fits import Fit, Linearisation, fit_model
from dipstick.models.sampling import Replicates, Sampling
from dipstick.render.text import some
from dipstick.schemas.schema import Schema


@dataclass(frozen=True)
class Encoded(Arrays):
    """A table's arrays, with what else its fit and its report need."""

    absent: list[str] = field(default_factory=list)
    """The known levels that this table lacks, as "factor = level"."""
    eligible: int = 0
    """The table's rows in the subgroup, complete or not."""
    sampling: Sampling | None = None


class Design:
    """An analysis, and the levels of its factors in all the tables that it has seen.

    `encode` learns levels as it goes, and counts each change of coding in `revision`. Arrays are
    comparable if they were made under one revision. Declared levels fix the coding at once.
    """

    def __init__(
        self,
        analysis: Analysis | str | Mapping[str, Any],
        schema: Schema | None = None,
        levels: DeclaredLevels | None = None,
        dates: Collection[str] = (),
    ) -> None:
        """A schema fixes levels, their order and which columns are dates; or give these alone."""
        asked = Analysis.of(analysis)
        self._parsed = parsed = parse_formula(asked.formula)
        if schema and schema.person and asked.cluster is None:
            asked = replace(asked, cluster=schema.identifier)
        self.analysis = analysis = with_family(asked, parsed, schema)
        self.formula, self.family = analysis.formula, str(analysis.family)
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
            raise ValueError(f"{self.formula!r} names no column.")
        self._survey = [name for name in (analysis.strata, analysis.cluster) if name is not None]
        used = [*self._coded, *self._survey, *(analysis.subgroup or ())]
        self.columns = list(dict.fromkeys(used))
        computed = _columns_of([part for part in self._parts if not part.is_code])
        self.codes = [name for name in self._coded if name not in computed]
        """The columns that are used only in C()."""
        averaged = self.outcome.columns if self.model.outcome == "number" else ()
        self.compared = [name for name in self.columns if name not in averaged]
        """The columns whose levels the model compares. A level's share needs no row to have it."""

        subject = f"The analysis {self.formula!r}"
        fields = [schema.field(name, subject) for name in self.columns] if schema else []
        if schema and schema.identifier in [*self._coded, *(analysis.subgroup or ())]:
            raise ValueError(
                f"{subject} uses the identifier {schema.identifier!r}, which can only be its "
                "cluster. Take it out."
            )
        for name, wish in (analysis.subgroup or {}).items() if schema else ():
            check_subgroup(fields[self.columns.index(name)], wish)
        texts = {f.name: f.levels for f in fields if f.type == "string"}
        allowed = {f.name: f.levels for f in fields if f.levels and f.numeric}
        coded = {f.name: f.levels for f in fields if f.categories and f.name in self.factors}
        self._texts = set(texts)
        self._levels = Levels({**texts, **coded, **(levels or {})}, allowed)
        self._predictors = Predictors(parsed, self._levels, analysis, self.model)
        self._response = Response(parsed, self._levels, analysis, self.model)
        self.levels, self.references = self._levels.known, self._predictors.references
        self._dated = self._date_columns([*dates, *(f.name for f in fields if f.temporal)])
        self._first: FirstTable | None = None
        self.statistics: dict[str, Statistics] = {}
        """What the formula took from the whole of the last table, such as `x.mean()`."""

    def _date_columns(self, declared: Collection[str]) -> DateColumns:
        numeric = [part for part in (*self._parsed.survival[:1], self.offset) if part]
        factors = {*self.codes, *self._levels.declared, *(self.analysis.reference or ())}
        if self.model.outcome == "number" and self.analysis.event is None:
            numeric.append(self.outcome)
        elif self.outcome.code is None:
            factors.add(self.outcome.text)
        return DateColumns(self._parts, numeric, factors, declared)

    @property
    def dates(self) -> list[str]:
        """The columns that are read as days."""
        return self._dated.dates

    @property
    def revision(self) -> int:
        return self._levels.revision

    @property
    def term_columns(self) -> list[list[str]]:
        """For each term but the intercept, the table's columns that it is made of."""
        terms = [[self.factors.get(f.expr) for f in term.factors] for term in self._parsed.terms]
        return [names for parts in terms if (names := _columns_of([p for p in parts if p]))]

    def encode(self, frame: pd.DataFrame, counts: Floats | None = None) -> Encoded:
        """The arrays for the complete rows of a table's subgroup.

        If each row stands for `counts` others, so it does in `x.mean()` or a spline's knots.
        """
        return self._learn(frame, strict=True, counts=counts)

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
        table, days = self._first_table().typed(frame, self.predictor_columns)
        reading = Reading.public(table, days, dict(statistics), learn=False)
        x, terms, blocks = self._predictors.encode(reading)
        offset = reading.numbers(self.offset) if self.offset else None
        nothing, levels = np.full(len(x), np.nan), self._response.levels
        return Arrays(x, nothing, offset, None, terms, blocks, levels=levels)

    @property
    def row_wise_obstacle(self) -> str | None:
        """Why this analysis may not be run on confidential rows, or None if it may."""
        texts = {*self._texts, *(self._first.texts if self._first else ())}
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
        first = self._first_table()
        if obstacle := self.row_wise_obstacle:
            raise ValueError(f"{self.formula} cannot be run on confidential rows: {obstacle}.")
        with np.errstate(all="ignore"):
            among = members(frame, self.analysis.subgroup)
            for name in self._survey:
                among &= columns.column_of(frame, name).notna().to_numpy()
            cells, positions = first.confidential(frame, among)
            interpret = partial(Expression.interpret, cells=cells, dates=self.dates)
            reading = Reading(interpret, positions, learn=False, strict=False)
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
                listed = some(map(repr, self.levels[factors[0]]), 20)
                raise ValueError(f"{level!r} cannot be the reference of {name}. It has {listed}.")

    def fit(
        self, arrays: Arrays, allow_aliased: bool = False, replicates: Replicates | None = None
    ) -> Fit:
        """A term that the rows do not determine is a FitError, or NaN if `allow_aliased`."""
        sampling = replicates or (arrays.sampling if isinstance(arrays, Encoded) else None)
        return fit_model(self.model, arrays, sampling, self.analysis.robust, allow_aliased)

    def linearise(
        self, arrays: Arrays, weights: Floats, start: Floats | None = None
    ) -> Linearisation:
        """The fit on weighted reference rows, from the `parameters` of an earlier one if given."""
        return Linearisation(self.model, arrays, weights, start)

    @property
    def facts(self) -> dict[str, str]:
        """What a reader of the estimates must be told."""
        analysis, response, levels = self.analysis, self._response, self._response.levels
        references = [f"{name} = {level}" for name, level in self._predictors.contrasted.items()]
        if levels and self.model.has_intercept:
            references.insert(0, f"{self.outcome.text} = {levels[0]}")
        survey = describe_survey(analysis)
        errors = f"robust ({'HC1' if self.model.hc1 else 'sandwich'}) within each copy"
        if survey:
            errors = f"linearised within each copy{survey}"
        facts = {
            "Model": f"{self.formula} ({self.model.title})",
            "Subgroup": analysis.subgroup and describe_subgroup(analysis.subgroup),
            "Event": response.event is not None and f"{response.subject.text} = {response.event}",
            "Order": not self.model.has_intercept and " < ".join(map(str, levels)),
            "Reference": ", ".join(references),
            "Dates": self.dates and f"{', '.join(self.dates)}, as {ORIGIN_NOTE}",
            "Waves": " ".join(
                f"{name} has a level for each date. For days, use I({quoted(name)} - '1970-01-01')."
                for name in self._dated.waves
                if name in self.factors
            ),
            "Offset": self.offset and self.offset.text,
            "Weights": self.weights and f"{self.weights.text}, as sampling weights",
            "Errors": (analysis.robust or self.weights or survey) and errors,
        }
        return {key: value for key, value in facts.items() if isinstance(value, str) and value}

    @property
    def warnings(self) -> list[str]:
        return self._unordered() + [
            f'In {part.text}, + between two conditions means "or". Write | for that, or count '
            "them with 1 * before the first."
            for part in self._parts
            if part.adds_conditions
        ]

    def _unordered(self) -> list[str]:
        name, levels = self.outcome.text, self._response.levels
        unordered = name in self._levels.sorted and any(isinstance(v, str) for v in levels)
        if self.model.has_intercept or not unordered:
            return []
        return [
            f"No order is declared for {name}, so it is taken as alphabetical: "
            f"{self.facts['Order']}. Give another with --levels {name}=lowest,...,highest, or "
            "with levels= in Python."
        ]

    def _first_table(self) -> FirstTable:
        if self._first is None:
            raise RuntimeError("The design has no coding until it has encoded a table.")
        return self._first

    def _learn(self, frame: pd.DataFrame, strict: bool, counts: Floats | None = None) -> Encoded:
        table, eligible = counted_rows(frame, self.analysis, [*self._coded, *self._survey])
        days = self._dated.days(table)
        factors = {*self._levels.declared, *days, *(part.text for part in self._parsed.strata)}
        for name in [p.text for p in self._parts if p.code is None and p.text not in factors]:
            if columns.is_text(table[name]):
                columns.refuse_stray_text(name, frame[name], f"write C({name}) for a factor")
        self.statistics = {}
        if counts is not None and any(part.takes_constants for part in self._parts):
            self._take_constants(table, days, counts[table.index])
        arrays = self._arrays(Reading.public(table, days, self.statistics, strict=strict))
        if not arrays.terms and not self.model.thresholds(arrays):
            raise ValueError("the formula leaves nothing to estimate.")
        check_size(len(arrays.terms) * len(self.model.equations(arrays)), len(arrays.y))
        if self._first is None:
            self._first = FirstTable(table, self._coded, days, self._levels.declared)
        absent = self._levels.absent
        return Encoded(
            **vars(arrays),
            absent=[f"{f} = {level!r}" for f, lost in absent.items() for level in lost],
            eligible=eligible,
            sampling=sampling_of(frame, self.analysis) if self._survey else None,
        )

    def _take_constants(
        self, table: pd.DataFrame, days: Mapping[str, pd.Series], counts: Floats
    ) -> None:
        """From rows drawn evenly by their counts, with each column's ends for a spline's range."""
        numbers = [*days.values(), *(table[name] for name in table.select_dtypes(float))]
        marks = (np.arange(4 * len(table)) + 0.5) / (4 * len(table)) * counts.sum()
        ends = [end for column in numbers for end in (column.argmin(), column.argmax())]
        at = np.append(counts.cumsum().searchsorted(marks), ends).astype(np.intp)
        drawn = table.iloc[at].reset_index(drop=True)
        days = {name: column.iloc[at].reset_index(drop=True) for name, column in days.items()}
        for part in self._parts:
            part.evaluate(drawn, days, True, self.statistics)

    def _arrays(self, reading: Reading) -> Arrays:
        x, terms, blocks = self._predictors.encode(reading)
        offset = reading.numbers(self.offset) if self.offset else None
        weights = reading.weights(self.weights) if self.weights else None
        y, events = self._response.encode(reading)
        strata = self._parsed.strata
        risk_sets = self._levels.strata(strata, reading) if strata else None
        if not reading.strict:
            reading.dropped |= columns.unusable(x) | ~self.model.allows(y)
        levels, positions = self._response.levels, reading.positions
        arrays = Arrays(x, y, offset, weights, terms, blocks, levels, events, risk_sets, positions)
        return arrays.take(~reading.dropped) if reading.dropped.any() else arrays


def with_family(analysis: Analysis, formula: Formula, schema: Schema | None) -> Analysis:
    """The analysis with its family, and its quantile if it has one."""
    family = analysis.family
    if formula.survival:
        if family not in (None, "gaussian", "cox"):  # gaussian is a default, and so no choice
            raise ValueError(f"{formula.outcome.text} needs the family cox, not {family}.")
        family = "cox"
    elif family == "cox":
        raise ValueError('A Cox model needs an outcome such as "Surv(time, event) ~ x".')
    elif formula.strata:
        raise ValueError("strata(...) belongs in a Cox model. Give a survey's with --strata.")
    elif family is None and analysis.quantile is not None:
        family = "quantile"
    elif family is None:
        binary = schema is not None and _is_binary(analysis, formula, schema)
        family = "binomial" if binary else "gaussian"
    quantile = 0.5 if family == "quantile" and analysis.quantile is None else analysis.quantile
    return replace(analysis, family=family, quantile=quantile)


def _is_binary(analysis: Analysis, formula: Formula, schema: Schema) -> bool:
    if analysis.event is not None or formula.outcome.code:
        return analysis.event is not None
    field = schema.field(formula.outcome.text, f"The analysis {analysis.formula!r}")
    two_values = field.bounds == (0, 1) and (field.levels or field.whole)
    coded = field.type in ("string", "boolean") or set(field.levels) <= {0, 1}
    return bool(two_values and coded)


def _columns_of(parts: list[Expression]) -> list[str]:
    return list(dict.fromkeys(name for part in parts for name in part.columns))
