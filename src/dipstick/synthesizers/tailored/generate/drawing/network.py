"""A richer model than the chain, which draws each column given all the others.

Each column's class has the distribution of greatest entropy that has the right correlations with
the other columns, and meets the measured cross-tabulations as far as their noise asks. That is a
multinomial logit with an effect for each cell. A sample of rows is redrawn a column at a time as
the logits are fitted, so no limit is needed on which cross-tabulations go together.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise, permutations

import numpy as np
from scipy import sparse

from dipstick.models.arrays import Floats
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.crosstabs import Grouped
from dipstick.synthesizers.tailored.generate.drawing.chain import stratified
from dipstick.synthesizers.tailored.generate.drawing.crosstabs import Target
from dipstick.synthesizers.tailored.generate.drawing.dependence import Dependence
from dipstick.synthesizers.tailored.generate.drawing.rules import Keeper
from dipstick.synthesizers.tailored.numerics import minimise, single


class _Term:
    """A target as one of its columns sees it: the others' cells × that column's groups."""

    def __init__(self, target: Target, column: int) -> None:
        at = target.columns.index(column)
        own, self.given = target.crosstab[at], target.crosstab[:at] + target.crosstab[at + 1 :]
        self.shares, self.ridge, self.looseness, empty = (
            np.moveaxis(cells, at, -1).reshape(-1, own.size)
            for cells in (target.shares, target.ridge, target.looseness, target.empty)
        )
        self.members = np.eye(own.size, dtype=np.float32)[own.of_class]
        self.offsets = -c.EMPTY_LOGIT * single(empty)
        self.effects = np.zeros(empty.shape)


class _Conditional:
    """One column given the others. `scores` are those of all the columns, as scores × rows."""

    def __init__(self, dependence: Dependence, column: int) -> None:
        self.terms: list[_Term] = []
        self._dependence, self._own = dependence, dependence.places[column]
        self._others = np.delete(np.arange(len(dependence.doubt)), self._own)
        self._scores = single(dependence.scores[column])
        self._logs = single(np.log(dependence.columns[column].shares))
        self._slopes = np.zeros((self._scores.shape[1], len(dependence.doubt)), np.float32)
        self._centre = np.zeros(len(dependence.doubt), np.float32)

    @property
    def _ends(self) -> np.ndarray:
        return np.cumsum([0, *(len(term.shares) for term in self.terms)], dtype=np.int32)

    def design(self, classes: np.ndarray) -> sparse.csr_array:
        """Rows × the cells that they are given, over all terms."""
        grouped = Grouped(classes, {one for term in self.terms for one in term.given})
        ends = self._ends
        cells = np.column_stack([grouped.cells(term.given) for term in self.terms]) + ends[:-1]
        starts = np.arange(0, cells.size + 1, len(self.terms), dtype=np.int32)
        ones = np.ones(cells.size, np.float32)
        return sparse.csr_array((ones, cells.ravel(), starts), (len(cells), ends[-1]))

    def odds(self, design: sparse.csr_array, scores: np.ndarray) -> np.ndarray:
        """Rows × classes. The first term is the column's own, whose one cell every row has."""
        effects = np.vstack([(single(t.effects) + t.offsets) @ t.members.T for t in self.terms])
        effects[0] += self._logs - self._scores @ (self._slopes @ self._centre)
        logits = design @ effects
        logits += (self._slopes @ scores).T @ self._scores.T
        return np.exp(logits.clip(-60, 60, out=logits), out=logits)

    def fit(self, design: sparse.csr_array, scores: np.ndarray) -> None:
        """Take some steps from the last fit."""
        rows, others, self._centre = design.shape[0], self._others, scores.mean(axis=1)
        centred = scores[others] - self._centre[others, None]
        basis, doubt, target = self._dependence.regression(self._own, others, centred / rows**0.5)
        spans = [slice(*two) for two in pairwise(self._ends)]
        # Only the shares within a given cell are this column's to mend.
        held, targets, ridges = design.sum(axis=0) / rows, [], []
        for term, span in zip(self.terms, spans, strict=True):
            lacking = (held[span] - term.shares.sum(axis=1)) / term.looseness.sum(axis=1)
            targets.append(term.shares + lacking[:, None] * term.looseness)
            ridges.append(term.ridge + c.CELL_FLOOR / rows * term.looseness)
        last = [term.effects for term in self.terms]
        last.append(np.linalg.solve(basis, self._slopes[:, others].T).T)
        ends = np.cumsum([part.size for part in last])
        wanted, ridge, start = (
            np.concatenate(parts, axis=None)
            for parts in (
                [*targets, target],
                [*ridges, c.NETWORK_RIDGE * doubt + c.SLOPE_FLOOR],
                last,
            )
        )

        def adopt(parameters: Floats) -> None:
            *effects, slopes = np.split(parameters, ends[:-1])
            for term, own in zip(self.terms, effects, strict=True):
                term.effects = own.reshape(term.shares.shape)
            self._slopes[:, others] = slopes.reshape(target.shape) @ basis.T

        def reached() -> tuple[float, Floats]:
            chances = self.odds(design, scores)
            totals = chances @ np.ones(chances.shape[1], np.float32)
            chances *= (1 / (rows * totals))[:, None]
            cells = design.T @ chances
            found = [cells[at] @ term.members for term, at in zip(self.terms, spans, strict=True)]
            found.append((centred @ (chances @ self._scores)).T @ basis)
            return np.log(totals).mean(dtype=float), np.concatenate(found, axis=None)

        first = reached()
        curvature = np.maximum(first[1], wanted) + 1 / rows
        curvature[ends[-2] :] = 1
        steps = 1 / np.sqrt(curvature + ridge)

        def objective(x: Floats) -> tuple[float, Floats]:
            adopt(trial := start + x * steps)
            value, found = reached() if x.any() else first
            value += trial @ (ridge * trial / 2 - wanted)
            return value, (found - wanted + ridge * trial) * steps

        adopt(start + steps * minimise(objective, len(start), c.LINK_TOLERANCE, c.NETWORK_STEPS)[0])


