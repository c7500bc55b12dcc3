"""smartnoise-synth's MST (McKenna, Miklau and Sheldon, 2021), for comparison only."""

from dataclasses import dataclass
from typing import ClassVar

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Engine, Plan, Skip, Synthesizer


@dataclass(frozen=True)
class MST(Synthesizer):
    name = "mst"
    label = "MST"
    guarantee = (
        "The nominal one only if the row count is public: the library fits its model to the exact "
        "count, although its noise is scaled for adding or removing a row."
    )
    engines: ClassVar = {"library": Engine(f"{__name__}.library", "smartnoise")}

    engine: str = "library"
    bins: int = 20
    """Equal bins between a numeric column's public bounds."""

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if len(domain) < 2:
            return Skip("MST needs at least two columns")
        return Plan(total, copies, seconds=8)
