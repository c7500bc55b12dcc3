"""The reference engine: the DataSynthesizer package, which works through files."""

import json
import re
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from DataSynthesizer.DataDescriber import DataDescriber
from DataSynthesizer.DataGenerator import DataGenerator
from DataSynthesizer.lib import PrivBayes

from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.datasynthesizer import BINS, PARENTS
from dipstick.synthesizers.protocol import Domain, each_table

# The network search would start a process on every core, and a job has one.
PrivBayes.Pool = partial(ThreadPool, 1)


@dataclass(frozen=True)
class BayesNet:
    description: str

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        generator = DataGenerator()
        with TemporaryDirectory() as folder:
            path = Path(folder, "description.json")
            path.write_text(self.description)
            # Left at its default, the seed would make every copy the same.
            seed = int(rng.integers(2**31))
            generator.generate_dataset_in_correlated_attribute_mode(rows, path, seed=seed)
        return generator.synthetic_dataset.to_numpy(dtype=float)


def _describe(table: np.ndarray, domain: Domain, epsilon: float, seed: int) -> BayesNet:
    frame = pd.DataFrame(table.astype(float), columns=[column.name for column in domain])
    describer = DataDescriber(histogram_bins=BINS)
    with TemporaryDirectory() as folder:
        path = Path(folder, "original.csv")
        frame.to_csv(path, index=False)
        describer.describe_dataset_in_correlated_attribute_mode(
            path, k=min(PARENTS, len(domain) - 1), epsilon=epsilon, seed=seed
        )
    # Under NumPy 2 the parents' values are stored as "np.int64(3)", which generation cannot read.
    return BayesNet(re.sub(r"np\.int64\((\d+)\)", r"\1", json.dumps(describer.data_description)))


@each_table
def fit(_: object, table: np.ndarray, domain: Domain, share: Budget, noise: Noise) -> BayesNet:
    return _describe(table, domain, share.epsilon, noise.seed())
