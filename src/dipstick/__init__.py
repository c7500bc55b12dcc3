"""Honest inference from differentially private synthetic data.

What this module exports is the library's public interface. Each name is imported on first use,
so that `import dipstick` needs nothing but the standard library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dipstick.checks.check import check as check
    from dipstick.experiment.measures import performance as performance
    from dipstick.pooling.means import pool_means as pool_means
    from dipstick.pooling.regression import combine as combine
    from dipstick.pooling.regression import pool as pool
    from dipstick.pooling.result import Pooled as Pooled
    from dipstick.pooling.statistic import pool_statistic as pool_statistic
    from dipstick.pooling.survival import pool_survival as pool_survival
    from dipstick.pooling.tables import describe as describe
    from dipstick.pooling.tables import pool_crosstab as pool_crosstab
    from dipstick.releases.release import release as release

__version__ = "0.1.0"

_HOMES = {
    "Pooled": "pooling.result",
    "check": "checks.check",
    "combine": "pooling.regression",
    "describe": "pooling.tables",
    "performance": "experiment.measures",
    "pool": "pooling.regression",
    "pool_crosstab": "pooling.tables",
    "pool_means": "pooling.means",
    "pool_statistic": "pooling.statistic",
    "pool_survival": "pooling.survival",
    "release": "releases.release",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dipstick' has no attribute {name!r}")
    return getattr(import_module(f"dipstick.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
