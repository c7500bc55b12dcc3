"""A fast stand-in for the graphical model that dpmm fits to its noisy marginals.

It takes the library's steps from the library's starting points, so it gives the same tables. It
sees only noisy answers, and so has no bearing on privacy. Columns are numbered from 0.

All the model's tables lie in one flat array, the measured ones first. A *link* ties a table to a
smaller one. Its row holds the smaller table's start and size, the number of the larger table's
cells that add up to each of its cells, where those cells are listed in `members`, and whether the
larger table is a clique that hangs from the smaller one. Parents come before their children.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from dpmm.models.base.mbi import Dataset, Domain, Factor, JunctionTree
from numba import uint64

from dipstick.replicas.compiled import kernel

Columns = tuple[int, ...]
MOST_COLUMNS = 62  # sets of columns are the bits of an integer
FLOOR = 1e-150  # keeps every cell positive, and clear of slow subnormal numbers
HALVINGS = 25
SETTLED = 1e-13  # a step that moves the loss, a χ², by less than this changes no count


def _eliminate(domain: Domain, cliques: Iterable[Columns]) -> tuple[np.ndarray, float]:
    neighbours = [1 << column for column in domain.attrs]
    for clique in cliques:
        bits = _bits(clique)
        for column in clique:
            neighbours[column] |= bits
    return _elimination(np.array(neighbours), np.array(domain.shape, float))


@cache
def _bits(clique: Columns) -> int:
    return sum(1 << column for column in clique)


def _within(table: Columns, clique: Columns) -> bool:
    return not _bits(table) & ~_bits(clique)


def megabytes(domain: Domain, cliques: Iterable[Columns]) -> float:
    return _eliminate(domain, cliques)[1] * 8 / 2**20


@lru_cache(maxsize=512)
def _members(shape: tuple[int, ...], kept: tuple[int, ...]) -> np.ndarray:
    """The cells of a table, ordered by the cell of its marginal that they fall in."""
    cells = np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)
    return np.moveaxis(cells, kept, range(len(kept))).ravel()


class TreeModel:
    """A junction tree with the marginal of each clique, and of each measured set of columns."""

    def __init__(self, domain: Domain, measured: Sequence[Columns], prng: Any) -> None:
        self.domain, self.prng = domain, prng
        self.order = _eliminate(domain, measured)[0].tolist()
        junctions = JunctionTree(domain, measured, self.order)
        self.cliques: list[Columns] = junctions.maximal_cliques()
        # Each clique hangs from the one neighbour that comes before it.
        self._separator: dict[Columns, Columns] = {}
        self._children: dict[Columns, list[Columns]] = defaultdict(list)
        for clique in self.cliques:
            parent = next((c for c in junctions.tree[clique] if c in self._separator), ())
            self._separator[clique] = tuple(column for column in clique if column in parent)
            self._children[parent].append(clique)
        self._beneath: dict[Columns, set[int]] = {}
        for clique in reversed(self.cliques):
            below = (self._beneath[child] for child in self._children[clique])
            self._beneath[clique] = set(clique).union(*below)
        waiting = [t for t in dict.fromkeys([*measured, *self._separator.values()]) if t]
        self._links: list[tuple[Columns, Columns, bool]] = []
        for clique in self.cliques:
            self._links.append((self._separator[clique], clique, True))
            self._link(clique, [table for table in waiting if _within(table, clique)])
            waiting = [table for table in waiting if not _within(table, clique)]
        linked = (table for link in self._links for table in link[:2] if table)
        tables = dict.fromkeys([*measured, *linked, ()])
        self.shapes = {table: tuple(domain.shape[column] for column in table) for table in tables}
        ends = np.cumsum([math.prod(shape) for shape in self.shapes.values()]).tolist()
        self.places = dict(zip(tables, map(slice, [0, *ends], ends), strict=False))
        self.marginals = np.empty(ends[-1])
        self._known: dict[tuple[Columns, Columns], tuple[np.ndarray, Columns]] = {}

    def _link(self, large: Columns, tables: list[Columns]) -> None:
        """Tie tables to one that holds them. Those that lack the same column share one pass."""
        tables = [table for table in tables if table != large]
        while tables:
            lacking = {column: [t for t in tables if column not in t] for column in large}
            shared = lacking[max(large, key=lambda c: (len(lacking[c]), self.domain.shape[c]))]
            small = tuple(sorted(set().union(*shared)))
            self._links.append((small, large, False))
            self._link(small, shared)
            tables = [table for table in tables if table not in shared]

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """The links and members that the top of this file describes."""
        links, members, at = [], [], 0
        for small, large, hangs in self._links:
            cells = _members(self.shapes[large], tuple(map(large.index, small)))
            size = math.prod(self.shapes[small])
            links.append((self.places[small].start, size, len(cells) // size, at, hangs))
            members.append(cells + np.uint32(self.places[large].start))
            at += len(cells)
        return np.array(links, np.uint64), np.concatenate(members)

    def _table(self, table: Columns) -> np.ndarray:
        return self.marginals[self.places[table]].reshape(self.shapes[table])

    def _joint(self, clique: Columns, wanted: Columns) -> np.ndarray:
        """The counts of columns that all lie in this clique or beneath it."""
        factors = [(self._table(clique), clique)]
        for child in self._children[clique]:
            if below := tuple(c for c in wanted if c in self._beneath[child] and c not in clique):
                factors.append(self._conditional(child, below))
        values, columns = factors.pop(0)
        while True:
            needed = set(wanted).union(*(other for _, other in factors))
            if not factors:
                return _contract(wanted, (values, columns))
            kept = tuple(column for column in columns if column in needed)
            values, factor = _contract(kept, (values, columns)), factors.pop()
            needed = set(wanted).union(*(other for _, other in factors))
            columns = tuple(c for c in dict.fromkeys(kept + factor[1]) if c in needed)
            values = _contract(columns, (values, kept), factor)

    def _conditional(self, clique: Columns, wanted: Columns) -> tuple[np.ndarray, Columns]:
        """The distribution of columns beneath a clique's separator, given the separator."""
        if (clique, wanted) not in self._known:
            separator = self._separator[clique]
            columns = wanted + separator
            given = self._joint(clique, columns) / self._table(separator)
            self._known[clique, wanted] = given, columns
        return self._known[clique, wanted]

    def counts(self, wanted: Columns) -> np.ndarray:
        if wanted in self.places:
            return self._table(wanted)
        lowest = next(c for c in reversed(self.cliques) if self._beneath[c].issuperset(wanted))
        return self._joint(lowest, wanted)

    def project(self, columns: Iterable[int]) -> Factor:
        wanted = tuple(columns)
        return Factor(self.domain.project(wanted), self.counts(wanted))

    def synthetic_data(self, rows: int, condition_records: None = None) -> Dataset:
        """Column by column, round each group's expected counts at random, as dpmm does."""
        codes, done = np.zeros((len(self.order), rows), np.int64), list[int]()
        for column in reversed(self.order):
            near = set().union(*(clique for clique in self.cliques if column in clique))
            given = tuple(sorted(near.intersection(done)))
            counts = self.counts((*given, column))
            groups = np.zeros(rows, np.int64)
            for other, size in zip(given, counts.shape, strict=False):
                groups = groups * size + codes[other]
            counts = counts.reshape(-1, counts.shape[-1])
            sizes = np.bincount(groups, minlength=len(counts))
            parts, wholes = np.modf(counts * (sizes / counts.sum(axis=1))[:, None])
            wholes, levels, drawn = wholes.astype(int), np.arange(counts.shape[1]), []
            for group in np.flatnonzero(sizes):
                part, whole = parts[group], wholes[group]
                if (extra := sizes[group] - whole.sum()) > 0:
                    whole[self.prng.choice(len(part), extra, False, part / part.sum())] += 1
                drawn.append(levels.repeat(whole))
                self.prng.shuffle(drawn[-1])
            codes[column, np.argsort(groups, kind="stable")] = np.concatenate(drawn)
            done.append(column)
        return Dataset(pd.DataFrame(codes.T), self.domain)


