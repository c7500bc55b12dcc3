"""The image GANs' path for a GPU. All but the first test need one."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from dipstick.papers.ganev.jobs import image_domain
from dipstick.privacy.budget import Budget
from dipstick.replicas.image_gans import DPWGAN, PATEGAN2018, PrivatePATEGAN
from dipstick.replicas.image_gans.dpwgan import DpWganRun
from dipstick.replicas.image_gans.pategan_2018 import Pategan2018Run
from dipstick.replicas.image_gans.pategan_private import PrivatePateganRun
from dipstick.replicas.stacked import devices

METHODS = {
    DpWganRun: DPWGAN(width=8, critic_steps=2, batch=5),
    Pategan2018Run: PATEGAN2018(width=8, teachers=2, batch=5),
    PrivatePateganRun: PrivatePATEGAN(teachers=7, queries=8),
}


class Elsewhere(torch.Tensor):
    """Like a GPU's tensor, it may meet one of the CPU's only to be copied into it."""

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        if not any(type(argument) is torch.Tensor for argument in arguments):
            return super().__torch_function__(function, types, arguments, keywords)
        assert function.__name__ in ("copy_", "__setitem__"), "tensors on two devices"
        plain = (a.as_subclass(torch.Tensor) if type(a) is cls else a for a in arguments)
        return function(*plain)


def start(kind, device):
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.integers(256, size=(60, 12)), np.arange(60) % 3])
    method = replace(METHODS[kind], device=device)
    return kind(method, table, image_domain(12, 3), Budget(5, 1e-5), rng)


def sample(run, rounds=0):
    for _ in range(rounds):
        run.train_round()
        run.rounds += 1
    return run.sample(9, np.random.default_rng(1))


def test_a_sample_is_scaled_where_it_is_drawn():
    run = start(Pategan2018Run, "cpu")
    expected, draw = sample(run), run.draw
    run.lower, run.span = run.lower.as_subclass(Elsewhere), run.span.as_subclass(Elsewhere)
    run.draw = lambda *arguments: [part.as_subclass(Elsewhere) for part in draw(*arguments)]
    np.testing.assert_array_equal(sample(run), expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("kind", METHODS, ids=lambda kind: kind.__name__)
def test_replayed_steps_give_what_plain_ones_do(kind, monkeypatch):
    rounds = devices.WARM_UP_STEPS + 3
    replayed = sample(start(kind, "cuda"), rounds)
    monkeypatch.setattr(devices, "replayed", lambda step, _: step)
    np.testing.assert_allclose(replayed, sample(start(kind, "cuda"), rounds), atol=0.01)
