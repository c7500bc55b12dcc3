"""The words and symbols that stand for the result files' names. Standard library only."""

from dataclasses import dataclass
from typing import Literal

from dipstick.synthesizers.registry import METHODS

NOMINAL = 95.0
FEW = 30
"""Below this many replications a figure is set apart as a rough indication."""

SIMULATIONS = {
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


@dataclass(frozen=True)
class Measure:
    label: str
    scale: Literal["signed", "positive", "share"]
    """Decides the form of its Monte Carlo interval and of its axis."""
    decimals: int | None = None
    """None: three significant digits."""
    target: float | None = None


MEASURES = {
    "bias": Measure("Bias", "signed", 3, 0),
    "relative_bias_pct": Measure("Relative bias (%)", "signed", 2, 0),
    "mc_variance": Measure("Monte Carlo variance", "positive"),
    "ubar": Measure("Within-copy variance ū", "positive"),
    "b_over_m": Measure("Between-copy variance b/m", "positive"),
    "variance": Measure("Estimated variance", "positive"),
    "ratio_bias_pct": Measure("Ratio bias (%)", "positive", 2, 100),
    "coverage_pct": Measure("Coverage (%)", "share", 1, NOMINAL),
    "bias_eliminated_coverage_pct": Measure("Bias-eliminated coverage (%)", "share", 1, NOMINAL),
    "coverage_lost_to_bias_pct": Measure("Points of coverage lost to bias", "signed", 1, 0),
    "coverage_lost_to_variance_pct": Measure("Points lost to missed variance", "signed", 1, 0),
    "type_one_error_pct": Measure("Type I error (%)", "signed", 1, 100 - NOMINAL),
    "interval_width": Measure("Interval width", "positive"),
}


def synthesizer(name: str) -> str:
    return METHODS[name].label if name in METHODS else name


def simulation(name: str) -> str:
    return SIMULATIONS.get(name, name.replace("_", " "))


def estimand(name: str) -> str:
    model, _, term = name.replace("_", " ").partition(" ")
    return ESTIMANDS.get(name, f"{term} ({model})" if model in MODELS else f"{model} {term}")


def sentence(text: str) -> str:
    """Raise the first letter alone: `str.capitalize` would lower Y₁."""
    return text[:1].upper() + text[1:]
