"""The two sides of a formula as numbers, under one coding for every table.

Formulaic names the columns and picks the contrasts, but takes several times as long as a fit. So it
codes only a small probe, with a row for each combination of a term's levels and basis columns, and
the tables' rows are then looked up in the result.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.materializers.types import FactorValues
from formulaic.parser.types import Factor, Term
from formulaic.transforms import C
from formulaic.transforms.contrasts import TreatmentContrasts
from formulaic.utils.cast import as_columns
from formulaic.utils.sentinels import MISSING

from dipstick.formulas import columns
from dipstick.formulas.analysis import Analysis
from dipstick.formulas.columns import Categorical
from dipstick.formulas.factors import Levels, Reading
from dipstick.formulas.formula import MAX_TERMS, Expression, Formula
from dipstick.models.arrays import Floats, Integers
from dipstick.models.base import Model
from dipstick.render.text import some

MAX_CELLS = 250_000_000  # of a design matrix: 2 GB
GUARD = "\ufdd0"  # a noncharacter, which Unicode sets aside for internal use
INTERCEPT = Term([Factor("1", eval_method="literal")])


@dataclass(frozen=True)
class _Values:
    """A factor in one table: the codes of its levels, or else its columns of numbers."""

    evaluated: Any
    width: int
    codes: Integers | None = None
    numbers: tuple[Floats, ...] = ()


@dataclass(frozen=True)
class _Column:
    """contrasts[the row's combination of levels] × the product of some columns of numbers."""

    name: str
    categorical: list[str]
    contrasts: Floats
    numbers: list[tuple[str, int]]


class Predictors:
    """The right side, as a matrix."""

    def __init__(self, formula: Formula, levels: Levels, analysis: Analysis, model: Model) -> None:
        self._factors, self._terms = formula.factors, formula.terms
        self._levels, self._has_intercept = levels, model.has_intercept
        if not model.has_intercept:  # Factors are coded as beside an intercept, which is dropped.
            self._terms = [INTERCEPT, *(term for term in self._terms if term != INTERCEPT)]
        self.wishes = dict(analysis.reference or {})
        """The reference levels that were asked for, by column or factor."""
        self.references: dict[str, Hashable] = {}
        self._columns: list[_Column] = []
        self._blocks: dict[str, list[int]] = {}
        self._probed: object = None

    @property
    def contrasted(self) -> dict[str, Hashable]:
        """The reference levels that some term is measured from."""
        used = (f for f in self.references if any(f"{f}[T." in c.name for c in self._columns))
        return {factor: self.references[factor] for factor in used}

    def encode(self, reading: Reading) -> tuple[Floats, list[str], dict[str, list[int]]]:
        """The matrix, the names of its columns, and the columns of each term."""
        values = {name: self._evaluate(factor, reading) for name, factor in self._factors.items()}
        widths = {name: value.width for name, value in values.items()}
        if reading.learn:
            most = sum(prod(widths.get(f.expr, 1) for f in term.factors) for term in self._terms)
            check_size(most, len(reading.positions))
        if self._probed != (coding := (self._levels.revision, widths)):
            self._probe(values)
            self._probed = coding
        x = np.empty((len(self._columns), len(reading.positions)))
        for out, column in zip(x, self._columns, strict=True):
            out[:] = column.contrasts[tuple(values[name].codes for name in column.categorical)]
            for name, j in column.numbers:
                out *= values[name].numbers[j]
        return x.T, [column.name for column in self._columns], dict(self._blocks)

    def _evaluate(self, factor: Expression, reading: Reading) -> _Values:
        value = self._levels.evaluate(factor, reading)
        if isinstance(value, Categorical):
            codes = self._levels.codes(factor, value, reading)
            return _Values(value, len(self._levels.known[factor.text]), codes)
        value = as_columns(value)  # which makes a mapping of several, such as a spline's basis
        several = value.values() if isinstance(value, Mapping) else [value]
        numbers = tuple(reading.finite(factor.text, column) for column in several)
        return _Values(value, len(numbers), numbers=numbers)

    def _probe(self, values: Mapping[str, _Values]) -> None:
        # With the factors that have levels first, since theirs are the axes of the contrasts.
        members = [[f.expr for f in term.factors if f.expr in values] for term in self._terms]
        members = [sorted(names, key=lambda n: values[n].codes is None) for names in members]
        shapes = [[values[name].width for name in names] for names in members]
        ends = np.cumsum([prod(shape) for shape in shapes])
        picks = {name: np.zeros(ends[-1], np.intp) for name in values}
        for names, shape, end in zip(members, shapes, ends, strict=True):
            for name, pick in zip(names, np.indices(shape), strict=True):
                picks[name][end - pick.size : end] = pick.ravel()
        matrix = self._coded({n: self._stand_in(n, values[n], picks[n]) for n in values}, ends[-1])
        spec, coded = matrix.model_spec, np.asarray(matrix, dtype=float)
        self._columns, self._blocks = [], {}
        for term, names, shape, end in zip(self._terms, members, shapes, ends, strict=True):
            if term == INTERCEPT and not self._has_intercept:
                continue
            split = sum(values[name].codes is not None for name in names)
            block = self._blocks[":".join(f.expr for f in term.factors)] = []
            for j in spec.term_indices[term]:
                table = coded[end - prod(shape) : end, j].reshape(shape)
                basis = np.unravel_index(np.abs(table).argmax(), shape)[split:]
                block.append(len(self._columns))
                label = spec.column_names[j].replace(GUARD, "")
                numbers = list(zip(names[split:], map(int, basis), strict=True))
                self._columns.append(_Column(label, names[:split], table[..., *basis], numbers))

    def _coded(self, factors: Mapping[str, Any], rows: int) -> Any:
        coding = formulaic.ModelSpec(
            formula=formulaic.SimpleFormula(self._terms), output="numpy", na_action="ignore"
        )
        try:
            return coding.get_model_matrix(pd.DataFrame(index=range(rows)), context=factors)
        except (FormulaicError, LookupError, TypeError) as error:
            message = f"the formula cannot be coded ({error}). Check its contrasts."
            raise ValueError(message) from error

    def _stand_in(self, name: str, values: _Values, picks: Integers) -> Any:
        """The factor as formulaic takes it, with the picked level, or a 1 in the picked column."""
        value = values.evaluated
        if isinstance(value, Categorical):
            levels = [_guarded(level) for level in self._levels.known[name]]
            data = pd.Series(pd.Categorical.from_codes(picks, pd.Index(levels, dtype=object)))
            return C(data, self._contrasts(self._factors[name], value.contrasts), levels=levels)
        if not isinstance(value, Mapping):
            return np.ones(len(picks))
        ones = dict(zip(value, np.eye(values.width)[picks].T, strict=True))
        return FactorValues(ones, metadata=getattr(value, "__formulaic_metadata__", MISSING))

    def _contrasts(self, factor: Expression, given: Any) -> Any:
        if given is not None and not isinstance(given, TreatmentContrasts):
            return given
        levels = self._levels.known[factor.text]
        wishes = [self.wishes[n] for n in (factor.text, *factor.columns) if n in self.wishes]
        if given is not None and given.base is not TreatmentContrasts().base:
            wishes = [self.wishes.setdefault(factor.text, given.base)]
        elif given is not None and type(given) is not TreatmentContrasts:
            wishes = [levels[-1]]  # SAS's coding
        # A level that is wished for may yet turn up in a later table.
        base = columns.match_level(wishes[0], levels) if wishes else None
        self.references[factor.text] = levels[0] if base is None else base
        return TreatmentContrasts(_guarded(self.references[factor.text]))


class Response:
    """The left side, as the kind of outcome that the model has."""

    def __init__(self, formula: Formula, levels: Levels, analysis: Analysis, model: Model) -> None:
        event, wishes = analysis.event, analysis.reference or {}
        self._formula, self._model, self._levels, self._wish = formula, model, levels, event
        self.subject = formula.survival[-1] if formula.survival[1:] else formula.outcome
        """The part that has the event or the levels."""
        names = [name for name in (self.subject.text, *self.subject.columns) if name in wishes]
        self._base = wishes[names[0]] if names and model.has_intercept else None
        self.event: Hashable | None = None
        self.levels: list[Hashable] = []
        """In the model's order, which starts with the reference."""
        if event is not None and (model.outcome == "levels" or len(formula.survival) == 1):
            raise ValueError(f"{formula.outcome.text} has no event in a {model.title} model.")

    def encode(self, reading: Reading) -> tuple[Floats, Floats | None]:
        """y, and the events if it is a survival time."""
        if self._model.outcome == "survival":
            time = reading.numbers(self._formula.survival[0])
            censored = len(self._formula.survival) > 1
            return time, self._status(reading) if censored else np.ones(len(time))
        value = self._levels.evaluate(self.subject, reading)
        if self._model.outcome == "levels":
            return self._codes(value, reading), None
        if isinstance(value, Categorical) or self._wish is not None:
            return self._indicator(value, reading), None
        self.event = 1 if self._model.outcome == "binary" else None
        if np.ndim(value) != 1:
            raise ValueError(f"{self.subject.text} must be one column of numbers.")
        return reading.finite(self.subject.text, value), None

    def _codes(self, value: Any, reading: Reading) -> Floats:
        codes = self._levels.codes(self.subject, value, reading)
        known = self._levels.known[self.subject.text]
        base = None if self._base is None else columns.match_level(self._base, known)
        self.levels = sorted(known, key=lambda level: level != base)
        return np.array([self.levels.index(level) for level in known], dtype=float)[codes]

    def _status(self, reading: Reading) -> Floats:
        """Numbers are 0 for censored and 1 for the event, or else 1 and 2, as in R."""
        value = self._levels.evaluate(self.subject, reading)
        if not isinstance(value, Categorical) and self._wish is None:
            numbers = np.asarray(value, dtype=float)
            if reading.learn and self.event is None:
                self.event = 2 if np.array_equal(np.unique(numbers), [1, 2]) else 1
            censored = 1 if self.event == 2 else 0
            reading.refuse(
                (numbers != censored) & (numbers != self.event),
                f"{self.subject.text} must be {censored} for a censored time and {self.event} for "
                "an event. Name the event with --event, or write a condition, such as "
                "Surv(time, status == 2).",
            )
            return (numbers == self.event).astype(float)
        return self._indicator(value, reading)

    def _indicator(self, value: Any, reading: Reading) -> Floats:
        name, codes = self.subject.text, self._levels.codes(self.subject, value, reading)
        levels = self._levels.known[name]
        listed = some(map(repr, levels), 10)
        if self._wish is not None:
            self.event = columns.match_level(self._wish, levels)
            if self.event is None:
                raise ValueError(f"the outcome {name} is never {self._wish!r}. It has {listed}.")
        elif self._model.outcome != "number" and len(levels) <= 2:
            self.event = levels[-1]
        elif self._model.outcome == "survival":
            raise ValueError(f"{name} has the levels {listed}. Name the event with --event.")
        else:
            raise ValueError(
                f"the outcome {name} has the levels {listed}. To model one of them, use "
                "--family binomial and name it with --event. To model them all, use the family "
                "multinomial or ordinal."
            )
        return (codes == levels.index(self.event)).astype(float)


def check_size(width: int, rows: int) -> None:
    if width > MAX_TERMS or width * rows > MAX_CELLS:
        raise ValueError(
            f"the model would have up to {width:,} terms on {rows:,} rows. The limits are "
            f"{MAX_TERMS:,} terms and {MAX_CELLS:,} cells. Use fewer levels or interactions."
        )


def _guarded(level: Hashable) -> Any:
    """Formulaic drops the column of a level such as __other__, taking it for its own metadata."""
    return GUARD + level if isinstance(level, str) and level.startswith("__") else level
