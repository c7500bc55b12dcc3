"""How the columns vary together: by a few classes of each, and their scores' covariances."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import linalg, special

from dipstick.models.arrays import Floats
from dipstick.privacy.budget import Answer
from dipstick.privacy.people import People
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.bins import Margin
from dipstick.synthesizers.tailored.numerics import covariance, single


@dataclass(frozen=True)
class Classes:
    margin: Margin
    of_bin: np.ndarray
    """Each bin's class. A bin with no share has the class of a neighbour."""
    shares: Floats
    contrasts: int
    """How many of a categorical column's classes, from the first, are told apart by scores."""

    @classmethod
    def of(cls, margin: Margin, most_contrasts: int, every_level: bool) -> "Classes":
        """`every_level` gives even a rare level its own class, as a rule on the column needs."""
        shares = margin.shares
        if margin.ordered:
            present = shares[:-1] / max(shares[:-1].sum(), 1e-300)
            scores = special.ndtri((np.cumsum(present) - present / 2).clip(1e-9, 1 - 1e-9))
            band = np.rint(scores.clip(-c.OUTERMOST, c.OUTERMOST) / c.CLASS_WIDTH)
            single = margin.bins.heaps | (np.diff(margin.bins.edges) == 1)
            alone = single & (present > c.OWN_CLASS)
            new = (np.diff(band) > 0) | alone[1:] | alone[:-1]
            labels = np.cumsum([0, *new, 1])
        else:
            labels = np.argsort(np.argsort(-shares, kind="stable"))
            labels = labels if every_level else np.minimum(labels, most_contrasts)
        return cls._labelled(margin, labels, most_contrasts)

    @classmethod
    def _labelled(cls, margin: Margin, labels: np.ndarray, most_contrasts: int) -> "Classes":
        used = np.unique(labels[margin.shares > 0])
        of_bin = np.searchsorted(used, labels).clip(max=len(used) - 1)
        if margin.ordered and margin.shares[-1]:  # no value may share the class of the missing ones
            of_bin[:-1] = of_bin[:-1].clip(max=max(len(used) - 2, 0))
        totals = np.bincount(of_bin, margin.shares).astype(float)
        return cls(margin, of_bin, totals, min(most_contrasts, len(used) - 1))

    def refined(self) -> tuple["Classes", np.ndarray]:
        """Classes that are fine enough to follow a sharp edge, and the old class of each."""
        margin, old, bins = self.margin, self.of_bin, self.margin.bins
        if margin.ordered:
            parts = np.diff(bins.edges)
            parts[(parts > c.SPLIT_POINTS) | bins.heaps] = 1
            source = np.repeat(np.arange(len(parts)), parts)
            edges = np.append(bins.edges[source] + People(parts).places, bins.edges[-1])
            bins = replace(bins, edges=edges, heaps=bins.heaps[source])
            shares = np.append((margin.shares[:-1] / parts)[source], margin.shares[-1])
            margin, old = replace(margin, bins=bins, shares=shares), old[np.append(source, -1)]
            steps = np.floor((np.cumsum(shares) - shares / 2) / c.FINEST)
            labels = np.cumsum([0, *((np.diff(steps) > 0) | (np.diff(old) > 0))])
        else:
            labels = np.argsort(np.argsort(-margin.shares, kind="stable"))
            labels = np.minimum(labels, max(c.COARSENESSES[0], len(self)) - 1)
        fine = self._labelled(margin, labels, self.contrasts)
        coarse = np.zeros(len(fine), int)
        coarse[fine.of_bin[margin.shares > 0]] = old[margin.shares > 0]
        return fine, coarse

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def gap(self) -> int:
        """1 if the last class is that of a number's missing values."""
        return int(self.margin.ordered and self.margin.shares[-1] > 0 and len(self) > 1)

    def with_shares(self, shares: Floats) -> "Classes":
        return replace(self, shares=shares / shares.sum())

    def scores(self, bounded: bool) -> Floats:
        """What stands for each class in the dependence between columns: a row of length 1 if
        `bounded`, so that it can be measured, and otherwise one that follows the tails better."""
        if len(self) == 1:
            return np.zeros((1, 0))
        if not self.margin.ordered:
            corners = linalg.helmert(self.contrasts + 1).T * np.sqrt(1 + 1 / self.contrasts)
            return corners[np.minimum(np.arange(len(self)), self.contrasts)]
        gap = self.gap
        present = self.shares[: len(self) - gap] / self.shares[: len(self) - gap].sum()
        rank = np.cumsum(present) - present / 2
        if bounded:
            scores = np.column_stack([-np.cos(np.pi * rank), np.sin(np.pi * rank)])
        else:
            normal = special.ndtri(rank.clip(1e-4, 1 - 1e-4))
            scores = np.column_stack([normal, np.sqrt(1 + normal**2)])
        return linalg.block_diag(scores, 1) if gap else scores

    @cached_property
    def _ladder(self) -> tuple[np.ndarray, Floats, Floats]:
        """The bins in order of class, and the rung where each starts and its height: class k
        fills the stretch from k to k + 1."""
        order = np.argsort(self.of_bin, kind="stable")
        order = order[self.margin.shares[order] > 0]
        shares, classes = self.margin.shares[order], self.of_bin[order]
        heights = shares / np.bincount(classes, shares)[classes]
        return order, np.cumsum(heights) - heights, heights

    def values(self, classes: np.ndarray, quantiles: Floats) -> Floats:
        """The value at each of these quantiles of these classes."""
        order, rungs, heights = self._ladder
        reached = classes + quantiles.clip(1e-9, 1 - 1e-9)
        at = np.searchsorted(rungs, reached, "right") - 1
        fractions = ((reached - rungs[at]) / heights[at]).clip(0, 1 - 1e-9)
        return self.margin.bins.values(order[at], fractions)

    def find(self, values: Floats) -> np.ndarray:
        return self.of_bin[self.margin.bins.find(values)]


