"""The fast engine, with the BB7 copula of the vine library as it was until March 2024.

Where δ is near zero, rounding gave that copula densities of e^80 and more in its upper corner, so
it won on a likelihood that was not real. Whether a fit finds that spot depends on the path of the
library's optimiser, so this calls the old library itself.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyvinecopulib as pv

from dipstick.replicas.copula_shirley import fast
from dipstick.replicas.copula_shirley.algorithm import engine
from dipstick.replicas.copula_shirley.pairs import Pair, Ranked


@dataclass(frozen=True)
class OldBB7(Pair):
    copula: pv.Bicop
    log_likelihood: float
    swapped: bool = False
    degrees: float = 2

    @classmethod
    def fitted(cls, pairs: np.ndarray, rotation: int) -> "OldBB7":
        copula = pv.Bicop(pv.BicopFamily.bb7, rotation)
        copula.fit(pairs)
        return cls(copula, copula.loglik())

    def transposed(self) -> "OldBB7":
        return replace(self, swapped=not self.swapped)

    def conditional(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.copula.hfunc2(np.c_[v, u]) if self.swapped else self.copula.hfunc1(np.c_[u, v])

    def quantile(self, u: np.ndarray, h: np.ndarray) -> np.ndarray:
        return self.copula.hinv2(np.c_[h, u]) if self.swapped else self.copula.hinv1(np.c_[u, h])


def select_pair(u: Ranked, v: Ranked, tau: float, tawn: bool) -> Pair:
    candidates = [fast.select_pair(u, v, tau, tawn)]
    if len(u.values) >= fast.FEWEST_ROWS:
        rotations = (0, 180) if tau > 0 else (90, 270)
        candidates += [OldBB7.fitted(np.c_[u.values, v.values], turn) for turn in rotations]
    return max(candidates, key=lambda pair: pair.merit)


fit = engine(partial(fast.select_vine, select=select_pair))
