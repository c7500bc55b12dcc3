"""Run a subject on a table with and without one extreme unit, and score what it releases."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np

from dipstick.formulas.analysis import Analysis
from dipstick.papers.audit import CLAIM, COPIES, Subject
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import Contest, PrivateTable
from dipstick.schemas.schema import Schema, load_schema
from dipstick.seeds import stream
from dipstick.synthesizers.protocol import Column, Domain, Failure, Skip, Weighted

SAMPLED_ROWS = 3000
"""Many more than the table has, so that sampling hides little of the fitted model."""
NAMES = ("a", "b", "c")
OWN = slice(-len(NAMES), None)
"""Those columns, without any identifier."""


@dataclass(frozen=True)
class ScaledNoise(Noise):
    factor: float

    def gaussian(self, values: np.ndarray, scale: float) -> np.ndarray:
        return super().gaussian(values, self.factor * scale)

    def highest(self, scores: np.ndarray, scale: float) -> int:
        return super().highest(scores, self.factor * scale)


def _choice(rows: np.ndarray, noise: Noise) -> list[float]:
    """Which of two histograms wins, when an extreme row moves their scores in opposite ways. In a
    whole release the choices have too little of the budget for a fault in them to show."""
    extreme = PrivateTable(rows, CLAIM, noise).counts(lambda part: 1 * (part[:, 0] < 1), 2)
    others = np.sum(rows[:, 0] < 1)
    contest = Contest([extreme] * 2, np.array([[1, others], [0, others]]), np.zeros((2, 2)))
    return [contest.winner(np.zeros(2), -1e6, 1) or 0]


def _moments(rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    shares = np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
    products = rows.T * shares @ rows
    return np.concatenate([shares @ rows, 2 * products.diagonal(), products[[0, 0, 1], [1, 2, 2]]])


def _domain(subject: Subject, table: np.ndarray) -> Domain:
    if subject.binary:
        return tuple(Column.categorical(name, 2) for name in NAMES)
    if subject.bounds_from_data:
        return tuple(map(Column, NAMES, table.min(0), table.max(0)))
    return tuple(Column(name, -1, 1) for name in NAMES)


def _schema(domain: Domain, most_rows: int) -> Schema:
    bounds = ({"required": True, "minimum": c.lower, "maximum": c.upper} for c in domain)
    named = zip(NAMES, bounds, strict=True)
    fields = [{"name": n, "type": "number", "constraints": c} for n, c in named]
    person = {"column": "id", "most_rows": most_rows} if most_rows > 1 else None
    return load_schema({"fields": fields, "person": person})


@contextmanager
def _without_clipping() -> Iterator[None]:
    """The product has no setting for this, so the audit swaps out the two functions that clip."""
    with (
        patch("dipstick.privacy.table.shortened", lambda rows: rows),
        patch("dipstick.synthesizers.tailored.features.questions.cut", lambda rows, radius=1: rows),
    ):
        yield


def _released(
    subject: Subject, table: np.ndarray, noise: Noise
) -> tuple[np.ndarray, Weighted | None]:
    """The copies' rows, and the weighted table if there is one."""
    method, domain = subject.method, _domain(subject, table)
    if subject.formula:
        method = method.told(_schema(domain, subject.extreme_rows), [Analysis(subject.formula)])
    if subject.extreme_rows > 1:
        at = np.arange(len(table))
        names = at.clip(max=subject.rows) // 2 if subject.bounds_people else at
        table = np.column_stack([names, table])
    plan = method.plan(domain, subject.rows, CLAIM, COPIES)
    if isinstance(plan, Skip):
        raise ValueError(f"{subject.label} cannot be audited: {plan.reason}")
    fits, copies = 1 if method.joint else COPIES, []
    for _, _, model in method.fit([table] * fits, domain, [plan], [noise] * fits):
        if isinstance(model, Failure):
            raise ValueError(f"{subject.label} failed in the audit: {model.reason}")
        copies += [model.sample(SAMPLED_ROWS, noise.rng) for _ in range(COPIES // fits)]
    return np.vstack(copies)[:, OWN], getattr(model, "weighted", None)


def run_trials(subject: Subject, seed: int) -> np.ndarray:
    """Scores by table (without the row, then with it), trial and kind. They see only the release.

    Pull is how far the moments lean towards the row, reach is the largest value, echo is the
    share of rows equal to it, and drift is how far the moments lie from the table's. Tilt is a
    weighted table's pull, and doubt is its variance over the replicates.
    """
    table = stream(seed, "audit").uniform(-0.7, 0.7, (subject.rows, len(NAMES)))
    table = (table > 0).astype(float) if subject.binary else table
    canary = np.ones((1, len(NAMES)))
    towards = _moments(canary) - _moments(table)
    noise = ScaledNoise(stream(seed, "audit", subject.label), subject.noise_factor)

    def scores(source: np.ndarray) -> list[float]:
        if subject.choice_alone:
            return _choice(source, noise)
        rows, weighted = _released(subject, source, noise)
        moments, echo = _moments(rows), np.mean((rows == canary).all(axis=1))
        found = [towards @ moments, rows.max(), echo, math.dist(moments, _moments(table))]
        if weighted is None:
            return found
        columns = weighted.weights, *weighted.replicates.T
        tilt, *others = (
            towards @ _moments(weighted.values[:, OWN], weights) for weights in columns
        )
        return [*found, tilt, weighted.scale * np.sum((np.array(others) - tilt) ** 2)]

    neighbours = table, np.vstack([table, *[canary] * subject.extreme_rows])
    with nullcontext() if subject.clipping else _without_clipping():
        return np.array([[scores(source) for _ in range(subject.trials)] for source in neighbours])
