"""What the empirical audit tests: the private methods, and broken ones that it must catch."""

from dataclasses import dataclass
from typing import Any

from dipstick.privacy.budget import Budget
from dipstick.replicas.copula_shirley import CopulaShirley
from dipstick.replicas.datasynthesizer import DataSynthesizer
from dipstick.synthesizers.marginals import Marginals
from dipstick.synthesizers.moments import Moments
from dipstick.synthesizers.protocol import Synthesizer
from dipstick.synthesizers.tailored import Tailored

CLAIM = Budget(1.0, 0.05)
"""Far too large a δ for a release. At a small one, the events that tell are too rare to count."""
COPIES = 2
SCORES = ("pull", "reach", "echo", "drift", "tilt", "doubt")
MAGNIFIER = "I(a + 1000 * (a == 1)) ~ b"
"""Its outcome is below 1 for an ordinary row, and a thousand for the extreme one."""


@dataclass(frozen=True)
class Subject:
    label: str
    method: Synthesizer
    trials: int
    """On each of the two tables. A gross leak needs few."""
    rows: int = 60
    """As few as keep the noisy model clear of its constraints: one row then shows most."""
    binary: bool = False
    noise_factor: float = 1.0
    bounds_from_data: bool = False
    formula: str | None = None
    """An analysis to declare."""
    clipping: bool = True
    extreme_rows: int = 1
    """With more than one, they are one person's, and everyone else has two rows."""
    bounds_people: bool = True
    """If not, each row is bounded as if it were a whole person."""
    choice_alone: bool = False
    """Whether the whole budget goes to one choice between two histograms."""

    @property
    def private(self) -> bool:
        broken = self.noise_factor < 1 or self.bounds_from_data or not self.clipping
        return self.method.private and self.bounds_people and not broken


_PANEL: dict[str, Any] = {"rows": 2000, "formula": "a ~ b", "extreme_rows": 50}
SUBJECTS = {
    "tailored": Subject("Tailored", Tailored(), 60, rows=2000, formula=MAGNIFIER),
    "tailored_people": Subject("Tailored, a person of 50 rows", Tailored(), 60, **_PANEL),
    "choice": Subject("Tailored's choice", Tailored(), 20_000, choice_alone=True),
    "moments": Subject("Moments", Moments(), 2000, rows=200),
    "marginals": Subject("Marginals", Marginals(), 2000, binary=True),
    "tailored_unclipped": Subject(
        "Tailored, no clipping", Tailored(), 60, rows=2000, formula=MAGNIFIER, clipping=False
    ),
    "tailored_people_by_rows": Subject(
        "Tailored, that person bounded by rows", Tailored(), 60, **_PANEL, bounds_people=False
    ),
    "choice_half_noise": Subject(
        "That choice, half the noise", Tailored(), 20_000, noise_factor=0.5, choice_alone=True
    ),
    "moments_half_noise": Subject(
        "Moments, half the noise", Moments(), 2000, rows=200, noise_factor=0.5
    ),
    "marginals_half_noise": Subject(
        "Marginals, half the noise", Marginals(), 2000, binary=True, noise_factor=0.5
    ),
    "marginals_data_bounds": Subject(
        "Marginals, bounds from the data", Marginals(), 60, bounds_from_data=True
    ),
    "datasynthesizer": Subject("DataSynthesizer", DataSynthesizer(), 100),
    "copula_shirley": Subject("COPULA-SHIRLEY", CopulaShirley(), 60, rows=200),
}
