import numpy as np
import pytest
import torch
from scipy import stats

from dipstick.replicas.stacked.streams import _CudaStreams, streams_for


@pytest.fixture(params=["its own", "a GPU's"])
def streams(request, device):
    """The streams of a device; a GPU's way of drawing is also tried on the CPU."""

    def make(*seeds):
        kind = _CudaStreams if request.param == "a GPU's" else streams_for
        return kind([np.random.default_rng(seed) for seed in seeds], device)

    return make


@pytest.mark.parametrize(
    ("draw", "law"),
    [("uniform", "uniform"), ("normal", "norm"), ("laplace", "laplace"), ("gumbel", "gumbel_r")],
)
def test_draws_follow_their_law_and_are_independent(streams, draw, law):
    source = streams(1, 2)
    draws = torch.cat([getattr(source, draw)(3, 33_333).flatten(1) for _ in range(2)]).cpu().numpy()
    assert stats.kstest(draws.ravel(), law).pvalue > 1e-4
    # Between models, between calls, and between the halves that Box and Muller's transform pairs.
    halves = np.concatenate([draws[:, :49_999], draws[:, 50_000:]])
    for values in (halves, halves**2):
        assert np.abs(np.corrcoef(values) - np.eye(8)).max() < 0.02


def test_discrete_draws_are_uniform(streams, device):
    source = streams(1, 2)
    limits = torch.tensor([[3], [7]], device=device)
    samples = [*source.integers(limits, 20_000), source.coins(5, 4001).flatten().long()]
    samples.append(torch.cat([source.permutation(4)[:, 0] for _ in range(500)]))
    for sample, levels in zip(samples, [3, 7, 2, 4], strict=True):
        counts = sample.bincount().cpu()
        assert len(counts) == levels
        assert stats.chisquare(counts).pvalue > 1e-4
    assert source.permutation(9).sort().values.tolist() == [list(range(9))] * 2


@pytest.mark.parametrize("draw", ["uniform", "normal", "gumbel", "coins"])
def test_a_draw_may_be_empty(streams, draw):
    assert getattr(streams(1, 2), draw)(0, 5).shape == (2, 0, 5)


def test_seeds_decide_the_draws(streams):
    first, again, other = (streams(1, seed).normal(50) for seed in (2, 2, 3))
    assert torch.equal(first, again)
    assert not torch.equal(first[1], other[1])


def test_on_a_cpu_a_models_draws_do_not_depend_on_its_stack():
    stack, alone = (
        streams_for([np.random.default_rng(seed) for seed in seeds], torch.device("cpu"))
        for seeds in ([1, 2, 3], [2])
    )
    assert torch.equal(stack.normal(64, 8)[1], alone.normal(64, 8)[0])
