"""MST as smartnoise-synth runs it. Its noise comes from OpenDP, so no seed repeats a fit."""

from dataclasses import dataclass

import jax
import numpy as np
from snsynth.mst import MSTSynthesizer
from snsynth.transform import BinTransformer, TableTransformer

from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.mst import MST
from dipstick.synthesizers.protocol import Column, Domain, Failure, each_table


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


@each_table
def fit(
    method: MST, table: np.ndarray, domain: Domain, share: Budget, noise: Noise
) -> FittedTree | Failure:
    np.random.seed(noise.seed())  # noqa: NPY002
    # Every fit compiles its own programs, which JAX would otherwise keep for ever.
    jax.clear_caches()
    library = MSTSynthesizer(share.epsilon, share.delta)
    transformer = TableTransformer([_bins(column, method.bins) for column in domain])
    clipped = np.clip(table, [c.lower for c in domain], [c.upper for c in domain])
    try:
        library.fit([tuple(row) for row in clipped.tolist()], transformer=transformer)
    except (RuntimeError, ValueError) as error:
        return Failure(f"smartnoise-synth raised: {error}")
    return FittedTree(library)
