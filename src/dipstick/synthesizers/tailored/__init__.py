"""`tailored`: make synthetic rows agree with noisy sums, and measure how wrong they still are.

To first order, an estimate depends on a table through a sum over its rows. The sums that the
declared analyses need are measured, with many general ones, and a pool of synthetic rows is
weighted to match them. Its error elsewhere is measured too, and published in replicate weights.
docs/tailored.md gives the steps.
"""

from dataclasses import dataclass
from typing import ClassVar

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import (
    Domain,
    Engine,
    JointSynthesizer,
    Plan,
    Skip,
    unusable_budget,
)


@dataclass(frozen=True)
class Tailored(JointSynthesizer):
    name = "tailored"
    label = "Tailored"
    guarantee = (
        "(ε, δ)-differentially private for the weighted table and all copies together: every step "
        "is a Gaussian mechanism on a sum over rows or an exponential mechanism among such sums, "
        "and bounds, levels and formulas are public."
    )
    private = True
    composition = "gaussian"
    keeps_rules = True
    protects_people = True
    revision = 3
    engines: ClassVar = {"fast": Engine("dipstick.synthesizers.tailored.measure.steps", "core")}

    @property
    def weighs(self) -> bool:
        return True

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if skip := unusable_budget(total):
            return skip
        return Plan(total, copies, seconds=len(domain) * (0.05 + 2e-6 * rows))
