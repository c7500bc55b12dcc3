"""Draw the original samples, which every synthesizer shares."""

from pathlib import Path

import numpy as np

from dipstick.files import atomic
from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.runs.blocks import ORIGINALS_PER_FILE
from dipstick.seeds import stream


def draw_originals(seed: int, simulation: str, rows: int, number: int, path: Path) -> None:
    """Write file `number` of a simulation's originals: a (replication, row, column) array."""
    first = number * ORIGINALS_PER_FILE
    samples = [
        POPULATIONS[simulation].draw(rows, stream(seed, simulation, "original", replication))
        for replication in range(first, first + ORIGINALS_PER_FILE)
    ]
    with atomic(path) as scratch:
        np.save(scratch, np.array(samples, dtype=np.float32))
