"""The reference engine: pyvinecopulib fits every family to every edge by maximum likelihood."""

from collections.abc import Sequence

import numpy as np
import pyvinecopulib as pv

from dipstick.privacy.noise import Noise
from dipstick.replicas.copula_shirley import CopulaShirley
from dipstick.replicas.copula_shirley.algorithm import fit_with
from dipstick.synthesizers.protocol import Domain, Fits, Plan


def select_vine(pseudo_observations: np.ndarray, tawn: bool = True) -> pv.Vinecop:
    families = [family for family in pv.families.all if tawn or family != pv.families.tawn]
    controls = pv.FitControlsVinecop(
        family_set=families, selection_criterion="aic", select_trunc_lvl=True
    )
    return pv.Vinecop.from_data(pseudo_observations, controls=controls)


def fit(
    method: CopulaShirley,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    (plan,) = plans
    return fit_with(select_vine, method, tables, plan, noise)
