"""From noisy tables, some of which share columns, to one distribution and its rows.

A table's key lists its columns in ascending order, one axis for each.
"""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from dipstick.synthesizers.counts import TRACE, cell_index, repair
from dipstick.synthesizers.marginals import cliques, overlapping

Key = tuple[int, ...]
Tables = dict[Key, np.ndarray]
MOST_SWEEPS = 1000
TOLERANCE = 1e-3
"""In standard deviations of a count's noise, or in rows if the noise is less than a row."""


@dataclass(frozen=True)
class TableChain:
    """Each table draws its new columns given the ones that earlier tables have drawn."""

    tables: Tables
    lower: np.ndarray
    step: np.ndarray
    """A column's value is lower + step × code."""

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        codes = np.zeros((rows, len(self.lower)), dtype=np.intp)
        drawn: set[int] = set()
        for columns, counts in self.tables.items():
            given = [c for c in columns if c in drawn]
            new = [c for c in columns if c not in drawn]
            counts = counts.transpose([columns.index(c) for c in given + new])
            given_shape, new_shape = counts.shape[: len(given)], counts.shape[len(given) :]
            weights = counts.reshape(-1, np.prod(new_shape)) + 1e-100
            # Condition i's distribution function runs from i to i + 1, so one search serves all.
            edges = (weights / weights.sum(1, keepdims=True)).cumsum()
            points = cell_index(codes, given, given_shape) + rng.random(rows)
            cells = np.searchsorted(edges, points) % weights.shape[1]
            codes[:, new] = np.column_stack(np.unravel_index(cells, new_shape))
            drawn.update(new)
        return self.lower + self.step * codes


def model(noisy: Tables, scale: float, lower: np.ndarray, step: np.ndarray) -> TableChain:
    linked = {key: noisy[key] for key in overlapping(noisy)}
    alone = {key: repair(counts) for key, counts in noisy.items() if key not in linked}
    return TableChain((join(linked, scale) if linked else {}) | alone, lower, step)


def _outside(key: Key, columns: Collection[int]) -> tuple[int, ...]:
    return tuple(axis for axis, column in enumerate(key) if column not in columns)


def _margin(tables: Tables, key: Key, columns: Collection[int]) -> np.ndarray:
    # Several times as fast as `sum`, when the last axis is short.
    kept = [axis for axis, column in enumerate(key) if column in columns]
    return np.einsum(tables[key], range(len(key)), kept).copy()


def agree(noisy: Tables) -> Tables:
    """The nearest tables, by least squares, whose shared margins are equal. They stay unbiased."""
    shared: set[frozenset[int]] = set()
    for key in noisy:
        shared |= {frozenset(key), *(columns.intersection(key) for columns in shared)}
    tables = dict(noisy)
    # Mending a margin leaves the smaller ones inside it as they are, so those go first.
    for columns in sorted(shared, key=lambda columns: (len(columns), sorted(columns))):
        margins = {key: _margin(tables, key, columns) for key in tables if columns <= set(key)}
        precisions = [margin.size / tables[key].size for key, margin in margins.items()]
        best = np.average(list(margins.values()), axis=0, weights=precisions)
        for (key, margin), precision in zip(margins.items(), precisions, strict=True):
            spread = np.expand_dims((best - margin) * precision, _outside(key, columns))
            tables[key] = tables[key] + spread
    return tables


def _scale(model: Tables, clique: Key, columns: Collection[int], target: np.ndarray) -> np.ndarray:
    """Give a clique this margin, and return the one that it had."""
    had = _margin(model, clique, columns)
    model[clique] *= np.expand_dims(target / np.maximum(had, 1e-100), _outside(clique, columns))
    return had


def _tour(keys: list[Key]) -> list[Key]:
    """A walk along the tree's edges, from the first clique to every other and back."""
    children: dict[Key, list[Key]] = {key: [] for key in keys}
    for position, key in enumerate(keys[1:], 1):
        known = set(key) & set().union(*keys[:position])
        children[next(parent for parent in keys if known <= set(parent))].append(key)

    def below(key: Key) -> Iterator[Key]:
        for child in children[key]:
            yield from (child, *below(child), key)

    return [keys[0], *below(keys[0])]


def join(noisy: Tables, scale: float) -> Tables:
    """The distribution of most entropy that has these margins, by iterative proportional fitting.

    Each table of the result holds the distribution of its new columns given those of earlier ones.
    Fitting works on ratios, so a rare cell converges as fast as a common one.
    """
    targets = {key: repair(counts) + TRACE for key, counts in sorted(agree(noisy).items())}
    sizes = dict(sorted(pair for k, t in targets.items() for pair in zip(k, t.shape, strict=True)))
    keys = [tuple(sorted(clique)) for clique in cliques(targets, sizes)]
    model = {key: np.ones([sizes[column] for column in key]) for key in keys}
    held: dict[Key, list[Key]] = {key: [] for key in keys}
    for key in targets:
        held[next(clique for clique in keys if set(key) <= set(clique))].append(key)

    tour, met = _tour(keys), {key: np.zeros(()) for key in targets}
    for _ in range(MOST_SWEEPS):
        before, waiting = dict(met), dict(held)
        for last, clique in zip([tour[0], *tour], tour, strict=False):
            if last != clique:
                _scale(model, clique, last, _margin(model, last, clique))
            for key in waiting.pop(clique, ()):
                met[key] = _scale(model, clique, key, targets[key])
        # Repaired tables can contradict each other a little, so the gaps settle but need not close.
        if max(np.abs(met[key] - before[key]).max() for key in met) < TOLERANCE * max(scale, 1):
            return model
    warnings.warn(
        f"Joining the analyses' tables had not converged after {MOST_SWEEPS:,} sweeps, so rare "
        "combinations may be off. Rehearse with `dipstick check`, or use the method tailored.",
        stacklevel=2,
    )
    return model
