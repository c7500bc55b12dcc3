"""The private steps of a release, in order. A rehearsal runs exactly these, with seeded noise."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import repeat
from typing import Any

import numpy as np

from dipstick.formats import MAX_ROWS
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.releases.coded import Coded, Missing, incomplete
from dipstick.releases.manifest import Declaration, Keeps
from dipstick.releases.package import Contents
from dipstick.releases.request import Request
from dipstick.schemas.schema import Schema
from dipstick.synthesizers.protocol import domain_of, maximal

ROWS_SHARE = 0.02
MISSINGNESS_SHARE = 0.08
THRESHOLD = 4
"""In standard deviations: noise alone passes it about once in 30,000 columns."""
LEAST_ROWS = 10


def _missingness(count: float, rows: float, scale: float) -> Missing:
    some_missing = count > THRESHOLD * scale
    some_present = rows - count > THRESHOLD * math.sqrt(2) * scale
    if some_missing and not some_present and count > 0.75 * rows:
        return Missing.ALWAYS
    return Missing.SOMETIMES if some_missing or count > rows / 2 else Missing.NEVER


def _lacks(column: int, rows: np.ndarray) -> np.ndarray:
    return np.isnan(rows[:, column])


def take_census(table: PrivateTable, schema: Schema) -> tuple[list[Missing], PrivateTable, int]:
    """Which fields the copies may lack, the rows that are kept, and their noisy number."""
    optional = [j for j, field in enumerate(schema.fields) if not field.constraints.required]
    missing = [Missing.NEVER] * len(schema.fields)
    if optional:
        share = MISSINGNESS_SHARE / (1 + len(optional))
        (rows,), scale = table.count().noisy(share)
        for j in optional:
            (absent,), _ = table.count(partial(_lacks, j)).noisy(share)
            missing[j] = _missingness(absent, rows, scale)
    # The intervals must reflect the rows that the copies learn from, and no others.
    kept = table.where(lambda part: ~incomplete(part, schema, missing))
    (rows,), _ = kept.count().noisy(ROWS_SHARE)
    return missing, kept, int(np.clip(round(rows), LEAST_ROWS, MAX_ROWS))


Copies = Callable[[np.random.Generator], Iterator[np.ndarray]]
"""Makes the copies one at a time, so that memory holds only one. It may spend the rest of the
budget, so it is called once."""


def synthesise(array: np.ndarray, request: Request, noise: Noise) -> tuple[Contents, Copies]:
    """From here on, the rows are behind a `PrivateTable`."""
    table = PrivateTable(array, request.total, noise, request.neighbours, request.schema.unit)
    models = import_module(request.synthesizer.backend.module).models
    declared = [Declaration(analysis=analysis.to_dict()) for analysis in request.declared]
    steps = _as_it_is if request.synthesizer.takes_missing else _after_a_census
    return steps(table, request, declared, lambda *given: models(*given, request.copies, noise.rng))


def _as_it_is(
    table: PrivateTable, request: Request, declared: list[Declaration], models: Callable[..., Any]
) -> tuple[Contents, Copies]:
    (model,) = models(request.synthesizer, table, domain_of(request.schema))
    findings, groups = model.findings, list(model.findings.groups)
    for j, entry in enumerate(declared):
        entry.tail_terms = list(findings.tail_terms[j])
        entry.unanswered = findings.unanswered[j] and findings.unanswered[j].rstrip(".")
        if obstacle := findings.obstacles[j]:
            entry.obstacle = obstacle.rstrip(".")
        else:
            groups.append(tuple(request.designs[j].columns))
    keeps = Keeps(groups=list(map(list, maximal(groups))), general=list(groups[0]))

    def copies(rng: np.random.Generator) -> Iterator[np.ndarray]:
        return (model.sample(request.rows or model.rows, rng) for _ in range(request.copies))

    noisy = findings.mostly_noise
    return Contents(request, model.rows, declared, keeps, noisy, weighted=model.weighted), copies


def _after_a_census(
    table: PrivateTable, request: Request, declared: list[Declaration], models: Callable[..., Any]
) -> tuple[Contents, Copies]:
    missing, kept, rows = take_census(table, request.schema)
    coded, size = Coded(request, missing), request.rows or rows
    method, domain = coded.method, coded.domain
    mostly_noise = False
    if domain:  # Does the noise on one count, or on all counts of a table, rival the rows in it?
        share = table.left / request.copies / method.sensitivity(domain) ** 2
        mostly_noise = table.noise(share, counts=True) * max(method.cells(domain), 20) > rows

    def copies(rng: np.random.Generator) -> Iterator[np.ndarray]:
        samples: Iterator[np.ndarray] = repeat(np.empty((size, 0)), request.copies)
        if domain:
            fitted = models(method, kept.randomised(coded.encode), domain)
            samples = (model.sample(size, rng) for model in fitted)
        return (coded.decode(sample, rng) for sample in samples)

    return Contents(request, rows, declared, coded.keeps, mostly_noise, coded), copies
