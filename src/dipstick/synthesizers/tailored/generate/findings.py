"""What a fit can say of its own copies. All of it comes from public facts and noisy values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dipstick.schemas.schema import Schema
from dipstick.synthesizers.tailored.features.bins import Margin

LEAST_VALUES = 40
"""Times a count's noise. A number that is mostly missing and has fewer values is not located, so
the pool spreads it too widely, and intervals that rest on it are narrow and miss."""
STARVED = "few synthetic rows could be made to meet the schema's rules. Simplify or loosen them"


class Standing(NamedTuple):
    """Of fitting one declared analysis to the pool."""

    obstacle: str | None
    columns: Sequence[str]
    tail_terms: tuple[str, ...]


@dataclass(frozen=True)
class Findings:
    obstacles: tuple[str | None, ...]
    """For each declared analysis: None if it was honoured, or why it counts as undeclared."""
    tail_terms: tuple[tuple[str, ...], ...]
    """For each declared analysis, the terms that lean on an extrapolated tail."""
    groups: tuple[tuple[str, ...], ...]
    """First the columns whose means and pairwise products are kept; then each other alone."""
    mostly_noise: bool

    @classmethod
    def of(
        cls,
        schema: Schema,
        margins: Sequence[Margin],
        crossed: Sequence[int],
        outcomes: Sequence[Standing],
        rows: float,
        noise: float,
        starved: bool,
    ) -> "Findings":
        """`rows` is the noisy count, and `noise` is that on a typical histogram's counts. If
        `starved`, the rules left the pool so few rows that it supports nothing."""
        names, cells = schema.names, max(10, *(len(field.levels) for field in schema.fields))
        sparse = [n for n, m in zip(names, margins, strict=True) if _is_sparse(m, rows, noise)]
        general = tuple(names[j] for j in crossed if names[j] not in sparse and not starved)
        return cls(
            obstacles=tuple(
                STARVED if starved else _obstacle(outcome, sparse) for outcome in outcomes
            ),
            tail_terms=tuple(outcome.tail_terms for outcome in outcomes),
            groups=(general, *((name,) for name in names if name not in general)),
            mostly_noise=bool(cells * noise > rows),
        )


def _is_sparse(margin: Margin, rows: float, noise: float) -> bool:
    present = 1 - margin.shares[-1]
    return bool(margin.ordered and present < 0.5 and present * rows < LEAST_VALUES * noise)


def _obstacle(outcome: Standing, sparse: Sequence[str]) -> str | None:
    name = next((name for name in outcome.columns if name in sparse), None)
    if outcome.obstacle or name is None:
        return outcome.obstacle
    return f"column {name!r} has too few values to show through the noise"
