"""The engine of `marginals`: tables of counts, which get fresh noise for each copy."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from dipstick.privacy.noise import Uniform
from dipstick.privacy.table import PrivateTable
from dipstick.synthesizers import private
from dipstick.synthesizers.counts import cell_index, round_at_random
from dipstick.synthesizers.marginals import Marginals, size
from dipstick.synthesizers.marginals.generate import TableChain, model
from dipstick.synthesizers.protocol import Domain


def models(
    method: Marginals, table: PrivateTable, domain: Domain, copies: int, rng: np.random.Generator
) -> Iterator[TableChain]:
    names = [column.name for column in domain]
    groups = [tuple(map(names.index, group)) for group in method.groups(domain)]
    shapes = {key: [size(domain[j]) for j in key] for key in groups}
    numeric = [j for j, column in enumerate(domain) if not column.levels]
    lower = np.array([column.lower for column in domain], dtype=float)
    step = np.array([1 if c.levels else (c.upper - c.lower) / (size(c) - 1) for c in domain])

    def on_grid(rows: np.ndarray, uniform: Uniform) -> np.ndarray:
        codes = (rows - lower) / np.where(step, step, 1)
        codes[:, numeric] = round_at_random(codes[:, numeric], uniform)
        return codes

    share = table.left / copies / len(groups)
    for copy in range(copies):
        # Each copy rounds afresh, so that their spread shows the error of rounding too.
        if numeric or not copy:
            codes = table.randomised(on_grid)
            totals = {
                key: codes.counts(partial(cell_index, columns=key, shape=shape), math.prod(shape))
                for key, shape in shapes.items()
            }
        noisy = {key: totals[key].noisy(share).values.reshape(shapes[key]) for key in groups}
        yield model(noisy, table.noise(share, counts=True), lower, step)


fit = partial(private.fit, models)
