"""twinify's sampler and ours, on the same noisy counts of three bits. Run in the env twinify.

Usage: peers_twinify.py OUTPUT
"""

import sys
import time

import jax
import numpy as np
import pandas as pd
from twinify.napsu_mq import maximum_entropy_inference as inference
from twinify.napsu_mq.markov_network import MarkovNetwork
from twinify.napsu_mq.privacy_accounting import sigma

from dipstick.replicas.peers import napsu_mq

ROWS, SIZES, MARGINALS = 10_000, (2, 2, 2), ((0, 1, 2),)
DRAWS = 1000

jax.config.update("jax_enable_x64", True)
rng, noise = np.random.default_rng(0), sigma(0.5, 1e-6, 1)
features = napsu_mq.features(SIZES, MARGINALS, MARGINALS[0])
counts = rng.normal(rng.multinomial(ROWS, np.arange(1, 9) / 36) @ features, noise)
posterior = napsu_mq.Posterior(features, counts, ROWS, noise)


def library() -> np.ndarray:
    """The steps and the counts of `NapsuMQModel.fit`, after its measurement."""
    levels = {column: [0, 1] for column in range(3)}
    given = counts, ROWS, noise, MarkovNetwork(levels, napsu_mq.queries(SIZES, MARGINALS))
    first, second = jax.random.split(jax.random.PRNGKey(0))
    laplace, _ = inference.run_numpyro_laplace_approximation(first, *given)
    chains, unwhiten = inference.run_numpyro_mcmc_normalised(
        second, *given, laplace, num_samples=2000, num_warmup=800, num_chains=4
    )
    return np.asarray(unwhiten(chains.get_samples()["norm_lambdas"]))


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


theirs, library_seconds = timed(library)
_, seconds = timed(lambda: posterior.draw(5, rng))
ours = np.array(posterior.draw(DRAWS, rng))
result = {
    "library_seconds": library_seconds,
    "seconds": seconds,
    "speedup": library_seconds / seconds,
    "largest_gap_of_means_in_sd": np.max(abs(ours.mean(0) - theirs.mean(0)) / theirs.std(0)),
    "least_ratio_of_sd": np.min(ours.std(0) / theirs.std(0)),
    "largest_ratio_of_sd": np.max(ours.std(0) / theirs.std(0)),
}
pd.DataFrame([result]).round(3).to_csv(sys.argv[1], index=False)
