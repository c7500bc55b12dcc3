"""Choosing recorded blocks to recompute, and cutting each to about a minute of one CPU."""

import random
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, zip_longest

from dipstick.coverage.scenario import Scenario
from dipstick.runs.blocks import Block, Cell
from dipstick.runs.config import Study
from dipstick.runs.record.index import Record, RecordedBlock, first_blocks
from dipstick.synthesizers.protocol import Plan

MOST_REPLICATIONS, MOST_SECONDS = 20, 60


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


def sample(record: Record, study: Study) -> list[tuple[RecordedBlock, Block]]:
    """Recorded blocks, each with the block that checks it. The synthesizers take turns."""
    rng, queues = random.Random(study.record.verify_seed), dict[str, list]()
    asked, known = first_blocks(study), study.inference.known
    for entry in rng.sample(record.blocks, len(record.blocks)):
        block = _located(entry.block, asked) if entry.has_rows else None
        if block and (block := _on_cpu(block, known[block.simulation], rng)):
            queues.setdefault(block.synthesizer, []).append((entry, block))
    turns = chain.from_iterable(zip_longest(*queues.values()))
    return [pair for pair in turns if pair][: study.record.verify_blocks]
