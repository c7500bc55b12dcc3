"""Turn a block's originals into copies.

Imports NumPy and the block's engine alone, so the same code runs in every synthesizer's env.
"""

import json
import shutil
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dipstick.experiment.copies import Gap, Outcome, Place, synthesize
from dipstick.experiment.scenario import Scenario
from dipstick.files import atomic, write_text
from dipstick.runs.blocks import Block
from dipstick.runs.machine import clock
from dipstick.runs.originals import read_originals
from dipstick.seeds import stream
from dipstick.synthesizers.outside import Outside
from dipstick.synthesizers.protocol import GaussianSynthesizer, Plan, Skip, Synthesizer, Weighted


def _stream(block: Block, position: int, copy: int, *purpose: str | float) -> np.random.Generator:
    replication = "frozen" if block.frozen_seeds else block.replications[position]
    arm = (block.simulation, block.synthesizer, block.variant, block.m)
    return stream(block.seed, *arm, replication, copy, *purpose)


def _method(block: Block, scenario: Scenario) -> Synthesizer:
    method = block.method
    if isinstance(method, Outside):
        # The Python of the job's env, in a child process, so that a crash is a counted failure.
        method = replace(method, python=shutil.which("python"))
    # These learn of analyses through their settings, as they did for the recorded cells.
    return method if isinstance(method, GaussianSynthesizer) else scenario.tell(method)


def _plans(block: Block, scenario: Scenario, method: Synthesizer) -> list[Plan | Skip]:
    if block.table and not method.takes_missing:
        # Judged on the population: to skip single originals would select the complete ones.
        holes = np.isnan(scenario.population.array).any(axis=0)  # type: ignore[union-attr]
        if names := [c.name for c, hole in zip(scenario.domain, holes, strict=True) if hole]:
            reason = f"it cannot take missing values, and the table has some in {names[0]!r}"
            return [Skip(reason)] * len(block.epsilons)
    return block.plans(scenario, method)


def synthesize_block(
    block: Block, scenario: Scenario, folder: Path, copies_file: Path, notes_file: Path
) -> None:
    """Write the copies' rows end to end, and notes on where each copy lies or why there is none."""
    started = clock(block.device)
    scenario = replace(scenario, domain=block.domain(scenario))
    method, originals = _method(block, scenario), read_originals(block, scenario, folder)
    plans, streams = _plans(block, scenario, method), partial(_stream, block)
    made: list[tuple[Place, Any]] = []
    with (
        atomic(copies_file) as scratch,
        scratch.open("wb") as file,
        warnings.catch_warnings(record=bool(block.function)) as caught,
    ):
        asked = scenario.domain, originals, plans, block.m, streams, block.weighted
        for place, copy in synthesize(method, *asked, alone=block.score == "weighted"):
            if isinstance(copy, Gap):
                made.append((place, copy._asdict()))
            elif isinstance(copy, Weighted):
                facts = {"scale": copy.scale, "maybe_empty": copy.maybe_empty}
                made.append((place, {"offset": file.tell(), **facts}))
                # Single precision has as many digits as a release's file.
                for part in copy.values, copy.weights, copy.replicates.astype(np.float32):
                    np.save(file, part)
            else:
                made.append((place, {"offset": file.tell(), "count": copy.size}))
                file.write(np.ascontiguousarray(copy, f"f{block.value_bytes}").data)
    said = " ".join(sorted({str(warning.message) for warning in caught or ()}))
    notes = {"seconds": clock(block.device) - started, "warning": said, "copies": sorted(made)}
    write_text(notes_file, json.dumps(notes))


def read_copies(
    block: Block, columns: int, copies_file: Path, notes: dict[str, Any]
) -> Iterator[tuple[Place, Outcome]]:
    for place, note in notes["copies"]:
        if "status" in note:
            yield Place(*place), Gap(**note)
        elif "scale" in note:
            with copies_file.open("rb") as file:
                file.seek(note["offset"])
                values, weights, replicates = (np.load(file).astype(float) for _ in range(3))
            facts = note["scale"], note["maybe_empty"]
            yield Place(*place), Weighted(values, weights, replicates, *facts)
        else:
            values = np.fromfile(copies_file, f"f{block.value_bytes}", **note)
            yield Place(*place), values.reshape(-1, columns)
