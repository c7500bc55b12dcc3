"""The one door between a table's rows and everything that is made from them.

A method hands the table a function, and never sees a row. The table applies the function to chunks
of rows, checks that each row gave one part, bounds the parts and adds them up. Their total leaves
only with Gaussian noise, or as the winner of a noisy `Contest`. Each costs a share of μ², where μ
is the Gaussian-DP parameter of the budget.
Functions and shares may depend on earlier answers: the whole is still μ-GDP (Smith and Thakurta,
2022).

If the unit is a person, the parts of a person's rows are bounded together.

What the table cannot check is that a function is *row-wise*: that each row's part depends on no
other unit, and that the function keeps nothing. docs/privacy.md lists the files that hold them.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dipstick.privacy.budget import Answer, Budget, Neighbours, Unit
from dipstick.privacy.composition import gaussian_mu
from dipstick.privacy.noise import Noise, Uniform
from dipstick.privacy.people import People, arranged

RowWise = Callable[[Any], Any]
"""From a chunk of rows to one part for each."""

CHUNK_ROWS = 32_768
PIECE_CELLS = 500_000
"""Vectors are cut and added in pieces that fit the processor's cache."""
ROUNDING = 1e-9
"""How far all the shares together may pass 1, since equal parts of it do not add up exactly."""
GRID = 2.0**-26
"""The terms of `moments` are cut towards zero to multiples of this, so that sums of up to 2²⁷ rows
are exact and rounding error cannot add to the sensitivity."""


class _Account:
    """The budget and the noise, which all tables that are derived from one another share."""

    def __init__(self, total: Budget, noise: Noise, neighbours: Neighbours) -> None:
        self.mu, self.noise, self.neighbours, self.left = gaussian_mu(total), noise, neighbours, 1.0

    def scale(self, sensitivity: "_Sensitivity", share: float) -> float:
        replacing = self.neighbours is Neighbours.REPLACED
        squared = sensitivity.replaced if replacing else sensitivity.added
        return math.sqrt(squared) * (1 / (self.mu * math.sqrt(share)))

    def spend(self, share: float) -> None:
        if not 0 < share <= self.left + ROUNDING:
            raise RuntimeError(f"A share of {share} was asked for, and {self.left} is left.")
        self.left -= share


class _Sensitivity(NamedTuple):
    """The squared distance by which one unit can move a total. docs/privacy.md derives each."""

    added: float
    replaced: float


_COUNT, _COUNTS = _Sensitivity(1, 1), _Sensitivity(1, 2)
_SUMS, _PRODUCTS = _Sensitivity(1, 4), _Sensitivity(0.5, 1)
_DISTANCES = _Sensitivity(2**2 * math.pi / 8, 4**2 * math.pi / 8)


class Total:
    """A sum of bounded parts. It can be measured any number of times, and each time is paid for."""

    def __init__(self, exact: np.ndarray, sensitivity: _Sensitivity, account: _Account) -> None:
        self._exact, self._sensitivity, self._account = exact, sensitivity, account

    def noisy(self, share: float) -> Answer:
        self._account.spend(share)
        scale = self._account.scale(self._sensitivity, share)
        return Answer(self._account.noise.gaussian(self._exact, scale), scale)


class Contest:
    """Histograms, each scored by how far its counts lie from a guess, beyond a slack in each cell.

    A unit moves a score by at most 1, or by 2 if it is replaced. So under Gumbel noise of scale b,
    it changes the odds of any set of winners by at most e^η, for η = 2/b or 4/b. That is μ-GDP for
    μ = η·√(π/8), as docs/privacy.md proves.
    """

    def __init__(
        self, totals: Sequence[Total], guesses: Iterable[np.ndarray], slacks: Iterable[np.ndarray]
    ) -> None:
        self._account, distances = totals[0]._account, []
        for total, guess, slack in zip(totals, guesses, slacks, strict=True):
            shaped = guess.shape == slack.shape == total._exact.shape
            if total._sensitivity is not _COUNTS or not shaped:
                raise RuntimeError("Only `counts` compete, with a guess and a slack for each cell.")
            distances.append(np.maximum(np.abs(total._exact - guess) - slack, 0).sum())
        self._distances = np.array(distances)

    def noise(self, share: float) -> float:
        return self._account.scale(_DISTANCES, share)

    def winner(self, handicaps: np.ndarray, bar: float, share: float) -> int | None:
        """By the exponential mechanism, or None if the `bar` wins. Each handicap is taken off a
        score, and an infinite one keeps its histogram out."""
        self._account.spend(share)
        entered = np.flatnonzero(np.isfinite(handicaps))
        scores = np.append(self._distances[entered] - handicaps[entered], bar)
        found = self._account.noise.highest(scores, self.noise(share))
        return int(entered[found]) if found < len(entered) else None


