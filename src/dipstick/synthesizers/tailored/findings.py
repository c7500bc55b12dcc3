"""What a fit can say of its own copies. All of it comes from public facts and noisy values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Findings:
    obstacles: tuple[str | None, ...]
    """For each declared analysis: None if it was honoured, or why it counts as undeclared."""
    tail_terms: tuple[tuple[str, ...], ...]
    """For each declared analysis, the terms that lean on an extrapolated tail."""
    groups: tuple[tuple[str, ...], ...]
    """First the columns whose means and pairwise products were measured; then each other alone."""
    mostly_noise: bool
