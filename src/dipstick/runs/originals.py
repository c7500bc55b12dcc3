"""The original samples, which every synthesizer shares. NumPy alone, so any env reads them."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from dipstick.experiment.copies import draw_original
from dipstick.experiment.scenario import Scenario, Table
from dipstick.files import atomic
from dipstick.formulas.analysis import Analysis
from dipstick.runs.blocks import ORIGINALS_PER_FILE, Block
from dipstick.synthesizers.protocol import Column


def described(folder: Path) -> dict[str, Any]:
    """What `population.read_population` wrote of a user's table."""
    return json.loads((folder / "scenario.json").read_bytes())


def open_scenario(folder: Path) -> Scenario:
    keys = described(folder)
    battery = keys.get("battery", {})
    return Scenario(
        domain=tuple(Column(**column) for column in keys["domain"]),
        declared=tuple(map(Analysis.of, keys["analyses"])),
        load=lambda: Table(np.load(folder / "population.npy")),
        undeclared=tuple(map(Analysis.of, keys["undeclared"])),
        table_schema=keys["schema"],
    ).with_battery({kind: list(map(Analysis.of, some)) for kind, some in battery.items()})


def draw_originals(
    scenario: Scenario, name: str, seed: int, rows: int, number: int, path: Path
) -> None:
    """Write file `number` of a simulation's originals: a (replication, row, column) array."""
    replications = range(number * ORIGINALS_PER_FILE, (number + 1) * ORIGINALS_PER_FILE)
    samples = [draw_original(scenario, rows, seed, r, name) for r in replications]
    with atomic(path) as scratch:
        np.save(scratch, np.array(samples, dtype=np.float32))


def read_originals(block: Block, scenario: Scenario, folder: Path) -> list[np.ndarray]:
    """A simulation needs libraries that only `draw_originals` has. A table is resampled here."""
    if block.table:
        name = block.simulation
        return [draw_original(scenario, block.rows, block.seed, r, name) for r in block.originals]
    places = [divmod(r, ORIGINALS_PER_FILE) for r in block.originals]
    files = {number: np.load(folder / f"{number}.npy", mmap_mode="r") for number in dict(places)}
    return [np.array(files[number][place], dtype=float) for number, place in places]
