"""Choosing recorded blocks to recompute, and cutting each to about a minute of one CPU."""

import random
from dataclasses import replace
from itertools import chain, zip_longest

from dipstick.runs.blocks import Block
from dipstick.runs.config import Study
from dipstick.runs.record.index import Record, RecordedBlock
from dipstick.runs.schedule import cost
from dipstick.synthesizers.protocol import Plan

MOST_REPLICATIONS, MOST_SECONDS = 20, 60


def _on_cpu(block: Block, rng: random.Random) -> Block | None:
    """At the least ε that trains: a snapshot does not depend on the other ε of its run."""
    plans = zip(block.epsilons, block.plans(), strict=True)
    trained = [epsilon for epsilon, plan in plans if isinstance(plan, Plan)]
    if not trained:
        return None
    block = replace(block, epsilons=(min(trained),))
    if block.settings.get("device") == "cuda":
        block = replace(block, settings=block.settings | {"device": "cpu"})
    elif block.method.backend.snapshots:
        return block  # Only the whole stack repeats its rounding.
    affordable = int(MOST_SECONDS * block.size / max(cost([block])[1], 1))
    size = min(block.size, MOST_REPLICATIONS, max(affordable, 1))
    return replace(block, first=block.first + rng.randint(0, block.size - size), size=size)


def sample(record: Record, study: Study) -> list[tuple[RecordedBlock, Block]]:
    """Recorded blocks, each with the block that checks it. The synthesizers take turns."""
    rng, queues = random.Random(study.record.verify_seed), dict[str, list]()
    for entry in rng.sample(record.blocks, len(record.blocks)):
        if entry.has_rows and (block := _on_cpu(entry.block, rng)):
            queues.setdefault(block.synthesizer, []).append((entry, block))
    turns = chain.from_iterable(zip_longest(*queues.values()))
    return [pair for pair in turns if pair][: study.record.verify_blocks]
