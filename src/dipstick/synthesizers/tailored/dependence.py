"""How the columns vary together, as covariances between their classes' scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg

from dipstick.analyses.arrays import Floats
from dipstick.privacy.ledger import Ledger
from dipstick.synthesizers.tailored import shares
from dipstick.synthesizers.tailored.classes import Classes
from dipstick.synthesizers.tailored.numerics import chunks, covariance, single

CONSTANT_WEIGHT = 2
"""The means of the scores are measured as products with a constant, worth this many columns."""


@dataclass(frozen=True)
class Dependence:
    columns: Sequence[Classes]
    scores: list[Floats]
    """For each column, a row for each class. Each score has mean 0 and variance 1."""
    correlations: Floats
    doubt: Floats
    """The variance of the error in correlation (a, b) is doubt[a]·doubt[b]."""

    @property
    def places(self) -> list[slice]:
        ends = np.cumsum([0, *(scores.shape[1] for scores in self.scores)])
        return [slice(*pair) for pair in pairwise(ends)]


def _standardising(scores: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The standardised scores, and the matrix that makes them from the centred ones."""
    centred = scores - shares @ scores
    variances, axes = np.linalg.eigh(centred.T * shares @ centred)
    matrix = (axes / np.sqrt(np.maximum(variances, 1e-12)))[:, variances > 1e-5]
    return centred @ matrix, matrix


def _shrunk(correlations: Floats, doubt: Floats) -> Floats:
    """A correlation that is within its error of zero would only add false dependence."""
    kept = 1 - np.outer(doubt, doubt) / np.maximum(correlations**2, 1e-300)
    return (correlations * kept.clip(0)).clip(-1, 1)


def measure_dependence(
    columns: Sequence[Classes], bins: np.ndarray, rows: float, ledger: Ledger
) -> Dependence:
    """`bins` holds each real row's bins."""
    raw = [column.scores(bounded=True) for column in columns]
    scores, matrices = zip(*map(_standardising, raw, [c.shares for c in columns]), strict=True)
    standardise = linalg.block_diag(*matrices)
    varying = [j for j, block in enumerate(raw) if block.shape[1]]
    if len(varying) < 2:
        size = standardise.shape[1]
        return Dependence(columns, list(scores), np.zeros((size, size)), np.ones(size))
    length = len(varying) + CONSTANT_WEIGHT
    of_bin = {j: raw[j][columns[j].of_bin] / np.sqrt(length) for j in varying}
    for j in varying:
        if not columns[j].margin.shares[-1]:  # missing too seldom to have a class
            of_bin[j][-1] = columns[j].shares @ raw[j] / np.sqrt(length)
    owners = np.repeat([*varying, -1], [*(raw[j].shape[1] for j in varying), 1])

    def vectors(part: np.ndarray) -> Floats:
        constant = np.full((len(part), 1), np.sqrt(CONSTANT_WEIGHT / length))
        return np.hstack([*(of_bin[j][part[:, j]] for j in varying), constant])

    parts = (vectors(bins[at]) for at in chunks(len(bins), len(owners)))
    sums, noise = ledger.products(parts, owners[:, None] != owners, shares.DEPENDENCE)
    moments = sums * length / rows
    means = moments[:-1, -1] / np.sqrt(CONSTANT_WEIGHT)
    correlations = standardise.T @ (moments[:-1, :-1] - np.outer(means, means)) @ standardise
    doubt = noise * length / rows * (standardise**2).sum(axis=0)
    return Dependence(columns, list(scores), _shrunk(correlations, doubt), doubt)


def weighted_dependence(
    columns: Sequence[Classes], classes: np.ndarray, weights: Floats
) -> Dependence:
    """The same description of synthetic rows, given by their classes, once they carry weights."""
    effective = 1 / (weights @ weights)
    moved = []
    for column, drawn in zip(columns, classes.T, strict=True):
        weighted = np.bincount(drawn, weights, len(column)) + 3 / effective
        plain = np.bincount(drawn, minlength=len(column)) / len(drawn) + 3 / effective
        moved.append(column.with_shares(column.shares * weighted / plain))
    scores = [_standardising(column.scores(bounded=False), column.shares)[0] for column in moved]
    rows = np.hstack([single(block)[drawn] for block, drawn in zip(scores, classes.T, strict=True)])
    doubt = np.full(rows.shape[1], effective**-0.5)
    return Dependence(moved, scores, _shrunk(covariance(rows, weights), doubt), doubt)
