"""The private steps of a release, in order. A rehearsal runs exactly these, with seeded noise."""

from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import repeat
from typing import Any

import numpy as np

from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.releases.census import take_census
from dipstick.releases.coded import Coded
from dipstick.releases.details import Declared
from dipstick.releases.keeps import Keeps
from dipstick.releases.package import Contents
from dipstick.releases.request import Request
from dipstick.synthesizers.gaussian import maximal
from dipstick.synthesizers.protocol import domain_of

Copies = Callable[[np.random.Generator], Iterator[np.ndarray]]
"""Makes the copies one at a time, so that memory holds only one. It may spend the rest of the
budget, so it is called once."""


def synthesise(array: np.ndarray, request: Request, noise: Noise) -> tuple[Contents, Copies]:
    """From here on, the rows are behind a `PrivateTable`."""
    table = PrivateTable(array, request.total, noise, request.neighbours)
    models = import_module(request.synthesizer.backend.module).models
    declared = [Declared(analysis=analysis.to_dict()) for analysis in request.declared]
    steps = _as_it_is if request.synthesizer.takes_missing else _after_a_census
    return steps(table, request, declared, lambda *given: models(*given, request.copies, noise.rng))


def _as_it_is(
    table: PrivateTable, request: Request, declared: list[Declared], models: Callable[..., Any]
) -> tuple[Contents, Copies]:
    (model,) = models(request.synthesizer, table, domain_of(request.schema))
    findings, groups = model.findings, list(model.findings.groups)
    for j, entry in enumerate(declared):
        entry.tail_terms = list(findings.tail_terms[j])
        if obstacle := findings.obstacles[j]:
            entry.obstacle = obstacle.rstrip(".")
        else:
            groups.append(tuple(request.designs[j].columns))
    keeps = Keeps(groups=list(map(list, maximal(groups))), general=list(groups[0]))

    def copies(rng: np.random.Generator) -> Iterator[np.ndarray]:
        return (model.sample(request.rows or model.rows, rng) for _ in range(request.copies))

    return Contents(request, model.rows, declared, keeps, findings.mostly_noise), copies


def _after_a_census(
    table: PrivateTable, request: Request, declared: list[Declared], models: Callable[..., Any]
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
