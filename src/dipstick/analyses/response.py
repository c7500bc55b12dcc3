"""The left side of a formula, as the kind of outcome that the model has."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from dipstick.analyses import columns
from dipstick.analyses.arrays import Floats
from dipstick.analyses.columns import Categorical
from dipstick.analyses.formula import Formula
from dipstick.analyses.levels import Levels
from dipstick.analyses.models.base import Model
from dipstick.analyses.reading import Reading


class Response:
    def __init__(
        self,
        formula: Formula,
        model: Model,
        levels: Levels,
        event: Hashable | None,
        wishes: Mapping[str, Any],
    ) -> None:
        self._formula, self._model, self._levels, self._wish = formula, model, levels, event
        self.subject = formula.survival[-1] if formula.survival[1:] else formula.outcome
        """The part that has the event or the levels."""
        names = [name for name in (self.subject.text, *self.subject.columns) if name in wishes]
        self._base = wishes[names[0]] if names and model.has_intercept else None
        self.event: Hashable | None = None
        self.levels: list[Hashable] = []
        """In the model's order, which starts with the reference."""
        if event is not None and (model.outcome == "levels" or len(formula.survival) == 1):
            raise ValueError(f"{formula.outcome.text} has no event in a {model.title} model.")

    def encode(self, reading: Reading) -> tuple[Floats, Floats | None]:
        """y, and the events if it is a survival time."""
        if self._model.outcome == "survival":
            time = reading.numbers(self._formula.survival[0])
            censored = len(self._formula.survival) > 1
            return time, self._status(reading) if censored else np.ones(len(time))
        value = self._levels.evaluate(self.subject, reading)
        if self._model.outcome == "levels":
            return self._codes(_factor(value), reading), None
        if isinstance(value, Categorical) or self._wish is not None:
            return self._indicator(_factor(value), reading), None
        self.event = 1 if self._model.outcome == "binary" else None
        if np.ndim(value) != 1:
            raise ValueError(f"{self.subject.text} must be one column of numbers.")
        return reading.finite(self.subject.text, value), None

    def _codes(self, value: Categorical, reading: Reading) -> Floats:
        codes = self._levels.codes(self.subject, value, reading)
        known = self._levels.known[self.subject.text]
        base = None if self._base is None else columns.match_level(self._base, known)
        self.levels = sorted(known, key=lambda level: level != base)
        return np.array([self.levels.index(level) for level in known], dtype=float)[codes]

    def _status(self, reading: Reading) -> Floats:
        """Numbers are 0 for censored and 1 for the event, or else 1 and 2, as in R."""
        value = self._levels.evaluate(self.subject, reading)
        if not isinstance(value, Categorical) and self._wish is None:
            numbers = np.asarray(value, dtype=float)
            if reading.learn and self.event is None:
                self.event = 2 if np.array_equal(np.unique(numbers), [1, 2]) else 1
            censored = 1 if self.event == 2 else 0
            reading.refuse(
                (numbers != censored) & (numbers != self.event),
                f"{self.subject.text} must be {censored} for a censored time and {self.event} for "
                "an event. Name the event with --event, or write a condition, such as "
                "Surv(time, status == 2).",
            )
            return (numbers == self.event).astype(float)
        return self._indicator(_factor(value), reading)

    def _indicator(self, value: Categorical, reading: Reading) -> Floats:
        name, codes = self.subject.text, self._levels.codes(self.subject, value, reading)
        levels = self._levels.known[name]
        listed = ", ".join(map(repr, levels[:10]))
        if self._wish is not None:
            self.event = columns.match_level(self._wish, levels)
            if self.event is None:
                raise ValueError(f"the outcome {name} is never {self._wish!r}. It has {listed}.")
        elif self._model.outcome != "number" and len(levels) <= 2:
            self.event = levels[-1]
        elif self._model.outcome == "survival":
            raise ValueError(f"{name} has the levels {listed}. Name the event with --event.")
        else:
            raise ValueError(
                f"the outcome {name} has the levels {listed}. To model one of them, use "
                "--family binomial and name it with --event. To model them all, use the family "
                "multinomial or ordinal."
            )
        return (codes == levels.index(self.event)).astype(float)


def _factor(value: Any) -> Categorical:
    return value if isinstance(value, Categorical) else Categorical(value)
