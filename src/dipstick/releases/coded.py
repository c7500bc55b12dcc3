"""How each field becomes columns for a method that takes no missing values, and comes back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from dipstick.privacy.noise import Uniform
from dipstick.releases.manifest import Keeps
from dipstick.releases.request import Request, usable
from dipstick.schemas.schema import Field, Schema
from dipstick.synthesizers.counts import round_at_random
from dipstick.synthesizers.marginals import GRID_POINTS
from dipstick.synthesizers.protocol import (
    MISSING_FLAG,
    Column,
    Domain,
    GaussianSynthesizer,
    maximal,
)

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
    """The coding of a whole table, given which fields the copies may lack."""

    def __init__(self, request: Request, missing: Sequence[Missing]) -> None:
        method = request.synthesizer
        assert isinstance(method, GaussianSynthesizer)
        self.missing = missing
        self._coders = [
            _coder(field, state, discrete=method.categories_only)
            for field, state in zip(request.schema.fields, missing, strict=True)
        ]
        self.domain = tuple(column for c in self._coders for column in c.columns)
        self._field_of = {column.name: c.field.name for c in self._coders for column in c.columns}
        analyses = tuple(
            tuple(column for column, field in self._field_of.items() if field in names)
            for names in method.analyses
        )
        self.method = replace(method, analyses=analyses)
        usable(self.method.plan(self.domain, 0, request.total, request.copies))

    @property
    def keeps(self) -> Keeps:
        groups = maximal(
            tuple(dict.fromkeys(self._field_of[column] for column in group))
            for group in self.method.groups(self.domain)
        )
        return Keeps(
            groups=list(map(list, groups)),
            linear_only=[c.field.name for c in self._coders if isinstance(c, Numeric)],
            rounded=[c.field.name for c in self._coders if isinstance(c, Discrete) and c.coarse],
        )

    def encode(self, rows: np.ndarray, uniform: Uniform) -> np.ndarray:
        pairs = zip(self._coders, rows.T, strict=True)
        return np.column_stack([part for c, values in pairs for part in c.encode(values, uniform)])

    def decode(self, sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        splits = np.cumsum([len(c.columns) for c in self._coders])[:-1]
        parts = zip(self._coders, np.hsplit(sample, splits), strict=True)
        return np.column_stack([c.decode(columns, rng) for c, columns in parts])


@dataclass(frozen=True)
class Coder(ABC):
    """Works row by row, from the schema and the census alone."""

    field: Field
    missing: Missing

    @property
    @abstractmethod
    def columns(self) -> Domain: ...

    @abstractmethod
    def encode(self, values: np.ndarray, uniform: Uniform) -> list[np.ndarray]: ...

    @abstractmethod
    def decode(self, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray: ...

    def _filled(self, values: np.ndarray) -> np.ndarray:
        return np.clip(np.where(np.isnan(values), self.field.filler, values), *self.field.bounds)


@dataclass(frozen=True)
class Fixed(Coder):
    """A constant or all-missing field, which takes no part of the budget."""

    @property
    def columns(self) -> Domain:
        return ()

    def encode(self, values: np.ndarray, uniform: Uniform) -> list[np.ndarray]:
        return []

    def decode(self, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        value = math.nan if self.missing is Missing.ALWAYS else self.field.bounds[0]
        return np.full(len(columns), value, dtype=float)


@dataclass(frozen=True)
class Discrete(Coder):
    """Evenly spaced points from bound to bound, and one more level if values can be missing."""

    points: int

    @property
    def columns(self) -> Domain:
        levels = self.points + (self.missing is Missing.SOMETIMES)
        return (Column.categorical(self.field.name, levels),)

    @property
    def coarse(self) -> bool:
        return self.points < _distinct_values(self.field)

    def encode(self, values: np.ndarray, uniform: Uniform) -> list[np.ndarray]:
        low, high = self.field.bounds
        step = (high - low) / (self.points - 1) if self.points > 1 else 1
        codes = np.minimum(
            round_at_random((self._filled(values) - low) / step, uniform), self.points - 1
        )
        if self.missing is Missing.SOMETIMES:
            codes[np.isnan(values)] = self.points
        return [codes]

    def decode(self, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        grid = np.append(np.linspace(*self.field.bounds, self.points), math.nan)
        values = grid[columns[:, 0].astype(np.intp)]
        return round_at_random(values, rng.random) if self.coarse and self.field.whole else values


@dataclass(frozen=True)
class Numeric(Coder):
    """The value, and a column that says where it is missing if it can be."""

    @property
    def columns(self) -> Domain:
        value = Column(self.field.name, *self.field.bounds)
        flag = Column.categorical(self.field.name + MISSING_FLAG, 2)
        return (value, flag) if self.missing is Missing.SOMETIMES else (value,)

    def encode(self, values: np.ndarray, uniform: Uniform) -> list[np.ndarray]:
        flag = [np.isnan(values)] if self.missing is Missing.SOMETIMES else []
        return [self._filled(values), *flag]

    def decode(self, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        low, high = self.field.bounds
        # Digits below a billionth of the range only lengthen the files.
        values = columns[:, 0].round(9 - math.ceil(math.log10(high - low)))
        return np.where(columns[:, 1:].any(axis=1), math.nan, values)


def _distinct_values(field: Field) -> float:
    low, high = field.bounds
    return high - low + 1 if field.levels or field.whole or low == high else math.inf


def _coder(field: Field, missing: Missing, discrete: bool) -> Coder:
    """The coding for a method that takes only categories, or for one that takes numbers too."""
    distinct = _distinct_values(field)
    if missing is Missing.ALWAYS or (distinct == 1 and missing is Missing.NEVER):
        return Fixed(field, missing)
    if field.levels or distinct <= (MOST_EXACT_INTEGERS if discrete else 2):
        return Discrete(field, missing, int(distinct))
    return Discrete(field, missing, GRID_POINTS) if discrete else Numeric(field, missing)
