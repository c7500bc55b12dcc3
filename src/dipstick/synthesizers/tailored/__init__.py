"""`tailored`: measure what the declared analyses need, and make synthetic rows agree with it.

To first order, an estimate depends on a table through the sum of its rows' scores. One noisy sum,
taken near the answer, gives it with a Gaussian error of mean zero, which the combining rule T_p
can count. A model of the whole table only proposes rows and chooses where the scores are taken, so
its misfit, which all copies share, is of second order. docs/tailored.md gives the steps.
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
        "(ε, δ)-differentially private for all copies together: every step is a Gaussian mechanism "
        "on a sum over rows, and bounds, levels and formulas are public."
    )
    private = True
    composition = "gaussian"
    keeps_rules = True
    engines: ClassVar = {"fast": Engine("dipstick.synthesizers.tailored.measure.steps", "core")}

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if skip := unusable_budget(total):
            return skip
        return Plan(total, copies, seconds=len(domain) * (0.05 + 2e-6 * rows))
