"""Compiled and replayed on a GPU, training follows the CPU's when both get the same draws."""

from dataclasses import replace
from importlib import import_module
from itertools import islice

import numpy as np
import pytest
import torch

from dipstick.replicas.smartnoise import DPCTGAN, DPGAN, PATECTGAN, PATEGAN
from dipstick.replicas.smartnoise.training import Encoding
from dipstick.replicas.stacked import devices
from dipstick.replicas.stacked.optimisers import Adam
from dipstick.replicas.stacked.streams import streams_for
from dipstick.synthesizers.protocol import Column

MIXED = (Column("x", -3, 3), Column.categorical("b", 2), Column.categorical("c", 3))


def stacked(method):
    """The module that trains on a GPU."""
    return replace(method, device="cuda").backend.module


class DrawnOnCpu:
    def __init__(self, rngs, device):
        self.models, self.device = len(rngs), device
        self._streams = streams_for(rngs, torch.device("cpu"))

    def __getattr__(self, name):
        def draw(*arguments):
            arguments = [a.cpu() if torch.is_tensor(a) else a for a in arguments]
            return getattr(self._streams, name)(*arguments).to(self.device)

        return draw


def draw_on_cpu(method, monkeypatch):
    module = import_module(stacked(method))
    run = module.RUNS[method.name]
    if hasattr(run, "parts"):
        monkeypatch.setattr(run, "parts", run.parts._replace(streams=DrawnOnCpu))
    else:
        monkeypatch.setattr(module, "streams_for", DrawnOnCpu)


def trained(method, device, updates):
    """Each optimiser's mean gradient, and then a model's rows."""
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(size=1000), *(rng.integers(k, size=1000) for k in (2, 3))])
    encoding = Encoding.of(table, MIXED)
    data = torch.from_numpy(encoding.encode(table)).repeat(3, 1, 1).to(device)
    run = import_module(stacked(method)).RUNS[method.name](method, encoding, data, rng.spawn(3))
    list(islice(run.updates(), updates))
    stacks = getattr(run, "stacks", [run])
    assert all(isinstance(stack.streams, DrawnOnCpu) for stack in stacks)
    means = [
        [value.mean for value in vars(stack).values() if isinstance(value, Adam)]
        for stack in stacks
    ]
    rows = run.generate(2, 300, DrawnOnCpu([rng], device))
    return [*(torch.cat(same).cpu() for same in zip(*means, strict=True)), rows.cpu()]


@pytest.mark.parametrize(
    "method", [DPGAN(), PATEGAN(), DPCTGAN(), PATECTGAN()], ids=lambda m: m.name
)
def test_each_step_is_traced_as_one_graph(method, monkeypatch):
    """What torch.compile needs of a step, checked without a GPU."""
    traced = []

    def trace(step, device):
        if step.__qualname__ == "Stack.student_step":  # On a CPU it picks rows by their values.
            return step
        traced.append(step)
        return torch.compile(step, backend="eager", fullgraph=True, dynamic=False)

    draw_on_cpu(method, monkeypatch)
    plain = trained(method, torch.device("cpu"), 1)
    monkeypatch.setattr(f"{stacked(method)}.fused", trace)
    torch.testing.assert_close(trained(method, torch.device("cpu"), 1), plain, rtol=0, atol=1e-3)
    assert traced


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize(
    ("method", "updates"),
    [(DPGAN(), 20), (PATEGAN(), 5), (DPCTGAN(), 4), (PATECTGAN(), 1)],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_gpu_follows_the_cpu(method, updates, monkeypatch):
    draw_on_cpu(method, monkeypatch)
    on_cpu = trained(method, torch.device("cpu"), updates)
    on_gpu = trained(method, devices.select("cuda"), updates)
    distances = [float((g - c).norm() / c.norm()) for g, c in zip(on_gpu, on_cpu, strict=True)]
    print(method.name, distances)
    # TensorFloat-32 keeps ten bits, which is enough to flip a rectifier here and there.
    assert max(distances) < 0.05
