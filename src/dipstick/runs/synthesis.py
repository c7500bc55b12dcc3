"""Turn a block's originals into copies.

Imports NumPy and the block's engine alone, so the same code runs in every synthesizer's env.
Rows rest on disk as float32.
"""

import json
import time
from pathlib import Path

import numpy as np

from dipstick.files import atomic, write_text
from dipstick.runs.blocks import Block
from dipstick.seeds import stream
from dipstick.synthesizers.noise import Noise
from dipstick.synthesizers.protocol import Failure, Fits, Plan, Skip


def read_originals(block: Block, folder: Path) -> list[np.ndarray]:
    """The original of each of the block's replications."""
    files = {
        number: np.load(folder / block.simulation / f"{number}.npy", mmap_mode="r")
        for number in {number for number, _ in block.originals}
    }
    return [np.array(files[number][place], dtype=float) for number, place in block.originals]


def _stream(block: Block, position: int, copy: int, *purpose: str | float) -> np.random.Generator:
    replication = "frozen" if block.frozen_seeds else block.replications[position]
    arm = (block.simulation, block.synthesizer, block.variant, block.m)
    return stream(block.seed, *arm, replication, copy, *purpose)


def _fit(block: Block, originals: list[np.ndarray], plans: list[Plan]) -> Fits:
    # A run that serves every ε must not depend on which of them were asked for.
    budget = "all" if block.method.backend.snapshots else block.epsilons[0]
    fits = [(r, copy) for r in range(block.size) for copy in range(block.fits_per_replication)]
    noise = [Noise(_stream(block, r, copy, "fit", budget)) for r, copy in fits]
    return block.method.fit([originals[r] for r, _ in fits], block.domain, plans, noise)


def synthesize(block: Block, originals_folder: Path, copies_file: Path, notes_file: Path) -> None:
    """Write an (ε, replication, copy, row, column) array, and notes on the copies that it lacks."""
    started = time.perf_counter()
    originals = read_originals(block, originals_folder)
    plans = block.plans()
    gaps = [
        (e, r, copy, "skipped", plan.reason)
        for e, plan in enumerate(plans)
        if isinstance(plan, Skip)
        for r, copy in np.ndindex(block.size, block.m)
    ]
    feasible = [plan for plan in plans if isinstance(plan, Plan)]
    shape = (len(plans), block.size, block.m, *originals[0].shape)
    with atomic(copies_file) as scratch:
        copies = np.lib.format.open_memmap(scratch, "w+", np.float32, shape)
        for position, plan, model in _fit(block, originals, feasible) if feasible else ():
            e, (r, fit) = plans.index(plan), divmod(position, block.fits_per_replication)
            for copy in range(block.m) if block.one_fit else [fit]:
                if isinstance(model, Failure):
                    gaps.append((e, r, copy, "failed", model.reason))
                else:
                    rng = _stream(block, r, copy, "sample", plan.total.epsilon)
                    copies[e, r, copy] = model.sample(block.rows, rng)
    write_text(notes_file, json.dumps({"seconds": time.perf_counter() - started, "gaps": gaps}))
