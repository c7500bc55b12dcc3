"""Anyone's synthesizer, written as one function, behind the protocol.

    def synthesize(table, schema, *, epsilon, delta, rows, seed) -> DataFrame

That contract is public. It makes one copy with one copy's budget. A function that takes `analyses`
gets the declared ones, and one that takes `copies` gets the whole budget and returns all of them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from dipstick.formulas.analysis import RULES
from dipstick.privacy.budget import Budget, zcdp_epsilon, zcdp_rho
from dipstick.synthesizers.protocol import Domain, Engine, JointSynthesizer, Plan, Skip

COMPOSITIONS = ("basic", "zcdp")
KEYWORDS, OFFERED = ("epsilon", "delta", "rows", "seed"), ("analyses", "copies")


@dataclass(frozen=True, kw_only=True)
class Outside(JointSynthesizer):
    name = "outside"
    label = "Your own function"
    guarantee = "None that dipstick vouches for: the guarantee is the function's own."
    engines: ClassVar = {"fast": Engine(f"{__name__}.engine", "core")}

    function: str | Callable[..., Any]
    """The function, "file.py:name" or "package.module:name"."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """More keyword arguments."""
    composition: str = "basic"  # type: ignore[misc]
    rule: str = "tp"
    """The combining rule that its copies call for."""
    python: str | None = None
    """An interpreter to call the file's function in. It needs only NumPy and pandas."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            path, _, name = str(self.function).rpartition(":")
            if not (path and name.isidentifier()):
                raise ValueError(
                    f"A synthesizer is written FILE.py:FUNCTION, such as mine.py:synthesize, "
                    f"not {self.function!r}."
                )
        for key, choices in (("composition", COMPOSITIONS), ("rule", RULES)):
            if getattr(self, key) not in choices:
                listed = ", ".join(choices)
                raise ValueError(f"There is no {key} {getattr(self, key)!r}. Choose from {listed}.")
        if taken := self.settings.keys() & {"table", "schema", *KEYWORDS, *OFFERED}:
            raise ValueError(f"dipstick passes {min(taken)!r} itself, so it cannot be a setting.")

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if self.composition == "zcdp" and not total.delta:
            return Skip("zCDP gives no guarantee at δ = 0")
        return Plan(total, copies, seconds=float(copies))

    def share(self, plan: Plan) -> Budget:
        """One copy's budget."""
        if self.composition == "basic":
            return plan.share
        delta = plan.total.delta
        return Budget(zcdp_epsilon(zcdp_rho(plan.total) / plan.copies, delta), delta)
