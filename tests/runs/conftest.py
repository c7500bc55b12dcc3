import pytest

from dipstick.runs.blocks import ORIGINALS_PER_FILE
from dipstick.runs.estimation import estimate_block
from dipstick.runs.originals import draw_originals, open_scenario
from dipstick.runs.population import read_population
from dipstick.runs.schedule import inference_work
from dipstick.runs.summary import combine_block, join
from dipstick.runs.synthesis import synthesize_block


@pytest.fixture
def run_block(tmp_path):
    """The workflow's steps for one block of a study, in this process."""

    def run(study, block):
        folder = tmp_path / f"{block.simulation}_{block.table}_{block.seed}_{block.rows}"
        scenario = study.inference.known[block.simulation]
        if block.table:
            if not folder.exists():
                read_population(study.inference.scenarios[block.simulation], folder)
            scenario = open_scenario(folder)
        for number in () if block.table else {r // ORIGINALS_PER_FILE for r in block.originals}:
            if not (path := folder / f"{number}.npy").exists():
                draw_originals(scenario, block.simulation, block.seed, block.rows, number, path)
        files = folder, tmp_path / "copies.rows", tmp_path / "notes.json"
        synthesize_block(block, scenario, *files)
        return estimate_block(block, scenario, *files)

    return run


@pytest.fixture
def run_steps(configure, run_block):
    """The replications of the `inference` keys given."""

    def run(**inference):
        study = configure(inference={"rows": 1000, "variants": {"library": None}} | inference)
        work = inference_work(study, set())
        return join(combine_block(run_block(study, block)) for block, _ in work)

    return run
