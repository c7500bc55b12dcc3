import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from dipstick.runs.presets import resolve

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """Reference material that may lie beside the checkout, and whose licences keep it out."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def configure():
    """The study that config.yaml describes, with these keys of a user's."""
    defaults = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    return lambda **user: resolve(defaults, user)


@pytest.fixture(scope="session")
def run_in_env():
    """Run Python in one of the workflow's conda envs: `run_in_env("vine", script, *arguments)`."""

    def run(name, *arguments):
        python = ROOT / "results" / "envs" / name / "bin" / "python"
        if not python.exists():
            pytest.fail(f"the {name} env is not built; run `make envs`")
        variables = os.environ | {"PYTHONPATH": str(ROOT / "src"), "OMP_NUM_THREADS": "1"}
        done = subprocess.run([python, *arguments], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def copies():
    """Five independent tables, with an outcome for each family."""
    rng = np.random.default_rng(5)

    def table(rows=300):
        x, group = rng.normal(size=rows), rng.integers(3, size=rows)
        years = rng.uniform(0.5, 2, rows)
        return pd.DataFrame(
            {
                "x": x,
                "g": np.array(list("abc"))[group],
                "years": years,
                "y": x + group + rng.normal(size=rows) * (1 + group),
                "ill": (rng.logistic(size=rows) < x).astype(int),
                "visits": rng.poisson(years * np.exp(0.3 * x)),
            }
        )

    return [table() for _ in range(5)]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    g = rng.choice(["None", "NA", "b"], 4000)
    x = rng.uniform(-2, 2, 4000)
    y = x + (g == "b") + rng.uniform(-1, 1, 4000)
    return pd.DataFrame({"y": y, "x": x, "g": g, "k": rng.integers(6, size=4000)})


@pytest.fixture
def schema():
    return {
        "fields": [
            {"name": "y", "type": "number", "constraints": {"minimum": -3, "maximum": 4}},
            {"name": "x", "type": "number", "constraints": {"minimum": -2, "maximum": 2}},
            {"name": "g", "type": "string", "constraints": {"enum": ["None", "NA", "b"]}},
            {"name": "k", "type": "integer", "constraints": {"minimum": 0, "maximum": 5}},
        ]
    }
