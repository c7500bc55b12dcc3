"""The declared analyses, fitted to synthetic rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import Design
from dipstick.models.arrays import Floats
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.scores import Linearised, SyntheticRows


class Declared:
    """The analyses that are still honoured, and why the others are not."""

    def __init__(self, analyses: Sequence[Analysis], pool: SyntheticRows) -> None:
        self.obstacles: list[str | None] = [None] * len(analyses)
        self.designs: dict[int, Design] = {}
        self.fits: dict[int, Linearised] = {}
        self.failures: dict[int, str] = {}
        """Why an analysis could not be fitted to the latest rows."""
        for j, analysis in enumerate(analyses):
            try:
                design = Design(analysis, pool.schema)
                if design.row_wise_obstacle:
                    raise ValueError(design.row_wise_obstacle)
                pool.freeze(design)
                self.designs[j] = design
            except ValueError as error:
                self.obstacles[j] = str(error)

    def linearise(
        self, pool: SyntheticRows, weights: Floats, unsure: Mapping[int, np.ndarray]
    ) -> list[Linearised]:
        """An analysis that fails at these weights keeps its last fit, if it has one."""
        self.failures = {}
        for j, design in self.designs.items():
            start = self.fits[j].fit.parameters if j in self.fits else None
            try:
                fitted = Linearised(design, pool, weights, unsure, start)
            except ValueError as error:  # LinAlgError is one too
                self.failures[j] = str(error)
                if j not in self.fits:
                    self.obstacles[j] = f"it cannot be fitted to the synthetic rows: {error}"
                continue
            others = sum(len(one) for k, one in self.fits.items() if k != j)
            if others + len(fitted) > c.MOST_PARAMETERS:
                self.obstacles[j] = f"the declared analyses have over {c.MOST_PARAMETERS} terms"
            else:
                self.fits[j], self.obstacles[j] = fitted, None
        return [self.fits[j] for j in sorted(self.fits)]