@dataclass(frozen=True)
class Dependence:
    columns: Sequence[Classes]
    scores: list[Floats]
    """For each column, a row for each class. Each score has mean 0 and variance 1."""
    correlations: Floats
    doubt: Floats
    """The variance of the error in correlation (a, b) is doubt[a]·doubt[b]."""
    source: tuple[np.ndarray, Floats] | None = None
    """The scores × rows and the weights that gave the correlations, if synthetic rows did."""

    @property
    def places(self) -> list[slice]:
        ends = np.cumsum([0, *(scores.shape[1] for scores in self.scores)])
        return [slice(*pair) for pair in pairwise(ends)]

    def classes(self, values: Floats) -> np.ndarray:
        return np.array([one.find(own) for one, own in zip(self.columns, values.T, strict=True)]).T

    def scored(self, classes: np.ndarray) -> np.ndarray:
        """Scores × rows."""
        pairs = zip(self.scores, classes.T, strict=True)
        return np.vstack([single(block).T[:, drawn] for block, drawn in pairs])

    def refined(self) -> "Dependence":
        """On finer classes. Among many levels each true correlation is small, so less trusted."""
        columns, coarse = zip(*(column.refined() for column in self.columns), strict=True)
        scores = [block[old] for block, old in zip(self.scores, coarse, strict=True)]
        widths = np.array([block.shape[1] for block in scores])
        doubt = self.doubt * np.repeat(np.maximum(widths / 2, 1), widths)
        return Dependence(columns, scores, self.correlations.copy(), doubt)

    def regression(
        self, own: slice, given: np.ndarray, spread: np.ndarray
    ) -> tuple[Floats, Floats, Floats]:
        """A basis in which the `given` scores, whose covariance is spread·spread′, and their errors
        are uncorrelated. Then, in it, the error variance and the value of `own`'s correlations."""
        covariances = spread @ spread.T + 0.01 * np.eye(len(given))
        doubt, basis = linalg.eigh(np.diag(self.doubt[given]), covariances)
        return basis, np.outer(self.doubt[own], doubt), self.correlations[own, given] @ basis


