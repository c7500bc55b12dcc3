"""The words, symbols and colours that stand for the result files' names. Standard library only."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Literal

from dipstick.render.style import INK, Look, series
from dipstick.runs.methods import METHODS

NOMINAL = 95.0
FEW = 30
"""Below this many replications a figure is set apart as a rough indication."""

PAPER_SIMULATIONS = {
    "normal": "simulation 1 (normal)",
    "skewed": "simulation 2 (skewed)",
    "binary": "simulation 3 (binary)",
}
ESTIMANDS = {
    "mean_y1": "mean of Y₁",
    "mean_y2": "mean of Y₂",
    "mean_y3": "mean of Y₃",
    "intercept": "intercept β₀",
    "slope_y2": "slope β₂",
    "slope_y3": "slope β₃",
}
MODELS = ("linear", "logistic")
LOSSES = ("coverage_lost_to_bias_pct", "coverage_lost_to_variance_pct")
RULES = {"tp": "Tₚ", "ts": "Tₛ", "ts_ppd": "Tₛ(PPD)", "naive": "ū"}
CONTROLS = ("original", "parametric")
SETTINGS = {
    "balanced": "Balanced",
    "minority_25": "Minority 25%",
    "minority_10": "Minority 10%",
    "majority_25": "Majority 25%",
    "majority_10": "Majority 10%",
    "mixed_minority": "Mixed minority",
    "mixed_majority": "Mixed majority",
}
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
    "tailored": Look("#117733", "d"),
    "marginals": Look("#882255", "X"),
    "mst": Look("#999933", "h"),
    "original": Look(INK, "*", "--"),
    "parametric": Look("#888888", "p", "--"),
    "dpwgan": Look("#004488", "o"),
    "dpwgan_calibrated": Look("#6699CC", "s"),
    "pategan_2018": Look("#997700", "^"),
    "pategan_private": Look("#BB5566", "D"),
    "mixture": Look("#228833", "v"),
}


@dataclass(frozen=True)
class Notation:
    """How a measure is written and drawn."""

    label: str
    scale: Literal["signed", "positive", "share"]
    """Decides the form of its Monte Carlo interval and of its axis."""
    decimals: int | None = None
    """None: three significant digits."""
    target: float | None = None


MEASURES = {
    "bias": Notation("Bias", "signed", 3, 0),
    "relative_bias_pct": Notation("Relative bias (%)", "signed", 2, 0),
    "mc_variance": Notation("Monte Carlo variance", "positive"),
    "ubar": Notation("Within-copy variance ū", "positive"),
    "b_over_m": Notation("Between-copy variance b/m", "positive"),
    "variance": Notation("Estimated variance", "positive"),
    "ratio_bias_pct": Notation("Ratio bias (%)", "positive", 2, 100),
    "coverage_pct": Notation("Coverage (%)", "share", 1, NOMINAL),
    "bias_eliminated_coverage_pct": Notation("Bias-eliminated coverage (%)", "share", 1, NOMINAL),
    "coverage_lost_to_bias_pct": Notation("Points of coverage lost to bias", "signed", 1, 0),
    "coverage_lost_to_variance_pct": Notation("Points lost to missed variance", "signed", 1, 0),
    "type_one_error_pct": Notation("Type I error (%)", "signed", 1, 100 - NOMINAL),
    "interval_width": Notation("Interval width", "positive"),
    "relative_width": Notation("Width ÷ the original data's", "positive", 2, 1),
}


def synthesizer(name: str) -> str:
    return METHODS[name].label if name in METHODS else name


def is_private(name: str) -> bool:
    return name in METHODS and METHODS[name].private


def in_order(synthesizers: Iterable[str]) -> list[str]:
    """The distinct names, in the registry's order, and then users' own."""
    present = dict.fromkeys(synthesizers)
    return [name for name in dict.fromkeys([*METHODS, *present]) if name in present]


def looks(synthesizers: Iterable[str]) -> dict[str, Look]:
    """The distinct names in order, each with its own look or else the next spare one."""
    spare = map(series, count())
    return {name: LOOKS.get(name) or next(spare) for name in in_order(synthesizers)}


def simulation(name: str) -> str:
    return PAPER_SIMULATIONS.get(name, name)


def analyses(role: str) -> str:
    return "The random battery" if role == "battery" else f"{role.capitalize()} analyses"


def estimand(name: str) -> str:
    """A user's estimand, which is "analysis: term", stays as it was written."""
    model, _, term = name.replace("_", " ").partition(" ")
    spelt = f"{term} ({model})" if model in MODELS else f"{model} {term}"
    return name if ": " in name else ESTIMANDS.get(name, spelt)
