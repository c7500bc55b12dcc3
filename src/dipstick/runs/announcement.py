"""What a run says before it starts."""

from collections.abc import Collection, Set

from dipstick.papers.ganev.jobs import Fit
from dipstick.runs.config import Study
from dipstick.runs.schedule import Work, cost


def _duration(seconds: float) -> str:
    units = [("days", 86_400), ("hours", 3600), ("minutes", 60)]
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("seconds", 1))
    return f"{float(f'{seconds / length:.2g}'):,.{0 if seconds >= 10 * length else 1}f} {unit}"


def _line(target: str, fits: int, seconds: float, done: int, cores: int) -> str:
    kept = f"; {done:,} more are done, and stay unless their settings or code changed"
    return (
        f"  {target}: {fits:,} fits, roughly {_duration(seconds)} of one core, "
        f"or {_duration(seconds / cores)} on {cores}{kept if done else ''}"
    )


def announce(
    study: Study, work: dict[str, Work], finished: Set[str], fits: Collection[Fit], cores: int
) -> str:
    """The fits of each target, and their rough cost on the CPU.

    `finished` names the blocks and the image GANs that an earlier run left.
    """
    lines = [f"Preset {study.preset}. Fitting alone, on the CPU, without env builds and figures:"]
    for target, blocks in work.items():
        left = cost(block for block, _ in blocks if block.name not in finished)
        done, _ = cost(block for block, _ in blocks if block.name in finished)
        lines.append(_line(target, *left, done, cores))
    models = [fit for fit in fits if fit.name not in finished]
    seconds = sum(map(study.disparity.fit_seconds, models))
    lines.append(_line("disparity", len(models), seconds, len(fits) - len(models), cores))
    return "\n".join(lines)
