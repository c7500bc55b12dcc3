import json
from dataclasses import asdict

import pytest

from dipstick.papers.ganev import storage
from dipstick.runs.estimation import estimate_block
from dipstick.runs.originals import draw_originals
from dipstick.runs.storage import write_table
from dipstick.runs.synthesis import synthesize

RUN = {"commit": "abc", "dirty": False, "platform": "Linux", "envs": {"core": ["numpy==2"]}}


@pytest.fixture(scope="session")
def small(configure):
    """A study of DataSynthesizer in two cells, and an added experiment in two more."""

    def study(replications=4, seed=1, **arm):
        inference = {
            "rows": 200,
            "only": ["datasynthesizer"],
            "simulations": ["binary"],
            "epsilons": [0.5, 5],
            "replications": replications,
            "synthesizers": {"datasynthesizer": {"block": 3} | arm},
            "variants": {"library": None, "one_fit": {"datasynthesizer": {"one_fit": True}}},
        }
        return configure(seed=seed, inference=inference, disparity={"images": "mnist", "models": 2})

    return study


@pytest.fixture
def compute(tmp_path):
    """Write blocks into a folder, as the workflow's rules do."""

    def run(blocks, folder):
        for block in blocks:
            originals = tmp_path / f"originals{block.seed}"
            draw_originals(block.seed, "binary", block.rows, 0, originals / "binary/0.npy")
            files = originals, tmp_path / "copies.npy", tmp_path / "notes.json"
            synthesize(block, *files)
            estimates = estimate_block(block, *files)
            estimates.attrs = {"block": block.to_json(), "run": RUN}
            write_table(estimates, folder / f"{block.name}.parquet")

    return run


@pytest.fixture
def score():
    """Write the files of a fit that made 350 images of every class but one, and of its setting."""

    def write(fit, folder, name="MNIST"):
        data = {"name": name, "classes": [*range(10)], "focus": 8}
        origin = {"seed": 1, "data": data | {"train_rows": 4000, "test_rows": 1000}}
        real = {"sizes": [[400] * 10], "recalls": [[0.9] * 10], "origin": json.dumps(origin)}
        storage.save(folder / f"disparity/real/{fit.setting}.npz", **real)
        storage.save(
            folder / f"disparity/fits/{fit.name}.npz",
            **{"status": "ok", "reason": "", "device": "cpu", "seconds": 36.0},
            **{"sizes": [[350] * 9 + [850]], "recalls": [[0.5] * 10], "examples": [[255]]},
            **{"snapshot_rounds": [1], "snapshot_sizes": [[400] * 10]},
            origin=json.dumps(origin | {"fit": asdict(fit), "run": RUN}),
        )

    return write
