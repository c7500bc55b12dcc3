"""The registry of models. A family is one module here, and its name in FAMILIES.

The modules load on first use, so that the config and the flags can list the names without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dipstick.models.base import Model

FAMILIES = (
    "gaussian",
    "binomial",
    "poisson",
    "negative_binomial",
    "cox",
    "quantile",
    "multinomial",
    "ordinal",
)


def check_family(family: str) -> None:
    if family not in FAMILIES:
        raise ValueError(f"There is no family {family!r}. Choose from {', '.join(FAMILIES)}.")


def model_for(family: str, **settings: float) -> "Model":
    """The module's class has the family's name, in the style of a class."""
    check_family(family)
    module = import_module(f"{__name__}.{family}")
    return getattr(module, family.title().replace("_", ""))(**settings)
