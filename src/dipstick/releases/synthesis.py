"""The private steps of a release, in order. A rehearsal runs exactly these, with seeded noise."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from dipstick.privacy.composition import portion
from dipstick.privacy.noise import Noise
from dipstick.releases.census import take_census
from dipstick.releases.coded import Coded
from dipstick.releases.details import Declared
from dipstick.releases.keeps import Keeps
from dipstick.releases.request import Request, usable
from dipstick.synthesizers.gaussian import maximal
from dipstick.synthesizers.protocol import Domain, Plan, domain_of
from dipstick.synthesizers.tailored.copying import Copies

REPLACEMENT_COST = 4
"""Replacing a row removes one and adds one, which at most doubles any mechanism's μ."""


def direct_plan(request: Request) -> tuple[Domain, Plan]:
    """For a method that takes the table as it is, and makes every copy from one fit."""
    domain = domain_of(request.schema)
    total = portion(request.total, 1 / REPLACEMENT_COST) if request.rows else request.total
    plan = request.synthesizer.plan(domain, request.rows or 0, total, request.copies)
    return domain, usable(plan)


class Synthesis:
    """Measuring starts when it is made. Its attributes depend on the rows only through noise."""

    def __init__(self, array: np.ndarray, request: Request, noise: Noise) -> None:
        self._array, self._noise, self.request = array, noise, request
        self.declared = [Declared(analysis=analysis.to_dict()) for analysis in request.declared]
        self.coded: Coded | None = None
        self.rows: int
        """The noisy number of rows that the copies learn from."""
        if request.synthesizer.takes_missing:
            self._fit_directly()
        else:
            census = take_census(array, request.schema, request.total, noise)
            self.coded, self.rows = Coded(request, census), census.rows
            self.keeps, self.mostly_noise = self.coded.keeps, self.coded.mostly_noise

    def _fit_directly(self) -> None:
        method, (domain, plan) = self.request.synthesizer, direct_plan(self.request)
        ((_, _, model),) = method.fit([self._array], domain, [plan], [self._noise])
        self._model = cast(Copies, usable(model))
        findings, self.rows = self._model.findings, self._model.rows
        groups = list(findings.groups)
        for j, declared in enumerate(self.declared):
            declared.tail_terms = list(findings.tail_terms[j])
            if obstacle := findings.obstacles[j]:
                declared.obstacle = obstacle.rstrip(".")
            else:
                groups.append(tuple(self.request.designs[j].columns))
        self.keeps = Keeps(groups=list(map(list, maximal(groups))), general=list(groups[0]))
        self.mostly_noise = findings.mostly_noise

    def copies(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Spends what is left of the budget, so it is called once.

        The copies show the draws of `rng`, so it is not the source that rounds the real rows.
        """
        if self.coded:
            return self.coded.copies(self._array, self._noise, rng)
        rows = self.request.rows or self.rows
        return (self._model.sample(rows, rng) for _ in range(self.request.copies))
