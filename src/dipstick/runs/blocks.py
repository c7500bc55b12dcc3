"""The unit of work: one synthesizer on a run of replications of one scenario.

Standard library only, because every env reads a block.
"""

import hashlib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

from dipstick.experiment.scenario import Scenario
from dipstick.privacy.budget import Budget
from dipstick.releases import Released
from dipstick.runs.jobs import Cost, Job, tuples
from dipstick.runs.methods import METHODS
from dipstick.synthesizers.outside import Outside
from dipstick.synthesizers.protocol import Domain, GaussianSynthesizer, Plan, Skip, Synthesizer

ORIGINALS_PER_FILE = 50


class Cell(NamedTuple):
    """The replications that are summarised together."""

    simulation: str
    synthesizer: str
    variant: str
    epsilon: float
    m: int


CELL = list(Cell._fields)


@dataclass(frozen=True)
class Block(Job):
    seed: int
    simulation: str
    rows: int
    bounds: dict[str, tuple[float, float]]
    synthesizer: str
    variant: str
    settings: dict[str, Any]
    epsilons: tuple[float, ...]
    delta_per_copy: float
    m: int
    first: int
    size: int
    frozen_seeds: bool = False
    one_fit: bool = False
    one_original: bool = False
    table: str = ""
    """For a user's table, a digest of its contents, its schema and its analyses."""
    function: str = ""
    """For a user's synthesizer, "file.py:name"."""
    code: str = ""
    """A digest of that function's files."""
    composition: str = ""
    battery: str = ""
    """The table's key of that name, if it has a battery. The copies do not depend on it."""
    score: str = ""

    def to_dict(self) -> dict[str, Any]:
        """Without the empty fields, which leave the digests of recorded blocks as they are."""
        empty = [field.name for field in fields(self) if getattr(self, field.name) == ""]
        return {key: value for key, value in super().to_dict().items() if key not in empty}

    @cached_property
    def method(self) -> Synthesizer:
        if self.function:
            return Outside(
                function=self.function, settings=self.settings, composition=self.composition
            )
        method = METHODS[self.synthesizer](**{k: tuples(v) for k, v in self.settings.items()})
        # A real schema has whole numbers and missing values, which a release codes for these.
        coded = self.table and isinstance(method, GaussianSynthesizer)
        return Released(method=method.name) if coded else method

    @property
    def engine(self) -> str:
        return "function" if self.function else self.method.engine

    @property
    def weighted(self) -> bool:
        """Whether a weighted table is scored. The papers' simulations judge the combining rules."""
        return bool(self.table) and self.method.weighs

    @property
    def device(self) -> str:
        return "cuda" if self.settings.get("device") == "cuda" else "cpu"

    @property
    def cells(self) -> list[Cell]:
        arm = self.simulation, self.synthesizer, self.variant
        return [Cell(*arm, epsilon, self.m) for epsilon in self.epsilons]

    @cached_property
    def stem(self) -> str:
        """The start of the name, which all blocks of a cell share.

        It ends in a digest of the settings, so a file made with others can never be taken for it.
        """
        digest = hashlib.sha256(replace(self, first=0, size=0).to_json().encode()).hexdigest()
        budget = "all" if self.method.backend.snapshots else f"{self.epsilons[0]:.15g}"
        folder = f"{self.simulation}/{self.synthesizer}/{self.variant}"
        return f"{folder}/{self.engine}_m{self.m}_eps{budget}_{digest[:8]}_"

    @property
    def name(self) -> str:
        """The path of the block's files, without folder or suffix."""
        return f"{self.stem}{self.first}-{self.replications[-1]}"

    @property
    def replications(self) -> range:
        return range(self.first, self.first + self.size)

    @property
    def originals(self) -> list[int]:
        """The number of each replication's original."""
        return [0] * self.size if self.one_original else list(self.replications)

    @property
    def value_bytes(self) -> int:
        """Rows rest on disk as float32, but a user's values may need more digits."""
        return 8 if self.table else 4

    def domain(self, scenario: Scenario) -> Domain:
        return tuple(
            replace(column, lower=limits[0], upper=limits[1])
            if (limits := self.bounds.get(column.name))
            else column
            for column in scenario.domain
        )

    def plans(self, scenario: Scenario, method: Synthesizer | None = None) -> list[Plan | Skip]:
        """One for each ε, by the block's method, or by that method once it has been told more."""
        totals = [Budget(epsilon, self.m * self.delta_per_copy) for epsilon in self.epsilons]
        domain, copies = self.domain(scenario), 1 if self.one_fit else self.m
        return [(method or self.method).plan(domain, self.rows, total, copies) for total in totals]

    def cost(self, scenario: Scenario) -> Cost:
        plans = [plan for plan in self.plans(scenario) if isinstance(plan, Plan)]
        tables = self.size * (1 if self.one_fit or self.method.joint else self.m)
        return Cost(tables * len(plans), tables * max((plan.seconds for plan in plans), default=0))
