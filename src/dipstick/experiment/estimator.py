"""The third step: fit a scenario's analyses to a table, as `dipstick pool` would."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import fields, replace
from functools import cached_property
from itertools import chain
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from dipstick.experiment.scenario import Regression, Scenario, Table
from dipstick.formulas.analysis import Analysis, labels
from dipstick.models import model_for
from dipstick.models.arrays import Arrays
from dipstick.models.base import FitError
from dipstick.models.fits import fit_model
from dipstick.models.sampling import Replicates
from dipstick.synthesizers.protocol import Domain, Weighted

ROLES = ("declared", "undeclared", "battery")
_FAMILIES = ("gaussian", "binomial", "poisson")
_OPTIONS = {"formula", "family", "robust", "subgroup", "exponentiate", "name"}


class Estimand(NamedTuple):
    name: str
    analysis: Analysis
    """With its family resolved, and a label that no other analysis of the scenario has."""
    term: str
    role: str


class Estimate(NamedTuple):
    """An estimate q with its variance u, or why the table gives none."""

    q: float
    u: float
    problem: str = ""
    df: float = inf
    """The degrees of freedom of a survey design, which bound the pooled ones, or of replicates."""


Fitted = tuple[np.ndarray, np.ndarray, float]
"""Estimates, variances and the design's degrees of freedom. A fit takes a table's transpose."""


class _Direct:
    """A regression coded straight from the array, which is far quicker than by its formula.

    With `by_term`, an absent level spoils only the terms that need it, as in `pool`. In the paper's
    simulations it spoils the analysis, as it did for the recorded cells.
    """

    def __init__(self, regression: Regression, domain: Domain, by_term: bool = False) -> None:
        self.analysis, names, self.terms = regression
        place = {column.name: j for j, column in enumerate(domain)}
        self._used, self._domain, self._by_term = [place[name] for name in names], domain, by_term
        self._subgroup = {place[name]: x for name, x in (self.analysis.subgroup or {}).items()}

    def fit(self, columns: np.ndarray) -> Fitted:
        for j, level in self._subgroup.items():
            columns = columns[:, columns[j] == level]
        if optional := [j for j in self._used if self._domain[j].missing]:
            columns = columns[:, ~np.isnan(columns[optional]).any(axis=0)]
        if not all(np.isfinite(columns[j]).all() for j in self._used):
            raise FitError("the copy holds a value that is not finite.")
        y, family = columns[self._used[0]], str(self.analysis.family)
        if len(y) < 2:
            raise FitError("the copy has fewer than two rows to analyse.")
        if not self._used[1:] and family == "gaussian":
            return np.array([y.mean()]), np.array([y.var(ddof=1) / len(y)]), inf
        x = [np.ones(len(y))]
        for j in self._used[1:]:
            levels = self._domain[j].levels
            x += [columns[j] == level for level in range(1, levels)] if levels else [columns[j]]
        if len(x) != len(self.terms):
            raise FitError("the terms are not those of the columns' levels.")
        rows = Arrays(np.array(x, float).T, np.asarray(y, float), terms=list(self.terms))
        fitted = fit_model(model_for(family), rows, None, self.analysis.robust, self._by_term)
        return fitted.estimates, fitted.variances, inf


class _ByFormula:
    """An analysis whose coding is learned from one reference table, and then stays fixed.

    What it imports takes longer than a small block of the built-in simulations, which need none.
    """

    def __init__(self, analysis: Analysis, scenario: Scenario, reference: np.ndarray) -> None:
        from dipstick.formulas.design import Design

        schema = scenario.schema
        design = self._design = Design(analysis, schema)
        self.analysis = design.analysis
        self._places = [schema.names.index(name) for name in design.columns]
        # A copy may hold fractions in a column of integers, and an analyst would use them.
        used = [schema.fields[j] for j in self._places]
        fields = [f.model_copy(update={"type": "number"}) if f.numeric else f for f in used]
        self._schema = schema.model_validate({"fields": fields})
        arrays = design.encode(self._frame(reference))
        design.check_choices()
        # Within a subgroup, the terms of the column that defines it have no estimate.
        fitted = design.fit(arrays, allow_aliased=True)
        self._estimable = np.isfinite(fitted.estimates)
        self.terms = np.array(fitted.terms)[self._estimable].tolist()
        self._as_learned = deepcopy(design)

    def _frame(self, columns: np.ndarray) -> Any:
        from dipstick.schemas.arrays import to_frame

        return to_frame(columns[self._places].T, self._schema)

    def _encode(self, frame: Any, counts: np.ndarray | None = None) -> Any:
        try:
            arrays = self._design.encode(frame, counts)
        finally:
            if strayed := self._design.revision != self._as_learned.revision:
                self._design = deepcopy(self._as_learned)
        if strayed:
            raise ValueError("a factor has levels that the population lacks.")
        return arrays

    def fit(self, columns: np.ndarray) -> Fitted:
        arrays, kept = self._encode(self._frame(columns)), self._estimable
        fitted = self._design.fit(arrays, allow_aliased=True)
        return fitted.estimates[kept], fitted.variances[kept], fitted.df

    def fit_weighted(self, weighted: Weighted) -> Fitted:
        """With the whole variance, from the replicates."""
        from dipstick.formulas.sample import WeightedTable

        replicates = Replicates(weighted.weights, weighted.replicates, weighted.scale)
        table = WeightedTable(self._frame(weighted.values.T), replicates, weighted.maybe_empty)
        table = table.sure(self._design.compared)
        arrays = self._encode(table.frame, table.replicates.weights)
        fitted = self._design.fit(arrays, allow_aliased=True, replicates=table.replicates)
        assert fitted.spread is not None
        variances, kept = fitted.spread.covariance().diagonal(), self._estimable
        return fitted.estimates[kept], variances[kept], fitted.spread.df

    def quickest(self, domain: Domain, reference: np.ndarray) -> "_ByFormula | _Direct":
        """The direct coding, if this is a sum of columns which that fits alike."""
        analysis, parts = self.analysis, [self._design.outcome, *self._design.factors.values()]
        if (
            analysis.family in _FAMILIES
            and set(analysis.to_dict()) <= _OPTIONS
            and all(part.code is None or part.is_code for part in parts)
            and all(isinstance(level, int) for level in (analysis.subgroup or {}).values())
        ):
            names = [name for part in parts for name in part.columns]
            direct = _Direct(Regression(analysis, names, self.terms), domain, by_term=True)
            with suppress(ValueError):
                quick, own = (np.array(fitter.fit(reference)[:2]) for fitter in (direct, self))
                if np.allclose(quick, own, rtol=1e-9, atol=0):
                    return direct
        return self


def _by_formula(scenario: Scenario, reference: np.ndarray, table: str) -> Iterator[_ByFormula]:
    for analysis in scenario.analyses:
        try:
            yield _ByFormula(analysis, scenario, reference)
        except ValueError as error:
            cause = _without_flags(error)
            raise ValueError(f"{analysis.label} cannot be fitted to {table}: {cause}") from error


def _without_flags(error: ValueError) -> str:
    """Fits advise `pool`'s flags, and here those are keys of the analysis."""
    flags = "|".join(option.name for option in fields(Analysis))
    text, found = re.subn(rf"(?<!\S)--({flags})\b", r"`\1`", str(error))
    return f"{text} Options go in the analysis, written as a mapping." if found else text


