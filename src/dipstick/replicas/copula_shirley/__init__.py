"""COPULA-SHIRLEY (Gambs et al., 2021): a vine copula on noisy margins."""

import math
from dataclasses import dataclass
from typing import ClassVar

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Engine, Plan, Skip, Synthesizer


@dataclass(frozen=True)
class CopulaShirley(Synthesizer):
    name = "copula_shirley"
    label = "COPULA-SHIRLEY"
    guarantee = (
        "None: the vine is fitted to real rows without noise, continuous outputs are verbatim "
        "values from the data, and every column spends the whole budget."
    )
    engines: ClassVar = {
        "fast": Engine(f"{__name__}.fast", "vine"),
        "library": Engine(f"{__name__}.library", "vine"),
    }

    noise_factor: float = 1.0
    """Multiplies the noise, to make a deliberately wrong engine for the equivalence check."""
    tawn: bool = True
    """Whether the Tawn copula is a candidate. The vine library gained it after the paper's time."""
    old_bb7: bool = False
    """Whether the BB7 copula has the fault that it had in the vine library of the paper's time."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.noise_factor < math.inf:
            raise ValueError("noise_factor must be zero or more")
        if self.old_bb7 and self.engine != "fast":
            raise ValueError("old_bb7 needs the fast engine")

    @property
    def backend(self) -> Engine:
        return Engine(f"{__name__}.old_bb7", "vine-2023") if self.old_bb7 else super().backend

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if self.engine == "fast" and len(domain) != 3:
            return Skip("the fast engine takes exactly 3 columns; use the library's")
        each = 5e-5 if self.old_bb7 else {"fast": 4e-6, "library": 3e-4}[self.engine]
        return Plan(total, copies, seconds=each * rows)
