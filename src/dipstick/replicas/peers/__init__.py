"""The leaderboard's peers, as functions under the public contract. Each runs in its own env.

This file has the public grids, which turn a table into the integer codes that they take, and back.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

MOST_CELLS = 10_000  # in a marginal of a workload, which is dpmm's own limit


@dataclass(frozen=True)
class Grid:
    """One column's codes. They come from the schema alone, and the last one may mean missing."""

    name: str
    values: Sequence[Any]
    """What each code stands for: a level, or the middle of a bin."""
    edges: np.ndarray | None
    optional: bool
    whole: bool = False

    @classmethod
    def of(cls, field: Mapping[str, Any], bins: int, skewed: bool) -> "Grid":
        limits, kind = field.get("constraints", {}), field.get("type", "string")
        optional = not limits.get("required", False)
        if "enum" in limits or kind == "boolean":
            return cls(field["name"], list(limits.get("enum", (False, True))), None, optional)
        if kind == "date":
            raise ValueError(f"The peers take no dates, such as {field['name']!r}.")
        low, high, whole = limits["minimum"], limits["maximum"], kind != "number"
        if whole and high - low < bins:
            edges = np.arange(low, high + 2) - 0.5
        else:
            edges = _edges(low, high, bins, skewed)
            if whole:
                edges = np.unique([low - 0.5, *(np.floor(edges[1:-1]) + 0.5), high + 0.5])
        return cls(field["name"], list((edges[:-1] + edges[1:]) / 2), edges, optional, whole)

    @property
    def size(self) -> int:
        return len(self.values) + self.optional

    def encode(self, column: pd.Series) -> np.ndarray:
        if self.edges is None:
            codes = pd.Categorical(column, self.values).codes.astype(np.int64)
        else:
            codes = np.searchsorted(self.edges[1:-1], column.to_numpy(float, na_value=np.nan))
        return np.where(column.isna(), self.size - 1, codes)

    def decode(self, codes: np.ndarray, rng: np.random.Generator, spread: bool) -> Any:
        """Middles of bins keep slopes better, and values spread over them keep distributions."""
        if self.edges is None:
            return pd.Categorical.from_codes(
                np.where(codes < len(self.values), codes, -1), self.values
            )
        middles = np.append(self.values, np.nan)[codes]
        if not (spread or self.whole):
            return middles
        # Without spreading, a middle between two integers goes to either.
        widths = np.append(np.diff(self.edges), 0)[codes] if spread else 1
        values = middles + widths * (rng.random(len(codes)) - 0.5)
        return values.round() if self.whole else values


def _edges(low: float, high: float, bins: int, skewed: bool) -> np.ndarray:
    """Equal steps, or for a skewed column steps that grow with the distance from zero."""
    if not skewed:
        return np.linspace(low, high, bins + 1)
    unit = max(low, (high - low) / 200)
    return unit * np.sinh(np.linspace(np.arcsinh(low / unit), np.arcsinh(high / unit), bins + 1))


class Grids:
    """A table as codes, in columns numbered from 0."""

    def __init__(self, schema: Mapping[str, Any], bins: int, skewed: Collection[str]) -> None:
        fields = schema["fields"]
        self.grids = [Grid.of(field, bins, field["name"] in skewed) for field in fields]
        self.sizes = [grid.size for grid in self.grids]

    def encode(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(np.column_stack([grid.encode(table[grid.name]) for grid in self.grids]))

    def decode(
        self, codes: np.ndarray, rng: np.random.Generator, spread: bool = False
    ) -> pd.DataFrame:
        columns = zip(self.grids, codes.T, strict=True)
        return pd.DataFrame(
            {grid.name: grid.decode(column, rng, spread) for grid, column in columns}
        )

    def _columns_of(self, analysis: Mapping[str, Any]) -> tuple[int, ...]:
        """The numbers of the columns that an analysis names."""
        texts = [analysis.get(key) or "" for key in ("formula", "offset", "weights", "strata")]
        text = " ".join([*texts, *(analysis.get("subgroup") or ())])
        named = (re.search(rf"(?<!\w){re.escape(grid.name)}(?!\w)", text) for grid in self.grids)
        return tuple(number for number, found in enumerate(named) if found)

    def workload(self, analyses: Sequence[Mapping[str, Any]], degree: int) -> list[tuple[int, ...]]:
        """Every column, and every set of up to `degree` columns that one analysis names."""
        sets = [
            columns
            for analysis in analyses
            for order in range(2, degree + 1)
            for columns in combinations(self._columns_of(analysis), order)
            if math.prod(self.sizes[column] for column in columns) <= MOST_CELLS
        ]
        return [*((column,) for column in range(len(self.sizes))), *dict.fromkeys(sets)]


def grid(
    table: pd.DataFrame,
    schema: Mapping[str, Any],
    *,
    seed: int,
    bins: int = 16,
    skewed: Collection[str] = (),
    spread: bool = False,
    **_: Any,
) -> pd.DataFrame:
    """The control: the original's own rows, passed through the grid with no model and no noise."""
    grids = Grids(schema, bins, skewed)
    return grids.decode(grids.encode(table).to_numpy(), np.random.default_rng(seed), spread)
