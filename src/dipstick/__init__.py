"""Honest inference from differentially private synthetic data.

What this module exports is the library's public interface. Each name is imported on first use,
so that `import dipstick` needs nothing but the standard library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dipstick.checks.check import check
    from dipstick.experiment.measures import performance
    from dipstick.pooling.entrances import combine, pool, pool_means
    from dipstick.pooling.result import Pooled
    from dipstick.pooling.statistic import pool_statistic
    from dipstick.pooling.survival import pool_survival
    from dipstick.pooling.tables import describe, pool_crosstab
    from dipstick.releases.release import release

__version__ = "0.1.0"
__all__ = [
    "Pooled",
    "check",
    "combine",
    "describe",
    "performance",
    "pool",
    "pool_crosstab",
    "pool_means",
    "pool_statistic",
    "pool_survival",
    "release",
]

_HOMES = {
    "Pooled": "pooling.result",
    "check": "checks.check",
    "combine": "pooling.entrances",
    "describe": "pooling.tables",
    "performance": "experiment.measures",
    "pool": "pooling.entrances",
    "pool_crosstab": "pooling.tables",
    "pool_means": "pooling.entrances",
    "pool_statistic": "pooling.statistic",
    "pool_survival": "pooling.survival",
    "release": "releases.release",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dipstick' has no attribute {name!r}")
    return getattr(import_module(f"dipstick.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
