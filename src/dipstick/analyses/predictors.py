"""The right side of a formula as a matrix, under one coding for every table."""

from collections.abc import Hashable, Mapping
from math import prod
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term
from formulaic.transforms import C
from formulaic.transforms.contrasts import TreatmentContrasts

from dipstick.analyses import columns
from dipstick.analyses.arrays import Floats
from dipstick.analyses.expression import Categorical, Expression
from dipstick.analyses.formula import MAX_TERMS, Formula
from dipstick.analyses.levels import Levels
from dipstick.analyses.reading import Reading

MAX_CELLS = 250_000_000  # of a design matrix: 2 GB
GUARD = "\ufdd0"  # a noncharacter, which Unicode sets aside for internal use
INTERCEPT = Term([Factor("1", eval_method="literal")])


class Predictors:
    def __init__(
        self, formula: Formula, levels: Levels, wishes: Mapping[str, Any], has_intercept: bool
    ) -> None:
        self._factors, self._terms = formula.factors, formula.terms
        self._levels, self._has_intercept = levels, has_intercept
        if not has_intercept:  # Factors are coded as beside an intercept, which is then dropped.
            self._terms = [INTERCEPT, *(term for term in self._terms if term != INTERCEPT)]
        self.wishes = dict(wishes)
        """The reference levels that were asked for, by column or factor."""
        self.references: dict[str, Hashable] = {}
        self._names: list[str] = []

    @property
    def contrasted(self) -> dict[str, Hashable]:
        """The reference levels that some term is measured from."""
        used = (f for f in self.references if any(f"{f}[T." in name for name in self._names))
        return {factor: self.references[factor] for factor in used}

    def encode(self, reading: Reading) -> tuple[Floats, list[str], dict[str, list[int]]]:
        """The matrix, the names of its columns, and the columns of each term."""
        values, widths = {}, {}
        for name, factor in self._factors.items():
            values[name], widths[name] = self._factor(factor, reading)
        if reading.learn:
            self._check_size(widths, len(reading.table))
        coding = formulaic.ModelSpec(
            formula=formulaic.SimpleFormula(self._terms), output="numpy", na_action="ignore"
        )
        try:
            matrix = coding.get_model_matrix(
                pd.DataFrame(index=reading.table.index), context=values
            )
        except (FormulaicError, LookupError, TypeError) as error:
            raise ValueError(
                f"the formula cannot be coded ({error}). Check its contrasts."
            ) from error
        spec, skip = matrix.model_spec, int(not self._has_intercept)
        self._names = names = [name.replace(GUARD, "") for name in spec.column_names]
        blocks = {
            ":".join(f.expr for f in term.factors): [j - skip for j in at]
            for term, at in list(spec.term_indices.items())[skip:]
        }
        return np.asarray(matrix, dtype=float)[:, skip:], names[skip:], blocks

    def _factor(self, factor: Expression, reading: Reading) -> tuple[Any, int]:
        """The factor as formulaic takes it, and how many columns it can become."""
        value = self._levels.evaluate(factor, reading)
        if isinstance(value, Mapping):  # a spline's basis
            for column in value.values():
                reading.finite(factor.text, column)
            return value, len(value)
        if not isinstance(value, Categorical):
            floats = reading.finite(factor.text, value)
            return (floats, 1) if floats.ndim == 1 else (value, floats.shape[1])
        codes = self._levels.codes(factor, value, reading)
        guarded = [_guarded(level) for level in self._levels.known[factor.text]]
        data = pd.Series(pd.Categorical.from_codes(codes, guarded))
        return C(data, self._contrasts(factor, value.contrasts), levels=guarded), len(guarded)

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

    def _check_size(self, widths: Mapping[str, int], rows: int) -> None:
        check_size(sum(prod(widths.get(f.expr, 1) for f in t.factors) for t in self._terms), rows)


def check_size(width: int, rows: int) -> None:
    if width > MAX_TERMS or width * rows > MAX_CELLS:
        raise ValueError(
            f"the model would have up to {width:,} terms on {rows:,} rows. The limits are "
            f"{MAX_TERMS:,} terms and {MAX_CELLS:,} cells. Use fewer levels or interactions."
        )


def _guarded(level: Hashable) -> Any:
    """Formulaic drops the column of a level such as __other__, taking it for its own metadata."""
    return GUARD + level if isinstance(level, str) and level.startswith("__") else level
