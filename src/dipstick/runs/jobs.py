"""What every study's training jobs have in common. Standard library only: every env reads one."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self


def tuples(value: Any) -> Any:
    return tuple(map(tuples, value)) if isinstance(value, list | tuple) else value


@dataclass(frozen=True)
class Job:
    """Its fields are all that its results depend on. It travels from the Snakefile as JSON."""

    revision: int = field(default=1, kw_only=True)
    """Its method's. The first goes unsaid, which leaves recorded digests as they are."""

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**{key: tuples(value) for key, value in json.loads(text).items()})

    def to_dict(self) -> dict[str, Any]:
        return {k: value for k, value in asdict(self).items() if (k, value) != ("revision", 1)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), sort_keys=True)


class Cost(NamedTuple):
    fits: int
    seconds: float
    """Roughly, on one core."""


def finished(folder: Path, suffix: str) -> set[str]:
    """The names of the jobs whose results lie in this folder. Each name has four parts."""
    paths = folder.glob(f"*/*/*/[!.]*{suffix}")
    return {path.relative_to(folder).with_suffix("").as_posix() for path in paths}
