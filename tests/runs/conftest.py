import pandas as pd
import pytest

from dipstick.runs.combination import combine_copies
from dipstick.runs.estimation import estimate_block
from dipstick.runs.originals import draw_originals
from dipstick.runs.schedule import inference_work
from dipstick.runs.synthesis import synthesize


@pytest.fixture
def run_steps(configure, tmp_path):
    """The workflow's steps, in this process, for the `inference` keys given."""

    def run(**inference):
        study = configure(inference={"rows": 1000, "variants": {"library": None}} | inference)
        parts = []
        for block, _ in inference_work(study, set()):
            for number, _ in block.originals:
                if not (path := tmp_path / block.simulation / f"{number}.npy").exists():
                    draw_originals(block.seed, block.simulation, block.rows, number, path)
            files = tmp_path, tmp_path / "copies.npy", tmp_path / "notes.json"
            synthesize(block, *files)
            parts.append(combine_copies(estimate_block(block, *files)))
        return pd.concat(parts, ignore_index=True)

    return run
