"""The compiled engines train as the stacked ones do, given the same weights and draws."""

import numpy as np
import pytest
import torch

from dipstick.replicas.compiled import draws
from dipstick.replicas.smartnoise import DPGAN, PATEGAN, compiled_gans, gans
from dipstick.replicas.smartnoise.compiled_gans import CompiledDpgan, CompiledPategan
from dipstick.replicas.smartnoise.training import Encoding
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.synthesizers.protocol import Column

# With two numbers a hidden layer is empty; with 16 or 25, products are tiled wholly or in part.
WIDTHS = [2, 3, 6, 16, 25]


def twins(engine, method, width, rows):
    """Two runs from the same weights. The second is given the first's stream and deck."""
    table = np.random.default_rng(0).normal(size=(rows, width))
    encoding = Encoding.of(table, (Column("x", -3, 3),) * width)
    data = torch.from_numpy(encoding.encode(table))[None]
    compiled, stacked = (
        engine(method, encoding, data, np.random.default_rng(1).spawn(1)) for _ in range(2)
    )
    stacked.stream, stacked.deck = draws.new_stream(*stacked.rngs), np.arange(rows)
    return compiled, stacked


def drawn(run, draw, *shape):
    return torch.from_numpy(draw(run.stream, *shape))[None]


def dealt(run, rows):
    return drawn(run, draws.deal, run.data.numpy()[0], run.deck[rows], 64)


def state(run):
    adams = [value for value in vars(run).values() if isinstance(value, Adam)]
    return [t.clone() for adam in adams for t in (adam.weights.flat, adam.mean, adam.square)]


def assert_same_changes(start, compiled, stacked):
    for before, ours, theirs in zip(start, state(compiled), state(stacked), strict=True):
        # A change of 1e-4 in a float32 weight near 1 is itself rounded by up to 6e-4 of its size.
        assert (ours - theirs).norm() <= 1e-3 * (theirs - before).norm()


@pytest.mark.parametrize("noise_factor", [0, 1])
@pytest.mark.parametrize("width", WIDTHS)
def test_dpgan_follows_the_stacked_steps_into_a_second_epoch(width, noise_factor):
    compiled, stacked = twins(CompiledDpgan, DPGAN(noise_factor=noise_factor), width, rows=200)
    start = state(stacked)
    list(compiled.train([(0, 2), (2, 5)]))
    for batch in (0, 1, 2, 0, 1):
        real, latent = dealt(stacked, slice(64 * batch, None)), drawn(stacked, draws.normal, 64, 64)
        stacked.step(latent, real, drawn(stacked, draws.normal, 2, stacked.critic.flat.shape[1]))
    assert_same_changes(start, compiled, stacked)


@pytest.mark.parametrize("width", WIDTHS)
def test_pategan_follows_the_stacked_steps(width, monkeypatch):
    # At the true scale of 1,000, hardly a label would depend on the teachers' votes.
    for module in (compiled_gans, gans):
        monkeypatch.setattr(module, "VOTE_GAMMA", 0.5)
    compiled, stacked = twins(CompiledPategan, PATEGAN(), width, rows=2001)
    start = state(stacked)
    list(compiled.train([(0, 1), (1, 2)]))
    for _ in range(2):
        for _ in range(5):
            batches = [
                (dealt(stacked, shard), drawn(stacked, draws.uniform, 64, 64))
                for shard in (slice(1001), slice(1001, None))
            ]
            real, latent = (torch.cat(parts, 2) for parts in zip(*batches, strict=True))
            stacked.teacher_step(latent, real)
        for _ in range(5):
            latent = drawn(stacked, draws.uniform, 64, 64)
            stacked.student_step(latent, drawn(stacked, draws.laplace, 64)[:, None])
        stacked.generator_step(drawn(stacked, draws.uniform, 64, 64))
    assert_same_changes(start, compiled, stacked)
