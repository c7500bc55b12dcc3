"""The third step: fit a scenario's analyses to a table, as `dipstick pool` would."""

from collections.abc import Iterable
from functools import cached_property
from math import inf, nan
from typing import NamedTuple, Protocol

import numpy as np

from dipstick.analyses.analysis import Analysis
from dipstick.coverage.plain import Plain
from dipstick.coverage.scenario import Scenario, Table


class Estimand(NamedTuple):
    name: str
    analysis: Analysis
    term: str
    declared: bool


class Estimate(NamedTuple):
    """An estimate q with its variance u, or why the table gives none."""

    q: float
    u: float
    problem: str = ""
    df: float = inf
    """A survey design's degrees of freedom, which bound the pooled ones."""


class Fitter(Protocol):
    analysis: Analysis
    terms: list[str]

    def fit(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Estimates, variances and the design's degrees of freedom, from a table's transpose."""


def _fitters(scenario: Scenario) -> Iterable[Fitter]:
    if scenario.estimands and not scenario.table_schema:
        names = iter(scenario.estimands)
        plain = [Plain.of(a, scenario.domain, names) for a in scenario.analyses]
        if all(plain):
            return filter(None, plain)
    from dipstick.coverage.formulas import fitter  # slow to import

    return [fitter(analysis, scenario) for analysis in scenario.analyses]


class Estimator:
    """A scenario's analyses, coded once so that every table gives the same terms.

    An analysis that cannot be fitted to the population is a ValueError.
    """

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._fitters = scenario, list(_fitters(scenario))
        found = [
            Estimand(f"{f.analysis.label}: {term}", f.analysis, term, j < len(scenario.declared))
            for j, f in enumerate(self._fitters)
            for term in f.terms
        ]
        names = scenario.estimands or [estimand.name for estimand in found]
        self.estimands = {n: e._replace(name=n) for n, e in zip(names, found, strict=True)}
        if len(self.estimands) < len(found):
            twice = next(e.analysis.label for e in found if names.count(e.name) > 1)
            raise ValueError(f"Two analyses are called {twice!r}. Give each its own `name`.")

    @cached_property
    def truth(self) -> dict[str, float]:
        population = self._scenario.population
        if isinstance(population, Table):
            return {name: fitted.q for name, fitted in self.estimate(population.array).items()}
        return {name: population.truth[name] for name in self.estimands}

    def estimate(self, table: np.ndarray) -> dict[str, Estimate]:
        """An analysis that fails spoils only its own estimands."""
        columns = np.array(table.T, dtype=float, order="C")
        found = (estimate for fitter in self._fitters for estimate in _estimates(fitter, columns))
        return dict(zip(self.estimands, found, strict=True))


def _estimates(fitter: Fitter, columns: np.ndarray) -> list[Estimate]:
    try:
        estimates, variances, df = fitter.fit(columns)
    except ValueError as error:
        return [Estimate(nan, nan, str(error))] * len(fitter.terms)
    lost = Estimate(nan, nan, "a level is absent, or predictors are constant or collinear.")
    return [
        Estimate(q, u, df=df) if np.isfinite(q + u) else lost
        for q, u in zip(estimates, variances, strict=True)
    ]
