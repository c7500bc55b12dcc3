"""A release by a method that takes no missing values: the table is coded as its census says."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dipstick.privacy.composition import noise_scale, portion
from dipstick.privacy.noise import Noise
from dipstick.releases.census import Census, incomplete
from dipstick.releases.encoding import Discrete, Numeric, coder
from dipstick.releases.keeps import Keeps
from dipstick.releases.request import Request, usable
from dipstick.synthesizers.gaussian import GaussianSynthesizer, maximal


class Coded:
    """Only `copies` reads rows."""

    def __init__(self, request: Request, census: Census) -> None:
        method = request.synthesizer
        assert isinstance(method, GaussianSynthesizer)
        self._request, self.census = request, census
        self._coders = [
            coder(field, missing, discrete=method.categories_only)
            for field, missing in zip(request.schema.fields, census.missing, strict=True)
        ]
        self._domain = tuple(column for c in self._coders for column in c.columns)
        self._field_of = {column.name: c.field.name for c in self._coders for column in c.columns}
        analyses = tuple(
            tuple(column for column, field in self._field_of.items() if field in names)
            for names in method.analyses
        )
        self._method, self._total = replace(method, analyses=analyses), census.left
        if request.rows and self._domain:
            self._total = portion(census.left, 1 / self._method.replacement_cost(self._domain))
        self._plan = usable(
            self._method.plan(self._domain, census.rows, self._total, request.copies)
        )

    @property
    def keeps(self) -> Keeps:
        groups = maximal(
            tuple(dict.fromkeys(self._field_of[column] for column in group))
            for group in self._method.groups(self._domain)
        )
        return Keeps(
            groups=list(map(list, groups)),
            linear_only=[c.field.name for c in self._coders if isinstance(c, Numeric)],
            rounded=[c.field.name for c in self._coders if isinstance(c, Discrete) and c.coarse],
        )

    @property
    def mostly_noise(self) -> bool:
        """Whether the noise on one count, or on all counts of a table, rivals the rows in it."""
        if not self._domain:
            return False
        sensitivity = self._method.sensitivity(self._domain)
        scale = noise_scale(self._total, self._request.copies, sensitivity)
        return scale * max(self._method.cells(self._domain), 20) > self.census.rows

    def copies(
        self, array: np.ndarray, noise: Noise, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        splits = np.cumsum([len(c.columns) for c in self._coders])[:-1]
        for sample in self._samples(array, noise, rng):
            parts = zip(self._coders, np.hsplit(sample, splits), strict=True)
            yield np.column_stack([c.decode(columns, rng) for c, columns in parts])

    def _samples(
        self, array: np.ndarray, noise: Noise, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        copies, rows = self._request.copies, self._request.rows or self.census.rows
        if not self._domain:
            yield from [np.empty((rows, 0))] * copies
            return
        kept = array[~incomplete(array, self._request.schema, self.census.missing)]
        encoded = [c.encode(values, noise) for c, values in zip(self._coders, kept.T, strict=True)]
        table = np.column_stack([part for parts in encoded for part in parts])
        fits = self._method.fit([table] * copies, self._domain, [self._plan], [noise] * copies)
        for _, _, model in fits:
            yield usable(model).sample(rows, rng)
