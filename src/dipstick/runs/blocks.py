"""The unit of work: one synthesizer on a run of replications of one simulation.

Standard library only, because every env reads a block.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from dipstick.papers.nombo_charest.designs import DESIGNS
from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Plan, Skip, Synthesizer
from dipstick.synthesizers.registry import METHODS

ORIGINALS_PER_FILE = 50


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value


@dataclass(frozen=True)
class Block:
    """Everything that a block's results depend on, and nothing else."""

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

    @classmethod
    def from_json(cls, text: str) -> "Block":
        return cls(**{key: _tuples(value) for key, value in json.loads(text).items()})

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @cached_property
    def method(self) -> Synthesizer:
        settings = {key: _tuples(value) for key, value in self.settings.items()}
        return METHODS[self.synthesizer](**settings)

    @property
    def domain(self) -> Domain:
        return tuple(
            replace(column, lower=limits[0], upper=limits[1])
            if (limits := self.bounds.get(column.name))
            else column
            for column in DESIGNS[self.simulation].domain
        )

    @cached_property
    def stem(self) -> str:
        """The start of the name, which all blocks of a cell share.

        It ends in a digest of the settings, so a file made with others can never be taken for it.
        """
        digest = hashlib.sha256(replace(self, first=0, size=0).to_json().encode()).hexdigest()
        budget = "all" if self.method.backend.snapshots else f"{self.epsilons[0]:.15g}"
        folder = f"{self.simulation}/{self.synthesizer}/{self.variant}"
        return f"{folder}/{self.method.engine}_m{self.m}_eps{budget}_{digest[:8]}_"

    @property
    def name(self) -> str:
        """The path of the block's files, without folder or suffix."""
        return f"{self.stem}{self.first}-{self.replications[-1]}"

    @property
    def replications(self) -> range:
        return range(self.first, self.first + self.size)

    @property
    def bytes_per_replication(self) -> int:
        """The scratch space that its float32 copies take."""
        return 4 * len(self.epsilons) * self.m * self.rows * len(DESIGNS[self.simulation].domain)

    @property
    def originals(self) -> list[tuple[int, int]]:
        """For each replication, the file that holds its original and its place there."""
        numbers = [0] * self.size if self.one_original else self.replications
        return [divmod(number, ORIGINALS_PER_FILE) for number in numbers]

    @property
    def fits_per_replication(self) -> int:
        return 1 if self.one_fit else self.m

    def plans(self) -> list[Plan | Skip]:
        """One for each ε."""
        totals = [Budget(epsilon, self.m * self.delta_per_copy) for epsilon in self.epsilons]
        method, domain = self.method, self.domain
        return [
            method.plan(domain, self.rows, total, self.fits_per_replication) for total in totals
        ]
