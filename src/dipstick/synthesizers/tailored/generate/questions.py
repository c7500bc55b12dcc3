"""Choosing a question's scales and the probes, from a weighted pool of synthetic rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.general import LINEAR, Shapes
from dipstick.synthesizers.tailored.features.questions import (
    Axes,
    Factor,
    Probes,
    Question,
    stepped_products,
)
from dipstick.synthesizers.tailored.features.scores import Linearised, Rows
from dipstick.synthesizers.tailored.generate.blocks import general_for
from dipstick.synthesizers.tailored.generate.calibration import Calibration
from dipstick.synthesizers.tailored.numerics import covariance, cut, lengths, quantile, single


def _tail_axes(shapes: Shapes, values: Floats, drawn: np.ndarray, weights: Floats) -> Axes:
    """Both ways along each number, and along the residual of what the other columns nearly
    determine. A few rows there can move an estimate far, and a model scatters too many."""
    linear = np.eye(len(drawn))[shapes.degrees == LINEAR]
    spread = covariance(drawn[shapes.degrees == LINEAR].T, weights)
    precision = np.linalg.inv(spread + 1e-3 * np.eye(len(spread)))
    left = 1 / (np.diag(precision) * np.diag(spread) + 1e-9)
    tied = np.argsort(left)[: min(np.sum(left < 1 - c.DETERMINED), c.MOST_TIED)]
    slopes = (precision / np.diag(precision)[:, None])[tied] @ linear
    needs = (np.abs(slopes) > c.NEEDED_SLOPE) @ np.eye(values.shape[1])[shapes.owners] > 0
    spreads = np.sqrt(weights @ Axes(slopes, needs)(values, drawn) ** 2) + 1e-3
    numbers = np.eye(len(drawn))[shapes.is_value]
    kinds = [
        (numbers / start, np.zeros((len(numbers), values.shape[1]))) for start in c.TAIL_STARTS
    ]
    kinds += [(slopes / spreads[:, None] / start, needs) for start in c.RESIDUAL_STARTS]
    loadings, needs = map(np.vstack, zip(*kinds, strict=True))
    axes = Axes(single(np.vstack([loadings, -loadings])), np.vstack([needs, needs]))
    reached = (axes(values, drawn) > 1).any(axis=0)
    return Axes(axes.loadings[reached], axes.needs[reached])


def question_for(
    analyses: Sequence[Linearised],
    shapes: Shapes,
    pool: Rows,
    weights: Floats,
    noise: float,
    most: int,
) -> tuple[Question, np.ndarray]:
    """A question with at most `most` general features, and its vectors for the pool.

    `noise` is that on a sum, over the square root of the number of rows.
    """
    head, some = pool.head(c.POOL_ROWS[0]), weights[: c.POOL_ROWS[0]]
    drawn, some = shapes(head.values), some / some.sum()
    general = general_for(shapes, drawn, head.people, some, int(c.DETAIL_NOISE / noise**2), most)
    axes = _tail_axes(shapes, head.values, drawn, head.people.row_weights(some))
    question = Question(shapes, axes, analyses, general, ())
    tails, *parts = question.parts(pool)
    room, radii = 1 - lengths(tails) ** 2, []
    for at, (part, uncut, share) in enumerate(zip(parts, c.UNCUT, c.MOST_LENGTH, strict=True)):
        sizes, last = lengths(part), not any(later.size for later in parts[at + 1 :])
        radius = max(
            quantile(sizes / np.sqrt(np.maximum(room, c.LEAST_ROOM)), weights, uncut),
            np.sqrt(weights @ sizes**2 / (1 if last else share)),
            min(np.sqrt(c.FREE_NOISE) / noise, c.MOST_RADIUS),
        )
        radii.append(radius)
        room = room - (sizes / radius) ** 2
    question = replace(question, radii=radii)
    return question, question.joined(tails, *parts)


def _probe(shapes: Shapes, drawn: np.ndarray, rng: np.random.Generator) -> list[Factor]:
    firsts, factors = np.flatnonzero(shapes.degrees == 1), []
    for j in rng.permutation(np.unique(shapes.owners[firsts]))[: rng.choice(c.PROBE_COLUMNS)]:
        at = rng.choice(firsts[shapes.owners[firsts] == j])
        step = np.sort(some := drawn[at, :1000])[int(len(some) * rng.uniform(*c.PROBE_STEPS))]
        factors.append((at, step if j in shapes.numbers and rng.random() < c.STEPPED else None))
    return factors


def probes_for(
    question: Question, pool: Rows, calibrated: Calibration, rng: np.random.Generator
) -> tuple[Probes, np.ndarray]:
    """The probes, and their vectors for the pool."""
    drawn, even = question.shapes(pool.values), single(calibrated.weights)
    terms = [_probe(question.shapes, drawn, rng) for _ in range(c.PROBES)]
    raw = stepped_products(drawn, terms)
    means = single(pool.people.row_weights(calibrated.weights)) @ raw
    raw = pool.people.centred(raw, means)
    slopes = calibrated.slopes(raw)
    rest = raw - calibrated.features @ slopes
    rest -= (centre := even @ rest)
    least = c.LEAST_RESIDUAL * np.sqrt(even @ (raw - even @ raw) ** 2) + 1e-3
    scale = np.maximum(np.sqrt(even @ rest**2), least)
    scale *= max(quantile(lengths(rest / scale), calibrated.weights, c.PROBES_UNCUT), 1)
    return Probes(question, terms, means, slopes, centre, scale), cut(rest / scale)
