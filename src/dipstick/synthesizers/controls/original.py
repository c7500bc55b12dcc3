"""The original sample, passed through the same steps as any copy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dipstick.privacy.noise import Noise
from dipstick.synthesizers.controls import Original
from dipstick.synthesizers.protocol import Domain, Fits, Plan


@dataclass(frozen=True)
class Verbatim:
    table: np.ndarray

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return self.table[:rows]


def fit(
    method: Original,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    (plan,) = plans
    for position, table in enumerate(tables):
        yield position, plan, Verbatim(table)
