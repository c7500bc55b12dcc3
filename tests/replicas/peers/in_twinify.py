"""Run in the env twinify. Prints, as JSON, what test_peers.py asserts on."""

import json
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from numpyro.infer.util import log_density
from twinify.napsu_mq.markov_network import MarkovNetwork
from twinify.napsu_mq.maximum_entropy_model import normal_prior_model_numpyro

from dipstick.replicas.peers import napsu_mq

jax.config.update("jax_enable_x64", True)
table, schema = pd.read_csv(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes())
budget = {"epsilon": 3, "delta": 1e-6, "analyses": [{"formula": "y ~ x + g"}], "copies": 2}
first, second = napsu_mq.synthesize(table, schema, rows=500, seed=1, bins=4, **budget)
found = {"napsu_mq": first.to_json(), "copies differ": not first.equals(second)}

rng, sizes, marginals = np.random.default_rng(0), (2, 3, 2), ((0, 1), (1, 2))
features = napsu_mq.features(sizes, marginals, (0, 1, 2))
posterior = napsu_mq.Posterior(features, rng.uniform(20, 90, features.shape[1]), 400, 7.0)
network = MarkovNetwork(dict(enumerate(map(range, sizes))), napsu_mq.queries(sizes, marginals))
given = posterior.counts, 400, 7.0, 0, napsu_mq.PRIOR_SD, network
theirs = jax.jit(lambda at: log_density(normal_prior_model_numpyro, given, {}, {"lambdas": at})[0])
points = rng.normal(size=(4, features.shape[1]))
found["log densities"] = [[posterior.log_density(at)[0], float(theirs(at))] for at in points]
steps = 1e-5 * np.eye(features.shape[1])
found["gradients"] = [
    list(posterior.log_density(points[0])[1]),
    [float(theirs(points[0] + step) - theirs(points[0] - step)) / 2e-5 for step in steps],
]

# With one query the posterior can be integrated, and little data make it skewed.
skewed = napsu_mq.Posterior(np.array([[0.0], [1.0]]), np.array([15.0]), 100, 3.0)
grid = np.linspace(-30, 5, 1500)
weights = np.exp([skewed.log_density(np.array([at]))[0] for at in grid])
draws = np.ravel(skewed.draw(300, rng))
found["ranks of draws"] = list(
    np.interp(draws, grid, (weights.cumsum() - weights / 2) / weights.sum())
)
print(json.dumps(found))
