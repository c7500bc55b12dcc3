"""What every synthesizer of tables owes the protocol, by its default engine."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.runs.config.arms import FOR_TABLES
from dipstick.runs.methods import METHODS

CONTRACT = Path(__file__).with_name("contract.py")
FAST = [name for name in FOR_TABLES if "fast" in METHODS[name].engines]


def original(simulation):
    return POPULATIONS[simulation].draw(1000, np.random.default_rng(0))


def assert_valid(copies, name, simulation):
    assert copies.shape == (2, 1000, 3)
    assert np.isfinite(copies).all()
    assert simulation != "binary" or set(np.unique(copies)) <= {0, 1}
    assert np.array_equal(*copies) == (name == "original")


@pytest.mark.parametrize("simulation", ["skewed", "binary"])
@pytest.mark.parametrize("name", FAST)
def test_copies_are_valid_repeatable_and_distinct(name, simulation):
    make_copies = runpy.run_path(CONTRACT)["make_copies"]
    copies = make_copies(name, simulation, original(simulation))
    assert_valid(copies, name, simulation)
    np.testing.assert_array_equal(make_copies(name, simulation, original(simulation)), copies)


@pytest.mark.workflow
@pytest.mark.parametrize("name", [name for name in FOR_TABLES if name not in FAST])
def test_a_librarys_copies_are_valid_and_distinct(name, run_in_env, tmp_path):
    """A library may draw its noise from the system, so it need not repeat."""
    np.save(path := tmp_path / "table.npy", original("binary"))
    run_in_env(METHODS[name]().backend.env, CONTRACT, name, "binary", path)
    assert_valid(np.load(path), name, "binary")


PLANNING = """
import sys
from pathlib import Path
from dipstick.papers.study import configure
from dipstick.runs import schedule
from dipstick.runs import sources
from dipstick.runs.record import sampling
from dipstick.runs.schedule import inference_work

schema = {"fields": [{"name": "y", "constraints": {"enum": ["a", "b"]}}]}
own = {"table": "LICENSE", "schema": schema, "analyses": "y ~ 1"}
study = configure(Path(sys.argv[1]), {"inference": {"scenarios": {"own": own}}})
for block, _ in inference_work(study, set()):
    block.cost(study.inference.known[block.simulation])
sys.exit("numpy" in sys.modules)
"""


def test_planning_a_study_imports_no_numerical_library():
    subprocess.run([sys.executable, "-c", PLANNING, Path(__file__).parents[2]], check=True)
