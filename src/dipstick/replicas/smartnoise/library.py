"""The reference engine: smartnoise-synth itself, one network at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from snsynth import Synthesizer as LibrarySynthesizer
from snsynth.transform import (
    ChainTransformer,
    LabelTransformer,
    MinMaxTransformer,
    OneHotEncoder,
    TableTransformer,
)

from dipstick.privacy.noise import Noise
from dipstick.replicas.smartnoise import PATECTGAN, Gan
from dipstick.synthesizers.protocol import Domain, Failure, Fits, Plan


def _seed_globals(method: Gan, copy: int, seed: int) -> None:
    """Opacus reseeds torch from the operating system, so only the PATE methods are repeatable."""
    np.random.seed(seed)  # noqa: NPY002
    if copy == 0 or not isinstance(method, PATECTGAN) or method.seed_each_copy:
        torch.manual_seed(seed)


@dataclass(frozen=True)
class TrainedGan:
    network: LibrarySynthesizer

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        # torch is not reseeded: the library samples from wherever training left its stream.
        np.random.seed(rng.integers(2**31))  # noqa: NPY002
        return np.array(self.network.sample(rows), dtype=float)


def _transformer(domain: Domain) -> TableTransformer:
    """The library's usual encoding, with public bounds so that no budget goes on finding them."""
    return TableTransformer(
        [
            ChainTransformer([LabelTransformer(nullable=False), OneHotEncoder()])
            if column.levels
            else MinMaxTransformer(lower=column.lower, upper=column.upper)
            for column in domain
        ]
    )


def fit(
    method: Gan,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    (plan,) = plans
    options = {"verbose": False, "cuda": False} if "ctgan" in method.name else {}
    for position, table in enumerate(tables):
        _seed_globals(method, position % plan.copies, noise[position].seed())
        network = LibrarySynthesizer.create(
            method.name, epsilon=plan.share.epsilon, delta=plan.share.delta, **options
        )
        try:
            network.fit([tuple(row) for row in table.tolist()], transformer=_transformer(domain))
        except (RuntimeError, ValueError) as error:
            yield position, plan, Failure(f"smartnoise-synth raised: {error}")
            continue
        # Given too small a budget, DP-CTGAN returns its initial weights and says nothing.
        if method.name == "dpctgan" and not network.loss_g_list:
            yield position, plan, Failure("smartnoise-synth returned an untrained generator")
        else:
            yield position, plan, TrainedGan(network)
