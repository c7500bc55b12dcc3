"""Which cross-tabulations may be measured, and how their noisy counts are read."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

import numpy as np
from scipy import ndimage, special

from dipstick.models.arrays import Floats
from dipstick.privacy.budget import Answer
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.crosstabs import Crosstab, Grouped, Grouping, cells_in
from dipstick.synthesizers.tailored.generate.drawing.dependence import Classes, Dependence


def _groupings(j: int, column: Classes) -> list[Grouping]:
    """From the finest. Numbers fall into even groups beside their gap, and rare levels into one."""
    ordered, found = column.margin.ordered, {}
    present = column.shares[: len(column) - column.gap]
    ranks = (np.cumsum(present) - present / 2) / present.sum()
    for most in c.COARSENESSES:
        labels = np.minimum(np.arange(len(column)), most - 1)
        if ordered and len(column) > most:
            even = np.floor(ranks.clip(max=1 - 1e-9) * (most - column.gap))
            labels = np.append(even, [most] * column.gap)
        kinds, of_class = np.unique(labels, return_inverse=True)
        found[len(kinds)] = Grouping(j, of_class, len(kinds), ordered)
    return [one for one in found.values() if one.size > 1]


def _marks(j: int, column: Classes) -> Iterator[Grouping]:
    """A common level against the rest, or a number's gap."""
    classes = np.arange(len(column))
    for k in classes[len(column) - column.gap :] if column.margin.ordered else classes:
        if c.LEAST_MARK < column.shares[k] < 1 - c.LEAST_MARK:
            yield Grouping(j, (classes == k).astype(int), 2, False)


class Target:
    """What a measured cross-tabulation asks of synthetic rows, which had given this `guess`.

    Its `doubt` is the guess's squared error, in sampling variances. Each cell has a share of the
    rows, and a ridge that says how far it may be missed.
    """

    def __init__(
        self, crosstab: Crosstab, answer: Answer, guess: Floats, rows: float, edge: bool = False
    ) -> None:
        (counts, noise), shape = answer, [one.size for one in crosstab]
        self.crosstab, self.columns = crosstab, [one.column for one in crosstab]
        self.doubt = max((np.sum((counts - guess) ** 2) - len(counts) * noise**2) / rows, 1)
        self.empty = _empty(counts := counts.reshape(shape), noise, crosstab, c.EMPTY_CHANCES[edge])
        self.looseness = np.where(self.empty, c.EMPTY_RIDGE, 1)
        self.ridge = self.looseness * noise**2 / rows / (c.CROSSTAB_DOUBT * np.sqrt(self.doubt))
        lacking = (rows - counts[~self.empty].sum()) / max(np.sum(~self.empty), 1)
        self.shares = np.where(self.empty, 0, counts + lacking) / rows


def _empty(counts: Floats, noise: float, crosstab: Crosstab, least: float) -> np.ndarray:
    """The cells that hold no row, with the `least` chance. Noise would fill them.

    Any other cell's count is taken to be log-normal around that of independent columns. The share
    of empty cells is estimated, and a cell leans toward its neighbours along a number.
    """
    if counts.ndim < 2:
        return np.zeros(counts.shape, bool)
    expected = np.array(total := max(counts.sum(), noise))
    for others in combinations(range(counts.ndim), counts.ndim - 1):
        margin = counts.sum(others, keepdims=True)
        expected = expected * margin.clip(noise * np.sqrt(counts.size / margin.size) / 2) / total
    means = expected[..., None] * np.exp(special.ndtri((np.arange(60) + 0.5) / 60))
    spreads = np.hypot(1, 0.12 * means / noise)  # wide enough to join those 60 points
    full = np.exp(-(((counts[..., None] - means) / noise / spreads) ** 2) / 2) / spreads
    evidence = -((counts / noise) ** 2) / 2 - np.log(full.mean(axis=-1) + 1e-300)
    chance, axes = np.full(counts.shape, 0.2), [k for k, g in enumerate(crosstab) if g.ordered]
    for _ in range(30):
        usual = (chance.sum() + 0.01) / (chance.size + 2)
        near = sum(ndimage.convolve1d(chance - usual, [1, 0, 1], k, mode="mirror") for k in axes)
        chance = special.expit(evidence + c.NEIGHBOURLY * near + special.logit(usual))
    return (chance > least) & (evidence + c.NEIGHBOURLY * near / 2 > 0.4)


