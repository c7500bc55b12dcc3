"""An analysis made ready to run: its coding of tables, and what its model does with them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dipstick.analyses.analysis import Analysis, describe_subgroup
from dipstick.analyses.arrays import Arrays, Floats
from dipstick.analyses.coding import Coding
from dipstick.analyses.dates import ORIGIN_NOTE
from dipstick.analyses.expression import quoted
from dipstick.analyses.fits import Fit, fit_model
from dipstick.analyses.levels import Declared
from dipstick.analyses.linearisation import Linearisation
from dipstick.analyses.survey import describe_design
from dipstick.schemas.schema import Schema


@dataclass(frozen=True)
class Prediction:
    labels: list[str]
    """The outcome's levels, or one empty label."""
    values: Floats
    """Rows × labels."""
    gradient: Floats
    """Rows × labels × terms."""


def design_for(
    analysis: Analysis | str | Mapping[str, Any],
    schema: Schema | None = None,
    levels: Declared | None = None,
    dates: Collection[str] = (),
) -> "Design":
    """A schema fixes levels, their order and which columns are dates; or give these separately."""
    return Design(**vars(Analysis.of(analysis)), schema=schema, levels=levels, dates=dates)


class Design(Coding):
    """Fits, predicts from and linearises the arrays that it encodes."""

    def fit(self, arrays: Arrays, allow_aliased: bool = False) -> Fit:
        """A term that the rows do not determine is a FitError, or NaN if `allow_aliased`."""
        return fit_model(self.model, arrays, self.analysis.robust, allow_aliased)

    def predict(self, estimates: Floats, arrays: Arrays, link: bool = False) -> Prediction:
        """Each row's mean, quantile, probabilities or relative hazard; or its linear predictor."""
        return Prediction(*self.model.predict(np.asarray(estimates, dtype=float), arrays, link))

    def linearise(
        self, arrays: Arrays, weights: Floats, start: Floats | None = None
    ) -> Linearisation:
        """The fit on weighted reference rows, from the `parameters` of an earlier one if given."""
        return Linearisation(self.model, arrays, weights, start)

    @property
    def facts(self) -> dict[str, str]:
        """What a reader of the estimates must be told."""
        analysis, levels = self.analysis, self._response.levels
        references = [f"{name} = {level}" for name, level in self._predictors.contrasted.items()]
        if levels and self.model.has_intercept:
            references.insert(0, f"{self.outcome.text} = {levels[0]}")
        survey = describe_design(analysis)
        errors = f"robust ({'HC1' if self.model.hc1 else 'sandwich'}) within each copy"
        if survey:
            errors = f"linearised within each copy{survey}"
        facts = {
            "Model": f"{self.formula} ({self.model.title})",
            "Subgroup": analysis.subgroup and describe_subgroup(analysis.subgroup),
            "Event": self.event is not None and f"{self._response.subject.text} = {self.event}",
            "Order": not self.model.has_intercept and " < ".join(map(str, levels)),
            "Reference": ", ".join(references),
            "Dates": self.dates and f"{', '.join(self.dates)}, as {ORIGIN_NOTE}",
            "Waves": " ".join(
                f"{name} has a level for each date. For days, use I({quoted(name)} - '1970-01-01')."
                for name in self._dating.waves
                if name in self.factors
            ),
            "Offset": self.offset and self.offset.text,
            "Weights": self.weights and f"{self.weights.text}, as sampling weights",
            "Errors": (analysis.robust or self.weights or survey) and errors,
        }
        return {key: value for key, value in facts.items() if isinstance(value, str) and value}

    @property
    def warnings(self) -> list[str]:
        return self._unordered() + [
            f'In {part.text}, + between two conditions means "or". Write | for that, or count '
            "them with 1 * before the first."
            for part in self._parts
            if part.adds_conditions
        ]

    def _unordered(self) -> list[str]:
        name, levels = self.outcome.text, self._response.levels
        unordered = name in self._levels.sorted and any(isinstance(v, str) for v in levels)
        if self.model.has_intercept or not unordered:
            return []
        return [
            f"No order is declared for {name}, so it is taken as alphabetical: "
            f"{self.facts['Order']}. Give another with --levels {name}=lowest,...,highest, or "
            "with levels= in Python."
        ]
