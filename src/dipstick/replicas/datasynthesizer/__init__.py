"""DataSynthesizer 0.1.13 in correlated attribute mode (Ping, Stoyanovich and Howe, 2017)."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Engine, Plan, Skip, Synthesizer

BINS = 20
PARENTS = 2


@dataclass(frozen=True)
class DataSynthesizer(Synthesizer):
    name = "datasynthesizer"
    label = "DataSynthesizer"
    guarantee = (
        "Not the nominal one: the bins span the sample's exact minimum and maximum, categories "
        "are read from the data, and one-way tables spend the budget a second time."
    )
    engines: ClassVar = {
        "fast": Engine(f"{__name__}.fast", "core"),
        "library": Engine(f"{__name__}.library", "datasynthesizer"),
    }

    bounds: Literal["data", "public"] = "data"
    """Whether the bins span the sample's range, as in the paper, or the public bounds."""
    noise_factor: float = 1.0
    """Multiplies the noise, to make a deliberately wrong engine for the equivalence check."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.noise_factor < math.inf:
            raise ValueError("noise_factor must be zero or more")
        # Given bounds, the library still drops the top bins if they are empty.
        if self.engine == "library" and (self.bounds, self.noise_factor) != ("data", 1):
            raise ValueError("`bounds` and `noise_factor` can only change with `engine: fast`")

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if self.engine == "fast" and len(domain) > PARENTS + 1:
            return Skip(f"the fast engine takes at most {PARENTS + 1} columns; use the library's")
        return Plan(total, copies, seconds={"fast": 1e-7, "library": 1e-4}[self.engine] * rows)
