"""The library's vine selection and sampling on three columns, with every family a candidate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dipstick.replicas.copula_shirley.algorithm import EDGE, engine
from dipstick.replicas.copula_shirley.nonparametric import fit_nonparametric
from dipstick.replicas.copula_shirley.pairs import Pair, Ranked, kendall_tau
from dipstick.replicas.copula_shirley.parametric import INDEPENDENCE
from dipstick.replicas.copula_shirley.screening import fit_parametric

FEWEST_ROWS = 10  # below which the library fits nothing
PRIOR = 0.9**2  # that the second tree is needed, in the criterion mBICV (Nagler et al., 2019)


def _inside(uniforms: np.ndarray) -> np.ndarray:
    return uniforms.clip(EDGE, 1 - EDGE)


@dataclass(frozen=True)
class Vine:
    """Two columns that each depend on a centre, and on each other given the centre."""

    order: tuple[int, int, int]
    """The left column, the centre and the right column."""
    left: Pair
    right: Pair
    across: Pair
    """Their first variables are the centre, the centre and the right column."""

    def inverse_rosenblatt(self, uniforms: np.ndarray) -> np.ndarray:
        """Turn independent uniforms into a sample, from right to left."""
        for_left, for_centre, right = _inside(uniforms.T[list(self.order)])
        centre = _inside(self.right.transposed().quantile(right, for_centre))
        given_centre = _inside(self.right.conditional(centre, right))
        left = self.left.quantile(centre, _inside(self.across.quantile(given_centre, for_left)))
        return np.array([left, centre, right])[np.argsort(self.order)].T


def select_pair(u: Ranked, v: Ranked, tau: float, tawn: bool) -> Pair:
    """The pair copula with the lowest AIC."""
    if len(u.values) < FEWEST_ROWS:
        return INDEPENDENCE
    smooth = fit_nonparametric(u, v)
    best = fit_parametric(u, v, tau, tawn, rival=max(smooth.merit, 0.0))
    return best or (smooth if smooth.merit > 0 else INDEPENDENCE)


def select_vine(
    pseudo_observations: np.ndarray,
    tawn: bool = True,
    select: Callable[[Ranked, Ranked, float, bool], Pair] = select_pair,
) -> Vine:
    """On three columns, the tree of largest Kendall's τ leaves out the weakest pair."""
    columns = [Ranked.of(column) for column in pseudo_observations.T]
    others = [(1, 2), (0, 2), (0, 1)]
    without = [kendall_tau(columns[i], columns[j]) for i, j in others]
    centre = int(np.argmin(np.abs(without)))
    left, right = others[centre]
    to_left = select(columns[centre], columns[left], without[right], tawn)
    to_right = select(columns[centre], columns[right], without[left], tawn)
    u, v = (
        Ranked.of(_inside(pair.conditional(columns[centre].values, columns[side].values)))
        for pair, side in ((to_right, right), (to_left, left))
    )
    across = select(u, v, kendall_tau(u, v), tawn)
    price = across.degrees * math.log(len(u.values)) / 2 - math.log(PRIOR / (1 - PRIOR))
    needed = across.merit + across.degrees > price
    return Vine((left, centre, right), to_left, to_right, across if needed else INDEPENDENCE)


fit = engine(select_vine)
