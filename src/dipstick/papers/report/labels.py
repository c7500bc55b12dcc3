"""The words, symbols and colours that stand for the result files' names, from glossary.yaml."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

import yaml

from dipstick.render.style import Look, series
from dipstick.runs.methods import METHODS

NOMINAL = 95.0
FEW = 30
"""Below this many replications a figure is set apart as a rough indication."""
MODELS = ("linear", "logistic")
LOSSES = ("coverage_lost_to_bias_pct", "coverage_lost_to_variance_pct")
CONTROLS = ("original", "parametric")


@dataclass(frozen=True)
class Notation:
    """How a measure is written and drawn."""

    label: str
    scale: Literal["signed", "positive", "share"]
    """Decides the form of its Monte Carlo interval and of its axis."""
    decimals: int | None = None
    """None: three significant digits."""
    target: float | None = None


GLOSSARY = yaml.safe_load(Path(__file__).with_name("glossary.yaml").read_bytes())
PAPER_SIMULATIONS, ESTIMANDS = GLOSSARY["paper_simulations"], GLOSSARY["estimands"]
RULES, SETTINGS, SYNTHESIZERS = GLOSSARY["rules"], GLOSSARY["settings"], GLOSSARY["synthesizers"]
MEASURES = {name: Notation(**keys) for name, keys in GLOSSARY["measures"].items()}
_LOOKS = {name: keys.pop("look") for name, keys in SYNTHESIZERS.items() if "look" in keys}
LOOKS = {name: Look(*look) for name, look in (_LOOKS | GLOSSARY["image_looks"]).items()}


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
