"""The four GANs of smartnoise-synth 1.0.8, at its default hyperparameters.

Their two accountants count work and never look at the data, so a budget fixes the length of
training, which is solved for ahead of time. The library compares the budget with what is already
spent and then takes one more pass, which is why every run overspends. Only `math` is used: plans
are made while Snakemake builds its DAG.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import ClassVar, Literal

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Engine, Plan, Skip, Synthesizer

ROWS_PER_TEACHER = 1000
TEACHER_STEPS = 5
STUDENT_STEPS = 5
VOTE_GAMMA = 1e-3
FREQUENCY_SHARE = 0.1
"""The share of ε that release 0.2.5 spends on the frequencies of categories."""
RENYI_ORDERS = (*(1 + tenths / 10 for tenths in range(1, 100)), *range(12, 64))
PATE_MOMENTS = range(1, 101)


def _engines(family: str) -> dict[str, Engine]:
    return {
        "fast": Engine(f"{__name__}.compiled_{family}", "torch", snapshots=True),
        "library": Engine(f"{__name__}.library", "smartnoise"),
    }


@dataclass(frozen=True)
class Gan(Synthesizer):
    """In all four, ε decides only when training stops.

    Every setting that a subclass adds defaults to what the library does. Only the fast engine can
    change it, unless the field's metadata says that both can.
    """

    batch: ClassVar[int]
    step_seconds: ClassVar[dict[str, float]]
    """Rough cost of one generator update, by engine."""

    device: Literal["cpu", "cuda"] = "cpu"
    """Where the fast engine trains. The library always uses the CPU."""

    def __post_init__(self) -> None:
        super().__post_init__()
        common = {setting.name for setting in fields(Gan)}
        for setting in fields(self):
            value = getattr(self, setting.name)
            if setting.name in common or value == setting.default:
                continue
            if self.engine != "fast" and not setting.metadata.get("both_engines"):
                raise ValueError(
                    f"the {self.engine} engine cannot run {self.name} with {setting.name} = "
                    f"{value}; remove the setting, or choose engine: fast"
                )
            if setting.type is float and not 0 <= value < math.inf:
                raise ValueError(f"{self.name}'s {setting.name} must be a number, 0 or more")

    @property
    def backend(self) -> Engine:
        engine = super().backend
        if self.engine == "fast" and self.device == "cuda":
            return replace(engine, module=engine.module.replace("compiled_", ""), env="torch-cuda")
        return engine

    @property
    def sorts_levels(self) -> bool:
        """If not, a column's levels are encoded in the order in which they first occur."""
        return True

    @property
    def shares_runs(self) -> bool:
        """Whether a shorter training is the start of a longer one."""
        return True

    def generator_updates(self, rows: int, share: Budget) -> int:
        raise NotImplementedError

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if rows < ROWS_PER_TEACHER:
            return Skip(f"the GANs need at least {ROWS_PER_TEACHER:,} rows")
        share = total.split(copies)
        steps = self.generator_updates(rows, share)
        if not steps:
            return Skip(
                f"the accountant reports more than ε = {share.epsilon:g} a copy before the first "
                "step, so nothing would be trained"
            )
        return Plan(total, copies, steps * self.step_seconds[self.engine], steps)


