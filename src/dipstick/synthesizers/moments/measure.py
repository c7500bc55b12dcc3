"""The engine of `moments`: one set of sums, which gets fresh noise for each copy."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from dipstick.privacy.table import PrivateTable
from dipstick.synthesizers import private
from dipstick.synthesizers.counts import cell_index
from dipstick.synthesizers.moments import Moments, count_weight, terms
from dipstick.synthesizers.moments.generate import Layout, NormalCells, model
from dipstick.synthesizers.protocol import Domain


def models(
    method: Moments, table: PrivateTable, domain: Domain, copies: int, rng: np.random.Generator
) -> Iterator[NormalCells]:
    layout = Layout(method, domain)
    numeric = len(layout.numeric)
    moments = table.moments(
        partial(cell_index, columns=layout.crossed, shape=layout.shape),
        lambda rows: (rows[:, layout.numeric] - layout.centre) / layout.radius,
        math.prod(layout.shape),
        numeric,
        count_weight(numeric),
    )
    alone = [
        table.counts(partial(cell_index, columns=[j], shape=[levels]), levels)
        for j, levels in layout.apart.items()
    ]
    # Shares in proportion to the squared sensitivities give every entry the same noise.
    share = table.left / copies / method.sensitivity(domain) ** 2
    for _ in range(copies):
        sums, scale = moments.noisy(share * (count_weight(numeric) ** 2 + terms(numeric)))
        yield model(layout, [sums, *(counts.noisy(share).values for counts in alone)], scale)


fit = partial(private.fit, models)
