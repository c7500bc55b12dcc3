"""With the same weights, batches and noise, two updates and a sample equal the library's."""

import json
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.workflow


@pytest.fixture(scope="module")
def distances(run_in_env):
    return json.loads(run_in_env("smartnoise", Path(__file__).with_name("beside_library.py")))


@pytest.mark.parametrize("columns", ["continuous", "binary", "mixed"])
@pytest.mark.parametrize("name", ["dpgan", "dpctgan", "pategan", "patectgan"])
def test_updates_equal_the_librarys_to_rounding(distances, name, columns):
    found = distances[f"{name} {columns}"]
    assert found.pop("encoding") < 1e-6
    assert found.pop("sample") < 1e-4
    # A change of 1e-4 in a float32 weight near 1 is itself rounded by up to 6e-4 of its size. And
    # among a CTGAN's millions of rectifiers, rounding flips a few: each moves a gradient by 3e-3.
    assert max(found.values()) < (2e-2 if "ctgan" in name else 1e-3), found


MEANS_OF_TWO_REPLICATIONS = """
import sys
import numpy as np
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.synthesizers.protocol import Column
from dipstick.replicas.smartnoise import PATECTGAN

method = PATECTGAN(engine="library", seed_each_copy=sys.argv[1] == "True")
rng, domain = np.random.default_rng(0), (Column("x", -4, 4),) * 3
plan = method.plan(domain, 1000, Budget(1, 2e-6), 2)
fits = method.fit(rng.normal(size=(4, 1000, 3)), domain, [plan], [*map(Noise, rng.spawn(4))])
print([model.sample(1000, rng).mean(0).tolist() for _, _, model in fits])
"""


@pytest.mark.parametrize("seeded", [True, False])
def test_unseeded_later_copies_repeat_across_replications(run_in_env, seeded):
    printed = run_in_env("smartnoise", "-c", MEANS_OF_TWO_REPLICATIONS, str(seeded))
    first, later = np.ptp(np.reshape(json.loads(printed), (2, 2, 3)), axis=0).max(1)
    assert first > 0.1
    # Two fresh generators' means are about 1 apart. One generator's move a little with its data.
    assert (later > 0.1) == seeded


UNSEEDED_STARTS = """
import numpy as np, torch
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.synthesizers.protocol import Column
from dipstick.replicas.smartnoise import PATECTGAN, ctgans
from snsynth.pytorch.nn.patectgan import Generator

starts, build, train = [], Generator.__init__, ctgans.PatectganRun.train
def built(self, *arguments):
    build(self, *arguments)
    starts.append(torch.cat([p.detach().flatten() for p in self.parameters()]))
def training(self, stretches):
    starts.extend(stack.generator.flat[0, : len(starts[0])].clone() for stack in self.stacks)
    return train(self, stretches)
Generator.__init__, ctgans.PatectganRun.train = built, training

rng, domain = np.random.default_rng(0), (Column("x", -4, 4), Column.categorical("b", 2))
table = np.column_stack([rng.normal(size=1200), rng.integers(2, size=1200)])
method = PATECTGAN(engine="library", seed_each_copy=False)
plan = method.plan(domain, 1200, Budget(1.3, 2e-6), 2)
for _, _, model in method.fit([table] * 2, domain, [plan], [*map(Noise, rng.spawn(2))]):
    model.sample(1200, rng)
list(ctgans.fit(method, [table] * 4, domain, [plan], [*map(Noise, rng.spawn(4))]))
print([plan.steps, [float((start - starts[1]).abs().max()) for start in starts[2:]]])
"""


def test_the_fast_engines_later_copies_start_from_the_librarys_unseeded_generator(run_in_env):
    rounds, distances = json.loads(run_in_env("smartnoise", "-c", UNSEEDED_STARTS))
    assert rounds == 2
    assert [distance < 1e-7 for distance in distances] == [False, True, False, True]