class _Owners(NamedTuple):
    """Whose each of a chunk's rows is, and its share: one over its person's number of rows."""

    names: np.ndarray
    shares: np.ndarray


class PrivateTable:
    """Owns the rows, the unit of privacy, the budget and the noise.

    With a `person`, a function gets whole people, `arranged` and without their identifiers. `sums`
    adds up a person's vectors and cuts the sum. Every other total takes the mean of a person's
    bounded parts, which is within the same bound.
    """

    def __init__(
        self,
        rows: np.ndarray,
        total: Budget,
        noise: Noise,
        neighbours: Neighbours = Neighbours.ADDED,
        person: Unit | None = None,
    ) -> None:
        self.person, starts = person, np.arange(0, len(rows), CHUNK_ROWS)
        self._owners: list[_Owners | None] = [None] * len(starts)
        if person:
            rows, people = arranged(rows, person)
            starts = np.unique(people.each(people.starts)[::CHUNK_ROWS])
            names, shares = people.owners, people.shared(np.ones(len(people)))
            ends = pairwise([*starts, len(rows)])
            self._owners = [_Owners(names[a:b], shares[a:b]) for a, b in ends]
        self._chunks = [rows[a:b] for a, b in pairwise([*starts, len(rows)])]
        self._account = _Account(total, noise, neighbours)

    @property
    def left(self) -> float:
        """The share of μ² that is not yet spent."""
        return self._account.left

    def noise(self, share: float, counts: bool = False) -> float:
        """The noise that `sums`, or `counts`, would get for this share. Asking costs nothing."""
        return self._account.scale(_COUNTS if counts else _SUMS, share)

    def map(self, function: RowWise) -> "PrivateTable":
        """The table of what each row gives, under the same budget."""
        return self._derived(self._parts(function))

    def randomised(self, function: Callable[[Any, Uniform], Any]) -> "PrivateTable":
        """The same, for a function that also takes a source of secret uniform numbers."""
        return self.map(lambda rows: function(rows, self._account.noise.random))

    def where(self, test: RowWise) -> "PrivateTable":
        """The table of the rows that pass, under the same budget."""
        kept = [passed.astype(bool) for passed in self._parts(test, ())]
        derived = self._derived(chunk[at] for chunk, at in zip(self._chunks, kept, strict=True))
        pairs = zip(self._owners, kept, strict=True)
        derived._owners = [own and _Owners(own.names[at], own.shares[at]) for own, at in pairs]
        return derived

    def count(self, test: RowWise = lambda rows: np.ones(len(rows), bool)) -> Total:
        """The number of units, or of those that pass."""
        return self.counts(lambda rows: np.where(test(rows), 0, -1), 1)

    def counts(self, cell_of: RowWise, size: int) -> Total:
        """A histogram. A row whose cell is not among the first `size` adds nothing."""
        exact = np.zeros(size)
        for cells, shares in self._cells(cell_of, size):
            exact += np.bincount(cells, shares, size + 1)[:size]
        return Total(exact, _COUNTS if size > 1 else _COUNT, self._account)

    def sums(self, vector_of: RowWise, size: int) -> Total:
        """The sum of the units' vectors, dense or sparse, after `shortened`."""
        exact = np.zeros(size)
        for vectors, own in zip(self._parts(vector_of, (size,)), self._owners, strict=True):
            for piece in _bounded(_by_person(vectors, own.names) if own else vectors):
                exact += piece.sum(axis=0)
        return Total(exact, _SUMS, self._account)

    def grouped(
        self, cell_of: RowWise, vector_of: RowWise, cells: int, size: int, squared: bool = False
    ) -> Total:
        """For each cell, Σ u or Σ u·u′ over its rows' shortened vectors u."""
        exact = np.zeros((cells, size, size) if squared else (cells, size))
        parts = zip(self._cells(cell_of, cells), self._parts(vector_of, (size,)), strict=True)
        for (where, shares), vectors in parts:
            for cell in range(cells):
                own = shortened(vectors[where == cell])
                if shares is not None:
                    own *= shares[where == cell, None] ** (0.5 if squared else 1)
                exact[cell] += own.T @ own if squared else own.sum(axis=0)
        return Total(exact, _SUMS, self._account)

    def products(self, vector_of: RowWise, wanted: np.ndarray) -> Total:
        """The `wanted` entries above the diagonal of Σ u·u′, over the shortened vectors u."""
        exact = np.zeros(wanted.shape)
        for vectors, own in zip(self._parts(vector_of, (len(wanted),)), self._owners, strict=True):
            for piece in _bounded(vectors, own and np.sqrt(own.shares)):
                exact = exact + piece.T @ piece
        return Total(exact[np.triu(wanted.astype(bool), 1)], _PRODUCTS, self._account)

    def moments(
        self, cell_of: RowWise, values_of: RowWise, size: int, columns: int, weight: float
    ) -> Total:
        """For each cell: `weight` times its count, then Σ zⱼ, then Σ (2zⱼ² − 1) and Σ zⱼzₖ, j ≤ k.

        z is clipped to [−1, 1]. Stretching z² over the same range halves its noise at no cost.
        """
        pairs = list(zip(*np.triu_indices(columns), strict=True))
        terms = columns + len(pairs)
        exact = np.zeros((1 + terms, size + 1))
        parts = zip(self._cells(cell_of, size), self._parts(values_of, (columns,)), strict=True)
        for (cells, shares), values in parts:
            z = np.ascontiguousarray(np.clip(np.nan_to_num(values), -1, 1).T, dtype=float)
            seconds = (2 * z[j] ** 2 - 1 if j == k else z[j] * z[k] for j, k in pairs)
            exact[0] += weight * np.bincount(cells, shares, size + 1)
            for sums, term in zip(exact[1:], chain(z, seconds), strict=True):
                steps = np.trunc((term if shares is None else term * shares) / GRID)
                sums += np.bincount(cells, steps, size + 1) * GRID
        sensitivity = _Sensitivity(weight**2 + terms, 2 * (max(weight**2, columns + 1) + terms))
        return Total(exact.T[:size].copy(), sensitivity, self._account)

    def _derived(self, chunks: Iterable[Any]) -> "PrivateTable":
        derived = copy(self)
        derived._chunks = list(chunks)
        return derived

    def _parts(self, function: RowWise, shape: tuple[int, ...] | None = None) -> Iterator[Any]:
        for chunk in self._chunks:
            parts = function(chunk)
            # NumPy would spread a part of another shape over the whole sum, and so lengthen it.
            if len(parts) != len(chunk) if shape is None else parts.shape != (len(chunk), *shape):
                raise RuntimeError(f"Each row must give one part, of the shape {shape or ()}.")
            yield parts

    def _cells(self, cell_of: RowWise, size: int) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """Each row's cell, with `size` for none, and its share if the unit is a person."""
        for cells, own in zip(self._parts(cell_of, ()), self._owners, strict=True):
            yield np.where((cells >= 0) & (cells < size), cells, size), own and own.shares


