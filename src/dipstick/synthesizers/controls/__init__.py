"""Two methods without privacy whose intervals must cover, or else the harness is wrong."""

from dataclasses import dataclass
from typing import ClassVar

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Engine, Plan, Skip, Synthesizer


@dataclass(frozen=True)
class Original(Synthesizer):
    name = "original"
    label = "Original data"
    guarantee = "None: this control is the original sample itself."
    takes_missing = True
    composition = "none"
    engines: ClassVar = {"fast": Engine(f"{__name__}.original", "core")}

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        return Plan(total, copies, seconds=0)


@dataclass(frozen=True)
class Parametric(Synthesizer):
    name = "parametric"
    label = "Parametric, no privacy"
    guarantee = "None: this control draws from a model fitted to the original without noise."
    composition = "none"
    engines: ClassVar = {"fast": Engine(f"{__name__}.parametric", "core")}

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        return Plan(total, copies, seconds=2e-7 * rows)