class Network:
    """It starts from rows that meet the rules, and keeps a row's old value where a new one would
    break them. Each column must be given its own counts as a target, before any other."""

    def __init__(self, dependence: Dependence, keeper: Keeper, values: Floats) -> None:
        self.dependence, self._keeper = dependence, keeper
        self.values, self.classes = values, dependence.classes(values)
        self.targets: list[Target] = []
        self._conditionals: dict[int, _Conditional] = {}

    def add(self, target: Target) -> None:
        self.targets.append(target)
        for j in target.columns:
            if j not in self._conditionals:
                self._conditionals[j] = _Conditional(self.dependence, j)
            self._conditionals[j].terms.append(_Term(target, j))

    def learn(self, columns: Iterable[int], rng: np.random.Generator) -> None:
        """Fit and redraw these columns. Columns that determine each other cannot move one at a
        time, so the rows are then resampled by their raked weights."""
        self._redraw(self.values, self.classes, sorted(columns), rng, fitting=True)
        weights = self.raked(self.classes, c.RAKES[0])
        self.values, self.classes = self._resampled(len(weights), rng, weights)
        # Where two columns were counted together, their rougher correlations must not pull back.
        places, found = self.dependence.places, np.cov(self.dependence.scored(self.classes))
        for a, b in {pair for one in self.targets for pair in permutations(one.columns, 2)}:
            self.dependence.correlations[places[a], places[b]] = found[places[a], places[b]]

    def raked(self, classes: np.ndarray, sweeps: int) -> Floats:
        """Weights that bring these rows nearer to every target."""
        grouped = Grouped(classes, {one for target in self.targets for one in target.crosstab})
        cells = [grouped.cells(target.crosstab).astype(np.intp) for target in self.targets]
        logs = [np.zeros(target.shares.size) for target in self.targets]
        weights = np.full(len(classes), 1 / len(classes))
        for _ in range(sweeps):
            for target, at, moved in zip(self.targets, cells, logs, strict=True):
                ridge = c.RAKING_RIDGE * (target.ridge + c.CELL_FLOOR / len(at) * target.looseness)
                found, ridge = np.bincount(at, weights, len(moved)), ridge.ravel()
                step = (target.shares.ravel() - found - ridge * moved) / (found + ridge)
                moved += step.clip(-1, 0.7, out=step)
                weights *= np.exp(step)[at]
            weights /= weights.sum()
        return weights

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
        """The values and the classes of this many fresh rows."""
        values, classes = self._resampled(rows, rng, np.ones(len(self.values)))
        for _ in range(c.FRESH_SWEEPS):
            self._redraw(values, classes, list(self._conditionals), rng)
        return values, classes

    def chances(self, classes: np.ndarray) -> Floats:
        """Columns × rows: each class's chance given the other columns, over its chance alone."""
        found, scores = np.ones(classes.T.shape), self.dependence.scored(classes)
        for j, one in self._conditionals.items():
            odds, drawn = one.odds(one.design(classes), scores), classes[:, j]
            found[j] = odds[np.arange(len(drawn)), drawn] / odds.sum(axis=1)
            found[j] /= self.dependence.columns[j].shares[drawn]
        return found

    def _resampled(
        self, rows: int, rng: np.random.Generator, weights: Floats
    ) -> tuple[Floats, np.ndarray]:
        marks = (rng.permutation(rows) + rng.random()) / rows * weights.sum()
        at = np.searchsorted(np.cumsum(weights[:-1]), marks)
        return np.asfortranarray(self.values[at]), np.asfortranarray(self.classes[at])

    def _redraw(
        self,
        values: Floats,
        classes: np.ndarray,
        columns: Sequence[int],
        rng: np.random.Generator,
        fitting: bool = False,
    ) -> None:
        dependence, scores = self.dependence, self.dependence.scored(classes)
        for j in rng.permutation(columns):
            one, old = self._conditionals[j], values[:, j].copy()
            design = one.design(classes)
            if fitting:
                one.fit(design, scores)
            odds = one.odds(design, scores)
            ladder = odds @ np.triu(np.ones((odds.shape[1],) * 2, np.float32))
            luck = single(stratified(design.indices[design.indptr[1:] - 1], rng))
            chosen = (ladder >= (luck * ladder[:, -1])[:, None]).argmax(axis=1)
            values[:, j] = dependence.columns[j].values(chosen, stratified(chosen, rng))
            if j in self._keeper.ruled:
                broken = ~self._keeper.holds(values)
                values[broken, j], chosen[broken] = old[broken], classes[broken, j]
            classes[:, j] = chosen
            scores[dependence.places[j]] = single(dependence.scores[j]).T[:, chosen]
