"""How each field becomes columns for a method that takes no missing values, and comes back."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from dipstick.privacy.noise import Uniform
from dipstick.releases.manifest import Keeps
from dipstick.releases.request import Infeasible, Request
from dipstick.schemas.schema import Field, Schema
from dipstick.synthesizers.counts import round_at_random
from dipstick.synthesizers.marginals import GRID_POINTS
from dipstick.synthesizers.protocol import MISSING_FLAG, Column, GaussianSynthesizer, Skip, maximal

MOST_EXACT_INTEGERS = 32


class Missing(Enum):
    NEVER = auto()
    SOMETIMES = auto()
    ALWAYS = auto()


def incomplete(array: np.ndarray, schema: Schema, missing: Sequence[Missing]) -> np.ndarray:
    """The rows that lack an optional value which the copies will always have.

    They are left out, as an analyst would leave them out; filling them in would add bias.
    """
    unmodelled = [
        state is Missing.NEVER and not field.constraints.required
        for field, state in zip(schema.fields, missing, strict=True)
    ]
    return np.isnan(array[:, unmodelled]).any(axis=1)


class Coded:
    """The coding of a whole table, given which fields the copies may lack.

    A field that is constant or always missing has no coder, and takes no part of the budget.
    """

    def __init__(self, request: Request, missing: Sequence[Missing]) -> None:
        method = request.synthesizer
        assert isinstance(method, GaussianSynthesizer)
        self.missing, self._fixed = missing, np.full(len(missing), math.nan)
        self._coders: dict[int, Discrete | Numeric] = {}
        for j, (field, state) in enumerate(zip(request.schema.fields, missing, strict=True)):
            if state is Missing.NEVER and _distinct_values(field) == 1:
                self._fixed[j] = field.bounds[0]
            elif state is not Missing.ALWAYS:
                self._coders[j] = _coder(field, state is Missing.SOMETIMES, method.categories_only)
        coders = self._coders.values()
        self.domain = tuple(column for c in coders for column in c.columns)
        field_of = {column.name: c.field.name for c in coders for column in c.columns}
        analyses = tuple(
            tuple(column for column, field in field_of.items() if field in names)
            for names in method.analyses
        )
        self.method = replace(method, analyses=analyses)
        plan = self.method.plan(self.domain, 0, request.total, request.copies)
        if isinstance(plan, Skip):
            raise Infeasible(f"This release cannot be made: {plan.reason}.")
        groups = maximal(
            tuple(dict.fromkeys(field_of[column] for column in group))
            for group in self.method.groups(self.domain)
        )
        self.keeps = Keeps(
            groups=list(map(list, groups)),
            linear_only=[c.field.name for c in coders if isinstance(c, Numeric)],
            rounded=[c.field.name for c in coders if isinstance(c, Discrete) and c.coarse],
        )

    def encode(self, rows: np.ndarray, uniform: Uniform) -> np.ndarray:
        """Row by row, from the schema and the census alone."""
        columns = []
        for j, coder in self._coders.items():
            absent, field = np.isnan(rows[:, j]), coder.field
            values = np.clip(np.where(absent, field.filler, rows[:, j]), *field.bounds)
            columns += coder.encode(values, absent, uniform)
        return np.column_stack(columns)

    def decode(self, sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each coder takes its own columns of the sample in turn."""
        table, columns = np.tile(self._fixed, (len(sample), 1)), iter(sample.T)
        for j, coder in self._coders.items():
            table[:, j] = coder.decode(columns, rng)
        return table


class Discrete:
    """Evenly spaced points from bound to bound, and one more level if there are `gaps`."""

    def __init__(self, field: Field, gaps: bool, points: int) -> None:
        self.field, self._gaps, self._points = field, gaps, points
        self.columns = [Column.categorical(field.name, points + gaps)]
        self.coarse = points < _distinct_values(field)

    def encode(self, values: np.ndarray, absent: np.ndarray, uniform: Uniform) -> list[np.ndarray]:
        (low, high), last = self.field.bounds, self._points - 1
        step = (high - low) / last if last else 1
        codes = np.minimum(round_at_random((values - low) / step, uniform), last)
        return [np.where(absent & self._gaps, self._points, codes)]

    def decode(self, columns: Iterator[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        grid = np.append(np.linspace(*self.field.bounds, self._points), math.nan)
        values = grid[next(columns).astype(np.intp)]
        return round_at_random(values, rng.random) if self.coarse and self.field.whole else values


class Numeric:
    """The value, and a column that says where it is missing if there are `gaps`."""

    def __init__(self, field: Field, gaps: bool) -> None:
        self.field, self._gaps = field, gaps
        flag = [Column.categorical(field.name + MISSING_FLAG, 2)] if gaps else []
        self.columns = [Column(field.name, *field.bounds), *flag]

    def encode(self, values: np.ndarray, absent: np.ndarray, uniform: Uniform) -> list[np.ndarray]:
        return [values, absent] if self._gaps else [values]

    def decode(self, columns: Iterator[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        low, high = self.field.bounds
        # Digits below a billionth of the range only lengthen the files.
        values = next(columns).round(9 - math.ceil(math.log10(high - low)))
        return np.where(next(columns), math.nan, values) if self._gaps else values


def _distinct_values(field: Field) -> float:
    low, high = field.bounds
    return high - low + 1 if field.levels or field.whole or low == high else math.inf


def _coder(field: Field, gaps: bool, discrete: bool) -> Discrete | Numeric:
    """The coding for a method that takes only categories, or for one that takes numbers too."""
    distinct = _distinct_values(field)
    if field.levels or distinct <= (MOST_EXACT_INTEGERS if discrete else 2):
        return Discrete(field, gaps, int(distinct))
    return Discrete(field, gaps, GRID_POINTS) if discrete else Numeric(field, gaps)