class Menu:
    """The cross-tabulations that are on offer, for so many rows and this noise on a count."""

    def __init__(self, dependence: Dependence, rows: float, noise: float) -> None:
        self._most = int(min(c.MOST_OFFERS, c.OFFERS_WORK / rows))
        self._most_cells, columns = c.CELLS_A_NOISE * rows / noise, dependence.columns
        self._ways = {j: ways for j, one in enumerate(columns) if (ways := _groupings(j, one))}
        self.singles = [(ways[0],) for ways in self._ways.values()]
        marks = [mark for j in self._ways for mark in _marks(j, columns[j])]
        fine = [g for (g,) in self.singles if g.ordered and g.size > c.COARSENESSES[1]]
        self._steps = [(g, mark) for g, mark in product(fine, marks) if g.column != mark.column]
        self.groupings = [g for ways in (*self._ways.values(), marks) for g in ways]
        owners = np.repeat(np.eye(len(columns)), [s.shape[1] for s in dependence.scores], axis=0)
        self._ties = np.sqrt(owners.T @ dependence.correlations**2 @ owners)

    def _offers(self, columns: tuple[int, ...]) -> Iterator[Crosstab]:
        ways = [self._ways[j] for j in columns]
        if len(ways) == 2:
            yield from product(*ways)
            return
        for (fine, coarse), chosen in product(c.TRIPLES, ways):
            limits = [(own, fine if own is chosen else coarse) for own in ways]
            yield tuple(next(g for g in own if g.size <= most) for own, most in limits)

    def crosstabs(self, targets: Sequence[Target]) -> list[Crosstab]:
        """Each column, each pair, and each measured pair with a third; related columns first."""
        measured = {pair for target in targets for pair in combinations(target.columns, 2)}
        triples = {tuple(sorted({*pair, j})) for pair in measured for j in self._ways}
        sets = sorted(
            triples.union(combinations(self._ways, 2)),
            key=lambda own: (len(own), -sum(self._ties[pair] for pair in combinations(own, 2))),
        )
        offers = (one for own in sets for one in dict.fromkeys(self._offers(own)))
        small = (one for one in offers if cells_in(one) <= self._most_cells)
        return [*self.singles, *islice(small, self._most)]

    def edges(self, pool: Grouped, targets: Sequence[Target]) -> dict[Crosstab, float]:
        """Where a mark nearly follows from a threshold on a number, as a skipped question does
        from an age: the share of the pool that is on the wrong side. Only fine groups find it."""
        found: dict[Crosstab, float] = {}
        measured = {target.crosstab for target in targets}
        for step in (one for one in self._steps[: self._most] if one not in measured):
            counts = pool.counts(step).reshape(-1, 2)
            lead, totals = np.cumsum(counts[:, 1] - counts[:, 0]), counts.sum(axis=0)
            wrong = min(totals[0] + lead.min(), totals[1] - lead.max())
            if c.BLURS[0] * totals.min() < wrong < c.BLURS[1] * totals.min():
                found[step] = wrong / len(pool)
        return found

    @staticmethod
    def subjects(crosstabs: Sequence[Crosstab], targets: Sequence[Target], size: int) -> np.ndarray:
        """Cross-tabulations × columns: which they concern. Of two columns that nearly determine
        each other, the first stands for both, or the same error would be measured twice."""
        stands_for, found = np.arange(size), np.zeros((len(crosstabs), size), int)
        for one in targets:
            if one.empty.ndim == 2 and one.empty.mean() > c.TWINNED and min(one.empty.shape) > 7:
                stands_for[stands_for == stands_for[one.columns[1]]] = stands_for[one.columns[0]]
        for row, crosstab in zip(found, crosstabs, strict=True):
            row[[stands_for[grouping.column] for grouping in crosstab]] = 1
        return found
