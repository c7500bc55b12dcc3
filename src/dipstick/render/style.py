"""A colour and a marker for each series. The type and the rules are in figure.mplstyle."""

from dataclasses import dataclass

INK = "#1A1A1A"
MUTED = "#666666"
FAINT = "#E6E6E6"


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    line: str = "-"


SERIES = (
    Look("#4477AA", "o"),
    Look("#EE6677", "s"),
    Look("#228833", "^"),
    Look("#CCBB44", "D"),
    Look("#66CCEE", "v"),
    Look("#AA3377", "P"),
)
"""Paul Tol's bright colours. Markers repeat what they say, so that a figure reads in grey."""


def series(position: int) -> Look:
    return SERIES[position % len(SERIES)]
