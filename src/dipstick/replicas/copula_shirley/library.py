"""The reference engine: pyvinecopulib fits every family to every edge by maximum likelihood."""

import numpy as np
import pyvinecopulib as pv

from dipstick.replicas.copula_shirley.algorithm import engine


def select_vine(pseudo_observations: np.ndarray, tawn: bool = True) -> pv.Vinecop:
    families = [family for family in pv.families.all if tawn or family != pv.families.tawn]
    controls = pv.FitControlsVinecop(
        family_set=families, selection_criterion="aic", select_trunc_lvl=True
    )
    return pv.Vinecop.from_data(pseudo_observations, controls=controls)


fit = engine(select_vine)