def _contract(kept: Columns, *factors: tuple[np.ndarray, Columns]) -> np.ndarray:
    """Multiply tables, and sum over all their columns but these."""
    labels: dict[int, int] = {}
    operands: list[Any] = []
    for values, columns in factors:
        operands += [values, [labels.setdefault(column, len(labels)) for column in columns]]
    return np.einsum(*operands, [labels[column] for column in kept])


class MirrorDescent:
    """dpmm's `FactoredInference`, for measurements whose query matrix is diagonal, as its are."""

    def __init__(
        self, domain: Domain, iters: int, warm_start: bool = False, prng: Any = None
    ) -> None:
        self.domain = Domain(domain.attrs, [int(size) for size in domain.shape])
        self.iterations, self.prng, self.warm_start = iters, prng, warm_start
        self._forget()

    def _forget(self) -> None:
        self._seen, self._precision, self._weighted_total = 0, 0.0, 0.0
        self._weights: dict[Columns, Any] = defaultdict(float)
        self._pulls: dict[Columns, Any] = defaultdict(float)
        # Log potentials, by their columns and the clique in which the library would keep them.
        self._potentials: dict[tuple[Columns, Columns], Any] = {}

    def _absorb(self, query: Any, answer: np.ndarray, sigma: float, columns: Columns) -> None:
        """Repeated measurements of one table amount to one, of their weighted mean."""
        scales = query @ np.ones(answer.size)
        variance = sigma**2 * np.sum(scales**-2)
        self._precision += 1 / variance
        self._weighted_total += np.sum(answer / scales) / variance
        shape, axes = self.domain.project(columns).shape, np.argsort(columns)
        table = tuple(sorted(map(int, columns)))
        for sums, values in ((self._weights, scales), (self._pulls, answer)):
            sums[table] += (scales * values / sigma**2).reshape(shape).transpose(axes).ravel()

    def estimate(self, measurements: list[tuple[Any, np.ndarray, float, Columns]]) -> TreeModel:
        """With a warm start, each call's measurements must begin with those of the last."""
        if not self.warm_start:
            self._forget()
        for measurement in measurements[self._seen :]:
            self._absorb(*measurement)
        self._seen = len(measurements)
        model = TreeModel(self.domain, list(self._weights), self.prng)
        total = max(1, self._weighted_total / self._precision)
        for place in model.places.values():
            model.marginals[place] = total / (place.stop - place.start)
        weights, pulls = (np.concatenate([*sums.values()]) for sums in (self._weights, self._pulls))
        start, reach, potentials = np.zeros(len(weights)), 0.0, defaultdict[Any, Any](float)
        for (table, clique), values in self._potentials.items():
            # The library drops a potential whose clique the new tree has broken up.
            if holder := _holder(clique, model.cliques):
                potentials[table, holder] += values
                start[model.places[table]] += values
                reach += np.abs(values).max()
        model.marginals, added = _descend(
            model.marginals,
            *model.links(),
            start,
            math.ceil(reach / 100),
            weights,
            pulls / weights,
            self.iterations,
        )
        smallest_first = sorted(model.cliques, key=self.domain.size)
        for table in self._weights:
            potentials[table, _holder(table, smallest_first)] += added[model.places[table]]
        self._potentials = potentials
        return model


