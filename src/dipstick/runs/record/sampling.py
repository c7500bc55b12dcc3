"""Choosing recorded results to recompute, each in a few minutes of one CPU at most."""

import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, zip_longest
from typing import NamedTuple

from dipstick.experiment.scenario import Scenario
from dipstick.runs.blocks import Block, Cell
from dipstick.runs.config import Study
from dipstick.runs.record import Record, RecordedBlock, first_blocks
from dipstick.synthesizers.protocol import Plan

MOST_REPLICATIONS, MOST_SECONDS = 20, 60
MOST_WHOLE_SECONDS = 120
"""For what cannot be cut: a summarised cell, or a single model."""
MOST_BLOCK_SECONDS = 300
"""A block is left out if even its cheapest check is expected to take longer."""
ONE_IN = 10
"""This share of a sample goes to the added experiments, and again to single models."""


class Rechecks(NamedTuple):
    blocks: list[tuple[RecordedBlock, Block]]
    """Recorded blocks, each with the block that checks it."""
    experiments: list[list[RecordedBlock]]
    """All the blocks of a cell that is recorded as a summary."""
    fits: list[str]

    @property
    def to_compute(self) -> list[Block]:
        whole = (entry.block for cell in self.experiments for entry in cell)
        return [*(block for _, block in self.blocks), *whole]


def repeatable(block: Block) -> bool:
    """NumPy's closed forms repeat on any machine. Training and optimising magnify its rounding.

    The joint methods are those that optimise, and users' functions.
    """
    method = block.method
    return method.backend.env == "core" and not method.joint


def _on_cpu(block: Block, scenario: Scenario, rng: random.Random) -> Block | None:
    """At the least ε that trains: a snapshot does not depend on the other ε of its run."""
    plans = zip(block.epsilons, block.plans(scenario), strict=True)
    trained = [epsilon for epsilon, plan in plans if isinstance(plan, Plan)]
    if not trained:
        return None
    block = replace(block, epsilons=(min(trained),))
    if block.device == "cuda":
        block = replace(block, settings=block.settings | {"device": "cpu"})
    elif block.method.backend.snapshots:
        return block  # Only the whole stack repeats its rounding.
    affordable = int(MOST_SECONDS * block.size / max(block.cost(scenario).seconds, 1))
    size = min(block.size, MOST_REPLICATIONS, max(affordable, 1))
    return replace(block, first=block.first + rng.randint(0, block.size - size), size=size)


def _located(block: Block, asked: Mapping[Cell, Block]) -> Block | None:
    """Only a study that has the cell knows where a user's table and function are."""
    if not (block.table or block.function):
        return block
    if (now := asked.get(block.cells[0])) and now.table == block.table:
        return replace(block, function=now.function, code=now.code)
    return None


def _blocks(record: Record, study: Study, rng: random.Random) -> list[tuple[RecordedBlock, Block]]:
    """The synthesizers take turns."""
    queues = defaultdict(list)
    asked, known = first_blocks(study), study.inference.known
    for entry in rng.sample(record.blocks, len(record.blocks)):
        current = entry.has_rows and not record.outdated(entry.block.synthesizer)
        block = _located(entry.block, asked) if current else None
        check = block and _on_cpu(block, known[block.simulation], rng)
        if check and check.cost(known[check.simulation]).seconds <= MOST_BLOCK_SECONDS:
            queues[check.synthesizer].append((entry, check))
    return [pair for pair in chain.from_iterable(zip_longest(*queues.values())) if pair]


def _experiments(record: Record) -> list[list[RecordedBlock]]:
    """A summary can be checked only against an exact repeat of its whole cell."""
    cells = defaultdict(list)
    for entry in record.blocks:
        current = not entry.has_rows and not record.outdated(entry.block.synthesizer)
        if current and repeatable(entry.block) and not entry.block.table:
            cells[entry.block.stem, entry.part].append(entry)
    return [c for c in cells.values() if sum(entry.seconds for entry in c) < MOST_WHOLE_SECONDS]


def sample(record: Record, study: Study) -> Rechecks:
    if not record.parts:
        return Rechecks([], [], [])
    rng, size = random.Random(study.record.verify_seed), study.record.verify_blocks
    blocks, cells = _blocks(record, study, rng), _experiments(record)
    quick = [
        name
        for name, fit in record.fits_of(study).items()
        if fit.scores["device"] == "cpu" and 0 < fit.scores.get("seconds", 0) < MOST_WHOLE_SECONDS
    ]
    experiments = rng.sample(cells, min(size // ONE_IN, len(cells)))
    fits = rng.sample(quick, min(size // ONE_IN, len(quick)))
    return Rechecks(blocks[: size - len(experiments) - len(fits)], experiments, fits)