def _transposed(table: np.ndarray) -> np.ndarray:
    return np.array(table.T, dtype=float, order="C")


class Estimator:
    """A scenario's analyses, coded once so that every table gives the same terms."""

    def __init__(self, scenario: Scenario, table: str = "the whole table") -> None:
        """`table` is what an error calls the population."""
        self._scenario, self._formulas = scenario, list[_ByFormula]()
        self._fitters: list[_Direct | _ByFormula]
        if scenario.regressions:
            self._fitters = [_Direct(one, scenario.domain) for one in scenario.regressions]
        else:
            assert isinstance(scenario.population, Table)
            reference = _transposed(scenario.population.array)
            self._formulas += _by_formula(scenario, reference, table)
            self._fitters = [one.quickest(scenario.domain, reference) for one in self._formulas]
        roles = [role for role in ROLES for _ in getattr(scenario, role)]
        found = []
        for fitter, label, role in zip(
            self._fitters, labels(scenario.analyses), roles, strict=True
        ):
            analysis = replace(fitter.analysis, name=label)
            found += [Estimand(f"{label}: {t}", analysis, t, role) for t in fitter.terms]
        names = scenario.estimands or [estimand.name for estimand in found]
        self.estimands = {n: e._replace(name=n) for n, e in zip(names, found, strict=True)}

    @cached_property
    def truth(self) -> dict[str, float]:
        population = self._scenario.population
        if isinstance(population, Table):
            return {name: fitted.q for name, fitted in self.estimate(population.array).items()}
        return {name: population.truth[name] for name in self.estimands}

    def estimate(self, table: np.ndarray | Weighted) -> dict[str, Estimate]:
        """An analysis that fails spoils only its own estimands."""
        if isinstance(table, np.ndarray):
            columns = _transposed(table)
            found = [_estimates(one.terms, one.fit, columns) for one in self._fitters]
        else:
            found = [_estimates(one.terms, one.fit_weighted, table) for one in self._formulas]
        return dict(zip(self.estimands, chain(*found), strict=True))


def _estimates(terms: Sequence[str], fit: Callable[[Any], Fitted], table: Any) -> list[Estimate]:
    try:
        estimates, variances, df = fit(table)
    except ValueError as error:
        return [Estimate(nan, nan, _without_flags(error))] * len(terms)
    lost = "cannot be estimated: a level is absent, or predictors are constant or collinear."
    return [
        Estimate(q, u, df=df) if np.isfinite(q + u) else Estimate(nan, nan, f"{term} {lost}")
        for term, q, u in zip(terms, estimates, variances, strict=True)
    ]
