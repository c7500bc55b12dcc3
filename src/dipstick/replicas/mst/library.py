"""MST as smartnoise-synth runs it. Its noise comes from OpenDP, so no seed repeats a fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np
from snsynth.mst import MSTSynthesizer
from snsynth.transform import BinTransformer, TableTransformer

from dipstick.privacy.noise import Noise
from dipstick.replicas.mst import MST
from dipstick.synthesizers.protocol import Column, Domain, Failure, Fits, Plan


@dataclass(frozen=True)
class FittedTree:
    library: MSTSynthesizer

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        np.random.seed(rng.integers(2**31))  # noqa: NPY002
        return np.array(self.library.sample(rows), dtype=float)


def _bins(column: Column, bins: int) -> BinTransformer:
    """Categories are binned too: the library's label encoder would read levels from the data."""
    if column.levels:
        return BinTransformer(bins=column.levels, lower=-0.5, upper=column.levels - 0.5)
    return BinTransformer(bins=bins, lower=column.lower, upper=column.upper)


def fit(
    method: MST,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    (plan,) = plans
    for position, table in enumerate(tables):
        np.random.seed(noise[position].seed())  # noqa: NPY002
        # Every fit compiles its own programs, which JAX would otherwise keep for ever.
        jax.clear_caches()
        library = MSTSynthesizer(plan.share.epsilon, plan.share.delta)
        transformer = TableTransformer([_bins(column, method.bins) for column in domain])
        clipped = np.clip(table, [c.lower for c in domain], [c.upper for c in domain])
        try:
            library.fit([tuple(row) for row in clipped.tolist()], transformer=transformer)
        except (RuntimeError, ValueError) as error:
            yield position, plan, Failure(f"smartnoise-synth raised: {error}")
        else:
            yield position, plan, FittedTree(library)