def _standardising(scores: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The standardised scores, and the matrix that makes them from the centred ones."""
    centred = scores - shares @ scores
    variances, axes = np.linalg.eigh(centred.T * shares @ centred)
    matrix = (axes / np.sqrt(np.maximum(variances, 1e-12)))[:, variances > 1e-5]
    return centred @ matrix, matrix


def _following_tails(column: Classes, bounded: Floats) -> Floats:
    """The unbounded scores, turned to lie nearest these. A dependence that was measured in the
    middle then goes on into the tails, as it does in most tables."""
    scores = _standardising(column.scores(bounded=False), column.shares)[0]
    left, _, right = np.linalg.svd(scores.T * column.shares @ bounded, full_matrices=False)
    return scores @ left @ right


def _shrunk(correlations: Floats, doubt: Floats) -> Floats:
    """A correlation that is within its error of zero would only add false dependence."""
    kept = 1 - np.outer(doubt, doubt) / np.maximum(correlations**2, 1e-300)
    return (correlations * kept.clip(0)).clip(-1, 1)


class Products:
    """The scores whose products show the dependence, and how their noisy sums are read."""

    def __init__(self, columns: Sequence[Classes]) -> None:
        self._columns = columns
        self._raw = raw = [column.scores(bounded=True) for column in columns]
        varying = [j for j, block in enumerate(raw) if block.shape[1]]
        self._length = length = len(varying) + c.CONSTANT_WEIGHT
        self.of_bin = {j: raw[j][columns[j].of_bin] / np.sqrt(length) for j in varying}
        """For each column that varies, each bin's entries in a row's vector."""
        for j in varying:
            if not columns[j].margin.shares[-1]:  # missing too seldom to have a class
                self.of_bin[j][-1] = columns[j].shares @ raw[j] / np.sqrt(length)
        self.constant = np.sqrt(c.CONSTANT_WEIGHT / length)
        """The vector's last entry."""
        owners = np.repeat([*varying, -1], [*(raw[j].shape[1] for j in varying), 1])
        self.wanted = np.triu(owners[:, None] != owners)

    def dependence(self, answer: Answer | None, rows: float) -> Dependence:
        """With no answer, the columns are independent."""
        columns, length = self._columns, self._length
        shares = [column.shares for column in columns]
        scores, matrices = zip(*map(_standardising, self._raw, shares), strict=True)
        standardise = linalg.block_diag(*matrices)
        if answer is None:
            size = standardise.shape[1]
            return Dependence(columns, list(scores), np.zeros((size, size)), np.ones(size))
        upper = np.zeros(self.wanted.shape)
        upper[self.wanted] = answer.values
        moments = (upper + upper.T) * length / rows
        means = moments[:-1, -1] / np.sqrt(c.CONSTANT_WEIGHT)
        correlations = standardise.T @ (moments[:-1, :-1] - np.outer(means, means)) @ standardise
        doubt = answer.noise * length / rows * (standardise**2).sum(axis=0)
        drawn = list(map(_following_tails, columns, scores))
        return Dependence(columns, drawn, _shrunk(correlations, doubt), doubt)


def weighted_dependence(
    columns: Sequence[Classes], classes: np.ndarray, people: People, weights: Floats
) -> Dependence:
    """The same description of synthetic rows, given by their classes, once they carry weights."""
    weights, even = people.shared(weights), people.shared(np.ones(len(people)))
    effective = 1 / (weights @ weights)
    moved = []
    for column, drawn in zip(columns, classes.T, strict=True):
        weighted = np.bincount(drawn, weights, len(column)) + 3 / effective
        plain = np.bincount(drawn, even, len(column)) / len(people) + 3 / effective
        moved.append(column.with_shares(column.shares * weighted / plain))
    scores = [_standardising(column.scores(bounded=False), column.shares)[0] for column in moved]
    rows = np.hstack([single(block)[drawn] for block, drawn in zip(scores, classes.T, strict=True)])
    doubt = np.full(rows.shape[1], effective**-0.5)
    return Dependence(moved, scores, covariance(rows, weights), doubt, (rows.T, weights))
