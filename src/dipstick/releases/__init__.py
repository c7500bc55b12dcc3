"""A whole release, with its census and its coding of the schema, behind the protocol.

Importing this needs only the standard library, so that a study can plan with it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import (
    Domain,
    Engine,
    Failure,
    Fits,
    JointSynthesizer,
    Made,
    Plan,
    Skip,
)

if TYPE_CHECKING:
    import numpy as np

    from dipstick.privacy.noise import Noise
    from dipstick.releases.request import Request


@dataclass(frozen=True, kw_only=True)
class Released(JointSynthesizer):
    """What `dipstick release --method` does without `--rows`, so its copies have a noisy size."""

    name = "released"
    label = "A release"
    guarantee = "That of its method, for adding or removing a row."
    private = True
    protects_people = True  # or else its request is refused
    composition = "gaussian"
    engines: ClassVar = {"fast": Engine("dipstick.releases.synthesis", "core")}

    method: str

    @property
    def weighs(self) -> bool:
        return self.method == "tailored"

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        try:
            if self.schema is not None:  # A study is planned before it is told.
                self.request(total, copies)
        except ValueError as error:
            return Skip(str(error))
        return Plan(total, copies, seconds=5e-7 * rows * len(domain) * copies)

    def request(self, total: Budget, copies: int) -> Request:
        from dipstick.releases.request import Request

        assert self.schema is not None, "the method has not been told the schema"
        return Request(self.schema, total, copies, self.method, self.analyses)

    def fit(
        self,
        tables: Sequence[np.ndarray],
        domain: Domain,
        plans: Sequence[Plan],
        noise: Sequence[Noise],
    ) -> Fits:
        from dipstick.releases.request import Infeasible
        from dipstick.releases.synthesis import synthesise

        (plan,) = plans
        request = self.request(plan.total, plan.copies)
        for position, (table, source) in enumerate(zip(tables, noise, strict=True)):
            try:
                contents, copies = synthesise(table, request, source)
                # Beside a weighted table, the copies may never be asked for.
                waiting = copies(source.rng)
                made = Made(waiting if self.weighs else list(waiting), contents.weighted)
            except ValueError as error:
                yield position, plan, Failure(str(error), skipped=isinstance(error, Infeasible))
            else:
                yield position, plan, made
