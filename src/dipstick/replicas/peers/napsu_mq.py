"""NAPSU-MQ (Räisä, Jälkö, Kaski and Honkela, 2023) from twinify, under the public contract.

It measures some marginals once, and draws each copy from the posterior predictive distribution of
a maximum-entropy model that knows of the noise. So its copies call for the rule T_f.

The queries, the accountant and the posterior are twinify's. The sampler is not: twinify compiles
the model anew for each table and draws 8,000 times, where a release needs one draw a copy.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import softmax
from twinify.napsu_mq import privacy_accounting
from twinify.napsu_mq.marginal_query import FullMarginalQuerySet

from dipstick.replicas.peers import Grids

PRIOR_SD = 10
MOST_CELLS = 100_000  # of the columns that marginals tie together, since each cell is listed
WARM_UP, THINNING = 60, 10
Columns = tuple[int, ...]


@dataclass(frozen=True)
class Posterior:
    """Noisy counts are normal, with the model's mean and covariance plus the noise's variance."""

    features: np.ndarray
    """For each cell of the table, which queries count it."""
    counts: np.ndarray
    rows: int
    sigma: float

    def cells(self, parameters: np.ndarray) -> np.ndarray:
        return softmax(self.features @ parameters)

    def _moments(self, parameters: np.ndarray) -> tuple[Any, ...]:
        cells = self.cells(parameters)
        mean = cells @ self.features
        centred = self.features - mean
        scaled = centred * np.sqrt(self.rows * cells)[:, None]
        sampling = scaled.T @ scaled
        factor = cho_factor(sampling + self.sigma**2 * np.eye(len(mean)), check_finite=False)
        return self.counts - self.rows * mean, centred, scaled, sampling, factor

    def log_density(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Up to a constant, with its gradient."""
        residual, centred, scaled, sampling, factor = self._moments(parameters)
        precision = cho_solve(factor, np.eye(len(residual)), check_finite=False)
        pull, prior = precision @ residual, parameters / PRIOR_SD**2
        value = -(residual @ pull + parameters @ prior) / 2 - np.log(np.diag(factor[0])).sum()
        # The covariance changes with the parameters by the third central moments.
        spread = np.einsum("ij,ij->i", scaled @ (np.outer(pull, pull) - precision), scaled)
        return value, sampling @ pull + spread @ centred / 2 - prior

    def _information(self, parameters: np.ndarray) -> np.ndarray:
        *_, sampling, factor = self._moments(parameters)
        return sampling @ cho_solve(factor, sampling) + np.eye(len(parameters)) / PRIOR_SD**2

    def _mode(self) -> np.ndarray:
        """Fisher scoring, with short steps that are halved until they gain."""
        at = np.zeros(len(self.counts))
        value, gradient = self.log_density(at)
        for _ in range(500):
            step = np.linalg.solve(self._information(at), gradient)
            if step @ gradient < 0.01:
                return at
            step /= max(1, np.abs(step).max())
            while (tried := self.log_density(at + step))[0] < value:
                step /= 2
            at, (value, gradient) = at + step, tried
        raise ValueError("NAPSU-MQ's posterior has no mode that 500 steps could reach.")

    def draw(self, draws: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Hamiltonian Monte Carlo, whitened at the mode as twinify whitens its own."""
        at = self._mode()
        root = solve_triangular(np.linalg.cholesky(self._information(at)).T, np.eye(len(at)))
        (value, gradient), typical, kept = self.log_density(at), 0.4, []
        for turn in range(-WARM_UP, draws * THINNING):
            step, momentum = typical * rng.uniform(0.5, 1.5), rng.standard_normal(len(at))
            energy, moved, slope = momentum @ momentum / 2 - value, at, gradient
            # A quarter of an oscillation takes a normal posterior to an independent point.
            for _ in range(min(30, math.ceil(math.pi / 2 / typical))):
                momentum = momentum + step / 2 * slope @ root
                moved = moved + step * root @ momentum
                reached, slope = self.log_density(moved)
                momentum = momentum + step / 2 * slope @ root
            chance = math.exp(min(0.0, float(energy + reached - momentum @ momentum / 2)))
            if rng.random() < chance:
                at, value, gradient = moved, reached, slope
            if turn < 0:
                typical *= math.exp((chance - 0.8) / 4)
            elif (turn + 1) % THINNING == 0:
                kept.append(at)
        return kept


@cache
def queries(sizes: Columns, marginals: tuple[Columns, ...]) -> FullMarginalQuerySet:
    levels = {column: list(range(size)) for column, size in enumerate(sizes)}
    return FullMarginalQuerySet(marginals, levels).get_canonical_queries()


def features(sizes: Columns, marginals: tuple[Columns, ...], columns: Columns) -> np.ndarray:
    """twinify's queries on these columns, at each of their cells."""
    shape = [sizes[column] for column in columns]
    if math.prod(shape) > MOST_CELLS:
        raise ValueError(
            f"The declared analyses tie {math.prod(shape):,} cells together, and NAPSU-MQ takes "
            f"{MOST_CELLS:,}. Give it fewer bins."
        )
    cells = np.zeros((math.prod(shape), len(sizes)), int)
    cells[:, columns] = np.indices(shape).reshape(len(shape), -1).T
    asked = queries(sizes, marginals).flatten().queries
    return np.hstack([query(cells) for query in asked if query.inds[0] in columns]).astype(float)


def synthesize(
    table: pd.DataFrame,
    schema: Mapping[str, Any],
    *,
    epsilon: float,
    delta: float,
    rows: int,
    seed: int,
    analyses: Sequence[Mapping[str, Any]],
    copies: int,
    bins: int = 6,
    skewed: Collection[str] = (),
    degree: int = 2,
) -> list[pd.DataFrame]:
    """Measure every `degree` columns of a declared analysis, and each other column alone."""
    grids, rng = Grids(schema, bins, skewed), np.random.default_rng(seed)
    sizes, codes = tuple(grids.sizes), grids.encode(table).to_numpy()
    workload = grids.workload(analyses, degree)
    marginals = tuple(a for a in workload if not any(set(a) < set(b) for b in workload))
    # A row that is added or removed changes one count of each marginal. twinify, which guards
    # against a replaced row, would add √2 times this noise.
    sigma = privacy_accounting.sigma(epsilon, delta, math.sqrt(len(marginals)))
    ties = nx.Graph((columns[0], other) for columns in marginals for other in columns)
    made = np.empty((copies, rows, len(sizes)), int)
    # Columns that no marginal ties together have independent posteriors.
    for columns in map(tuple, map(sorted, nx.connected_components(ties))):
        shape, counted = [sizes[column] for column in columns], features(sizes, marginals, columns)
        cells = np.ravel_multi_index(codes[:, columns].T, shape)
        counts = np.bincount(cells, minlength=len(counted)) @ counted
        posterior = Posterior(counted, rng.normal(counts, sigma), rows, sigma)
        for copy, parameters in zip(made, posterior.draw(copies, rng), strict=True):
            drawn = rng.choice(len(counted), rows, p=posterior.cells(parameters))
            copy[:, columns] = np.column_stack(np.unravel_index(drawn, shape))
    return [grids.decode(copy, rng) for copy in made]
