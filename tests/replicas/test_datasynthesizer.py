import json

import numpy as np
import pytest

from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.datasynthesizer import DataSynthesizer
from dipstick.synthesizers.protocol import Skip


def histograms(table, simulation, epsilon, fits=1, **settings):
    method, domain = DataSynthesizer(**settings), SIMULATIONS[simulation].domain
    plan = method.plan(domain, len(table), Budget(5 * epsilon, 0), 5)
    noise = [Noise(np.random.default_rng(1))] * fits
    return [model for _, _, model in method.fit([table] * fits, domain, [plan], noise)]


def test_counts_get_laplace_noise_of_scale_two_over_epsilon():
    table = POPULATIONS["binary"].draw(10_000, np.random.default_rng(0))
    counts = np.array([model.counts for model in histograms(table, "binary", 0.5, fits=4000)])
    assert np.abs(counts[:, 7] - table.all(axis=1).sum()).mean() == pytest.approx(4, rel=0.05)
    assert counts[:, 3].mean() == pytest.approx(2, rel=0.1)  # an empty cell, floored at zero


@pytest.mark.parametrize("bounds", ["data", "public"])
def test_when_noise_swamps_the_data_the_mean_is_the_middle_of_the_bounds(bounds):
    table = POPULATIONS["skewed"].draw(2000, np.random.default_rng(0))
    (model,) = histograms(table, "skewed", 1e-6, bounds=bounds)
    middle = {"data": (table.min(axis=0) + table.max(axis=0))[2] / 2, "public": 5}[bounds]
    assert model.sample(10**5, np.random.default_rng(2))[:, 2].mean() == pytest.approx(
        middle, abs=0.15
    )


def test_a_wider_table_is_left_to_the_library():
    assert isinstance(
        DataSynthesizer().plan(SIMULATIONS["rand"].domain, 100, Budget(1, 0), 5), Skip
    )


LIBRARY_JOINT = """
import ast, json, sys
import numpy as np
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.replicas.datasynthesizer.library import _describe

domain = SIMULATIONS["skewed"].domain
network = json.loads(_describe(np.load(sys.argv[1]), domain, 1e12, 3).description)
(second, (root,)), (third, parents) = network["bayesian_network"]
given, joint = network["conditional_probabilities"], np.zeros((20, 20, 20))
for key, shares in given[third].items():
    at = dict(zip(parents, ast.literal_eval(key)), **{third: slice(None)})
    weight = given[root][at[root]] * given[second][str([at[root]])][at[second]]
    joint[at["y1"], at["y2"], at["y3"]] = weight * np.array(shares)
print(json.dumps(joint.ravel().tolist()))
"""


@pytest.mark.workflow
def test_without_noise_the_histogram_is_the_librarys_network(run_in_env, tmp_path):
    table = POPULATIONS["skewed"].draw(2000, np.random.default_rng(0))
    np.save(tmp_path / "table.npy", table)
    printed = run_in_env("datasynthesizer", "-c", LIBRARY_JOINT, tmp_path / "table.npy")
    (model,) = histograms(table, "skewed", 1e12)
    np.testing.assert_allclose(model.counts / 2000, json.loads(printed.splitlines()[-1]), atol=1e-8)
