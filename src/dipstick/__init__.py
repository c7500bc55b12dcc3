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
    from dipstick.releases.release import release

__version__ = "0.1.0"
__all__ = ["Pooled", "check", "combine", "performance", "pool", "pool_means", "release"]

_HOMES = {
    "Pooled": "pooling.result",
    "check": "checks.check",
    "combine": "pooling.entrances",
    "performance": "experiment.measures",
    "pool": "pooling.entrances",
    "pool_means": "pooling.entrances",
    "release": "releases.release",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dipstick' has no attribute {name!r}")
    return getattr(import_module(f"dipstick.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
