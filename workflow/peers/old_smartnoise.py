"""DP-CTGAN from smartnoise-synth 0.2.5, under the public contract.

That release needs Python 3.8, which cannot import dipstick, so it lies outside the library. This
function is the reference for the fast engine's setting `release: 0.2.5`.
"""

import pandas as pd
import torch
from snsynth.pytorch import PytorchDPSynthesizer
from snsynth.pytorch.nn import DPCTGAN


def dpctgan(
    table: pd.DataFrame, schema: dict, *, epsilon: float, delta: float, rows: int, seed: int
) -> pd.DataFrame:
    torch.manual_seed(seed)
    synthesizer = PytorchDPSynthesizer(epsilon, DPCTGAN(delta=delta, verbose=False, cuda=False))
    numbers = [name for name in table if table[name].dtype.kind == "f"]
    synthesizer.fit(table, categorical_columns=[name for name in table if name not in numbers])
    return synthesizer.sample(rows)