def _holder(table: Columns, cliques: Iterable[Columns]) -> Columns:
    return next((clique for clique in cliques if _within(table, clique)), ())


@kernel
def _exp(out: np.ndarray, x: np.ndarray, scale: float, largest: float) -> None:
    """exp(scale x) by a series and squaring, which unlike the C library's exp is vectorised."""
    squarings = 0
    while abs(scale) * largest > 0.125 and squarings < 64:
        scale, squarings = scale / 2, squarings + 1
    for i in range(len(x)):
        z, series = scale * x[i], 1.0
        for k in range(9, 0, -1):
            series = 1 + z * (1 / k) * series
        out[i] = series
    for _ in range(squarings):
        for i in range(len(x)):
            out[i] *= out[i]


@kernel
def _propagate(
    new: np.ndarray, old: np.ndarray, sums: np.ndarray, links: np.ndarray, members: np.ndarray
) -> None:
    """Given factors in `new`, leave there the marginals of `old` times those factors."""
    one = uint64(1)  # Unsigned indices spare numba its check for negative ones.
    for link in range(len(links) - 1, -1, -1):
        start, size, count, at = links[link, 0], links[link, 1], links[link, 2], links[link, 3]
        for small in range(start, start + size):
            if links[link, 4]:
                total = 0.0
                for k in range(at, at + count):
                    cell = members[k]
                    new[cell] *= old[cell]
                    total += new[cell]
                sums[at] = total
                new[small] *= total / old[small]
            else:
                factor = new[small]
                for k in range(at, at + count):
                    new[members[k]] *= factor
            at += count
    new[len(new) - one] = old[len(old) - one]  # The last table is the total.
    for link in range(len(links)):
        start, size, count, at = links[link, 0], links[link, 1], links[link, 2], links[link, 3]
        for small in range(start, start + size):
            if links[link, 4]:
                factor = new[small] / sums[at]
                for k in range(at, at + count):
                    cell = members[k]
                    new[cell] = new[cell] * factor + FLOOR
            else:
                total = 0.0
                for k in range(at, at + count):
                    total += new[members[k]]
                new[small] = total
            at += count


