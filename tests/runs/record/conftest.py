import json

import pytest

from dipstick.runs.storage import save_arrays, write_table

RUN = {"commit": "abc", "dirty": False, "platform": "Linux", "envs": {"core": ["numpy==2"]}}


@pytest.fixture(scope="session")
def small(configure):
    """A study of DataSynthesizer in two cells, and an added experiment in two more."""

    def study(replications=4, seed=1, also=(), **arm):
        inference = {
            "rows": 200,
            "only": ["datasynthesizer", *also],
            "simulations": ["binary"],
            "epsilons": [0.5, 5],
            "replications": replications,
            "synthesizers": {"datasynthesizer": {"block": 3} | arm},
            "variants": {"library": None, "one_fit": {"datasynthesizer": {"one_fit": True}}},
        }
        inference["variants"]["one_fit"] |= {name: {"one_fit": True} for name in also}
        return configure(seed=seed, inference=inference, disparity={"images": "mnist", "models": 2})

    return study


@pytest.fixture
def compute(small, run_block):
    """Write blocks into a folder, as the workflow's rules do."""

    def run(blocks, folder, study=None):
        for block in blocks:
            estimates = run_block(study or small(), block)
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
        save_arrays(folder / f"disparity/real/{fit.setting}.npz", **real)
        save_arrays(
            folder / f"disparity/fits/{fit.name}.npz",
            **{"status": "ok", "reason": "", "device": "cpu", "seconds": 36.0},
            **{"sizes": [[350] * 9 + [850]], "recalls": [[0.5] * 10], "examples": [[255]]},
            **{"rounds": 9, "noise": 1.0, "spent_epsilon": 4.0},
            **{"snapshot_rounds": [1], "snapshot_sizes": [[400] * 10]},
            origin=json.dumps(origin | {"fit": fit.to_dict(), "run": RUN}),
        )

    return write
