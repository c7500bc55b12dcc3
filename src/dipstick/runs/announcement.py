"""What a run says before it starts."""

from collections.abc import Mapping, Set

from dipstick.runs.jobs import Cost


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
