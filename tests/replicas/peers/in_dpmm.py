"""Run in the env dpmm. Prints, as JSON, what test_peers.py asserts on."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from dpmm.models import aim, priv_bayes
from dpmm.models.base.mbi import Domain, FactoredInference
from dpmm.models.base.mechanisms import cdp_rho
from scipy import sparse

from dipstick.replicas.peers import graphical, mechanisms

table, schema = pd.read_csv(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes())
found = {}
for name in ("aim", "aim_default", "mst", "privbayes"):
    told = {"analyses": [{"formula": "y ~ x + g"}]} if name == "aim" else {}
    make = partial(
        getattr(mechanisms, name), table, schema, epsilon=3, delta=1e-6, rows=500, **told
    )
    found[name] = make(seed=1, bins=6).to_json()
    short = {"rounds": 8} if name.startswith("aim") else {}
    if name in ("aim", "privbayes"):
        fast, slow = (make(seed=2, bins=6, n_iters=15, fast=f, **short) for f in (True, False))
        found[f"{name} is the library's"] = fast.equals(slow)

# Random measurements, whose cycles make the tree change shape under a warm start.
rng, domain = np.random.default_rng(0), Domain(range(6), [2, 3, 4, 2, 3, 2])
cliques = [(c,) for c in range(6)] + [(0, 1), (2, 1), (2, 3), (4, 3), (0, 4), (1, 4), (5, 0, 2)]
measurements = [
    (sparse.diags(rng.uniform(0.5, 1, size)), rng.dirichlet(np.ones(size)) * 500, 9.0, clique)
    for clique in [*cliques, (1, 2)]
    for size in [domain.size(clique)]
]
kinds = graphical.MirrorDescent, FactoredInference
engines = [kind(domain, iters=20, warm_start=True) for kind in kinds]
found["gaps"], found["sizes"] = [], []
for count in range(6, len(measurements) + 1):
    models = [engine.estimate(measurements[:count]) for engine in engines]
    for columns in [(0, 1, 2, 3, 4, 5), (5, 3), (4, 0, 2)]:
        ours, theirs = (model.project(columns).datavector() for model in models)
        found["gaps"].append(np.abs(ours - theirs).max())
    sizes = graphical.megabytes, aim.hypothetical_model_size
    found["sizes"].append([size(domain, cliques[:count]) for size in sizes])

given = mechanisms.privbayes_epsilon(1, 1e-6, 4)
spent = priv_bayes.PrivBayes(given, 1e-6).rho + 3 * (given / 2 / 4) ** 2 / 8
found["share of rho that privbayes spends"] = spent / cdp_rho(1, 1e-6)
print(json.dumps(found))
