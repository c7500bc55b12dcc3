"""The third step: fit a scenario's analyses to a table, as `dipstick pool` would."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from math import inf, nan
from typing import NamedTuple, Protocol, Self

import numpy as np

from dipstick.experiment.scenario import Scenario, Table
from dipstick.formulas.analysis import Analysis, labels
from dipstick.models.base import FitError
from dipstick.models.fits import fit
from dipstick.seeds import stream
from dipstick.synthesizers.protocol import Domain

_FAMILIES = ("gaussian", "binomial", "poisson")
_OPTIONS = {"formula", "family", "robust", "subgroup", "exponentiate", "name"}


@dataclass
class Plain:
    """`y ~ x + C(g)`, where the array holds the values: a categorical column's are 0, 1, …"""

    domain: Domain
    analysis: Analysis
    outcome: int
    predictors: tuple[int, ...]
    subgroup: dict[int, float]
    terms: list[str]
    by_term: bool = False
    """Whether an absent level spoils only the terms that need it, as in `pool`. In the paper's
    simulations it spoils the analysis, as it did for the recorded cells."""

    @classmethod
    def of(cls, analysis: Analysis, domain: Domain, names: Iterator[str]) -> Self | None:
        """None if the analysis is anything more. Its terms take the next of `names`."""
        place = {column.name: j for j, column in enumerate(domain)}
        outcome, _, right = map(str.strip, analysis.formula.partition("~"))
        terms = [] if right == "1" else [term.strip() for term in right.split("+")]
        predictors = [re.sub(r"^C\((\w+)\)$", r"\1", term) for term in terms]
        subgroup = analysis.subgroup or {}
        if not (
            analysis.family in _FAMILIES
            and set(analysis.to_dict()) <= _OPTIONS
            and {outcome, *predictors, *subgroup} <= set(place)
            and all(domain[place[n]].levels for n in predictors if n not in terms)
            and all(isinstance(level, int) for level in subgroup.values())
        ):
            return None
        within = {place[name]: level for name, level in subgroup.items()}
        places = tuple(place[name] for name in predictors)
        width = 1 + sum(max(domain[j].levels - 1, 1) for j in places)
        if len(named := list(islice(names, width))) < width:
            return None  # The table lacks a level, or a number's levels are not coded as a factor.
        return cls(domain, analysis, place[outcome], places, within, named)

    def fit(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        for j, level in self.subgroup.items():
            columns = columns[:, columns[j] == level]
        used = [self.outcome, *self.predictors]
        if optional := [j for j in used if self.domain[j].missing]:
            columns = columns[:, ~np.isnan(columns[optional]).any(axis=0)]
        if not all(np.isfinite(columns[j]).all() for j in used):
            raise FitError("the copy holds a value that is not finite.")
        y, family = columns[self.outcome], str(self.analysis.family)
        if len(y) < 2:
            raise FitError("the copy has fewer than two rows to analyse.")
        if not self.predictors and family == "gaussian":
            return np.array([y.mean()]), np.array([y.var(ddof=1) / len(y)]), inf
        x = [np.ones(len(y))]
        for j in self.predictors:
            levels = self.domain[j].levels
            x += [columns[j] == level for level in range(1, levels)] if levels else [columns[j]]
        robust, terms = self.analysis.robust, self.terms
        fitted = fit(
            np.array(x).T, y, family, robust=robust, terms=terms, allow_aliased=self.by_term
        )
        return fitted.estimates, fitted.variances, inf


REFERENCE_ROWS = 10_000
"""Drawn from a population that is no table, to learn a formula's knots and levels from."""


class Unfit(ValueError):
    """An analysis, and why it cannot be fitted to the population itself."""

    def __str__(self) -> str:
        return "{} cannot be fitted to the whole table: {}".format(*self.args)


class Estimand(NamedTuple):
    name: str
    analysis: Analysis
    """With its family resolved, and a label that no other analysis of the scenario has."""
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


def _fitters(scenario: Scenario) -> Iterator[Fitter]:
    if scenario.estimands and not scenario.table_schema:
        names = iter(scenario.estimands)
        plain = [Plain.of(a, scenario.domain, names) for a in scenario.analyses]
        if all(plain):
            yield from filter(None, plain)
            return
    from dipstick.experiment.formulas import Formulaic  # slow to import

    population = scenario.population
    if isinstance(population, Table):
        reference = _transposed(population.array)
    else:
        reference = _transposed(population.draw(REFERENCE_ROWS, stream(0, "reference")))
    for analysis in scenario.analyses:
        try:
            formula = Formulaic(analysis, scenario.schema, reference)
        except ValueError as error:
            raise Unfit(analysis.label, _without_flags(error)) from error
        yield formula.quickest(scenario.domain, reference)


def _without_flags(error: ValueError) -> str:
    """Fits advise `pool`'s flags, and here those are keys of the analysis."""
    flags = "|".join(option.name for option in fields(Analysis))
    text, found = re.subn(rf"(?<!\S)--({flags})\b", r"`\1`", str(error))
    return f"{text} Options go in the analysis, written as a mapping." if found else text


def _transposed(table: np.ndarray) -> np.ndarray:
    return np.array(table.T, dtype=float, order="C")


class Estimator:
    """A scenario's analyses, coded once so that every table gives the same terms."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._fitters = scenario, list(_fitters(scenario))
        found = []
        for j, label in enumerate(labels(scenario.analyses)):
            fitter, declared = self._fitters[j], j < len(scenario.declared)
            analysis = replace(fitter.analysis, name=label)
            found += [Estimand(f"{label}: {t}", analysis, t, declared) for t in fitter.terms]
        names = scenario.estimands or [estimand.name for estimand in found]
        self.estimands = {n: e._replace(name=n) for n, e in zip(names, found, strict=True)}

    @cached_property
    def truth(self) -> dict[str, float]:
        population = self._scenario.population
        if isinstance(population, Table):
            return {name: fitted.q for name, fitted in self.estimate(population.array).items()}
        return {name: population.truth[name] for name in self.estimands}

    def estimate(self, table: np.ndarray) -> dict[str, Estimate]:
        """An analysis that fails spoils only its own estimands."""
        columns = _transposed(table)
        found = (estimate for fitter in self._fitters for estimate in _estimates(fitter, columns))
        return dict(zip(self.estimands, found, strict=True))


def _estimates(fitter: Fitter, columns: np.ndarray) -> list[Estimate]:
    try:
        estimates, variances, df = fitter.fit(columns)
    except ValueError as error:
        return [Estimate(nan, nan, _without_flags(error))] * len(fitter.terms)
    lost = "cannot be estimated: a level is absent, or predictors are constant or collinear."
    return [
        Estimate(q, u, df=df) if np.isfinite(q + u) else Estimate(nan, nan, f"{term} {lost}")
        for term, q, u in zip(fitter.terms, estimates, variances, strict=True)
    ]
