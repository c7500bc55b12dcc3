"""How figures look: a colour and a marker for each series, and the journal's type and rules."""

from dataclasses import dataclass
from typing import Any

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


RC: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a user's column name is text
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.5,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "dipstick",  # the same figure gives the same bytes
}
