"""The private steps of a release, in order. A rehearsal runs exactly these, with seeded noise."""

from collections.abc import Iterator

import numpy as np

from dipstick.privacy.composition import noise_scale
from dipstick.releases.census import incomplete, take_census
from dipstick.releases.encoding import Discrete, Numeric, coder
from dipstick.releases.manifest import Keeps
from dipstick.releases.request import Request
from dipstick.synthesizers.gaussian import GaussianSynthesizer, maximal
from dipstick.synthesizers.marginals import Marginals
from dipstick.synthesizers.moments import Moments
from dipstick.synthesizers.noise import Noise
from dipstick.synthesizers.protocol import Failure, Skip


class Synthesis:
    """Takes the census when it is made. Its attributes depend on the rows only through that."""

    def __init__(self, array: np.ndarray, request: Request, noise: Noise) -> None:
        self._array, self._noise, self.request = array, noise, request
        self.census = take_census(array, request.schema, request.total, request.rows, noise)
        self.coders = [
            coder(field, missing, discrete=request.method == Marginals.name)
            for field, missing in zip(request.schema.fields, self.census.missing, strict=True)
        ]
        self.domain = tuple(column for c in self.coders for column in c.columns)
        self._field_of = {column.name: c.field.name for c in self.coders for column in c.columns}
        analyses = tuple(
            tuple(column for column, field in self._field_of.items() if field in names)
            for names in request.analysis_columns
        )
        self.method: GaussianSynthesizer = Marginals(analyses=analyses)
        if request.method == Moments.name:
            whole = tuple(c.field.name for c in self.coders if c.field.whole)
            # Only its own cells keep a missing value's placeholder out of the column's moments.
            flags = tuple(column for column, field in self._field_of.items() if column != field)
            analyses += (flags,) if analyses else ()
            self.method = Moments(analyses=analyses, integers=whole)
        plan = self.method.plan(self.domain, self.census.rows, self.census.left, request.copies)
        if isinstance(plan, Skip):
            raise ValueError(f"This release cannot be made: {plan.reason}.")
        self._plan = plan

    @property
    def keeps(self) -> Keeps:
        groups = maximal(
            tuple(dict.fromkeys(self._field_of[column] for column in group))
            for group in self.method.groups(self.domain)
        )
        return Keeps(
            groups=list(map(list, groups)),
            linear_only=[c.field.name for c in self.coders if isinstance(c, Numeric)],
            rounded=[c.field.name for c in self.coders if isinstance(c, Discrete) and c.coarse],
        )

    @property
    def mostly_noise(self) -> bool:
        """Whether the noise on one count, or on all counts of a table, rivals the rows in it."""
        if not self.domain:
            return False
        sensitivity = self.method.sensitivity(self.domain)
        scale = noise_scale(self.census.left, self.request.copies, sensitivity)
        return scale * max(self.method.cells(self.domain), 20) > self.census.rows

    def incomplete(self) -> np.ndarray:
        """Not private: the rows that are left out."""
        return incomplete(self._array, self.request.schema, self.census.missing)

    def copies(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Spends the rest of the budget, so it is called once.

        The copies show the draws of `rng`, so it is not the generator that rounds the real rows.
        """
        splits = np.cumsum([len(c.columns) for c in self.coders])[:-1]
        for sample in self._samples(self.census.rows, rng):
            parts = zip(self.coders, np.hsplit(sample, splits), strict=True)
            yield np.column_stack([c.decode(columns, rng) for c, columns in parts])

    def _samples(self, rows: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        copies = self.request.copies
        if not self.domain:
            yield from [np.empty((rows, 0))] * copies
            return
        fields = zip(self.coders, self._array[~self.incomplete()].T, strict=True)
        encoded = [c.encode(values, self._noise.rng) for c, values in fields]
        table = np.column_stack([part for parts in encoded for part in parts])
        fits = self.method.fit([table] * copies, self.domain, [self._plan], [self._noise] * copies)
        for _, _, model in fits:
            if isinstance(model, Failure):
                raise ValueError(f"This release cannot be made: {model.reason}.")
            yield model.sample(rows, rng)
