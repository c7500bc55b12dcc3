"""Cutting a study into blocks, and saying what they will cost."""

import math
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import fields, replace
from pathlib import Path

from dipstick.papers.nombo_charest.designs import DESIGNS
from dipstick.runs.blocks import Block
from dipstick.runs.config import Arm, Study, method_settings
from dipstick.synthesizers.protocol import Plan
from dipstick.synthesizers.registry import METHODS

MOST_BLOCK_BYTES = 2e9
MOST_BLOCKS = 100_000
MOST_WRONG = 10  # replications; an engine that is far off needs few

Work = list[tuple[Block, int]]
"""Each block with its cell's replication count, which the last block may exceed."""


def _cells(study: Study, variant: str, name: str, arm: Arm, simulation: str) -> Iterator[Block]:
    """The first block of each cell, or of each group of cells that share their training."""
    inference, method = study.inference, METHODS[name]
    settings = method_settings(name, arm.settings | {"engine": arm.engine})
    if arm.engine == "fast" and "device" in {field.name for field in fields(method)}:
        settings.setdefault("device", study.device)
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
                rows=inference.rows,
                bounds=inference.bounds.get(simulation, {}),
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
            )


def _largest(cell: Block) -> int:
    """The most replications whose copies fit the scratch space of one job."""
    return max(1, int(MOST_BLOCK_BYTES / cell.bytes_per_replication))


def _cut(cell: Block, replications: int, finished: Set[str], held: int = 0) -> Work:
    """Cover a cell's replications so that raising their number never repeats work.

    The first `held` of them are in the record.
    """
    size = min(cell.size, _largest(cell))
    if cell.method.backend.snapshots:
        # Models that train as one stack share its arithmetic, so their blocks are fixed and whole.
        starts = range(0, replications, size)
        return [(replace(cell, first=first, size=size), replications) for first in starts]
    # Elsewhere a replication is the same in any block, so new blocks go on from finished ones.
    ranges = [name.removeprefix(cell.stem) for name in finished if name.startswith(cell.stem)]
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
    """The names of the blocks that an earlier run left in this folder."""
    paths = folder.glob("*/*/*/[!.]*.parquet")
    return {path.relative_to(folder).with_suffix("").as_posix() for path in paths}


def inference_work(
    study: Study, finished: Set[str], held: Callable[[Block], int] = lambda cell: 0
) -> Work:
    inference = study.inference
    simulations, synthesizers = inference.simulations or DESIGNS, inference.only or METHODS
    work: Work = []
    for variant, name, arm in inference.arms():
        for simulation in arm.simulations:
            if simulation not in simulations or name not in synthesizers:
                continue
            for cell in _cells(study, variant, name, arm, simulation):
                if cell.method.backend.snapshots and cell.size > _largest(cell):
                    raise ValueError(
                        f"{name}: a block of {cell.size} replications needs over 2 GB of scratch "
                        f"space; lower its `block` (on a GPU, `gpu_block`) to {_largest(cell)}"
                    )
                replications = arm.replications or inference.replications
                work += _cut(cell, replications, finished, held(cell))
                if len(work) > MOST_BLOCKS:
                    raise ValueError(f"over {MOST_BLOCKS:,} blocks; raise `block`, or ask for less")
    if not work:
        raise ValueError("inference: `only` and `simulations` leave no synthesizer to run")
    return work


def equivalence_work(study: Study, finished: Set[str]) -> Work:
    """The library, the fast engine and a wrong one, all on one original so that only they vary."""
    work: Work = []
    for name, comparison in study.equivalence.synthesizers.items():
        usual = study.inference.synthesizers.get(name, Arm())
        size = comparison.replications
        for role, engine, settings, replications, block in (
            ("library", "library", {}, size, 2),
            ("fast", "fast", {}, 2 * size, usual.block),
            ("wrong", "fast", comparison.wrong, min(max(1, size // 2), MOST_WRONG), usual.block),
        ):
            arm = Arm.model_validate(
                {
                    "engine": engine,
                    "settings": settings,
                    "epsilons": study.equivalence.epsilon,
                    "copies": study.inference.copies[0],
                    "block": min(block, replications),
                    "gpu_block": min(usual.gpu_block, replications),
                }
            )
            (cell,) = _cells(study, f"equivalence_{role}", name, arm, comparison.simulation)
            work += _cut(replace(cell, one_original=True), replications, finished)
    return work


def cost(blocks: Iterable[Block]) -> tuple[int, float]:
    """The number of fits, and roughly their seconds on one core."""
    fits, seconds = 0, 0.0
    for block in blocks:
        plans = [plan for plan in block.plans() if isinstance(plan, Plan)]
        tables = block.size * block.fits_per_replication
        fits += tables * len(plans)
        seconds += tables * max((plan.seconds for plan in plans), default=0)
    return fits, seconds
