"""Recorded blocks name only the settings that their config gave, and rely on these for the rest.

A change here would mix two distributions in one cell. Add a setting instead, with the old default.
"""

from dataclasses import asdict
from pathlib import Path

from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.runs.record import FOLDER, Record

BLOCKS = [entry.block for entry in Record(Path(__file__).parents[3] / FOLDER).blocks]
BLOCKS = [block for block in BLOCKS if not block.table and not block.function]
DEFAULTS = {
    "device": "cpu",
    "noise_factor": 1,
    "rounds_factor": 1,
    "reset_seed": True,
    "release": "1.0.8",
    "seed_each_copy": True,
    "shared_teachers": True,
    "latent_mismatch": True,
    "tawn": True,
    "old_bb7": False,
    "bounds": "data",
    "bins": 20,
    "analyses": (),
    "schema": None,
    "integers": (),
}
BOUNDS = {
    "normal": [(-4, 4)] * 3,
    "skewed": [(-4, 32), (-4, 4), (0, 10)],
    "binary": [],
    "null": [(-4, 4)] * 3,
    "rand": [(0, 4.5), (0, 4.7), (0, 60)],
    "subgroup": [(-4, 5)],
}


def test_the_defaults_are_those_that_the_record_was_made_with():
    implied = {
        (key, value)
        for block in BLOCKS
        for key, value in asdict(block.method).items()
        if key not in block.settings
    }
    assert implied == DEFAULTS.items()


def test_the_public_bounds_are_those_that_the_record_was_made_with():
    for block in (block for block in BLOCKS if not block.bounds):
        domain = block.domain(SIMULATIONS[block.simulation])
        bounds = [(column.lower, column.upper) for column in domain if not column.levels]
        assert bounds == BOUNDS[block.simulation.partition("_")[0]]