@dataclass(frozen=True)
class DpSgdGan(Gan):
    sigma: ClassVar[float]
    most_epochs: ClassVar[int]

    noise_factor: float = 1.0
    """Multiplies σ in training but not in the accountant: a deliberate error, for controls."""

    def generator_updates(self, rows: int, share: Budget) -> int:
        epochs = dpsgd_epochs(share, rows, self.batch, self.sigma, self.most_epochs)
        return epochs * (rows // self.batch)


@dataclass(frozen=True)
class PateGanFamily(Gan):
    rounds_factor: float = 1.0
    """Multiplies the round at which training stops: a deliberate error, for controls."""

    def generator_updates(self, rows: int, share: Budget) -> int:
        rounds = pate_rounds(share, STUDENT_STEPS * self.batch, VOTE_GAMMA)
        return math.ceil(rounds * self.rounds_factor)


@dataclass(frozen=True)
class DPGAN(DpSgdGan):
    name = "dpgan"
    label = "DPGAN"
    guarantee = (
        "Not the nominal one: the accountant assumes Poisson sampling but batches are shuffled, "
        "the last epoch overspends the budget, and the levels of a category are read from the data."
    )
    engines = _engines("gans")
    batch = 64
    sigma = 3.5
    most_epochs = 1000
    step_seconds: ClassVar = {"library": 7e-3, "fast": 6e-5}


@dataclass(frozen=True)
class DPCTGAN(DpSgdGan):
    name = "dpctgan"
    label = "DP-CTGAN"
    guarantee = (
        "Not the nominal one: batches are not Poisson samples, the last epoch overspends the "
        "budget, and categorical conditions are drawn with the data's exact frequencies."
    )
    engines = _engines("ctgans")
    batch = 500
    sigma = 5.0
    most_epochs = 300
    step_seconds: ClassVar = {"library": 0.3, "fast": 0.013}

    reset_seed: bool = True
    """Whether every discriminator starts from the same weights, those of torch's seed 0."""
    release: Literal["1.0.8", "0.2.5"] = "1.0.8"
    """Of smartnoise-synth. 0.2.5 takes only categories, leaves their levels unsorted, and adds
    noise to their frequencies. Its training is the same."""

    @property
    def sorts_levels(self) -> bool:
        return self.release != "0.2.5"

    @property
    def shares_runs(self) -> bool:
        return self.release != "0.2.5"  # The frequencies' noise depends on ε.

    def generator_updates(self, rows: int, share: Budget) -> int:
        if self.release == "0.2.5":
            share = replace(share, epsilon=share.epsilon * (1 - FREQUENCY_SHARE))
        return super().generator_updates(rows, share)

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        if self.release == "0.2.5" and not all(column.levels for column in domain):
            return Skip("smartnoise-synth 0.2.5 refuses continuous columns")
        return super().plan(domain, rows, total, copies)


@dataclass(frozen=True)
class PATEGAN(PateGanFamily):
    name = "pategan"
    label = "PATE-GAN"
    guarantee = (
        "Not the nominal one: the last round overspends the budget, and the levels of a category "
        "are read from the data."
    )
    engines = _engines("gans")
    batch = 64
    step_seconds: ClassVar = {"library": 0.2, "fast": 1.5e-3}

    latent_mismatch: bool = True
    """Whether sampling uses normal latents, although training used uniform ones."""


@dataclass(frozen=True)
class PATECTGAN(PateGanFamily):
    name = "patectgan"
    label = "PATE-CTGAN"
    guarantee = (
        "None: the teachers and the student are one network, so the generator trains against a "
        "discriminator that saw real rows without noise."
    )
    engines = _engines("ctgans")
    batch = 500
    step_seconds: ClassVar = {"library": 1.8, "fast": 0.4}

    shared_teachers: bool = True
    """Whether the teachers and the student are one network, with an optimiser each."""
    reset_seed: bool = True
    """Whether every fit takes its discriminator's weights, its latents, its Gumbel noise and its
    dropout masks from torch's seed 0, in training and in sampling."""
    seed_each_copy: bool = field(default=True, metadata={"both_engines": True})
    """Whether torch is seeded before every fit, or only before a replication's first. The later
    fits then go on from the library's seed 0, and all start from one and the same generator."""

    @property
    def shares_runs(self) -> bool:
        return self.seed_each_copy  # Else the start depends on how long the fit before it trained.


@cache
def _renyi_per_step(rate: float, sigma: float, order: float) -> float:
    """Rényi divergence of one step of the subsampled Gaussian mechanism.

    ln E[(1 − q + q·exp(z/σ − 1/2σ²))^α] / (α − 1) for standard normal z (Mironov, Talwar and
    Zhang, 2019). The integrand is smooth, so the trapezoid rule is exact to rounding.
    """
    spacing, reach = 0.25, 10 + order / sigma
    nodes = [i * spacing for i in range(-40, math.ceil(reach / spacing) + 1)]
    excess = math.fsum(
        math.exp(-z * z / 2)
        * math.expm1(order * math.log1p(rate * math.expm1(z / sigma - 0.5 / sigma**2)))
        for z in nodes
    )
    return math.log1p(excess * spacing / math.sqrt(2 * math.pi)) / (order - 1)


def dpsgd_epsilon(steps: int, rate: float, sigma: float, delta: float) -> float:
    """The ε that Opacus 0.14 reports after `steps` noisy steps at this sampling rate."""
    return min(
        steps * _renyi_per_step(rate, sigma, order)
        + math.log1p(-1 / order)
        - math.log(delta * order) / (order - 1)
        for order in RENYI_ORDERS
    )


@cache
def dpsgd_epochs(budget: Budget, rows: int, batch: int, sigma: float, most: int) -> int:
    """Epochs that start within the budget, with two noisy steps (fake, then real) a batch."""

    def spent(epochs: int) -> float:
        return dpsgd_epsilon(2 * epochs * (rows // batch), batch / rows, sigma, budget.delta)

    return bisect_right(range(most), budget.epsilon, key=spent)


@cache
def pate_rounds(budget: Budget, queries_per_round: int, gamma: float) -> int:
    """Rounds that start within the budget.

    After N queries with Laplace(1/γ) noise, ε = min over l of (2γ²·l(l + 1)·N + ln(1/δ)) / l.
    """
    affordable = max(
        (budget.epsilon * moment + math.log(budget.delta)) / (2 * gamma**2 * moment * (moment + 1))
        for moment in PATE_MOMENTS
    )
    return max(0, math.floor(affordable / queries_per_round) + 1)
