"""Fit `marginals`: count, add noise, repair, and join the tables that overlap."""

from collections.abc import Sequence

import numpy as np

from dipstick.privacy.composition import noise_scale
from dipstick.privacy.noise import Noise
from dipstick.synthesizers.counts import repair, round_at_random, tabulate
from dipstick.synthesizers.marginals import Marginals, size
from dipstick.synthesizers.marginals.chain import TableChain
from dipstick.synthesizers.marginals.join import join
from dipstick.synthesizers.marginals.junction import overlapping
from dipstick.synthesizers.protocol import Domain, Fits, Plan


def fit(
    method: Marginals,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    names = [column.name for column in domain]
    groups = [tuple(map(names.index, group)) for group in method.groups(domain)]
    linked = overlapping(groups)
    numeric = [i for i, column in enumerate(domain) if not column.levels]
    lower = np.array([column.lower for column in domain], dtype=float)
    step = np.array([1 if c.levels else (c.upper - c.lower) / (size(c) - 1) for c in domain])

    for position, table in enumerate(tables):
        codes = (table - lower) / np.where(step, step, 1)
        codes[:, numeric] = round_at_random(codes[:, numeric], noise[position])
        exact = {key: tabulate(codes[:, key], [size(domain[c]) for c in key]) for key in groups}
        for plan in plans:
            scale = noise_scale(plan.total, plan.copies, method.sensitivity(domain))
            noisy = {key: noise[position].gaussian(exact[key], scale) for key in groups}
            joined = join({key: noisy.pop(key) for key in linked}, scale) if linked else {}
            alone = {key: repair(counts) for key, counts in noisy.items()}
            yield position, plan, TableChain(joined | alone, lower, step)
