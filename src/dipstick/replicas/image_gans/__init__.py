"""GANs for labelled images: a table of pixels whose last column is the class.

Each generates the label together with the pixels, so class sizes can drift. Training is counted
in rounds, of one generator update each. A plan with fewer `steps` than `plan` gave is a snapshot
of the same run. The defaults are the full-size networks.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Protocol

from dipstick.privacy.budget import Budget
from dipstick.synthesizers.protocol import Domain, Engine, Plan, Sampler, Skip, Synthesizer

MULTIPLICATIONS_PER_SECOND = 3e10
"""What one core sustains in these networks, roughly."""


class Trained(Sampler, Protocol):
    """What these methods' models can tell besides their samples."""

    rounds: int
    """Fewer than planned if the budget ran out."""
    noise: float
    """The standard deviation of the noise on each gradient sum, indicator or vote count."""
    spent_epsilon: float
    """By the accountant, at the budget's δ; infinite where there is no guarantee."""


def _engines(module: str) -> dict[str, Engine]:
    return {"fast": Engine(f"{__name__}.{module}", "torch", snapshots=True)}


@dataclass(frozen=True)
class ImageGan(Synthesizer):
    takes_images = True

    device: str = "cpu"

    @property
    def backend(self) -> Engine:
        return replace(super().backend, env="torch-cuda" if self.device == "cuda" else "torch")

    @abstractmethod
    def length(self, rows: int) -> int | Skip:
        """Rounds of training on a table of this many rows."""

    @abstractmethod
    def multiplications(self, pixels: int, rows: int) -> float:
        """The rough cost of one round."""

    def plan(self, domain: Domain, rows: int, total: Budget, copies: int) -> Plan | Skip:
        *pixels, label = domain
        if not pixels or not label.levels or any(column.levels for column in pixels):
            return Skip(f"{self.label} takes numeric columns followed by one categorical label")
        rounds = self.length(rows)
        if isinstance(rounds, Skip):
            return rounds
        work = rounds * self.multiplications(len(pixels), rows)
        return Plan(total, copies, work / MULTIPLICATIONS_PER_SECOND, rounds)


@dataclass(frozen=True)
class DPWGAN(ImageGan):
    """Alzantot and Srivastava's entry to NIST's 2018 challenge, at its noise levels."""

    name = "dpwgan"
    label = "DP-WGAN"
    guarantee = (
        "(ε, δ)-DP for adding or removing a row, with the number of rows public: DP-SGD on Poisson "
        "batches. The noise is not fitted to the budget, so much of it may stay unspent; training "
        "stops early rather than overspend."
    )
    private = True
    engines = _engines("dpwgan")
    revision = 2
    calibrated: ClassVar[bool] = False

    width: int = 1024
    epochs: int = 20
    critic_steps: int = 10
    batch: int = 64
    rate: float = 1e-3
    clamp: float = 0.01
    original_stop: bool = False
    """Whether to stop also where the original's own accountant would."""

    def rounds(self, rows: int) -> int:
        return self.epochs * rows // (self.batch * self.critic_steps)

    def length(self, rows: int) -> int | Skip:
        if rows < self.batch or not self.rounds(rows):
            return Skip(f"{rows:,} rows are too few for a round with batches of {self.batch}")
        return self.rounds(rows)

    def multiplications(self, pixels: int, rows: int) -> float:
        # Noise and the optimiser cost about as much for each weight as 100 rows do.
        return ((5 * self.batch + 100) * self.critic_steps + 5 * self.batch) * pixels * self.width


@dataclass(frozen=True)
class CalibratedDPWGAN(DPWGAN):
    name = "dpwgan_calibrated"
    label = "DP-WGAN, calibrated"
    guarantee = (
        "(ε, δ)-DP for adding or removing a row, with the number of rows public: DP-SGD on Poisson "
        "batches, with the least noise that the budget allows."
    )
    calibrated = True


@dataclass(frozen=True)
class PATEGAN2018(ImageGan):
    """The design of PATE-GAN's first code: a WGAN-GP whose real/fake indicators are noisy."""

    name = "pategan_2018"
    label = "PATE-GAN 2018 (no guarantee)"
    guarantee = (
        "None: one critic sees every real row, with no shards, student or accountant. "
        "“Teachers” counts its steps, and ε only sets how often a real/fake indicator is flipped."
    )
    engines = _engines("pategan_2018")
    revision = 2

    teachers: int = 10
    width: int = 794
    rounds: int = 1000
    batch: int = 128
    rate: float = 1e-4
    noise_scale: float = 0.668
    """The indicators' noise has standard deviation `noise_scale` / ε."""
    penalty: float | Literal["teachers"] = 10
    """The weight of the gradient penalty."""

    def length(self, rows: int) -> int | Skip:
        return self.rounds

    def multiplications(self, pixels: int, rows: int) -> float:
        return (8 * self.teachers + 5) * self.batch * self.width * (pixels + self.width)


@dataclass(frozen=True)
class PrivatePATEGAN(ImageGan):
    """PATE-GAN as Jordon, Yoon and van der Schaar (2019) define it."""

    name = "pategan_private"
    label = "PATE-GAN, private"
    guarantee = (
        "(ε, δ)-DP for changing a row, with the number of rows public: a row reaches one teacher, "
        "and the student sees only the teachers' vote counts under Gaussian noise that spends the "
        "whole budget."
    )
    private = True
    engines = _engines("pategan_private")

    teachers: int = 1000
    rounds: int = 200
    queries: int = 256
    """Generated rows that the teachers vote on in a round."""
    rate: float = 0.2

    def length(self, rows: int) -> int | Skip:
        if rows < self.teachers:
            return Skip(f"{rows:,} rows cannot give each of {self.teachers:,} teachers one")
        return self.rounds

    def multiplications(self, pixels: int, rows: int) -> float:
        shard = min(rows // self.teachers, self.queries)
        # A real row serves one teacher alone, so moving it costs more than its arithmetic.
        return self.teachers * (4 * self.queries + 16 * shard) * pixels
