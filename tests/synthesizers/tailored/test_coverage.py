"""Whole releases of fresh samples, at a budget so small that the noise is most of the error."""

import numpy as np
import pytest
from scipy import stats

from dipstick.formulas.analysis import Analysis
from dipstick.models.sampling import Replicates
from dipstick.pooling.rules import apply_rule, replicate_interval, summarise
from dipstick.privacy.budget import Answer, Budget
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.schemas.schema import load_schema
from dipstick.synthesizers.tailored import Tailored
from dipstick.synthesizers.tailored.generate.calibration import Calibration
from dipstick.synthesizers.tailored.measure.steps import models

NAMES, ROWS, COPIES, RELEASES, EPSILON = "abcd", 2000, 5, 20, 0.3
BOUNDS = {"minimum": -5, "maximum": 5, "required": True}


def by_copies(model, rng):
    copies = np.array([model.sample(ROWS, rng) for _ in range(COPIES)])
    means, variances = copies.mean(axis=1), copies.var(axis=1, ddof=1) / ROWS
    return apply_rule("tp", *summarise(means, variances), COPIES)


def by_replicates(model, _):
    table = model.weighted
    means = np.average(table.values, axis=0, weights=table.weights)
    influences = (table.values - means) / table.weights.sum()
    replicates = Replicates(table.weights, table.replicates, table.scale)
    spread = replicates.spread(influences, np.arange(len(influences)))
    return replicate_interval(means, spread.covariance().diagonal(), spread.df)


@pytest.fixture(scope="module")
def releases():
    schema = load_schema(
        {"fields": [{"name": name, "type": "number", "constraints": BOUNDS} for name in NAMES]}
    )
    method = Tailored().told(schema, [Analysis.of(f"{name} ~ 1") for name in NAMES])
    rng, made = np.random.default_rng(0), []
    for _ in range(RELEASES):
        rows = rng.normal(size=(ROWS, len(NAMES))).clip(-5, 5)
        table = PrivateTable(rows, Budget(EPSILON, 1e-6), Noise(rng))
        made += models(method, table, (), COPIES, rng)
    return made


@pytest.mark.parametrize("pooled", [by_copies, by_replicates])
def test_intervals_for_declared_means_cover_although_noise_is_most_of_the_error(releases, pooled):
    rng = np.random.default_rng(1)
    intervals = [pooled(model, rng) for model in releases]
    lower, upper = np.transpose([(one.lower, one.upper) for one in intervals], (1, 0, 2))
    # Of 80 intervals that each cover with a chance of 95%, fewer than 68 do so once in 6,000 seeds.
    assert np.sum((lower < 0) & (upper > 0)) >= 68
    # Intervals for the sampling error alone would fail, or else this test would show nothing.
    assert np.sum(np.abs(lower + upper) / 2 < 1.96 / np.sqrt(ROWS)) < 60


def test_the_replicates_totals_vary_as_the_noisy_count_does(releases):
    squares = []
    for table in (model.weighted for model in releases):
        total = table.weights.sum()
        variance = table.scale * np.sum((table.replicates.sum(axis=0) - total) ** 2)
        squares.append((total - ROWS) ** 2 / variance)
    low, high = stats.chi2(RELEASES).interval(0.9999)
    assert low < sum(squares) < high


def test_replicates_carry_the_noise_on_a_mean_that_the_pool_is_far_from():
    features = np.random.default_rng(2).normal(size=(5000, 1)).astype(np.float32)
    pool = Calibration(features, [1], np.full(5000, 1 / 5000), Answer(np.r_[0.5], 0.01), 10**6)
    errors = pool.response(np.zeros((5000, 1), np.float32), np.ones((1, 1)))
    moved = pool.weights @ (errors * (features - pool.weights @ features))
    assert abs(moved) == pytest.approx(0.01, rel=0.1)
