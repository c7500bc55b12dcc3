"""What every synthesizer owes the protocol. Library engines are run by the workflow's tests."""

import subprocess
import sys

import numpy as np
import pytest

from dipstick.papers.nombo_charest.designs import DESIGNS
from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.privacy.budget import Budget
from dipstick.runs.arms import FOR_TABLES
from dipstick.synthesizers.noise import Noise
from dipstick.synthesizers.registry import METHODS

FAST = [name for name in FOR_TABLES if "fast" in METHODS[name].engines]


def make_copies(name, simulation, seeds):
    method, domain = METHODS[name](), DESIGNS[simulation].domain
    table = POPULATIONS[simulation].draw(1000, np.random.default_rng(0))
    table.flags.writeable = False
    plan = method.plan(domain, 1000, Budget(1, 2e-6), 2)
    noise = [Noise(np.random.default_rng(seed)) for seed in seeds]
    fits = method.fit([table] * len(seeds), domain, [plan], noise)
    copies = {at: model.sample(1000, np.random.default_rng(seeds[at])) for at, _, model in fits}
    return np.array([copies[at] for at in range(len(seeds))])


@pytest.mark.parametrize("simulation", ["skewed", "binary"])
@pytest.mark.parametrize("name", FAST)
def test_copies_are_valid_repeatable_and_distinct(name, simulation):
    copies = make_copies(name, simulation, [1, 2])
    assert copies.shape == (2, 1000, 3)
    assert np.isfinite(copies).all()
    assert simulation != "binary" or set(np.unique(copies)) <= {0, 1}
    assert np.array_equal(*copies) == (name == "original")
    np.testing.assert_array_equal(make_copies(name, simulation, [1, 2]), copies)


def test_planning_a_study_imports_no_numerical_library():
    modules = "dipstick.papers.study, dipstick.runs.record.sampling"
    code = f"import sys, {modules}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
