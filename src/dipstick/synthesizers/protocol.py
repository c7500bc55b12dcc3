"""What every synthesizer looks like to the studies and the command line. Private: it may change.

A method is a subpackage. Its `__init__` declares settings, guarantee and plan with the standard
library alone, because Snakemake reads it before any env exists. Each engine is a module beside it
with one function, `fit(method, tables, domain, plans, noise)`, imported only to train.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import cycle, product
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from dipstick.privacy.budget import Budget

if TYPE_CHECKING:
    import numpy as np

    from dipstick.formulas.analysis import Analysis
    from dipstick.privacy.noise import Noise
    from dipstick.schemas.schema import Schema


@dataclass(frozen=True)
class Column:
    """What is public about a column: its bounds and, if categorical, its number of levels."""

    name: str
    lower: float
    upper: float
    levels: int = 0
    missing: bool = False
    """Whether a value may be missing, which a table shows as NaN."""
    identifies: bool = False
    """Whether it says whose row this is, in a table where a person can have several."""

    @classmethod
    def categorical(cls, name: str, levels: int) -> Column:
        """A column coded 0, 1, …, levels − 1."""
        return cls(name, 0, levels - 1, levels)


Domain = tuple[Column, ...]


def domain_of(schema: Schema) -> Domain:
    return tuple(
        Column(
            each.name,
            *each.bounds,
            len(each.levels),
            not each.constraints.required,
            each.name == schema.identifier,
        )
        for each in schema.fields
    )


@dataclass(frozen=True)
class Plan:
    """How one of `copies` copies will be made within a total budget."""

    total: Budget
    copies: int
    seconds: float
    """Rough cost of the fit on one core."""
    steps: int = 0
    """Length of training, in the method's own unit."""

    @property
    def share(self) -> Budget:
        """One copy's budget under basic composition."""
        return self.total.split(self.copies)


@dataclass(frozen=True)
class Skip:
    """A budget or a table that the method cannot take."""

    reason: str


@dataclass(frozen=True)
class Failure:
    """A fit that gave no model."""

    reason: str
    skipped: bool = False
    """Whether it was never attempted, since a first look showed the table to be beyond it."""


class Sampler(Protocol):
    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """Draw a (rows, columns) array, with categories as their codes."""


