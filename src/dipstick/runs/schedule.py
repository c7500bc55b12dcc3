"""Cutting a study into blocks, and saying before a run what they will cost."""

import math
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import fields, replace
from pathlib import Path

from dipstick.experiment.scenario import Scenario
from dipstick.runs.blocks import Block
from dipstick.runs.config import Study
from dipstick.runs.config.arms import Arm
from dipstick.runs.jobs import Cost, finished
from dipstick.runs.methods import METHODS
from dipstick.runs.sources import code_digest
from dipstick.synthesizers.outside import Outside

MOST_BLOCK_BYTES = 2e9
WEIGHTED_ROWS = 80_000  # at most; each has its values, and weights of 328 bytes
MOST_BLOCKS = 100_000
MOST_WRONG = 10  # replications; an engine that is far off needs few

Work = list[tuple[Block, int]]
"""Each block with its cell's replication count, which the last block may exceed."""


def _cells(study: Study, variant: str, name: str, arm: Arm, simulation: str) -> Iterator[Block]:
    """The first block of each cell, or of each group of cells that share their training."""
    inference, method = study.inference, Outside if arm.function else METHODS[name]
    own = inference.scenarios.get(simulation)
    settings = arm.settings_in(name, simulation, inference.known)
    if arm.engine == "fast" and "device" in {field.name for field in fields(method)}:
        settings.setdefault("device", study.device)
    code = code_digest(arm.function, arm.env) if arm.function else ""
    bounds = inference.bounds.get(simulation, {}) | (arm.bounds or {}).get(simulation, {})
    cap = arm.epsilon_cap or math.inf
    epsilons = sorted({min(epsilon, cap) for epsilon in arm.epsilons or inference.epsilons})
    if method.composition == "none":
        epsilons = [math.inf]
    groups = [epsilons] if method.engines[arm.engine].snapshots else [[e] for e in epsilons]
    for m in [1] if name == "original" else arm.copies or inference.copies:
        for group in groups:
            yield Block(
                seed=study.seed,
                simulation=simulation,
                rows=(own and own.rows) or inference.rows,
                bounds=bounds,
                synthesizer=name,
                variant=variant,
                settings=settings,
                epsilons=tuple(group),
                delta_per_copy=inference.delta_per_copy,
                m=m,
                first=0,
                size=arm.gpu_block if settings.get("device") == "cuda" else arm.block,
                frozen_seeds=arm.frozen_seeds,
                one_fit=arm.one_fit,
                table=own.digest if own else "",
                function=arm.function or "",
                code=code,
                composition=(arm.composition or "basic") if arm.function else "",
                battery=str(own.battery) if own and own.battery else "",
                score=arm.score or "",
                revision=method.revision,
            )


def _largest(cell: Block, scenario: Scenario) -> int:
    """The most replications whose copies fit the scratch space of one job."""
    each = len(cell.epsilons) * cell.m * cell.rows * len(scenario.domain) * cell.value_bytes
    each += cell.weighted * WEIGHTED_ROWS * (8 * len(scenario.domain) + 328)
    return max(1, int(MOST_BLOCK_BYTES / each))


def _cut(cell: Block, scenario: Scenario, replications: int, done: Set[str], held: int = 0) -> Work:
    """Cover a cell's replications so that raising their number never repeats work.

    The first `held` of them are in the record.
    """
    size = min(cell.size, _largest(cell, scenario))
    if cell.method.backend.snapshots:
        # Models that train as one stack share its arithmetic, so their blocks are fixed and whole.
        starts = range(0, replications, size)
        return [(replace(cell, first=first, size=size), replications) for first in starts]
    # Elsewhere a replication is the same in any block, so new blocks go on from finished ones.
    ranges = [name.removeprefix(cell.stem) for name in done if name.startswith(cell.stem)]
    ends = dict(
        sorted((int(first), int(last) + 1) for first, last in (r.split("-") for r in ranges))
    )
    if held > ends.get(0, 0):
        ends[0] = held
    work, first = [], 0
    while first < replications:
        end = ends.get(first, min(first + size, replications))
        work.append((replace(cell, first=first, size=end - first), replications))
        first = end
    return work


