"""How figures look: one colour and marker per synthesizer, and the journal's type and rules."""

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


# Okabe and Ito's palette for the paper's six, Paul Tol's for the rest. Markers repeat what the
# colours say, so that a figure also reads in grey.
LOOKS = {
    "datasynthesizer": Look("#E69F00", "o"),
    "copula_shirley": Look("#0072B2", "s"),
    "dpctgan": Look("#56B4E9", "^"),
    "patectgan": Look("#D55E00", "v"),
    "pategan": Look("#CC79A7", "<"),
    "dpgan": Look("#009E73", "D"),
    "moments": Look("#332288", "P"),
    "marginals": Look("#882255", "X"),
    "mst": Look("#999933", "h"),
    "original": Look(INK, "*", "--"),
    "parametric": Look("#888888", "p", "--"),
    "dpwgan": Look("#004488", "o"),
    "dpwgan_calibrated": Look("#6699CC", "s"),
    "pategan_2018": Look("#997700", "^"),
    "pategan_private": Look("#BB5566", "D"),
}

SERIES = (
    Look("#4477AA", "o"),
    Look("#EE6677", "s"),
    Look("#228833", "^"),
    Look("#CCBB44", "D"),
    Look("#66CCEE", "v"),
    Look("#AA3377", "P"),
)
"""For series that are not synthesizers, such as rules or numbers of copies."""


def look(synthesizer: str) -> Look:
    return LOOKS.get(synthesizer, Look(MUTED, "."))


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
