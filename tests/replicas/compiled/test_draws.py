import numpy as np
import pytest
import torch
from scipy import stats

from dipstick.replicas.compiled import draws
from dipstick.replicas.compiled.draws import compiled_streams
from dipstick.replicas.stacked.streams import streams_for


@pytest.fixture
def stream():
    return draws.new_stream(np.random.default_rng(0))


def test_each_lane_is_numpys_sfc64(stream):
    states = stream.reshape(4, draws.LANES).T.copy()
    lanes = draws.words(stream, 100 * draws.LANES).reshape(100, draws.LANES).T
    for start, words in zip(states, lanes, strict=True):
        source = np.random.SFC64()
        source.state = source.state | {"state": {"state": start}}
        np.testing.assert_array_equal(words, source.random_raw(100))


def test_the_series_equal_the_functions_that_they_replace(stream):
    u, v = draws.uniform(stream.copy(), 2, 100_000).astype(float)
    assert stats.kstest(np.append(u, v), "uniform").pvalue > 0.01
    np.testing.assert_allclose(draws.laplace(stream.copy(), 100_000), np.log(u / v), atol=2e-6)
    radius, angle = np.sqrt(-2 * np.log(u)), 2 * np.pi * (v - 0.5)
    exact = radius * [np.cos(angle), np.sin(angle)]
    np.testing.assert_allclose(draws.normal(stream, 2, 100_000), exact, atol=4e-6)


def test_dealing_gives_every_order_of_the_rows_equally_often(stream):
    data, orders = np.arange(4, dtype=np.float32)[None], []
    for _ in range(2400):
        deck = np.arange(4)
        orders.append(np.append(*(draws.deal(stream, data, deck[at:], 2) for at in (0, 2))))
    distinct, counts = np.unique(orders, axis=0, return_counts=True)
    assert (np.sort(distinct) == range(4)).all()
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 0.01


def test_compiled_streams_change_only_the_normal_draws():
    ours, plain = (
        make([np.random.default_rng(0)], torch.device("cpu"))
        for make in (compiled_streams, streams_for)
    )
    normal = ours.normal(3, 7, 1001)
    assert normal.shape == (1, 3, 7, 1001)
    assert stats.kstest(normal.flatten(), "norm").pvalue > 0.01
    assert ours.uniform(50).equal(plain.uniform(50))
