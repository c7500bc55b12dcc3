"""`mixture`: labelled images as a few normal distributions a class, in their smoothest cosines."""

from dataclasses import dataclass
from typing import ClassVar

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Engine, Plan, Skip, Synthesizer


@dataclass(frozen=True)
class Mixture(Synthesizer):
    name = "mixture"
    label = "Mixture"
    guarantee = (
        "(ε, δ)-DP for adding or removing a row, with the number of rows public: Gaussian noise on "
        "counts, means and covariances, which spends the whole budget."
    )
    private = True
    takes_images = True
    engines: ClassVar = {"fast": Engine(f"{__name__}.measure", "core")}

    height: int = 28
    """Of an image, in pixels."""

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        return Plan(total, copies, seconds=1e-7 * rows * len(domain), steps=1)