def finished_blocks(folder: Path) -> set[str]:
    return finished(folder, ".parquet")


def _check(cell: Block, scenario: Scenario) -> None:
    if cell.one_fit and cell.method.joint:
        raise ValueError(f"{cell.synthesizer}: `one_fit` does not apply on {cell.simulation}")
    if cell.method.backend.snapshots and cell.size > (most := _largest(cell, scenario)):
        raise ValueError(
            f"{cell.synthesizer}: a block of {cell.size} replications needs over 2 GB of scratch "
            f"space; lower its `block` (on a GPU, `gpu_block`) to {most}"
        )


def inference_work(
    study: Study, done: Set[str], held: Callable[[Block], int] = lambda cell: 0
) -> Work:
    """`done` names the blocks that an earlier run left."""
    inference = study.inference
    work: Work = []
    for variant, name, arm in inference.arms():
        for simulation in inference.simulations_of(variant, name, arm):
            if simulation not in (inference.simulations or inference.known):
                continue
            if inference.only and name not in inference.only:
                continue
            scenario = inference.known[simulation]
            for cell in _cells(study, variant, name, arm, simulation):
                _check(cell, scenario)
                wanted = max(arm.replications_at(e, inference.replications) for e in cell.epsilons)
                work += _cut(cell, scenario, wanted, done, held(cell))
                if len(work) > MOST_BLOCKS:
                    raise ValueError(f"over {MOST_BLOCKS:,} blocks; raise `block`, or ask for less")
    if not work:
        raise ValueError("inference: `only` and `simulations` leave no synthesizer to run")
    return work


def equivalence_work(study: Study, done: Set[str]) -> Work:
    """The library, the fast engine and a wrong one, all on one original so that only they vary."""
    work: Work = []
    shared = {"epsilons": study.equivalence.epsilon, "copies": study.inference.copies[0]}
    for name, trial in study.equivalence.synthesizers.items():
        usual = study.inference.synthesizers.get(name, Arm())
        size = trial.replications
        for role, engine, settings, count, block in (
            ("library", "library", {}, size, 2),
            ("fast", "fast", {}, 2 * size, usual.block),
            ("wrong", "fast", trial.wrong, min(max(1, size // 2), MOST_WRONG), usual.block),
        ):
            sizes = {"block": min(block, count), "gpu_block": min(usual.gpu_block, count)}
            arm = Arm.model_validate({"engine": engine, "settings": settings} | shared | sizes)
            (cell,) = _cells(study, f"equivalence_{role}", name, arm, trial.simulation)
            scenario = study.inference.known[trial.simulation]
            work += _cut(replace(cell, one_original=True), scenario, count, done)
    return work


def _duration(seconds: float) -> str:
    units = [("days", 86_400), ("hours", 3600), ("minutes", 60)]
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("seconds", 1))
    return f"{float(f'{seconds / length:.2g}'):,.{0 if seconds >= 10 * length else 1}f} {unit}"


def announce(
    preset: str, targets: Mapping[str, Mapping[str, Cost]], finished: Set[str], cores: int
) -> str:
    """The fits of each target's jobs, and their rough cost. `finished` names those done before."""
    lines = [f"Preset {preset}. Fitting alone, on the CPU, without env builds and figures:"]
    for target, jobs in targets.items():
        left = [cost for name, cost in jobs.items() if name not in finished]
        fits, seconds = sum(cost.fits for cost in left), sum(cost.seconds for cost in left)
        done = sum(cost.fits for cost in jobs.values()) - fits
        kept = f"; {done:,} more are done, and stay unless their settings or code changed"
        lines.append(
            f"  {target}: {fits:,} fits, roughly {_duration(seconds)} of one core, "
            f"or {_duration(seconds / cores)} on {cores}{kept if done else ''}"
        )
    return "\n".join(lines)
