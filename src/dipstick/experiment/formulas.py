"""Any analysis, coded by its formula."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd

from dipstick.experiment.estimator import Plain
from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import design_for
from dipstick.schemas.arrays import to_frame
from dipstick.schemas.schema import Schema
from dipstick.synthesizers.protocol import Domain


class Formulaic:
    """An analysis whose coding is learned from one reference table, and then stays fixed."""

    def __init__(self, analysis: Analysis, schema: Schema, reference: np.ndarray) -> None:
        design = self._design = design_for(analysis, schema)
        self.analysis = design.analysis
        self._places = [schema.names.index(name) for name in design.columns]
        # A copy may hold fractions in a column of integers, and an analyst would use them.
        used = [schema.fields[j] for j in self._places]
        fields = [f.model_copy(update={"type": "number"}) if f.numeric else f for f in used]
        self._schema = Schema.model_validate({"fields": fields})
        arrays = design.encode(self._frame(reference))
        design.check_choices()
        # Within a subgroup, the terms of the column that defines it have no estimate.
        fitted = design.fit(arrays, allow_aliased=True)
        self._estimable = np.isfinite(fitted.estimates)
        self.terms = np.array(fitted.terms)[self._estimable].tolist()
        self._as_learned = deepcopy(design)

    def _frame(self, columns: np.ndarray) -> pd.DataFrame:
        return to_frame(columns[self._places].T, self._schema)

    def fit(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        design, kept = self._design, self._estimable
        try:
            arrays = design.encode(self._frame(columns))
        finally:
            if strayed := design.revision != self._as_learned.revision:
                self._design = deepcopy(self._as_learned)
        if strayed:
            raise ValueError("a factor has levels that the population lacks.")
        fitted = design.fit(arrays, allow_aliased=True)
        return fitted.estimates[kept], fitted.variances[kept], fitted.df

    def quickest(self, domain: Domain, reference: np.ndarray) -> "Formulaic | Plain":
        """The plain coding in its place, if there is one that fits the reference alike."""
        plain = Plain.of(self.analysis, domain, iter(self.terms))
        if plain and plain.terms == self.terms:
            with suppress(ValueError):
                quick, own = (np.array(fitter.fit(reference)[:2]) for fitter in (plain, self))
                if np.allclose(quick, own, rtol=1e-9, atol=0):
                    return replace(plain, by_term=True)
        return self