def _by_person(vectors: Any, names: np.ndarray) -> Any:
    people, rows = People.named(names), np.arange(len(names))
    members = np.ones(len(rows)), (people.owners, rows)
    return sparse.csr_array(members, (len(people), len(rows))) @ vectors


def _bounded(vectors: Any, factors: np.ndarray | None = None) -> Iterator[Any]:
    """The vectors in pieces, each cut to a length of 1 and then multiplied by its factor."""
    rows, size = vectors.shape
    whole = sparse.issparse(vectors)
    step = rows + 1 if whole else max(PIECE_CELLS // max(size, 1), 256)
    for at in range(0, rows, step):
        piece = _shortened_sparse(vectors) if whole else shortened(vectors[at : at + step])
        yield piece if factors is None else sparse.diags_array(factors[at : at + step]) @ piece


def shortened(vectors: np.ndarray) -> np.ndarray:
    """Each row cut to a length of at most 1. A row that is not finite becomes zero."""
    vectors = np.array(vectors, dtype=float)
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors[~np.isfinite(lengths)] = 0
    long = np.isfinite(lengths) & (lengths > 1)
    vectors[long] /= lengths[long, None]
    return vectors


def _shortened_sparse(vectors: Any) -> sparse.csr_array:
    vectors = sparse.csr_array(vectors, dtype=float, copy=True)
    vectors.sum_duplicates()
    with np.errstate(all="ignore"):
        lengths = np.repeat(np.sqrt(vectors.power(2).sum(axis=1)), np.diff(vectors.indptr))
        vectors.data = np.where(np.isfinite(lengths), vectors.data / np.maximum(lengths, 1), 0)
    return vectors
