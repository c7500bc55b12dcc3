"""The library's vine selection at a fraction of its cost, with every family still a candidate.

Nearly all the library's time goes on maximising likelihoods that then lose. Here the slow families
are fitted to a small weighted sample and ranked by their AIC on all rows, and only the leaders are
taken on to their maximum on all rows.
"""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np
import pyvinecopulib as pv

from dipstick.synthesizers.copula_shirley import CopulaShirley
from dipstick.synthesizers.copula_shirley.algorithm import EDGE, fit_with
from dipstick.synthesizers.noise import Noise
from dipstick.synthesizers.protocol import Domain, Fits, Plan

QUICK = [pv.families.indep, pv.families.gaussian, pv.families.frank, pv.families.tll]
EITHER_WAY = [pv.families.clayton, pv.families.gumbel, pv.families.bb1, pv.families.bb7]
# These have one heavy tail, so they are turned only the way that suits the Gumbel copula.
LIKE_GUMBEL = [pv.families.joe, pv.families.bb6, pv.families.bb8]
CELL_WIDTH = 0.9  # on the logit scale, which keeps the tails apart
SAMPLE_ROWS = 80  # in proportion to the cells' counts, and at least one from each
LEADERS = 2
REACH = 40  # AIC points that a screened fit may still gain
MOST_STEPS = 8


def _stratified(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some rows from every occupied cell of a grid, weighted by the number each stands for."""
    cells = np.floor(np.log(pairs / (1 - pairs)) / CELL_WIDTH) @ [1000, 1]
    order = np.argsort(cells, kind="stable")
    _, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
    taken = np.ceil(counts * SAMPLE_ROWS / len(pairs)).astype(int)
    rows = np.concatenate([order[at : at + many] for at, many in zip(starts, taken, strict=True)])
    return pairs[rows], np.repeat(counts / taken, taken)


def _at(copula: pv.Bicop, parameters: np.ndarray) -> pv.Bicop:
    return pv.Bicop.from_family(copula.family, copula.rotation, parameters[:, None])


def _log_density(copula: pv.Bicop, parameters: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.log(_at(copula, parameters).pdf(pairs)))


def _climb(copula: pv.Bicop, pairs: np.ndarray, weights: np.ndarray) -> pv.Bicop:
    """Scoring steps (Berndt, Hall, Hall and Hausman, 1974), cut until the likelihood rises."""
    lower, upper = copula.parameters_lower_bounds.ravel(), copula.parameters_upper_bounds.ravel()
    density = _log_density(copula, copula.parameters.ravel(), pairs)
    for _ in range(MOST_STEPS):
        at = copula.parameters.ravel()
        # Forward differences, towards the wider side, cost a fraction of `Bicop.scores`.
        nudges = np.where(upper - at > at - lower, 1e-5, -1e-5)
        nudged = [_log_density(copula, at + nudge, pairs) for nudge in np.diag(nudges)]
        scores = (np.array(nudged) - density) / nudges[:, None]
        slope = scores @ weights
        scores[((at <= lower) & (slope < 0)) | ((at >= upper) & (slope > 0))] = 0
        step = np.linalg.pinv(scores * weights @ scores.T) @ scores @ weights
        if not step @ slope > 0.3:
            break
        # One row at the edge of the square inflates the information, so a long step comes first.
        for length in 3.0 ** np.arange(1, -4, -1):
            moved = np.clip(at + length * step, lower, upper)
            if (reached := _log_density(copula, moved, pairs)) @ weights > density @ weights:
                copula, density = _at(copula, moved), reached
                break
        else:
            break
    return copula


def _screen(pairs: np.ndarray, positive: bool, tawn: bool) -> list[tuple[float, pv.Bicop]]:
    """Each slow family fitted to the sample, with its AIC on all rows."""
    sample, weights = _stratified(pairs)
    controls = pv.FitControlsBicop(weights=weights)

    def trial(family: pv.BicopFamily, rotation: int) -> tuple[float, pv.Bicop]:
        copula = pv.Bicop.from_family(family, rotation)
        copula.fit(sample, controls)
        if family == pv.families.bb8:  # the library's optimiser can stall in a corner
            copula = _climb(copula, sample, weights)
        return np.nan_to_num(copula.aic(pairs), nan=np.inf), copula

    rotations = (0, 180) if positive else (90, 270)
    trials = [trial(family, rotation) for family in EITHER_WAY for rotation in rotations]
    gumbels = (pair for pair in trials if pair[1].family == pv.families.gumbel)
    heavy_tail = min(gumbels, key=itemgetter(0))[1].rotation
    one_way = [*LIKE_GUMBEL, pv.families.tawn] if tawn else LIKE_GUMBEL
    trials += [trial(family, heavy_tail) for family in one_way]
    return sorted([*trials, trial(pv.families.student, 0)], key=itemgetter(0))


def select_pair(pairs: np.ndarray, tawn: bool) -> pv.Bicop:
    """The pair copula with the lowest AIC."""
    controls = pv.FitControlsBicop(family_set=QUICK, selection_criterion="aic")
    exact = pv.Bicop.from_data(pairs, controls=controls)
    screened = _screen(pairs, positive=exact.tau >= 0, tawn=tawn)
    best = min(exact.aic(), screened[0][0])
    leaders = [copula for aic, copula in screened[:LEADERS] if aic < best + REACH]
    climbed = [_climb(copula, pairs, np.ones(len(pairs))) for copula in leaders]
    return min([exact, *climbed], key=lambda copula: copula.aic(pairs))


def select_vine(pseudo_observations: np.ndarray, tawn: bool = True) -> pv.Vinecop:
    """On three columns, the tree of largest Kendall's τ leaves out the weakest pair."""
    columns = pseudo_observations.T
    others = [(1, 2), (0, 2), (0, 1)]
    centre = int(np.argmin([abs(pv.utils.wdm(columns[i], columns[j], "tau")) for i, j in others]))
    left, right = others[centre]
    edges = [pseudo_observations[:, [left, centre]], pseudo_observations[:, [centre, right]]]
    first = [select_pair(pairs, tawn) for pairs in edges]
    given_centre = np.column_stack([first[0].hfunc2(edges[0]), first[1].hfunc1(edges[1])])
    structure = pv.DVineStructure(order=[left + 1, centre + 1, right + 1])
    vines = [
        pv.Vinecop.from_structure(structure, pair_copulas=[first, [second]])
        for second in (pv.Bicop(), select_pair(given_centre.clip(EDGE, 1 - EDGE), tawn))
    ]
    return min(vines, key=lambda vine: vine.mbicv(pseudo_observations))


def fit(
    method: CopulaShirley,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    (plan,) = plans
    return fit_with(select_vine, method, tables, plan, noise)
