"""The compiled CTGANs take the stacked engines' steps, given the same weights and draws."""

import numpy as np
import pytest
import torch

from dipstick.replicas.smartnoise import DPCTGAN, PATECTGAN, ctgans
from dipstick.replicas.smartnoise.compiled_ctgans import CompiledDpctgan, CompiledPatectgan
from dipstick.replicas.smartnoise.ctgans import DpctganRun
from dipstick.replicas.smartnoise.training import Encoding
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.replicas.stacked.streams import streams_for
from dipstick.synthesizers.protocol import Column

NUMBER = Column("x", -3, 3)
# The mixed table's features and conditions fill more than one panel.
DOMAINS = {"one": (NUMBER,), "three": (NUMBER,) * 3, "mixed": (NUMBER, Column.categorical("c", 40))}


def trained(engine, method, domain, updates):
    """The change in each network's weights, Adam's averages, and the running statistics."""
    rng = np.random.default_rng(0)
    table = np.column_stack(
        [rng.integers(c.levels, size=1000) if c.levels else rng.normal(size=1000) for c in domain]
    )
    encoding = Encoding.of(table, domain)
    run = engine(method, encoding, torch.from_numpy(encoding.encode(table))[None], [rng])
    (stack,) = getattr(run, "stacks", [run])
    stack.streams = streams_for([np.random.default_rng(1)], run.device)
    adams = [value for value in vars(stack).values() if isinstance(value, Adam)]
    adams += getattr(stack, "teacher_adams", [])
    starts = [adam.weights.flat.clone() for adam in adams]
    list(run.train([(0, updates)]))
    changes = [adam.weights.flat - start for adam, start in zip(adams, starts, strict=True)]
    return [*changes, *(t for a in adams for t in (a.mean, a.square)), stack.generator.running]


def assert_alike(compiled, stacked):
    *others, running = ((a - b).norm() / b.norm() for a, b in zip(compiled, stacked, strict=True))
    # Most distances are 1e-5. But rounding may flip one of the millions of rectifiers, and Adam's
    # first steps follow the signs of the gradient, however small.
    assert max(others) < 5e-2
    assert running < 1e-4


@pytest.mark.parametrize("noise_factor", [0, 1])
@pytest.mark.parametrize("domain", DOMAINS.values(), ids=DOMAINS)
def test_dpctgan_follows_the_stacked_steps(domain, noise_factor):
    method = DPCTGAN(noise_factor=noise_factor)
    assert_alike(*(trained(run, method, domain, 3) for run in (CompiledDpctgan, DpctganRun)))


@pytest.mark.parametrize("domain", DOMAINS.values(), ids=DOMAINS)
def test_patectgan_follows_the_stacked_steps(domain, monkeypatch):
    # At the true scale of 1,000, hardly a label would depend on the teachers' votes.
    monkeypatch.setattr(ctgans, "VOTE_GAMMA", 0.5)
    runs = CompiledPatectgan, ctgans.PatectganRun
    assert_alike(*(trained(run, PATECTGAN(), domain, 1) for run in runs))
