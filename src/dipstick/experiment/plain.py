"""Plain regressions, coded straight from a table's array.

Coding a formula takes far longer than fitting a small model, and so does importing the library
that does it. A sum of columns needs neither.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Self

import numpy as np

from dipstick.formulas.analysis import Analysis
from dipstick.models.base import FitError
from dipstick.models.fits import fit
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