@kernel
def _descend(
    marginals: np.ndarray,
    links: np.ndarray,
    members: np.ndarray,
    start: np.ndarray,
    stages: int,
    weights: np.ndarray,
    targets: np.ndarray,
    iterations: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Mirror descent on ½ Σ weight (marginal − target)², with dpmm's steps and line search.

    The uniform `marginals` are first tilted by the log potentials `start`, in stages so that
    nothing overflows. Returns the fitted marginals, and what was added to the log potentials.
    An overflow gives inf or NaN, which the line search then rejects.
    """
    measured = len(weights)
    old, new, sums = marginals, np.empty(len(marginals)), np.empty(len(members))
    gradient, added, largest = np.empty(measured), np.zeros(measured), 0.0
    for i in range(measured):
        largest = max(largest, abs(start[i]))
    for _ in range(stages):
        _exp(new, start, 1 / stages, largest)
        new[measured:] = 1.0
        _propagate(new, old, sums, links, members)
        old, new = new, old
    step = 1 / old[-1] ** 2
    for _ in range(iterations):
        squares = 0.0
        for i in range(measured):
            gradient[i] = weights[i] * (old[i] - targets[i])
            squares += gradient[i] ** 4
        largest = squares**0.25
        step *= 2
        for halvings in range(HALVINGS):
            _exp(new, gradient, -step, largest)
            new[measured:] = 1.0
            _propagate(new, old, sums, links, members)
            slope = bend = 0.0
            for i in range(measured):
                change = old[i] - new[i]
                slope += gradient[i] * change
                bend += weights[i] * change * change
            if halvings and abs(slope) < SETTLED:
                return old, added
            if slope - bend / 2 >= step * slope / 2:
                break
            step /= 2
        else:
            break
        for i in range(measured):
            added[i] -= step * gradient[i]
        old, new = new, old
    return old, added


@kernel
def _elimination(neighbours: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
    """dpmm's greedy order of elimination, and the cells in the maximal cliques that it gives.

    Bit j of `neighbours[i]` says that columns i and j share a clique. The array is used up.
    """
    columns = len(sizes)
    order, cliques = np.empty(columns, np.int64), np.empty(columns, np.int64)
    left, cells = (1 << columns) - 1, 0.0
    for turn in range(columns):
        best, least = 0, np.inf
        for i in range(columns):
            if left >> i & 1:
                cost = 1.0
                for j in range(columns):
                    if (neighbours[i] & left) >> j & 1:
                        cost *= sizes[j]
                if cost < least:
                    best, least = i, cost
        clique = neighbours[best] & left
        for i in range(columns):
            if clique >> i & 1:
                neighbours[i] |= clique
        for earlier in range(turn):
            if cliques[earlier] & clique == clique:
                least = 0.0
        order[turn], cliques[turn] = best, clique
        left, cells = left ^ 1 << best, cells + least
    return order, cells
