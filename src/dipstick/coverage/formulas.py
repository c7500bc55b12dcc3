"""Any analysis, coded by its formula."""

from math import inf

import numpy as np

from dipstick.analyses.analysis import Analysis
from dipstick.analyses.design import Design
from dipstick.analyses.fits import fit
from dipstick.coverage.scenario import Scenario, Table
from dipstick.tables.values import to_frame


class Formula:
    def __init__(self, analysis: Analysis, scenario: Scenario) -> None:
        self.analysis, self._schema = analysis, scenario.schema
        levels = {f.name: f.levels for f in self._schema.fields if f.type == "string"}
        self._family = analysis.family or "gaussian"
        self._design = Design(analysis.formula, self._family, levels=levels)
        population = scenario.population
        assert isinstance(population, Table)
        self.terms = self._design.encode(to_frame(population.array, self._schema)).terms

    def fit(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        arrays = self._design.encode(to_frame(columns.T, self._schema))
        fitted = fit(arrays.x, arrays.y, self._family, robust=self.analysis.robust)
        return fitted.estimates, fitted.variances, inf


fitter = Formula