@dataclass(frozen=True)
class Weighted:
    """One synthetic table whose weights carry the whole variance of any estimate.

    An estimate θ has the variance scale·Σ(θᵣ − θ)², where θᵣ uses replicate r's weights.
    """

    values: np.ndarray
    """Rows × columns, coded as in a copy."""
    weights: np.ndarray
    """Positive, and summing to the noisy number of rows."""
    replicates: np.ndarray
    """Rows × replicates, all positive."""
    scale: float
    maybe_empty: Mapping[str, tuple[Any, ...]]
    """For each column that has any, the levels whose count the noise cannot tell from zero."""

    def drawn(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """Rows in proportion to their weights, drawn systematically so as to add little noise."""
        import numpy as np  # which planning a study must do without

        ends = np.floor(rows * self.weights.cumsum() / self.weights.sum() + rng.random())
        return self.values.repeat(np.diff(ends, prepend=0).astype(int), axis=0)


class Made:
    """The model of a joint fit that has made its copies already, and hands them out in turn."""

    def __init__(self, copies: Iterable[np.ndarray], weighted: Weighted | None = None) -> None:
        self._copies, self.weighted = cycle(copies), weighted

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return next(self._copies)


Fits = Iterator[tuple[int, Plan, Sampler | Failure]]
"""A table's position, a plan and their model. Sample it before taking the next: it may be a view
of weights that training goes on to change."""


def each_table(fit_one: Callable[..., Sampler | Failure]) -> Callable[..., Fits]:
    """An engine's `fit`, from a function of (method, table, domain, a copy's budget, noise)."""

    def fit(method: Any, tables: Any, domain: Domain, plans: Any, noise: Any) -> Fits:
        for (position, table), plan in product(enumerate(tables), plans):
            yield position, plan, fit_one(method, table, domain, plan.share, noise[position])

    return fit


@dataclass(frozen=True)
class Engine:
    """An implementation: the module that holds its `fit`, and the env in envs/ that it needs."""

    module: str
    env: str
    snapshots: bool = False
    """Whether one training run serves every plan. If not, `fit` is given one plan at a time."""


@dataclass(frozen=True)
class Synthesizer(ABC):
    """A method with its settings, which are the dataclass's fields."""

    name: ClassVar[str]
    label: ClassVar[str]
    guarantee: ClassVar[str]
    """The guarantee in a sentence or two, or why there is none."""
    private: ClassVar[bool] = False
    composition: ClassVar[str] = "basic"
    """How copies share the total budget: "basic", "gaussian", or "none" if it takes no budget."""
    takes_missing: ClassVar[bool] = False
    """Whether `fit` takes tables that hold NaN."""
    takes_images: ClassVar[bool] = False
    """Whether it takes only tables of pixels whose last column is the class."""
    keeps_rules: ClassVar[bool] = False
    """Whether every row that it makes meets the schema's rules."""
    protects_people: ClassVar[bool] = False
    """Whether it takes a schema with a `person`, and gives its guarantee for one."""
    engines: ClassVar[Mapping[str, Engine]]
    revision: ClassVar[int] = 1
    """Raising it supersedes the method's recorded results, once the record has new ones."""

    engine: str = "fast"

    def __post_init__(self) -> None:
        if self.engine not in self.engines:
            choices = " or ".join(self.engines)
            raise ValueError(f"{self.name} has no engine {self.engine!r}; choose {choices}")

    @property
    def backend(self) -> Engine:
        return self.engines[self.engine]

    @property
    def joint(self) -> bool:
        """Whether one fit makes all of a plan's copies, one for each call of `sample`."""
        return False

    @property
    def weighs(self) -> bool:
        """Whether its model also has a table with replicate weights, as `weighted`."""
        return False

    @property
    def listens(self) -> bool:
        """Whether it heeds what it is told. The others run in envs that cannot parse a schema."""
        return type(self).told is not Synthesizer.told

    def told(self, schema: Schema, analyses: Sequence[Analysis]) -> Synthesizer:
        """The method, knowing what is public about the table and which analyses are declared."""
        return self

    @abstractmethod
    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        """Decide from public facts alone what a fit will do."""

    def fit(
        self,
        tables: Sequence[np.ndarray],
        domain: Domain,
        plans: Sequence[Plan],
        noise: Sequence[Noise],
    ) -> Fits:
        """Fit one model for every table and plan, in any order; `noise` has one source a table."""
        return import_module(self.backend.module).fit(self, tables, domain, plans, noise)


@dataclass(frozen=True, kw_only=True)
class JointSynthesizer(Synthesizer):
    """Works from the whole schema and the declared analyses, and makes all copies in one fit."""

    takes_missing = True

    schema: Schema | None = field(default=None, repr=False, hash=False)
    analyses: tuple[Analysis, ...] = ()

    @property
    def joint(self) -> bool:
        return True

    def told(self, schema: Schema, analyses: Sequence[Analysis]) -> Self:
        return replace(self, schema=schema, analyses=tuple(analyses))


Group = tuple[str, ...]
MISSING_FLAG = "\0missing"
"""Ends the name of a column that says where another is missing. No table's own name has a NUL."""


def unusable_budget(total: Budget) -> Skip | None:
    if 0 < total.epsilon < math.inf and 0 < total.delta < 1:
        return None
    return Skip("the Gaussian mechanism needs a finite ε above 0 and a δ between 0 and 1")


def maximal(groups: Iterable[Group]) -> list[Group]:
    """The groups that lie inside no other, each once."""
    distinct = {frozenset(group): group for group in groups if group}
    return [group for key, group in distinct.items() if not any(key < other for other in distinct)]


@dataclass(frozen=True)
class GaussianSynthesizer(Synthesizer):
    """Reads the rows only through one vector of sums, which gets fresh noise for each copy."""

    private = True
    composition = "gaussian"
    categories_only: ClassVar[bool] = False
    """Whether it counts every column's values, so that numbers must come on a grid."""

    analyses: tuple[Group, ...] = ()
    """The columns of each analysis that the copies should support."""

    def __post_init__(self) -> None:
        super().__post_init__()
        # Settings read from YAML or JSON arrive as lists.
        object.__setattr__(self, "analyses", tuple(map(tuple, self.analyses)))

    def told(self, schema: Schema, analyses: Sequence[Analysis]) -> Self:
        """Takes each analysis's columns, and evaluates no formula."""
        if not analyses:
            return self
        from dipstick.formulas.design import Design  # Snakemake reads this module without it.

        groups = (tuple(Design(analysis, schema).columns) for analysis in analyses)
        return replace(self, analyses=(*self.analyses, *groups))

    @abstractmethod
    def groups(self, domain: Domain) -> list[Group]:
        """The sets of columns that are measured together. No other dependence is kept."""

    @abstractmethod
    def cells(self, domain: Domain) -> int:
        """The number of cells in the largest group."""

    @abstractmethod
    def sensitivity(self, domain: Domain) -> float:
        """The furthest that adding or removing a row moves the vector, in Euclidean length."""

    @abstractmethod
    def obstacle(self, domain: Domain) -> str | None:
        """Why the method cannot take these columns, if it cannot."""

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if skip := unusable_budget(total):
            return skip
        unknown = {name for group in self.analyses for name in group} - {c.name for c in domain}
        if unknown:
            return Skip(f"an analysis names {min(unknown)!r}, which is not a column")
        if reason := self.obstacle(domain):
            return Skip(reason)
        return Plan(total, copies, seconds=2e-3 + 1e-7 * rows * len(domain))
