from itertools import combinations, permutations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.linalg import orth

from dipstick.synthesizers.marginals.generate import TableChain, agree, join


def margin(full, key):
    return full.sum(tuple(set(range(full.ndim)) - set(key)))


def distribution(joined, shape):
    """The full table of probabilities that a chain of these tables draws from."""
    full, drawn = np.ones(shape), set()
    for key, counts in joined.items():
        new = tuple(axis for axis, column in enumerate(key) if column not in drawn)
        absent = tuple(set(range(len(shape))) - set(key))
        full = full * np.expand_dims(counts / counts.sum(new, keepdims=True), absent)
        drawn.update(key)
    return full


def indicators(shape, keys):
    """The matrix that takes a flattened full table to these margins."""
    cells = np.eye(np.prod(shape)).reshape(-1, *shape)
    return np.array([np.concatenate([margin(c, key).ravel() for key in keys]) for c in cells]).T


@pytest.mark.parametrize("seed", range(8))
def test_agreeing_is_least_squares_and_joining_is_the_log_linear_fit(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(2, 4, 5))
    candidates = [*combinations(range(5), 2), (0, 1, 2), (1, 2, 4)]
    keys = [candidates[j] for j in rng.permutation(len(candidates))[:6]]
    keys += [(column,) for column in set(range(5)).difference(*keys)]
    full, matrix = rng.gamma(1, 500, shape), indicators(shape, keys)

    noisy = {key: margin(full, key) + rng.normal(0, 9, margin(full, key).shape) for key in keys}
    flat, agreed = (np.concatenate([t[key].ravel() for key in keys]) for t in (noisy, agree(noisy)))
    assert agreed == pytest.approx(matrix @ np.linalg.lstsq(matrix, flat)[0])

    fit = sm.GLM(full.ravel(), orth(matrix.T), sm.families.Poisson()).fit()
    joined = distribution(join({key: margin(full, key) for key in keys}, 0), shape)
    assert joined.ravel() * full.sum() == pytest.approx(fit.fittedvalues, rel=1e-3)


def test_a_cycle_keeps_the_odds_ratio_of_two_rare_outcomes_in_any_order():
    full = np.array([[[49_550, 200], [235, 15]]] * 4, dtype=float)
    for keys in permutations([(0, 1), (0, 2), (1, 2)]):
        joined = join({key: margin(full, key) for key in keys}, 5)
        (a, b), (c, d) = margin(distribution(joined, full.shape), (1, 2))
        assert a * d / (b * c) == pytest.approx(49_550 * 15 / (200 * 235), rel=1e-3)


def test_tables_that_contradict_each_other_still_give_rows():
    same, different = 100 * np.eye(2), 100 - 100 * np.eye(2)
    joined = join({(0, 1): same, (1, 2): same, (0, 2): different}, 1)
    rows = TableChain(joined, np.zeros(3), np.ones(3)).sample(4000, np.random.default_rng(0))
    assert rows.mean(axis=0) == pytest.approx(0.5, abs=0.05)
