"""AIM, MST and PrivBayes from dpmm, as functions under the public contract.

What each measures, and with how much noise, is dpmm's own code. Two things are swapped. Its noise
comes from a seeded NumPy generator in place of OpenDP, so that a study repeats. And unless `fast`
is false, its counting and its graphical model are replaced by faster ones with the same answers.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from dpmm.models import aim as aim_module
from dpmm.models import mst as mst_module
from dpmm.models import priv_bayes
from dpmm.models.base.mbi import Dataset, Domain
from dpmm.models.base.mechanisms import cdp2adp, mechanism
from scipy.optimize import brentq

from dipstick.replicas.peers import Grids, graphical

Schema = Mapping[str, Any]


@cache
def _rho(epsilon: float, delta: float) -> float:
    """dpmm's conversion to zCDP, without its million steps of bisection."""
    return brentq(lambda rho: cdp2adp.cdp_delta(rho, epsilon) - delta, 0, epsilon + 1, xtol=1e-300)


@dataclass
class _Projection:
    """Some columns of a `Dataset`, counted without pandas."""

    domain: Domain
    codes: dict[int, np.ndarray]

    def project(self, columns: Sequence[int]) -> "_Projection":
        return _Projection(self.domain.project(columns), self.codes)

    def datavector(self, flatten: bool = True) -> np.ndarray:
        cells: Any = 0
        for column, size in self.domain.config.items():
            cells = cells * size + self.codes[column]
        counts = np.bincount(cells, minlength=self.domain.size()).astype(float)
        return counts if flatten else counts.reshape(self.domain.shape)


def _project(data: Dataset, columns: Sequence[int]) -> _Projection:
    if not hasattr(data, "codes"):
        data.codes = dict(zip(data.df.columns, data.df.to_numpy(np.int64).T.copy(), strict=True))
    return _Projection(data.domain.project(columns), data.codes)


@contextmanager
def _swapped(rng: np.random.Generator, fast: bool) -> Iterator[None]:
    swaps: dict[str, Any] = {"gaussian_noise": lambda sigma, size: rng.normal(0, sigma, size)}
    if fast:
        swaps["cdp_rho"], swaps["project"] = _rho, _project
        swaps["FactoredInference"] = graphical.MirrorDescent
        swaps["hypothetical_model_size"] = graphical.megabytes
    with ExitStack() as stack:
        for home in (aim_module, mst_module, priv_bayes, mechanism, Dataset):
            for name in swaps.keys() & vars(home):
                stack.enter_context(patch.object(home, name, swaps[name]))
        yield


def _copy(
    model: type,
    table: pd.DataFrame,
    schema: Schema,
    workload: Callable[[Grids], list[graphical.Columns]] | None = None,
    *,
    rows: int,
    seed: int,
    bins: int = 16,
    skewed: Collection[str] = (),
    spread: bool = False,
    fast: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    grids = Grids(schema, bins, skewed)
    if len(grids.sizes) > graphical.MOST_COLUMNS:
        raise ValueError(f"The peers take at most {graphical.MOST_COLUMNS} columns.")
    rng = np.random.default_rng(seed)
    state = np.random.RandomState(rng.integers(2**32))
    with _swapped(rng, fast):
        made = model(domain=dict(enumerate(grids.sizes)), random_state=state, n_jobs=1, **settings)
        told = {"W": [(columns, 1.0) for columns in workload(grids)]} if workload else {}
        made.generator.fit(grids.encode(table), **told)
        return grids.decode(made.generate(rows).to_numpy(), rng, spread)


def aim(
    table: pd.DataFrame, schema: Schema, *, analyses: Sequence[Any], degree: int = 2, **rest: Any
) -> pd.DataFrame:
    """AIM, with a workload of every column, and every `degree` columns of a declared analysis."""
    return _copy(aim_module.AIMGM, table, schema, lambda g: g.workload(analyses, degree), **rest)


def aim_default(table: pd.DataFrame, schema: Schema, **rest: Any) -> pd.DataFrame:
    """AIM with its default workload, which is all pairs of columns."""
    return _copy(aim_module.AIMGM, table, schema, **rest)


def mst(table: pd.DataFrame, schema: Schema, **rest: Any) -> pd.DataFrame:
    return _copy(mst_module.MSTGM, table, schema, **rest)


@cache
def privbayes_epsilon(epsilon: float, delta: float, columns: int) -> float:
    """The ε to give dpmm's PrivBayes so that it spends all the ρ that this budget allows.

    It converts half its ε to ρ for its marginals, and gives ε/2d to each of d − 1 exponential
    mechanisms, which are (ε/2d)²/8-zCDP. Given the budget itself, it would use a quarter of ρ.
    """

    def spent(given: float) -> float:
        return _rho(given / 2, delta) + (columns - 1) * (given / 2 / columns) ** 2 / 8

    return brentq(lambda given: spent(given) - _rho(epsilon, delta), epsilon / 2, 2 * epsilon)


def privbayes(table: pd.DataFrame, schema: Schema, *, epsilon: float, **rest: Any) -> pd.DataFrame:
    given = privbayes_epsilon(epsilon, rest["delta"], len(schema["fields"]))
    return _copy(priv_bayes.PrivBayesGM, table, schema, epsilon=given, **rest)
