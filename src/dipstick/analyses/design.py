"""One coding of a formula into arrays, shared by every copy."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.transforms import C
from formulaic.transforms.contrasts import TreatmentContrasts

from dipstick.analyses import columns
from dipstick.analyses.arrays import Floats
from dipstick.analyses.formula import (
    MAX_TERMS,
    Categorical,
    Expression,
    parse_expression,
    parse_formula,
)

MAX_CELLS = 250_000_000  # of a design matrix: 2 GB
GUARD = "\ufdd0"  # a noncharacter, which Unicode sets aside for internal use


@dataclass(frozen=True)
class Arrays:
    x: Floats
    y: Floats
    offset: Floats | None
    weights: Floats | None
    terms: list[str]
    blocks: dict[str, list[int]]  # the columns of x that each term of the formula became
    absent: list[str]  # the known levels that this table lacks, as "factor = level"


class Design:
    """A formula, and the levels of its factors in all the tables that it has seen.

    `encode` learns levels as it goes, and counts each change of coding in `revision`. Arrays are
    comparable if they were made under one revision. Declaring `levels` fixes the coding at once.
    """

    def __init__(
        self,
        formula: str,
        family: str = "gaussian",
        *,
        levels: Mapping[str, Sequence[Hashable]] | None = None,
        reference: Mapping[str, Any] | None = None,
        event: Hashable | None = None,
        offset: str | None = None,
        weights: str | None = None,
    ) -> None:
        for role, column in (("offset", offset), ("weights", weights)):
            if not isinstance(column, str | None):
                raise ValueError(f"Give the {role} as a column's name, since copies differ in it.")
        if not isinstance(reference, Mapping | None):
            raise ValueError('Give reference levels by column, such as {"g": "control"}.')
        self.outcome, self._terms, self.factors = parse_formula(formula)
        self.offset = None if offset is None else parse_expression(offset, "The offset")
        self.weights = None if weights is None else Expression(weights, [weights])
        parts = [p for p in (self.outcome, *self.factors.values(), self.offset, self.weights) if p]
        self.columns = list(dict.fromkeys(name for p in parts for name in p.columns))
        computed = {name for p in parts if not p.is_code for name in p.columns}
        self.codes = [name for name in self.columns if name not in computed]  # used only in C()
        self._bare = [p.text for p in parts if p.code is None]
        if not self.columns:
            raise ValueError(f"{formula!r} names no column.")
        self.formula, self.family, self._event = formula, family, event
        self._declared, self._reference = dict(levels or {}), dict(reference or {})
        self._orders: dict[str, dict[tuple[Hashable, ...], None]] = {}
        self._is_factor: dict[str, bool] = {}
        self._absent: dict[str, list[Hashable]] = {}
        self.levels: dict[str, list[Hashable]] = {}
        self.references: dict[str, Hashable] = {}
        self.event: Hashable | None = None
        self.revision = 0

    @property
    def term_columns(self) -> list[list[str]]:
        """For each term but the intercept, the table's columns that it is made of."""
        terms = [[self.factors.get(f.expr) for f in term.factors] for term in self._terms]
        named = [[name for f in factors if f for name in f.columns] for factors in terms]
        return [list(dict.fromkeys(names)) for names in named if names]

    def encode(self, frame: pd.DataFrame) -> Arrays:
        """The arrays for a table's complete rows."""
        table = columns.complete_rows(frame, self.columns)
        for name in self._bare:
            if name not in self._declared and columns.is_text(table[name]):
                columns.refuse_stray_text(name, frame[name], f"write C({name}) for a factor")
        values, widths = {}, {}
        for name, factor in self.factors.items():
            values[name], widths[name] = self._predictor(factor, table)
        self._check_size(widths, len(table))
        coding = formulaic.ModelSpec(
            formula=formulaic.SimpleFormula(self._terms), output="numpy", na_action="ignore"
        )
        try:
            matrix = coding.get_model_matrix(pd.DataFrame(index=table.index), context=values)
        except (FormulaicError, LookupError, TypeError) as error:
            raise ValueError(
                f"the formula cannot be coded ({error}). Check its contrasts."
            ) from error
        spec = matrix.model_spec
        if not spec.column_names:
            raise ValueError("the formula leaves nothing to estimate.")
        offset = _numbers(self.offset, table) if self.offset else None
        weights = _numbers(self.weights, table) if self.weights else None
        if weights is not None and weights.min() <= 0:
            raise ValueError("a weight is zero or negative. Drop those rows.")
        return Arrays(
            np.asarray(matrix, dtype=float),
            self._response(table),
            offset,
            weights,
            [name.replace(GUARD, "") for name in spec.column_names],
            {":".join(f.expr for f in t.factors): list(at) for t, at in spec.term_indices.items()},
            [f"{name} = {level!r}" for name, levels in self._absent.items() for level in levels],
        )

    def check_choices(self) -> None:
        """After the last table: was each reference level that was asked for found and used?"""
        for name, level in self._reference.items():
            factors = [f for f in self.levels if f in self.factors and name in self._names(f)]
            if not factors:
                raise ValueError(f"A reference is given for {name!r}, but that is not a factor.")
            if any(_match(level, [self.references.get(f)]) is None for f in factors):
                listed = ", ".join(map(repr, self.levels[factors[0]][:20]))
                raise ValueError(f"{level!r} cannot be the reference of {name}. It has {listed}.")

    def _names(self, factor: str) -> list[str]:
        return [factor, *self.factors[factor].columns]

    def _evaluate(self, part: Expression, table: pd.DataFrame) -> Any:
        """Numbers, or a Categorical; and the same kind in every table."""
        value = part.evaluate(table)
        declared = part.code is None and part.text in self._declared
        if not isinstance(value, Categorical) and (declared or columns.is_text(value)):
            value = Categorical(value)
        columns.check_kind(self._is_factor, part.text, isinstance(value, Categorical))
        return value

    def _learn(self, part: Expression, value: Categorical) -> pd.Categorical:
        """Add this table's levels to those known, and code its values by them all."""
        name = part.text
        codes, seen = columns.factorise(name, value.data)
        fixed = value.levels
        if fixed is None and len(part.columns) == 1 and name in _plain(part.columns[0]):
            fixed = self._declared.get(part.columns[0])
        if fixed is not None:
            levels = [columns.as_level(level) for level in fixed]
            if extra := [level for level in seen if level not in levels]:
                raise ValueError(f"{name} has the level {extra[0]!r}, which is not declared.")
        else:
            orders = self._orders.setdefault(name, {})
            orders[columns.declared_order(value.data)] = None
            levels = columns.in_order([*self.levels.get(name, []), *seen], orders)
        if len(levels) > columns.MAX_LEVELS:
            raise ValueError(f"{name} has over {columns.MAX_LEVELS} levels among the copies.")
        self.revision += self.levels.get(name, levels) != levels
        self.levels[name] = levels
        self._absent[name] = [level for level in levels if level not in seen]
        position = {level: j for j, level in enumerate(levels)}
        recoded = np.array([position[level] for level in seen])[codes]
        return pd.Categorical.from_codes(recoded, pd.Index(levels, dtype=object))

    def _predictor(self, factor: Expression, table: pd.DataFrame) -> tuple[Any, int]:
        """The factor as formulaic takes it, and how many columns it can become."""
        value = self._evaluate(factor, table)
        if isinstance(value, Mapping):  # a spline's basis
            for column in value.values():
                columns.finite(factor.text, column, table.index)
            return value, len(value)
        if not isinstance(value, Categorical):
            floats = columns.finite(factor.text, value, table.index)
            return (floats, 1) if floats.ndim == 1 else (value, floats.shape[1])
        coded = self._learn(factor, value)
        levels, contrasts = self.levels[factor.text], value.contrasts
        if contrasts is None or isinstance(contrasts, TreatmentContrasts):
            wishes = [self._reference[n] for n in self._names(factor.text) if n in self._reference]
            if contrasts is not None and contrasts.base is not TreatmentContrasts().base:
                wishes = [self._reference.setdefault(factor.text, contrasts.base)]
            elif contrasts is not None and type(contrasts) is not TreatmentContrasts:
                wishes = [levels[-1]]  # SAS's coding
            # A level that is wished for may yet turn up in a later table.
            base = _match(wishes[0], levels) if wishes else None
            self.references[factor.text] = levels[0] if base is None else base
            contrasts = TreatmentContrasts(_guarded(self.references[factor.text]))
        guarded = [_guarded(level) for level in levels]
        data = pd.Series(coded.rename_categories(guarded))
        return C(data, contrasts, levels=guarded), len(levels)

    def _check_size(self, widths: Mapping[str, int], rows: int) -> None:
        width = sum(prod(widths.get(f.expr, 1) for f in term.factors) for term in self._terms)
        if width > MAX_TERMS or width * rows > MAX_CELLS:
            raise ValueError(
                f"the model would have up to {width:,} terms on {rows:,} rows. The limits are "
                f"{MAX_TERMS:,} terms and {MAX_CELLS:,} cells. Use fewer levels or interactions."
            )

    def _response(self, table: pd.DataFrame) -> Floats:
        name, value = self.outcome.text, self._evaluate(self.outcome, table)
        if not isinstance(value, Categorical):
            if self._event is None:
                self.event = 1 if self.family == "binomial" else None
                return _numbers(self.outcome, table)
            value = Categorical(value)
        coded, levels = self._learn(self.outcome, value), self.levels[name]
        listed = ", ".join(map(repr, levels[:10]))
        if self._event is not None:
            self.event = _match(self._event, levels)
            if self.event is None:
                raise ValueError(f"the outcome {name} is never {self._event!r}. It has {listed}.")
        elif self.family == "binomial" and len(levels) <= 2:
            self.event = levels[-1]
        else:
            raise ValueError(
                f"the outcome {name} has the levels {listed}. To model one of them, use "
                "--family binomial and name it with --event."
            )
        return (coded.codes == levels.index(self.event)).astype(float)


def _numbers(part: Expression, table: pd.DataFrame) -> Floats:
    value = part.evaluate(table)
    if isinstance(value, Categorical) or columns.is_text(value) or np.ndim(value) != 1:
        raise ValueError(f"{part.text} must be one column of numbers.")
    return columns.finite(part.text, value, table.index)


def _guarded(level: Hashable) -> Any:
    """Formulaic drops the column of a level such as __other__, taking it for its own metadata."""
    return GUARD + level if isinstance(level, str) and level.startswith("__") else level


def _plain(column: str) -> tuple[str, ...]:
    return column, f"C({column})", f"C(`{column}`)"


def _match(wish: Hashable, levels: Sequence[Hashable]) -> Hashable | None:
    """The level that a user means, who can only type text on a command line."""
    texts = {str(wish), {"true": "1", "false": "0"}.get(str(wish).lower())}
    exact = (level for level in levels if level == wish or str(level) in texts)
    number = float(str(wish)) if re.fullmatch(r"-?\d+(\.\d*)?", str(wish)) else None
    # A file's code 02 is read as 2.
    return next(exact, next((level for level in levels if level == number), None))
